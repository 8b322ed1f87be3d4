"""Response to checkpoint inhibitors from a gene set, by lasso logistic regression under nested cross-validation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import map_tasks, random_stream
from hnsc_dist.methods.iwhmb.settings import Settings
from hnsc_dist.stats.accuracy import Z95, Estimate, Followup
from hnsc_dist.stats.evaluation import FOLD_DEPENDENCE
from hnsc_dist.stats.fdr import empirical_p
from hnsc_dist.stats.outcome import stratified_folds
from hnsc_dist.stats.penalized import Response, cross_validate

BRIDGE, PUBLISHED, RANDOM = "bridge genes", "published", "random"
COLUMNS = ["cohort", "layer", "kind", "signature", "genes", "patients", "responders", "auc", "low", "high"]
MIN_IN_CLASS, MIN_GENES = 8, 3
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
                published, auc = beside["auc"][beside["kind"] == PUBLISHED].mean(), bridge["auc"].mean()
                rows.append((layer, len(bridge), auc, chance.mean(), published, float(empirical_p(auc, chance))))
        return pd.DataFrame(rows, columns=["layer", "cohorts", "bridge_genes", "random_sets", "published", "p"])


def _held_out_auc(
    columns: np.ndarray, values: np.ndarray, responded: np.ndarray, folds: np.ndarray, seed: int
) -> np.ndarray:
    x, names = values[:, columns].astype(float), pd.RangeIndex(len(columns))
    # Responders count as the earlier events, which makes the concordance an AUC.
    ranking, aucs = Followup(~responded, responded), []
    for assigned in folds:
        odds = np.empty(len(x))
        for fold in range(_OUTER_FOLDS):
            train = assigned != fold
            fit = cross_validate(
                lambda _, train=train: (x[train], names),  # type: ignore[misc]
                Response(responded[train].astype(float)),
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


def _in_one_layer(
    cohort: Cohort, layer: str, bridges: pd.Index, published: dict[str, pd.Series], settings: Settings, seed: int
) -> pd.DataFrame:
    x, responded = _features(cohort, layer), (cohort.clinical["response"] == "R").to_numpy()
    given = {(BRIDGE, BRIDGE): bridges} | {(PUBLISHED, name): genes for name, genes in published.items()}
    measured = {key: np.flatnonzero(x.columns.isin(genes)) for key, genes in given.items()}
    sets = {key: columns for key, columns in measured.items() if len(columns) >= MIN_GENES}
    for number in range(settings.random_sets if (BRIDGE, BRIDGE) in sets else 0):
        drawn = random_stream(seed, "random set", number).choice(x.shape[1], len(sets[BRIDGE, BRIDGE]), replace=False)
        sets[RANDOM, f"random {number + 1}"] = drawn
    streams = (random_stream(seed, "response", repeat) for repeat in range(settings.repeats))
    folds = np.array([stratified_folds(responded, _OUTER_FOLDS, stream) for stream in streams])
    shared = x.to_numpy(), responded, folds, seed
    aucs = map_tasks(_held_out_auc, list(sets.values()), *shared, label="Response", resumable=True)
    rows = [(*key, len(sets[key]), len(x), responded.sum(), *auc) for key, auc in zip(sets, aucs, strict=True)]
    return pd.DataFrame(rows, columns=COLUMNS[2:])


def predict_response(
    cohorts: dict[str, Cohort], bridges: pd.Index, signatures: pd.DataFrame | None, settings: Settings, seed: int
) -> Responses:
    """Every set of one cohort and layer is tested on the same folds."""
    published = {} if signatures is None else {name: rows["gene"] for name, rows in signatures.groupby("set")}
    tables, unsupported = [], {}
    for name, cohort in cohorts.items():
        for layer in sorted({"expression", "mutations"} & set(cohort.layers)):
            known = cohort.select(cohort.clinical["response"].notna()).having(layer)
            if known.clinical["response"].value_counts().reindex(["R", "NR"], fill_value=0).min() < MIN_IN_CLASS:
                unsupported[f"{name}, {layer}"] = f"it needs {MIN_IN_CLASS} responders and as many others"
            elif len(bridges) or published:
                table = _in_one_layer(known, layer, bridges, published, settings, seed)
                tables += [table.assign(cohort=name, layer=layer)[COLUMNS]] if len(table) else []
                if len(bridges) and BRIDGE not in set(table["kind"]):
                    unsupported[f"{name}, {layer}"] = f"under {MIN_GENES} bridge genes vary in it"
    return Responses(pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS), unsupported)
