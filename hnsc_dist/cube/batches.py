"""Samples of one cancer from several sources: put on one scale where they differ, and never taken for a finding."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from hnsc_dist.cube.cohort import Alignment, Cohort
from hnsc_dist.cube.reductions import moments
from hnsc_dist.cube.schema import layer_named
from hnsc_dist.engine import compute
from hnsc_dist.errors import Unsupported, listing

LEAST_IN_SOURCE = 5
# Two draws from one population give 1, on average over the features.
_MEAN_SQUARED_T = 4
# Fewer tumors give too rough a spread for each feature, and get one for all.
_LEAST_FOR_SPREADS = 20
_CORRELATION, _ALPHA = 0.5, 0.001


def sources(cohort: Cohort, layer: str) -> pd.Series:
    """By patient, for those who have the layer."""
    held = cohort.samples[cohort.samples["layer"] == layer].set_index("row")["source"]
    return cohort.rows[layer].reindex(cohort.patients).dropna().map(held)


def _sizable(source: pd.Series) -> list[str]:
    """The largest first."""
    sizes = source.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    return sizes.index[sizes >= LEAST_IN_SOURCE].tolist()


def _differ(first: np.ndarray, second: np.ndarray, sizes: tuple[int, int]) -> bool:
    """From each source's means and standard deviations."""
    pooled = (sizes[0] * first[1] ** 2 + sizes[1] * second[1] ** 2) / sum(sizes)
    shared = pooled > 0
    squared_t = (first[0] - second[0])[shared] ** 2 / (pooled[shared] * (1 / sizes[0] + 1 / sizes[1]))
    return bool(shared.any() and squared_t.mean() > _MEAN_SQUARED_T)


def _onto(reference: np.ndarray, batch: np.ndarray, size: int) -> np.ndarray:
    """The stretch and shift of each feature. One that either side does not measure stays as it is."""
    both_vary = (reference[1] > 0) & (batch[1] > 0)
    stretch = np.divide(reference[1], batch[1], out=np.ones_like(batch[1]), where=both_vary)
    if size < _LEAST_FOR_SPREADS and both_vary.any():
        stretch[both_vary] = np.median(stretch[both_vary])
    return np.stack([stretch, np.nan_to_num(reference[0] - stretch * batch[0])])


def _batches(cancer: Cohort, layer: str) -> dict[str, np.ndarray]:
    """The sources that differ from the cancer's largest, each with the stretch and shift that take it there."""
    source = sources(cancer, layer)
    names = _sizable(source)
    if len(names) < 2:
        return {}
    members = [cancer.select(cancer.patients.isin(source.index[source == name])) for name in names]
    reference, *others = compute(*(moments(part[layer]) for part in members))
    return {
        name: _onto(reference, batch, len(part))
        for name, part, batch in zip(names[1:], members[1:], others, strict=True)
        if _differ(reference, batch, (len(members[0]), len(part)))
    }


def _pooled_layers(cohort: Cohort) -> list[str]:
    """Those in which some cancer has several sources."""
    samples = cohort.samples[cohort.samples["cancer"].isin(cohort.cancers)]
    counts = samples.groupby(["layer", "cancer"])["source"].nunique()
    return [layer for layer in counts[counts > 1].index.unique("layer") if layer in cohort.layers]


def aligned(cohort: Cohort) -> Cohort:
    """Each measured layer with every source that differs given the mean and spread of its cancer's largest source.

    Normal samples move with their source's tumors. Calls of mutations and copy number have no scale, and stay.
    """
    alignments = dict(cohort.alignments)
    for layer in _pooled_layers(cohort):
        if layer in alignments or not layer_named(layer).has_unit:
            continue
        samples, features = cohort.samples[cohort.samples["layer"] == layer], len(cohort.features(layer))
        batch, moves = np.zeros(len(samples), int), [np.stack([np.ones(features), np.zeros(features)])]
        for cancer in cohort.cancers:
            for source, move in _batches(cohort.within(cancer), layer).items():
                batch[samples["row"][(samples["cancer"] == cancer) & (samples["source"] == source)]] = len(moves)
                moves.append(move)
        if len(moves) > 1:
            stretch, shift = np.stack(moves, axis=1).astype(np.float32)
            alignments[layer] = Alignment(batch, stretch, shift)
    return replace(cohort, alignments=alignments) if alignments else cohort


def batch_of_patients(cohort: Cohort) -> pd.Series:
    """A number for each patient, equal for those whose sources were aligned alike in every layer."""
    numbers = pd.Series(0, cohort.patients)
    for layer, alignment in cohort.alignments.items():
        rows = cohort.rows[layer]
        batch = pd.Series(alignment.batch[rows.to_numpy()], rows.index).reindex(cohort.patients, fill_value=0)
        numbers = numbers * len(alignment.shift) + batch
    return numbers


def batch_note(cohort: Cohort) -> str:
    """Says which sources were aligned; empty if none."""
    moved = []
    for layer, alignment in cohort.alignments.items():
        samples = cohort.samples[cohort.samples["layer"] == layer]
        moved.append(f"{layer} of {listing(samples['source'][alignment.batch[samples['row']] > 0].unique())}")
    if not moved:
        return ""
    return f"These differ from the cancer's largest source, and were given its mean and spread: {'; '.join(moved)}."


def _followed_source(groups: pd.Series, source: pd.Series) -> str | None:
    """A source whose patients are largely those of one group, by the phi coefficient."""
    counts = pd.crosstab(source, groups)
    if min(counts.shape) < 2:
        return None
    total = counts.to_numpy().sum()
    shares = counts.to_numpy() / total
    of_source, of_group = shares.sum(axis=1, keepdims=True), shares.sum(axis=0, keepdims=True)
    phi = (shares - of_source * of_group) / np.sqrt(of_source * (1 - of_source) * of_group * (1 - of_group))
    follows = (phi >= _CORRELATION) & (chdtrc(1, total * phi**2) <= _ALPHA / phi.size)
    return str(counts.index[follows.any(axis=1)][0]) if follows.any() else None


def refuse_batches(cohort: Cohort, groups: pd.Series) -> None:
    """Raises `Unsupported` where groups, given by patient, mostly tell which source a sample came from."""
    for layer in _pooled_layers(cohort):
        for cancer in cohort.cancers:
            source = sources(cohort.within(cancer), layer)
            source = source[source.isin(_sizable(source))]
            if (name := _followed_source(groups.reindex(source.index), source)) is not None:
                raise Unsupported(
                    f"the groups mostly tell the samples of {name} from the others, so they may be batches; analyze "
                    "each source as a cancer of its own"
                )
