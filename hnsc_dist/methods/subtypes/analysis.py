"""Integrate the layers, cluster and grade, place the patients who lack layers, describe, and learn a classifier."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import Field

from hnsc_dist.annotation.describe import Describer
from hnsc_dist.annotation.lookalikes import Suspect
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.classifier import SubtypeClassifier
from hnsc_dist.contracts.options import RunOptions, takes
from hnsc_dist.contracts.result import patients_left_out
from hnsc_dist.contracts.training import outcome_marks
from hnsc_dist.cube.batches import refuse_batches
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported, UserError, attempt, suggest
from hnsc_dist.methods.subtypes.contributions import contributions, telling_features
from hnsc_dist.methods.subtypes.integration import CALLS, Space, prepared
from hnsc_dist.methods.subtypes.model import SubtypesModel
from hnsc_dist.methods.subtypes.result import SubtypesResult
from hnsc_dist.methods.subtypes.settings import Settings
from hnsc_dist.methods.subtypes.survival import adjusted_survival
from hnsc_dist.stats import stability
from hnsc_dist.stats.consensus import consensus_of_axes
from hnsc_dist.stats.subtypes import ARTIFACT, LARGEST_K, MIN_PATIENTS, Subtypes, candidate_ks, from_consensus

_GRADES = {
    stability.DISTINCT: "stable subtypes",
    stability.CONTINUUM: "reproducible parts of a continuum",
    stability.NOTHING: "exploratory groups, which are not stable,",
}


class Options(RunOptions, Settings):
    earlier: pd.DataFrame | None = Field(
        default=None, description="the `patients` of an earlier result, which lends its groups' names"
    )


def check(cohort: Cohort, settings: Settings) -> None:
    """Refuse settings that name a layer or a clinical column that the study lacks."""
    for key, given, known in (
        ("layers", settings.layers, list(cohort.rows)),
        ("labelings", settings.labelings, list(cohort.clinical.columns)),
    ):
        for name in sorted(set(given or []) - set(known)):
            raise UserError(f"{key} names '{name}', which the study does not have. {suggest(name, known)}")


def _values(describer: Describer, layer: str, most: int) -> pd.DataFrame:
    if layer == "expression":
        return describer.measured
    if layer in CALLS:
        return describer.mutations if layer == "mutations" else describer.copy_number
    return layers.load(describer.cohort, layer, most=most)


def _usable_layers(describer: Describer, settings: Settings) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """The prepared layers, and why any other is left out."""
    cohort, usable, reasons = describer.cohort, {}, {}
    if settings.layers is None and cohort.layers == ["mutations"]:
        raise Unsupported("Subtypes need a layer beside mutations, which alone would sort tumors into carriers.")
    for layer in cohort.layers:
        if settings.layers and layer not in settings.layers:
            reasons[layer] = "not among the `layers` asked for"
        elif cohort.assayed[layer].sum() < MIN_PATIENTS:
            reasons[layer] = f"fewer than {MIN_PATIENTS} tumors have it"
        elif (values := prepared(layer, _values(describer, layer, settings.features), settings.features)).shape[1] < 2:
            reasons[layer] = "too few of its features are measured and vary"
        else:
            usable[layer] = values
    if not usable:
        raise Unsupported(f"Subtypes need a layer that {MIN_PATIENTS} tumors have, with features that vary.")
    return usable, reasons


def _cluster(space: Space, measured: pd.Series, describer: Describer, options: Options) -> Subtypes:
    """The subtypes of the core, without their survival. `measured` names each patient's layers."""
    core = space.core
    ks = candidate_ks(len(core), LARGEST_K, options.k)
    consensus = consensus_of_axes(space.points(core), ks, resamples=options.resamples, seed=options.seed)
    explain = describer.lookalikes(
        Suspect("which layers were measured", measured),
        Suspect("the type of cancer", describer.cohort.clinical["cancer"], explains_away=False),
        of_mutations=space.weights.idxmax() == "mutations",
    )
    like = None if options.earlier is None else options.earlier.set_index("patient")["group"]
    return from_consensus(consensus, describer.outcome[:0], options.k, like, explain)


def _model(subtypes: Subtypes, describer: Describer, options: Options) -> SubtypesModel:
    cohort, groups = describer.cohort, subtypes.clusters
    if subtypes.grade == ARTIFACT:
        raise Unsupported(f"the groups only follow {subtypes.follows}")
    classifier = SubtypeClassifier.fit(
        describer.measured,
        groups,
        describer.outcome,
        endpoint=describer.endpoint,
        seed=options.seed,
        min_confidence=options.min_confidence,
    )
    training = cohort.select(cohort.patients.isin(groups.index)).having("expression")
    source = f"It calls {len(classifier.groups)} {_GRADES[subtypes.grade]} found in {len(groups):,} tumors of "
    source += f"{', '.join(cohort.cancers)}."
    marks = outcome_marks(training.outcome(describer.endpoint))
    model = SubtypesModel(classifier=classifier, source=source, endpoint=describer.endpoint, training=marks)
    return (model if classifier.converts_units else model.with_references(training)).with_profiles(training)


def _left_out(cohort: Cohort, groups: pd.Series, unused: dict[str, str]) -> pd.DataFrame:
    patients = patients_left_out(cohort, ~cohort.patients.isin(groups.index), "has none of the layers in use")
    rows = [("layer", layer, "", reason) for layer, reason in unused.items()]
    return pd.concat([patients, pd.DataFrame(rows, columns=patients.columns)], ignore_index=True)


@takes(Options, "subtypes")
def run(cohort: Cohort, options: Options) -> SubtypesResult:
    """Find subtypes in all layers together, say whether they are really there, and learn to call them.

    Neither survival nor any label has a part in the groups or in their number.

    Parameters
    ----------
    cohort
        With 20 or more tumors in some layer beside mutations. A patient may lack layers.

    Returns
    -------
    SubtypesResult
        With the `patients`, the graded `subtypes`, what the `layers` contribute, and the `model` that calls the
        subtypes from expression.

    Examples
    --------
    >>> result = hd.subtypes.run(cohort, resamples=20)
    >>> list(result.patients)
    ['patient', 'group', 'stable', 'confidence', 'layers', 'clustered']
    """
    check(cohort, options)
    describer = Describer(cohort, labelings=options.labelings)
    usable, unused = _usable_layers(describer, options)
    space = Space.of(usable, cohort.patients)
    measured = space.has.apply(lambda has: ", ".join(has.index[has]), axis=1)
    subtypes = _cluster(space, measured, describer, options)
    clusters = subtypes.clusters

    probabilities = space.probabilities(clusters, measured.index)
    groups = clusters.reindex(measured.index).fillna(probabilities.idxmax(axis=1)).astype(int).rename("group")
    refuse_batches(cohort, groups)
    description = describer(groups)
    confidence = probabilities.to_numpy()[np.arange(len(groups)), probabilities.columns.get_indexer(groups)]
    assignment = {"confidence": confidence, "layers": measured, "clustered": groups.index.isin(clusters.index)}

    features = {}
    for layer, values in usable.items():
        shown = _values(describer, layer, options.features) if layer in CALLS else values
        features[layer] = shown[telling_features(layer, values, groups)]
    return SubtypesResult(
        subtypes=replace(subtypes, groups=groups, survival=description.survival),
        assignment=pd.DataFrame(assignment),
        layers=contributions(space, usable, clusters, options.seed),
        features=features,
        clinical=cohort.clinical.reindex(columns=["hpv", "stage", "sex"]),
        labelings=describer.labelings,
        description=description,
        adjusted=attempt(adjusted_survival, groups, cohort.clinical, describer.outcome, cohort.question.covariates),
        model=attempt(_model, subtypes, describer, options),
        left_out=_left_out(cohort, groups, unused),
    )
