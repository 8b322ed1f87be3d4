"""Training patients as 100 new features, by the autoencoder or an alternative, and the two classes that those give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hnsc_dist.contracts.layers import standardized
from hnsc_dist.contracts.privacy import LEAST_IN_MEAN
from hnsc_dist.kernels.kmeans import k_means
from hnsc_dist.methods.autoencoder.settings import Settings
from hnsc_dist.stats.outcome import risk_sets
from hnsc_dist.stats.penalized import principal_axes
from hnsc_dist.stats.screens import Screen, screen_features, smallest

HIDDEN, NODES, DROPOUT = 500, 100, 0.5
AXES = 128
COX_FEATURES = 32
_STARTS, _PAPER_STARTS = 10, 100


@dataclass(frozen=True)
class Training:
    values: np.ndarray
    outcome: pd.DataFrame
    settings: Settings

    @cached_property
    def z(self) -> np.ndarray:
        return standardized(pd.DataFrame(self.values, copy=False), robust=False).to_numpy()

    @cached_property
    def axes(self) -> np.ndarray:
        return principal_axes(self.z - self.z.mean(axis=0))[0].astype(np.float32)

    def cox(self, features: np.ndarray) -> Screen:
        return screen_features(features, risk_sets(self.outcome))

    def bottleneck(self, rng: np.random.Generator) -> np.ndarray:
        from hnsc_dist.kernels.autoencoder import Recipe, encode, train

        if published := self.settings.network == "published":
            x = self.values / np.linalg.norm(self.values, axis=1, keepdims=True)
        else:
            # A first layer is linear, so turning its input onto principal axes loses only the smallest of them.
            x = np.pad(self.axes[:, :AXES], ((0, 0), (0, max(AXES - self.axes.shape[1], 0))))
            x /= x.std()
        return encode(x, train(x, Recipe(HIDDEN, NODES, DROPOUT, published), self.settings.epochs, rng))

    def components(self, _: np.random.Generator) -> np.ndarray:
        return self.axes[:, :NODES]

    def projection(self, rng: np.random.Generator) -> np.ndarray:
        """Gaussian weights look the same from every direction, so the axes serve for the features."""
        return self.axes @ rng.standard_normal((self.axes.shape[1], NODES), np.float32)

    def cox_features(self, _: np.random.Generator) -> np.ndarray:
        p = self.cox(self.z).p
        return self.z[:, smallest(p, COX_FEATURES, ~np.isnan(p))]


def prognostic_points(features: np.ndarray, training: Training) -> np.ndarray:
    """The features that pass the Cox screen."""
    fits = training.cox(features)
    passed = (fits.p_score < training.settings.node_p) & fits.converged
    points, strength = features[:, passed].astype(float), fits.coef[passed] / fits.se[passed]
    return points / points.std(axis=0) * strength if training.settings.weigh_nodes else points


def high_risk(points: np.ndarray, training: Training, rng: np.random.Generator) -> np.ndarray | None:
    """Which patients are in the cluster with the higher event rate. None where there are no two classes."""
    if not points.shape[1]:
        return None
    inside = k_means(points, 2, rng, starts=_PAPER_STARTS if training.settings.protocol == "paper" else _STARTS) == 1
    # A linear SVM's weights come close to the smaller class's mean.
    if min(inside.sum(), (~inside).sum()) < LEAST_IN_MEAN:
        return None
    rates = np.bincount(inside, training.outcome["event"]) / np.bincount(inside, training.outcome["time"])
    return inside if rates[1] > rates[0] else ~inside


def evidence_for_k(points: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    from sklearn.metrics import calinski_harabasz_score, silhouette_score

    cuts = {k: k_means(points, k, rng, starts=_STARTS) for k in range(2, 7)}
    rows = [(k, silhouette_score(points, cut), calinski_harabasz_score(points, cut)) for k, cut in cuts.items()]
    return pd.DataFrame(rows, columns=["k", "silhouette", "calinski_harabasz"])
