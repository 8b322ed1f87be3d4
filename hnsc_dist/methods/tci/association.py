"""Whether the carriers of an alteration differ from other tumors in expression, taken over all genes at once.

With the confounders regressed out of both sides, the statistic is the sum of the alteration's squared correlations with
the principal axes of expression, each weighted by its singular value. That is between counting every gene alike, where
the few strongest programs would decide, and counting every axis alike, where noise would. Each tumor is then scaled to
the same length, so that one unusual tumor cannot speak for a rare alteration.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse, special
from sklearn.utils.extmath import randomized_range_finder

from hnsc_dist.engine import random_stream
from hnsc_dist.methods.tci.profiles import Profiles, orthonormal, without

ALL_GENES = -1
_AXES = 400
# A locus is tested without its own chromosome, whose other genes are gained and lost with it. Leaving out a quarter of
# the chromosomes at a time takes four decompositions in place of 23.
_QUARTERS = 4
_FIRST_SHUFFLES, _WORTH_MORE_SHUFFLES = 100, 1.0
_ENOUGH_TO_COUNT = 10
_LARGEST_Z = 37


def quarters_of(chromosomes: np.ndarray) -> np.ndarray:
    return np.where(chromosomes < 0, ALL_GENES, chromosomes % _QUARTERS)


def _weighted_axes(gram: np.ndarray, basis: np.ndarray, confounders: np.ndarray) -> np.ndarray:
    variances, vectors = np.linalg.eigh(gram)
    axes = basis @ (vectors[:, -_AXES:] * variances[-_AXES:].clip(0) ** 0.25)
    return without(axes / np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-6), confounders)


def _z_against(observed: float, null: np.ndarray) -> float:
    """Counted where enough shuffles reach it, and beyond them from a gamma curve with the shuffles' three moments."""
    reached = np.count_nonzero(null >= observed * (1 - 1e-6))
    if reached >= _ENOUGH_TO_COUNT:
        return float(-special.ndtri((0.5 + reached) / (1 + len(null))))
    standardized = (np.append(null, observed) - null.mean()) / null.std()
    # The estimate of skewness is raised by its standard error, since the far tail hangs on it.
    skewness = max(np.mean(standardized[:-1] ** 3), 0) + np.sqrt(6 / len(null))
    shape = 4 / skewness**2
    p = special.gammaincc(shape, shape + standardized[-1] * np.sqrt(shape))
    return float(min(-special.ndtri(p), _LARGEST_Z))


@dataclass(frozen=True)
class Association:
    """Both tests give a z-score, whose upper normal tail is the p-value."""

    axes: dict[int, np.ndarray]
    """By the quarter of the chromosomes left out."""
    confounders: np.ndarray
    shuffles: np.ndarray
    """Each row trades tumors within strata."""

    @classmethod
    def of(cls, profiles: Profiles, shuffles: int, seed: int) -> Self:
        values, tumors = without(profiles.scores, profiles.confounders), len(profiles.strata)
        if tumors <= 2 * _AXES:
            basis = np.eye(tumors, dtype=np.float32)
        else:
            basis = randomized_range_finder(values, size=min(2 * _AXES, values.shape[1]), n_iter=0, random_state=0)
            values = basis.T @ values
        quarter, grams = quarters_of(profiles.chromosomes), {}
        for number in range(ALL_GENES, _QUARTERS):
            genes = values[:, quarter == number]
            grams[number] = genes @ genes.T
        axes = {}
        for left_out in grams:
            kept = [gram for number, gram in grams.items() if number != left_out or number == ALL_GENES]
            axes[left_out] = _weighted_axes(np.sum(kept, axis=0), basis, profiles.confounders)

        keys = profiles.strata + random_stream(seed, "tci shuffles").random((shuffles, tumors))
        orders = np.empty((shuffles, tumors), np.int32)
        orders[:, np.argsort(profiles.strata, kind="stable")] = np.argsort(keys, axis=1)
        return cls(axes, profiles.confounders, orders)

    def rough(self, carriers: sparse.csc_array, quarters: np.ndarray) -> np.ndarray:
        """For thousands of alterations, from the mean and variance of a free shuffle. Its tail is too thin to trust."""
        z, counts = np.zeros(carriers.shape[1]), np.diff(carriers.indptr)
        freedom = len(self.confounders) - self.confounders.shape[1]
        for quarter in np.unique(quarters).tolist():
            columns, axes = np.flatnonzero(quarters == quarter), self.axes[quarter]
            rows = carriers[:, columns].T.astype(np.float32)
            length = counts[columns] - ((rows @ self.confounders) ** 2).sum(axis=1)
            statistic = ((rows @ axes) ** 2).sum(axis=1) / length.clip(1e-3)
            mean = (axes**2).sum() / freedom
            variance = 2 * (((axes.T @ axes) ** 2).sum() / freedom - mean**2) / (freedom + 2)
            # Only pairs of carriers add variance, since every tumor has the same length.
            variance *= 1 - 1 / counts[columns].clip(2)
            z[columns] = np.where(length > 0.5, (statistic - mean) / np.sqrt(variance.clip(1e-12)), 0)
        return z

    def shuffled(self, carriers: np.ndarray, quarter: int, given: np.ndarray | None = None) -> float:
        """For one alteration, by shuffles. `given` are other alterations, in columns, to allow for as well."""
        basis, axes = self.confounders, self.axes[quarter]
        if given is not None and given.size:
            basis = orthonormal(basis, given)
            axes = without(axes, basis)
        residual = without(carriers.astype(np.float32), basis)
        if (length := residual @ residual) < 0.5:
            return 0.0

        def statistic(rows: np.ndarray) -> np.ndarray:
            return ((rows @ axes) ** 2).sum(axis=-1) / (length - ((rows @ basis) ** 2).sum(axis=-1)).clip(1e-3)

        observed, null = float(statistic(residual)), statistic(residual[self.shuffles[:_FIRST_SHUFFLES]])
        if _z_against(observed, null) > _WORTH_MORE_SHUFFLES:
            null = np.append(null, statistic(residual[self.shuffles[_FIRST_SHUFFLES:]]))
        return _z_against(observed, null.astype(float))

    def travel_with(self, carriers: np.ndarray, others: np.ndarray) -> np.ndarray:
        """How many standard errors each of `others` goes with the alteration, or avoids it, beyond the confounders."""
        residuals = without(np.column_stack([carriers, others]).astype(np.float32), self.confounders)
        residuals /= np.linalg.norm(residuals, axis=0).clip(1e-3)
        return np.abs(residuals[:, 0] @ residuals[:, 1:]) * np.sqrt(len(carriers))
