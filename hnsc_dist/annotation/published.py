"""A user's signatures, scored as they were published: nothing here looks at an outcome.

A list of genes is the mean of their z-scores. Weights multiply log2 expression. They multiply z-scores instead where
the study has nothing else, and where they are all of one size and so only give each gene's direction.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.privacy import LEAST_IN_MEAN
from hnsc_dist.contracts.scaling import FrozenScale
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.settings import StrictModel

LEAST_COVERAGE = 0.2
_LEAST_GENES, _MISSING_NAMED = 3, 30


class Formula(StrictModel):
    weights: dict[str, float]
    """Per z-score of each gene."""
    bounded: bool
    """Whether outlying z-scores are held in. A formula on log2 values takes them as they are."""

    def score(self, z: pd.DataFrame) -> pd.Series:
        """From z-scores that are not bounded. A missing value counts as the average."""
        values = z[list(self.weights)].to_numpy(float)
        values = layers.bounded(values) if self.bounded else np.nan_to_num(values)
        return pd.Series(values @ list(self.weights.values()), z.index)


@dataclass(frozen=True)
class Scored:
    coverage: pd.DataFrame
    """A row for every signature, with the reason if it is not `used`."""
    scale: FrozenScale
    formulas: dict[str, Formula]
    scores: pd.DataFrame
    """Patient by signature."""


def _why_not(weights: pd.Series, measured: pd.Series, least_coverage: float) -> str:
    if weights.notna().any() and not np.isfinite(weights).all():
        return f"it has weights, but none for {listing(weights.index[~np.isfinite(weights)])}"
    if len(measured) < least_coverage * len(weights):
        return f"under {least_coverage:.0%} of its genes are measured"
    if len(measured) < min(_LEAST_GENES, len(weights)):
        return f"fewer than {_LEAST_GENES} of its genes are measured"
    return "its measured genes all have a weight of 0" if (measured == 0).all() else ""


def _formula(measured: pd.Series, spread: pd.Series | None) -> tuple[Formula, str]:
    """With its description. `spread` is that of each gene's log2 values, if the study has those."""
    if measured.isna().all():
        return Formula(weights=dict.fromkeys(measured.index, 1 / len(measured)), bounded=True), "mean of z-scores"
    if spread is None or measured.abs().nunique() == 1:
        return Formula(weights=measured.to_dict(), bounded=True), "weighted z-scores"
    return Formula(weights=(measured * spread[measured.index]).to_dict(), bounded=False), "weighted log2 expression"


def score_signatures(cohort: Cohort, signatures: pd.DataFrame, least_coverage: float = LEAST_COVERAGE) -> Scored:
    """`signatures` has a row a gene: `set`, `gene`, and `weight`, which is NaN throughout a plain list."""
    values = layers.load(cohort, "expression", signatures["gene"])
    if len(values) < LEAST_IN_MEAN:
        raise Unsupported(f"Z-scores need {LEAST_IN_MEAN} patients with expression, and there are {len(values)}.")
    values = values.loc[:, (values.count() >= max(LEAST_IN_MEAN, len(values) / 2)) & (values.std() > 0)]
    scale = FrozenScale.fit(values)
    on_log_scale = layers.scale_of(cohort, "expression") != "zscore"
    spread = pd.Series(scale.spread, scale.features, dtype=float) if on_log_scale else None
    formulas, rows = {}, []
    for name, genes in signatures.groupby("set", sort=False):
        # Two old symbols may be one gene today.
        weights = genes.groupby("gene", sort=False)["weight"].sum(min_count=1)
        is_measured = weights.index.isin(values.columns)
        scoring, reason = "", _why_not(weights, weights[is_measured], least_coverage)
        if not reason:
            formulas[name], scoring = _formula(weights[is_measured], spread)
        missing = listing(weights.index[~is_measured], _MISSING_NAMED)
        rows.append((name, len(weights), int(is_measured.sum()), not reason, scoring, reason, missing))
    coverage = pd.DataFrame(rows, columns=["signature", "genes", "measured", "used", "scoring", "reason", "missing"])
    z = scale.apply(values, clip=False)
    scores = pd.DataFrame({name: formula.score(z) for name, formula in formulas.items()}, values.index)
    return Scored(coverage, scale, formulas, scores)
