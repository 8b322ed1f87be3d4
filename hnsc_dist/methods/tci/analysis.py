"""The paper's Methods, in order: drivers and targets, their activation states, and the subtypes that follow."""

import numpy as np
import pandas as pd
from pydantic import Field, InstanceOf

from hnsc_dist.annotation.describe import Describer
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.classifier import SubtypeClassifier
from hnsc_dist.contracts.options import takes
from hnsc_dist.contracts.privacy import group_means
from hnsc_dist.contracts.scaling import FrozenScale, nearest
from hnsc_dist.cube import reductions
from hnsc_dist.cube.batches import refuse_batches
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import compute
from hnsc_dist.errors import Skipped, Unsupported, attempt
from hnsc_dist.methods.tci.activation import active_without_alteration, fit_activation
from hnsc_dist.methods.tci.comparison import ACTIVATION, compare_subtypings
from hnsc_dist.methods.tci.discovery import DiscoveryOptions, find
from hnsc_dist.methods.tci.driver_tables import Discovery
from hnsc_dist.methods.tci.events import MUTATED
from hnsc_dist.methods.tci.model import NO_TUMORS, Driver, TciModel
from hnsc_dist.methods.tci.result import Consequences, TciResult
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.methods.tci.states import judge_states, tumor_makeup
from hnsc_dist.methods.tci.targets import strongest
from hnsc_dist.stats.subtypes import ARTIFACT, Subtypes, find_subtypes

MIN_TARGETS = 5
# So few that every driver has a say in the subtypes. With more, the largest program of expression decides alone.
_FEATURES_A_DRIVER = 35


class Options(DiscoveryOptions):
    pooled: InstanceOf[Discovery] | None = Field(
        default=None,
        description="for the paper's protocol, drivers from `discover` on a wider cohort",
    )
    earlier: pd.DataFrame | None = Field(
        default=None, description="the `patients` of an earlier result, which lends its subtypes' names"
    )


def _subtypes(z: pd.DataFrame, describer: Describer, options: Options) -> Subtypes:
    """Each tumor goes to the nearest center of a consensus cluster: the rule that a new tumor will get."""
    found = find_subtypes(
        z,
        describer.outcome,
        k=options.k,
        algorithm=options.clustering,
        resamples=options.resamples,
        seed=options.seed,
        like=None if options.earlier is None else options.earlier.set_index("patient")["group"],
        explain=describer.lookalikes(),
    )
    refuse_batches(describer.cohort, found.groups)
    centers = z.astype(float).groupby(found.groups).mean().to_numpy()
    return found.regrouped(nearest(z.to_numpy(), centers) + 1, describer.outcome)


def _classifier(subtypes: Subtypes | Skipped, describer: Describer, seed: int) -> SubtypeClassifier | None:
    if isinstance(subtypes, Skipped) or subtypes.grade == ARTIFACT:
        return None
    values, outcome = describer.measured, describer.outcome
    return (
        attempt(SubtypeClassifier.fit, values, subtypes.groups, outcome, endpoint=describer.endpoint, seed=seed) or None
    )


def _normal_range(cohort: Cohort, scale: FrozenScale, settings: Settings) -> list[tuple[float, float]]:
    """The DEG rule's two limits, in the model's z-scores."""
    (reference,) = compute(reductions.reference(cohort).isel(cancer=0).sel(gene=scale.features))
    rule = reductions.deg_rule(cohort, settings.deg_z, settings.low_variance, settings.fold_change)
    margin = reductions.needed_change(reference["spread"].to_numpy(), **rule).clip(max=1e9)
    low, high = ((reference["center"].to_numpy() + side * margin - scale.center) / scale.spread for side in (-1, 1))
    return list(zip(low.tolist(), high.tolist(), strict=True))


def _papers_drivers(
    found: Discovery, z: pd.DataFrame, codes: pd.DataFrame, targets: pd.DataFrame, options: Options
) -> tuple[dict[str, Driver], pd.DataFrame]:
    states, checks = fit_activation(z, codes > 0, targets, options.only(Settings), options.seed)
    q, factors = found.candidates.set_index("driver")["q"].fillna(1), targets.set_index("target")["log_bayes_factor"]
    drivers = {
        name: Driver(
            kinds=MUTATED | int(np.bitwise_or.reduce(codes[name].to_numpy())),
            q=q[name],
            targets=factors[(targets["driver"] == name).to_numpy()].fillna(1e-9).to_dict(),
            states=states.get(name),
        )
        for name in found.names
    }
    return drivers, checks


def _tested_drivers(
    found: Discovery, z: pd.DataFrame, codes: pd.DataFrame, describer: Describer
) -> tuple[dict[str, Driver], pd.DataFrame]:
    makeup = tumor_makeup(z, describer.cohort.clinical.join(describer.scores, rsuffix=" (computed)"))
    signatures, checks = judge_states(found.signatures, codes > 0, makeup)
    rows = found.candidates.set_index("driver").loc[found.names]
    return {
        name: Driver(kinds=rows["kinds"][name], q=rows["q"][name], signature=signatures.get(name))
        for name in found.names
    }, checks


def _consequences(cohort: Cohort, found: Discovery, options: Options) -> Consequences:
    if len(cohort.cancers) > 1:
        raise Unsupported("tumors of several cancers would only sort by tissue; run each cancer by itself")
    settings, describer = options.only(Settings), Describer(cohort, labelings=options.labelings)
    expression = describer.measured
    targets = found.targets[found.targets["target"].isin(expression.columns)]
    genes = (targets if found.by_paper else strongest(targets, _FEATURES_A_DRIVER))["target"].unique().tolist()
    if len(genes) < MIN_TARGETS:
        raise Unsupported(f"they need {MIN_TARGETS} target genes of drivers, and there are {len(genes)}")
    z, codes = layers.standardized(expression), found.alterations(cohort.patients)
    if found.by_paper:
        drivers, checks = _papers_drivers(found, z, codes, targets, options)
    else:
        drivers, checks = _tested_drivers(found, z, codes, describer)

    subtypes = attempt(_subtypes, z[genes], describer, options)
    in_signatures = [gene for fit in found.signatures.values() for gene in fit.signature.genes]
    scale = FrozenScale.fit(expression[list(dict.fromkeys(genes + in_signatures))])
    centers = group_means(z[genes], subtypes.clusters) if subtypes else pd.DataFrame()
    model = TciModel(
        source=(
            f"Drivers from {len(found.patients)} tumors; states and subtypes from {len(cohort)} of "
            f"{', '.join(cohort.cancers)}."
        ),
        endpoint=describer.endpoint,
        drivers=drivers,
        scale=scale,
        normal_range=_normal_range(cohort, scale, settings) if found.by_paper else [],
        centers=centers.to_numpy().tolist(),
        numbers=centers.index.tolist(),
        classifier=_classifier(subtypes, describer, options.seed),
        min_edges=settings.min_edges,
        clamp=settings.clamp,
        clear_own_copy_number=settings.clear_own_copy_number,
    )
    model = model.with_references(cohort).with_profiles(cohort)
    scores = model.score(cohort)
    activation = scores.tables["activation"].set_index("patient").reindex(cohort.patients).fillna(0)
    trusted = activation[checks["driver"][checks["flag"] == ""]] >= 0.5
    views = {"drivers": codes > 0, ACTIVATION: activation}
    return Consequences(
        model=model,
        subtypes=subtypes,
        description=describer(subtypes.groups) if subtypes else None,
        activation=activation,
        checks=checks,
        without_alteration=active_without_alteration(trusted, codes > 0, cohort.clinical),
        comparison=compare_subtypings(cohort, describer, views, genes, settings, options.seed),
        assigned=scores.patients,
    )


@takes(Options, "tci")
def run(cohort: Cohort, options: Options) -> TciResult:
    """Find a cohort's drivers and their targets, which drivers are active in each tumor, and its subtypes.

    Parameters
    ----------
    cohort
        With expression, and mutations or copy number. Of several cancers, it gets drivers and targets only.

    Returns
    -------
    A result with `drivers`, `targets`, `patients`, `activation`, `subtypes`, `model` and `explain`.

    Examples
    --------
    >>> result = hd.tci.run(cohort, fdr=0.05, isa_runs=5)
    >>> list(result.patients)[:3]
    ['patient', 'cancer', 'group']
    """
    borrowed = options.pooled if options.selection == "call_rate" else None
    found = borrowed or find(cohort, options.only(Settings), options.seed)
    cohort = cohort.select(cohort.patients.isin(found.patients["patient"]))
    if not len(cohort):
        raise Unsupported(NO_TUMORS)
    without_normals = [cancer for cancer in cohort.cancers if not reductions.uses_normals(cohort.within(cancer))]
    return TciResult(found, cohort, attempt(_consequences, cohort, found, options), without_normals)
