"""Response to checkpoint inhibitors from the bridge genes, by lasso logistic regression under nested cross-validation.

Random sets are fitted in the same way. Published signatures are scored as published: refitting one on a few dozen
patients would leave little of it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.annotation.published import score_signatures
from hnsc_dist.annotation.treated import AUC_COLUMNS, auc_row, responded
from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import map_tasks, random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.iwhmb.settings import Settings
from hnsc_dist.stats.accuracy import Z95, Estimate, Followup
from hnsc_dist.stats.evaluation import FOLD_DEPENDENCE
from hnsc_dist.stats.fdr import empirical_p
from hnsc_dist.stats.outcome import stratified_folds
from hnsc_dist.stats.penalized import Response, cross_validate

BRIDGE, PUBLISHED, RANDOM = "bridge genes", "published", "random"
COLUMNS = ["cohort", "layer", "kind", "signature", "genes", *AUC_COLUMNS]
MIN_GENES = 3
_OUTER_FOLDS, _INNER_FOLDS = 5, 3
_LEAST_CARRIERS = 3
# On standardized features the lasso is empty above about half the best gene's correlation with response.
_PENALTIES = np.geomspace(0.3, 0.02, 10)


@dataclass(frozen=True)
class Responses:
    table: pd.DataFrame
    unsupported: dict[str, str]

    @property
    def summary(self) -> pd.DataFrame:
        """By layer, over the cohorts in which the bridge genes were tested: mean AUCs, and p against random sets."""
        rows = []
        for layer, tests in self.table.groupby("layer"):
            if len(bridge := tests[tests["kind"] == BRIDGE]):
                beside = tests[tests["cohort"].isin(bridge["cohort"])]
                chance = beside[beside["kind"] == RANDOM].groupby("signature")["auc"].mean().to_numpy()
                auc = bridge["auc"].mean()
                rows.append((layer, len(bridge), auc, chance.mean(), float(empirical_p(auc, chance))))
        return pd.DataFrame(rows, columns=["layer", "cohorts", "bridge_genes", "random_sets", "p"])


def _held_out_auc(
    columns: np.ndarray, values: np.ndarray, response: np.ndarray, folds: np.ndarray, seed: int
) -> np.ndarray:
    x, names = values[:, columns].astype(float), pd.RangeIndex(len(columns))
    # Responders count as the earlier events, which makes the concordance an AUC.
    ranking, aucs = Followup(~response, response), []
    for assigned in folds:
        odds = np.empty(len(x))
        for fold in range(_OUTER_FOLDS):
            train = assigned != fold
            fit = cross_validate(
                lambda _, train=train: (x[train], names),  # type: ignore[misc]
                Response(response[train].astype(float)),
                folds=_INNER_FOLDS,
                seed=seed,
                penalties=_PENALTIES,
                never_empty=True,
                tolerance=1e-5,
            )
            odds[~train] = x[~train] @ fit.coef.to_numpy()
        aucs.append(ranking.harrell(odds, assigned))
    auc = Estimate.mean(aucs)
    return (auc.value + Z95 * FOLD_DEPENDENCE * auc.se * np.array([0, -1, 1])).clip(0, 1)


def _features(cohort: Cohort, layer: str) -> pd.DataFrame:
    if layer == "expression":
        return layers.standardized(layers.load(cohort, layer, detected=layers.DETECTED))
    mutated = layers.load(cohort, layer)
    recurrent = mutated.loc[:, mutated.sum() >= _LEAST_CARRIERS]
    # Off a tumor's panel, a gene is as likely to be mutated as in the others.
    return recurrent.where(recurrent.notna(), recurrent.mean(), axis=1)


def _bridge_rows(
    cohort: Cohort, layer: str, response: pd.Series, bridges: pd.Index, settings: Settings, seed: int
) -> list[list[object]]:
    x = _features(cohort.select(cohort.patients.isin(response.index)), layer)
    sets = {(BRIDGE, BRIDGE): np.flatnonzero(x.columns.isin(bridges))}
    if (size := len(sets[BRIDGE, BRIDGE])) < MIN_GENES:
        raise Unsupported(f"under {MIN_GENES} bridge genes vary in it")
    for number in range(settings.random_sets):
        drawn = random_stream(seed, "random set", number).choice(x.shape[1], size, replace=False)
        sets[RANDOM, f"random {number + 1}"] = drawn
    streams = (random_stream(seed, "response", repeat) for repeat in range(settings.repeats))
    folds = np.array([stratified_folds(response.to_numpy(), _OUTER_FOLDS, stream) for stream in streams])
    shared = x.to_numpy(), response.to_numpy(), folds, seed
    aucs = map_tasks(_held_out_auc, list(sets.values()), *shared, label="Response", resumable=True)
    return [[*key, size, len(x), response.sum(), *auc] for key, auc in zip(sets, aucs, strict=True)]


def _published_rows(cohort: Cohort, response: pd.Series, signatures: pd.DataFrame) -> list[list[object]]:
    scored = score_signatures(cohort, signatures)
    return [
        [PUBLISHED, name, len(formula.weights), *auc_row(scored.scores[name][response.index], response)]
        for name, formula in scored.formulas.items()
    ]


def predict_response(
    cohorts: dict[str, Cohort], bridges: pd.Index, signatures: pd.DataFrame | None, settings: Settings, seed: int
) -> Responses:
    """The bridge genes and the random sets of one cohort and layer are tested on the same folds."""
    rows, unsupported = [], {}
    for name, cohort in cohorts.items():
        for layer in sorted({"expression", "mutations"} & set(cohort.layers)):
            try:
                response = responded(cohort, cohort.having(layer).patients)
                if layer == "expression" and signatures is not None:
                    rows += [[name, layer, *row] for row in _published_rows(cohort, response, signatures)]
                if len(bridges):
                    rows += [
                        [name, layer, *row] for row in _bridge_rows(cohort, layer, response, bridges, settings, seed)
                    ]
            except Unsupported as reason:
                unsupported[f"{name}, {layer}"] = str(reason)
    return Responses(pd.DataFrame(rows, columns=COLUMNS), unsupported)
