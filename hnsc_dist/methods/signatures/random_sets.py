"""Each signature beside random sets of as many genes, with the same weights.

In many cancers a good share of all genes go with the outcome, and so does nearly any set of them. A signature says
something particular only if it does better than those.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from hnsc_dist.annotation.published import Scored
from hnsc_dist.engine import batches, map_tasks, random_stream
from hnsc_dist.stats.fdr import q_values

_DRAWS_A_TASK = 100


@dataclass(frozen=True)
class Trial:
    """One cohort's part in the comparison."""

    scored: Scored
    pool: pd.DataFrame
    """Z-scores of the genes to draw from."""
    residuals: pd.DataFrame
    """Patient by test: the outcome less what was expected, and 0 for a patient who is not in that test."""


@dataclass(frozen=True)
class _Arrays:
    by_gene: np.ndarray
    places: np.ndarray
    """Of its genes among those of all the cohorts."""
    weights: np.ndarray
    """For each signature a column, padded with zeros."""
    residuals: np.ndarray

    @staticmethod
    def of(trial: Trial, names: pd.Index, genes: pd.Index) -> "_Arrays":
        formulas = trial.scored.formulas
        padded = pd.DataFrame({name: pd.Series(list(formula.weights.values())) for name, formula in formulas.items()})
        weights = padded.reindex(columns=names).fillna(0).to_numpy(np.float32)[: trial.pool.shape[1]]
        by_gene = np.ascontiguousarray(trial.pool.loc[trial.residuals.index].to_numpy(np.float32).T)
        return _Arrays(by_gene, genes.get_indexer(trial.pool.columns), weights, trial.residuals.to_numpy())


def _association(scores: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Signature by test: the score statistic, per standard deviation of each signature."""
    spread = scores.std(axis=0)
    return np.asarray((scores / np.where(spread > 0, spread, np.inf)).T @ residuals)


def _as_strong(draws: slice, cohorts: list[_Arrays], genes: int, observed: np.ndarray, seed: int) -> np.ndarray:
    counts = np.zeros(observed.shape, int)
    for draw in range(draws.start, draws.stop):
        # One order of the genes serves all cohorts, since a real signature is the same in each of them too.
        order, total = random_stream(seed, "random set", draw).permutation(genes), np.zeros(observed.shape)
        for cohort in cohorts:
            drawn = np.argsort(order[cohort.places])[: len(cohort.weights)]
            total += _association(cohort.by_gene[drawn].T @ cohort.weights, cohort.residuals)
        # The margin lets a draw of the signature's own genes count, whatever the rounding.
        counts += np.abs(total) >= np.abs(observed) * (1 - 1e-5)
    return counts


def p_against_random(trials: Sequence[Trial], draws: int, seed: int) -> pd.DataFrame:
    """Signature by test: the chance that a random set goes with the outcome as strongly, in either direction."""
    names = pd.Index([name for trial in trials for name in trial.scored.formulas]).unique()
    genes = reduce(pd.Index.union, (trial.pool.columns for trial in trials))
    observed = sum(
        _association(
            trial.scored.scores.reindex(index=trial.residuals.index, columns=names, fill_value=0).to_numpy(),
            trial.residuals.to_numpy(),
        )
        for trial in trials
    )
    cohorts = [_Arrays.of(trial, names, genes) for trial in trials]
    counts = map_tasks(
        _as_strong, batches(draws, _DRAWS_A_TASK), cohorts, len(genes), observed, seed, label="Random sets"
    )
    return pd.DataFrame((1 + sum(counts)) / (1 + draws), names, trials[0].residuals.columns)


def q_against_random(p: pd.Series, p_random: pd.Series) -> np.ndarray:
    """A signature must beat chance too. Random sets resemble each other, so noise alone can set it apart from them."""
    return q_values(np.maximum(p, p_random))
