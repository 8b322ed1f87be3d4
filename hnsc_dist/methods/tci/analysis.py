"""The paper's Methods, in order: drivers and targets, their activation states, and the subtypes that follow."""

from typing import Any

import numpy as np
import pandas as pd

from hnsc_dist.annotation.describe import Describer
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.scaling import FrozenScale, nearest
from hnsc_dist.cube import reductions
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import compute, one_blas_thread
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.tci.activation import active_without_alteration, fit_activation
from hnsc_dist.methods.tci.comparison import ACTIVATION, compare_subtypings
from hnsc_dist.methods.tci.discovery import discover
from hnsc_dist.methods.tci.events import MUTATED
from hnsc_dist.methods.tci.model import Driver, TciModel
from hnsc_dist.methods.tci.pooled import Discovery
from hnsc_dist.methods.tci.result import Consequences, TciResult
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.stats.subtypes import Subtypes, find_subtypes

MIN_TARGETS = 5


def _subtypes(
    z: pd.DataFrame, outcome: pd.DataFrame, settings: Settings, seed: int, like: pd.Series | None
) -> tuple[Subtypes | str, np.ndarray]:
    """Each tumor goes to the nearest center of a consensus cluster: the rule that a new tumor will get."""
    try:
        found = find_subtypes(
            z, outcome, k=settings.k, algorithm=settings.clustering, resamples=settings.resamples, seed=seed, like=like
        )
    except Unsupported as reason:
        return str(reason), np.empty((0, z.shape[1]))
    centers = z.astype(float).groupby(found.groups).mean().to_numpy()
    return found.regrouped(nearest(z.to_numpy(), centers) + 1, outcome), centers


def _normal_range(cohort: Cohort, scale: FrozenScale, settings: Settings) -> list[tuple[float, float]]:
    """The DEG rule's two limits, in the model's z-scores."""
    (reference,) = compute(reductions.reference(cohort).isel(cancer=0).sel(gene=scale.features))
    rule = reductions.deg_rule(cohort, settings.deg_z, settings.low_variance, settings.fold_change)
    margin = reductions.needed_change(reference["spread"].to_numpy(), **rule).clip(max=1e9)
    return [
        *zip(
            *(
                ((reference["center"].to_numpy() + side * margin - scale.center) / scale.spread).tolist()
                for side in (-1, 1)
            ),
            strict=True,
        )
    ]


def _consequences(
    cohort: Cohort, found: Discovery, settings: Settings, seed: int, like: pd.Series | None
) -> Consequences | str:
    describer = Describer(cohort, labelings=settings.labelings)
    expression = describer.measured
    targets = found.targets[found.targets["target"].isin(expression.columns)]
    genes = targets["target"].unique().tolist()
    if len(genes) < MIN_TARGETS:
        return f"they need {MIN_TARGETS} target genes of drivers, and there are {len(genes)}"
    z, codes = layers.standardized(expression), found.alterations(cohort.patients)
    subtypes, centers = _subtypes(z[genes], cohort.outcome("os"), settings, seed, like)
    states, checks = fit_activation(z, codes > 0, targets, settings, seed)

    scale, q = FrozenScale.fit(expression[genes]), found.candidates.set_index("driver")["q"]
    drivers = {
        name: Driver(
            kinds=MUTATED | int(np.bitwise_or.reduce(codes[name].to_numpy())),
            q=q[name],
            targets=targets[targets["driver"] == name].set_index("target")["log_bayes_factor"].fillna(1e-9).to_dict(),
            states=states.get(name),
        )
        for name in found.names
    }
    model = TciModel(
        source=(
            f"Drivers from {len(found.patients)} tumors; states and subtypes from {len(cohort)} of "
            f"{', '.join(cohort.cancers)}."
        ),
        drivers=drivers,
        scale=scale,
        normal_range=_normal_range(cohort, scale, settings),
        centers=centers.tolist(),
        min_edges=settings.min_edges,
        clamp=settings.clamp,
        clear_own_copy_number=settings.clear_own_copy_number,
    )
    scores = model.score(cohort)
    activation = scores.tables["activation"].set_index("patient").reindex(cohort.patients).fillna(0)
    trusted = activation[checks["driver"][checks["flag"] == ""]] >= 0.5
    return Consequences(
        model=model,
        assigned=scores.patients,
        subtypes=subtypes,
        description=describer(subtypes.groups) if isinstance(subtypes, Subtypes) else None,
        activation=activation,
        checks=checks,
        without_alteration=active_without_alteration(trusted, codes > 0, cohort.clinical),
        comparison=compare_subtypings(
            cohort, describer, {"drivers": codes > 0, ACTIVATION: activation}, genes, settings, seed
        ),
    )


@one_blas_thread
def run(
    cohort: Cohort,
    *,
    seed: int = 0,
    pooled: Discovery | None = None,
    earlier: pd.DataFrame | None = None,
    **options: Any,
) -> TciResult:
    """Find a cohort's drivers and their targets, which drivers are active in each tumor, and its subtypes.

    `pooled` takes the drivers from `discover` on a wider cohort, as the paper takes HNSC's from 16 cancers.
    `earlier`, the `patients` of an earlier result, lends its subtypes' names.
    `options` are the fields of `Settings`. Raises `Unsupported` where the cohort lacks the layers or the tumors.
    """
    settings = Settings.parse(options, where="The tci settings")
    found = pooled or discover(cohort, seed=seed, **options)
    cohort = cohort.select(cohort.patients.isin(found.patients["patient"]))
    if not len(cohort):
        raise Unsupported("TCI needs tumors with expression and with mutations or copy number; there are none.")
    without_normals = [cancer for cancer in cohort.cancers if not reductions.uses_normals(cohort.within(cancer))]
    several = "tumors of several cancers would only sort by tissue; run each cancer with pooled=discover(cohort)"
    like = None if earlier is None else earlier.set_index("patient")["group"]
    consequences = _consequences(cohort, found, settings, seed, like) if len(cohort.cancers) == 1 else several
    return TciResult(found, cohort, consequences, without_normals)
