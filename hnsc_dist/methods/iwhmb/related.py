"""The genes whose expression a linear SVR can predict from the scores."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import batches, map_tasks, random_stream
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.methods.iwhmb.burden import Burden, on_panels, weighted_burden
from hnsc_dist.methods.iwhmb.settings import Settings
from hnsc_dist.stats.association import correlation_p, ranks, unit_columns
from hnsc_dist.stats.fdr import empirical_p, q_values
from hnsc_dist.stats.inputs import as_frame
from hnsc_dist.stats.outcome import stratified_folds
from hnsc_dist.stats.svr import TARGETS_A_TASK, Design

MIN_PATIENTS = 50
PAPER_R, CONFIRMING_R = 0.2, 0.1
_FOLDS = 5
# Only the ranks of a fold's predictions are used, and the null genes are fitted alike.
_FOLD_TOLERANCE = 1e-3
_LEAST_MUTATED, _PATIENTS_A_PREDICTOR = 0.1, 5
_NULL_GENES, _MOST_NULLS_A_GENE = 20_000, 10
_SHUFFLES = 999
_VALUES_A_TASK = 4_000_000


@dataclass(frozen=True)
class Related:
    genes: pd.DataFrame
    """By gene: `r` (out of fold), `p`, `q`, `r_in_sample`, `by_paper`, and whether it is `related`."""
    coef: pd.DataFrame
    spread: pd.Series
    """Of each predictor; `coef` is per standard deviation."""
    null: np.ndarray
    patients: pd.Index
    confirmation: dict[str, float] | None = None

    @property
    def names(self) -> pd.Index:
        """The strongest first."""
        return self.genes[self.genes["related"]].sort_values("r", ascending=False, kind="stable").index


def _predictors(burden: Burden, patients: pd.Index, settings: Settings) -> pd.Index:
    mutated = (burden.whmb.loc[patients] > 0).mean().sort_values(ascending=False, kind="stable")
    if len(unscored := burden.unscored.intersection(settings.predictors or [])):
        raise Unsupported(f"the gene panel hardly covers the predictors {listing(unscored)}")
    if settings.predictors:
        return pd.Index(settings.predictors).unique()
    # A tumor's scores sum to 0, so the last set tells nothing that the others do not.
    often = mutated[:-1][mutated[:-1] >= _LEAST_MUTATED][: len(patients) // _PATIENTS_A_PREDICTOR]
    if often.empty:
        raise Unsupported(f"no gene set is mutated in {_LEAST_MUTATED:.0%} of the tumors")
    return often.index


def _spearman(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of each row of `one` with the same row of `other`."""
    return (unit_columns(ranks(one.T)) * unit_columns(ranks(other.T))).sum(axis=0)


def _fit_genes(
    job: tuple[int, xr.DataArray], x: np.ndarray, folds: np.ndarray, nulls_a_gene: float, seed: int
) -> tuple[np.ndarray, ...]:
    values = as_frame(job[1])
    usable = layers.is_detected(values.to_numpy())
    if not usable.any():
        return usable, np.empty(0), np.empty(0), np.empty((0, x.shape[1])), np.empty(0)
    y = layers.standardized(values.loc[:, usable]).to_numpy().T
    y = y / y.std(axis=1, keepdims=True)
    # Each null gene is a real one shuffled by itself: genes move together, and one shuffle of all would be one draw.
    shuffled = y[np.arange(ceil(nulls_a_gene * len(y))) % len(y)]
    both = np.vstack([y, random_stream(seed, "null genes", job[0]).permuted(shuffled, axis=1)])
    predicted = np.empty_like(both)
    for fold in range(_FOLDS):
        # No intercept: a fold's is lowest where its own patients are highest, which would bias r below 0.
        coef = Design(x[folds != fold]).fit(both[:, folds != fold], tolerance=_FOLD_TOLERANCE)[0]
        predicted[:, folds == fold] = coef @ x[folds == fold].T
    r, coef = _spearman(predicted, both), Design(x).fit(y)[0]
    return usable, r[: len(y)], _spearman(coef @ x.T, y), coef, r[len(y) :]


def related_genes(cohort: Cohort, burden: Burden, settings: Settings, seed: int) -> Related:
    both = cohort.having("expression", "mutations")
    if len(both) < MIN_PATIENTS:
        raise Unsupported(f"they need {MIN_PATIENTS} tumors with expression and mutations, and there are {len(both)}")
    scores = burden.complete.loc[both.patients, _predictors(burden, both.patients, settings)]
    spread, expression = scores.std().clip(lower=1e-12), both["expression"]
    x, names = ((scores - scores.mean()) / spread).to_numpy(), both.features("expression")
    folds = stratified_folds(np.zeros(len(x)), _FOLDS, random_stream(seed, "related genes"))
    nulls_a_gene = min(_MOST_NULLS_A_GENE, _NULL_GENES / len(names))
    genes_a_task = min(TARGETS_A_TASK, ceil(_VALUES_A_TASK / (len(x) * (1 + nulls_a_gene))))
    jobs = list(enumerate(expression[:, block] for block in batches(len(names), genes_a_task)))
    shared = x, folds, nulls_a_gene, seed
    parts = map_tasks(_fit_genes, jobs, *shared, label="SVR of each gene", resumable=True)
    usable, r, in_sample, coef, null = map(np.concatenate, zip(*parts, strict=True))
    if not usable.any():
        raise Unsupported("no gene is expressed in half of the tumors")
    genes = pd.DataFrame({"r": r, "p": (p := empirical_p(r, null)), "q": q_values(p)}, names[usable].rename("gene"))
    genes["r_in_sample"] = in_sample
    genes["by_paper"] = (in_sample > PAPER_R) & (correlation_p(in_sample, len(x)) < 0.05)
    genes["related"] = genes["q"] <= settings.fdr if settings.held_out else genes["by_paper"]
    return Related(genes, pd.DataFrame(coef, genes.index, scores.columns), spread, null, both.patients)


def confirmed(related: Related, burden: Burden, second: Cohort, seed: int) -> Related:
    """Keep the genes that the frozen weights and models also predict in a second cohort."""
    second = second.having("expression", "mutations")
    if len(second) < MIN_PATIENTS // 2:
        raise Unsupported(f"the second cohort has {len(second)} tumors with expression and mutations, which is too few")
    z = layers.standardized(layers.load(second, "expression", related.names, detected=layers.DETECTED))
    if not z.shape[1]:
        raise Unsupported("the second cohort measures none of the related genes")
    weights = burden.weights[burden.weights["set"].isin(burden.whmb.columns)]
    scores = weighted_burden(layers.load(second, "mutations", weights["gene"]), weights, on_panels(second)).complete
    predicted = (scores.reindex(columns=related.spread.index, fill_value=0) / related.spread) @ related.coef.loc[
        z.columns
    ].T
    guess, truth = (unit_columns(ranks(table.to_numpy())) for table in (predicted, z))
    r, rng = (guess * truth).sum(axis=0), random_stream(seed, "confirmation")
    null = np.array([((rng.permutation(guess) * truth).sum(axis=0) > CONFIRMING_R).mean() for _ in range(_SHUFFLES)])
    passed = float((r > CONFIRMING_R).mean())
    genes = related.genes.assign(r_second_cohort=pd.Series(r, z.columns))
    genes["related"] &= genes["r_second_cohort"] > CONFIRMING_R
    evidence = {
        "tested": len(r),
        "passed": passed,
        "by_chance": null.mean(),
        "p": float(empirical_p(np.array(passed), null)),
    }
    return replace(related, genes=genes, confirmation=evidence)
