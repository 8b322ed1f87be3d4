"""Groups told apart by many correlated features, of which a sample may have any subset.

Each group is a normal distribution about its own center. All share one covariance: a few factors, which stand for
programs such as immune infiltration that vary within every group, and each feature's own noise. Leaving a feature out
of such a model is exact, so nothing is imputed and nothing is refitted.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from hnsc_dist.stats.neighbors import leading_axes

MOST_FEATURES = 2000
_MOST_FACTORS, _SAMPLES_A_FACTOR, _FEATURES_A_FACTOR = 20, 10, 5
_LEAST_NOISE = 0.1
_TEMPERATURES = np.geomspace(1, 30, 25)


@dataclass(frozen=True)
class Discriminant:
    centers: np.ndarray
    """Group by feature."""
    factors: np.ndarray
    """Factor by feature."""
    noise: np.ndarray
    """Each feature's variance beyond the factors."""
    shares: np.ndarray

    def log_odds(self, z: np.ndarray) -> np.ndarray:
        """Sample by group, from the features that each sample has; NaN in `z` marks the others."""
        scores = np.empty((len(z), len(self.centers)))
        for rows, known in missing_patterns(np.isnan(z)):
            centers, factors, noise = self.centers[:, known], self.factors[:, known], self.noise[known]
            # The Woodbury identity: only a matrix of factors by factors is inverted.
            scaled = factors / noise
            inner = np.eye(len(factors)) + scaled @ factors.T
            weights = centers / noise - np.linalg.solve(inner, scaled @ centers.T).T @ scaled
            scores[rows] = z[np.ix_(rows, known)] @ weights.T - 0.5 * (centers * weights).sum(axis=1)
        return scores

    def probabilities(self, z: np.ndarray, temperature: float) -> np.ndarray:
        return np.asarray(special.softmax(self.log_odds(z) / temperature + np.log(self.shares), axis=1))

    def p_unrelated(self, z: np.ndarray) -> np.ndarray:
        """By the F test, that a sample's values have nothing to do with the centers and the factors."""
        p = np.ones(len(z))
        for rows, known in missing_patterns(np.isnan(z)):
            patterns = np.vstack([self.centers, self.factors])[:, known].T
            if (freedom := len(patterns) - patterns.shape[1] - 1) > 0:
                values = z[np.ix_(rows, known)]
                values = values - values.mean(axis=1, keepdims=True)
                explained = ((values @ np.linalg.qr(patterns - patterns.mean(axis=0))[0]) ** 2).sum(axis=1)
                share = explained / np.maximum((values**2).sum(axis=1), 1e-30)
                p[rows] = special.betaincc(patterns.shape[1] / 2, freedom / 2, share.clip(0, 1))
        return p


def missing_patterns(missing: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows that lack the same columns, each time with a mask of the columns that they have."""
    alike: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(missing):
        alike.setdefault(pattern.tobytes(), []).append(row)
    return [(np.array(rows), ~missing[rows[0]]) for rows in alike.values()]


def fit_discriminant(z: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, Discriminant]:
    """The columns of `z` that differ most between the groups, which count from 0, and the model of those."""
    members = (labels == np.arange(labels.max() + 1)[:, None]).astype(np.float32)
    sizes = members.sum(axis=1)
    centers = members @ z / sizes[:, None]
    squared_mean = (sizes @ centers / len(z)) ** 2
    between = sizes @ centers**2 / len(z) - squared_mean
    total = np.einsum("ij,ij->j", z, z) / len(z) - squared_mean
    columns = np.sort(np.argsort(-between / np.maximum(total, 1e-6), kind="stable")[:MOST_FEATURES])
    mean = z[:, columns].mean(axis=0)
    centered = z[:, columns] - mean
    count = min(_MOST_FACTORS, len(z) // _SAMPLES_A_FACTOR, len(columns) // _FEATURES_A_FACTOR)
    axes, _ = leading_axes(centered, max(count, len(sizes) - 1))
    loadings = axes.T @ centered
    # Centers are kept to the principal axes. Off them, a difference is mostly noise that would pass for evidence.
    on_axes = members @ axes / sizes[:, None]
    within = np.linalg.qr(axes - on_axes[labels], mode="r") / np.sqrt(len(z))
    noise = np.maximum(centered.var(axis=0) - (loadings**2).sum(axis=0) / len(z), _LEAST_NOISE)
    return columns, Discriminant(mean + on_axes @ loadings, within @ loadings, noise, sizes / len(z))


def best_temperature(log_odds: np.ndarray, labels: np.ndarray) -> float:
    """What held-out log odds must be divided by to be honest probabilities: thousands of features overstate them."""
    prior = np.log(np.bincount(labels) / len(labels))
    logs = special.log_softmax(log_odds / _TEMPERATURES[:, None, None] + prior, axis=2)
    return float(_TEMPERATURES[logs[:, np.arange(len(labels)), labels].sum(axis=1).argmax()])
