"""The paper's Methods, in order, with every step from filters to SVM repeated inside each held-out fold."""

from functools import partial

import pandas as pd

from hnsc_dist.annotation import factors
from hnsc_dist.annotation.describe import describe_groups, enriched_sets
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.options import RunOptions, takes
from hnsc_dist.contracts.platforms import shared
from hnsc_dist.contracts.prognosis import evaluate_endpoints
from hnsc_dist.contracts.result import genes_left_out
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import random_stream
from hnsc_dist.errors import attempt
from hnsc_dist.methods.autoencoder.classes import evidence_for_k
from hnsc_dist.methods.autoencoder.differences import differences
from hnsc_dist.methods.autoencoder.learner import Fit, learn
from hnsc_dist.methods.autoencoder.model import MODEL
from hnsc_dist.methods.autoencoder.preprocessing import stacked_layers
from hnsc_dist.methods.autoencoder.result import AutoencoderResult, Classes
from hnsc_dist.methods.autoencoder.settings import Settings
from hnsc_dist.methods.autoencoder.splits import paper_splits
from hnsc_dist.stats.evaluation import Evaluation
from hnsc_dist.stats.held_out import Learner
from hnsc_dist.stats.survival import compare_survival

_FEATURES_DRAWN = 15


def as_learner(cohort: Cohort, settings: Settings) -> tuple[pd.DataFrame, Learner]:
    """The features, and the learner of the main model alone: one classifier, which needs every layer."""
    lean = settings.model_copy(update={"alternatives": False})
    return stacked_layers(shared(cohort), settings), partial(learn, lean, each_layer=False)


def _classes(cohort: Cohort, x: pd.DataFrame, main: Evaluation, seed: int) -> Classes | None:
    fit: Fit = main.model
    if fit.model is None or fit.high is None:
        return None
    outcome, patients = main.outcome, fit.model.score(cohort).patients
    held_out = main.risk_groups(MODEL)
    clusters = pd.Series(fit.high, outcome.index).map({False: "low", True: "high"})
    changed = differences(cohort, x.loc[outcome.index, fit.features], fit.high)
    genes = changed[changed["layer"] == "expression"]
    lists = {
        f"{word} in high risk": genes["feature"][genes["differs"] & (genes["t"] * sign > 0)]
        for word, sign in (("up", 1), ("down", -1))
    }
    drawn = pd.MultiIndex.from_frame(
        changed.groupby("layer").head(_FEATURES_DRAWN).sort_values(["layer", "t"])[["layer", "feature"]]
    )
    return Classes(
        model=fit.model.fitted_on(cohort, patients["risk"], main),
        patients=patients.assign(cluster=clusters, held_out_group=held_out),
        nodes=fit.points.shape[1],
        evidence=evidence_for_k(fit.points, random_stream(seed, "k")),
        in_sample=attempt(compare_survival, clusters, outcome),
        held_out=attempt(compare_survival, held_out, outcome),
        differences=changed,
        profile=layers.standardized(x[drawn]),
        enrichment=enriched_sets(
            cohort, {name: found for name, found in lists.items() if len(found)}, genes["feature"]
        ),
        hazard_ratios=factors.hazard_ratios(held_out.dropna(), factors.known_factors(cohort), outcome),
        description=describe_groups(cohort, patients["group"], endpoint=main.endpoint),
    )


class Options(RunOptions, Settings):
    pass


@takes(Options, "autoencoder")
def run(cohort: Cohort, options: Options) -> AutoencoderResult:
    """Find two risk classes from expression, miRNA, methylation or further layers, and test them in held-out patients.

    Parameters
    ----------
    cohort
        With one of those layers, and follow-up.

    Returns
    -------
    AutoencoderResult
        With the held-out `evaluation`, the `patients` by class, and the `model`, which is None without two classes.

    Examples
    --------
    >>> result = hd.autoencoder.run(cohort, endpoints=["pfi"], folds=2, repeats=1, alternatives=False)
    >>> result.layers
    ['expression', 'mirna', 'methylation']
    """
    settings, seed = options.only(Settings), options.seed
    x, lean = as_learner(cohort, settings)
    prognosis = evaluate_endpoints(partial(learn, settings), x, cohort, settings, seed, later=lean)
    main = prognosis.main
    left_out = [prognosis.left_out(cohort, x, "lacks a layer: not used in fitting, but classed if it has one")]
    for layer in x.columns.unique(0):
        unused = cohort.features(layer).difference(
            [name for of_layer, name in main.model.features if of_layer == layer]
        )
        left_out.append(
            genes_left_out(
                unused, f"{layer}: missing or zero in over a fifth, not in every cohort, or past max_features"
            )
        )
    return AutoencoderResult(
        prognosis=prognosis,
        layers=list(x.columns.unique(0)),
        clinical=cohort.clinical,
        splits=paper_splits(lean, x, main.outcome, seed) if settings.alternatives else None,
        classes=_classes(cohort, x, main, seed),
        left_out=pd.concat(left_out, ignore_index=True),
    )
