"""The classifiers that carry the two classes to new patients: one for all layers, and one for each layer alone."""

from typing import Literal

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.model import Model, Scores
from hnsc_dist.contracts.scaling import FrozenScale
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.settings import StrictModel

MODEL = "autoencoder"
# The paper's own validation went down to 54% of the features.
_MOST_MISSING = 0.5


def radial(x: np.ndarray, vectors: np.ndarray, gamma: float) -> np.ndarray:
    squared_distances = (x**2).sum(axis=1)[:, None] + (vectors**2).sum(axis=1) - 2 * (x @ vectors.T)
    return np.exp(-gamma * squared_distances)


class Classifier(StrictModel):
    layers: list[str]
    vectors: list[list[float]]
    """A linear SVM's weights, as one row; or the centers of a radial one."""
    weights: list[float]
    intercept: float
    gamma: float | None
    factors: list[list[float]]
    """The features' main axes of covariance, by which those that are measured stand in for the rest."""
    log_hazard_ratio: float
    share_high: float

    def _completed(self, z: np.ndarray) -> np.ndarray:
        missing, filled = np.isnan(z), layers.bounded(z)
        if not missing.any():
            return filled
        factors = np.array(self.factors)
        for pattern in np.unique(missing[missing.any(axis=1)], axis=0):
            rows, known = (missing == pattern).all(axis=1), factors[:, ~pattern]
            levels = np.linalg.solve(known @ known.T + 0.5 * np.eye(len(known)), known @ filled[rows][:, ~pattern].T)
            filled[np.ix_(rows, pattern)] = levels.T @ factors[:, pattern]
        return filled

    def assign(self, z: dict[str, pd.DataFrame]) -> pd.DataFrame:
        """`z` holds each layer's scaled values, with NaN where not measured."""
        stacked = pd.concat([z[layer] for layer in self.layers], axis=1, join="inner")
        x, vectors = self._completed(stacked.to_numpy(float)), np.array(self.vectors)
        kernel = x @ vectors.T if self.gamma is None else radial(x, vectors, self.gamma)
        margin = kernel @ self.weights + self.intercept
        risk = self.log_hazard_ratio * ((margin > 0) - self.share_high)
        return pd.DataFrame(
            {"group": np.where(margin > 0, "high", "low"), "risk": risk, "margin": margin}, stacked.index
        )


class ClassModel(Model):
    method: Literal["autoencoder"] = "autoencoder"
    scales: dict[str, FrozenScale]
    classifiers: list[Classifier]
    """A patient gets the first whose layers were measured."""

    def frozen_scales(self) -> list[FrozenScale]:
        return list(self.scales.values())

    def scaled(self, x: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """`x` has columns (layer, feature)."""
        wanted = x.loc[:, x.columns.isin([name for names in self.features().values() for name in names], level=1)]
        return {layer: scale.apply(wanted[layer], clip=False) for layer, scale in self.scales.items()}

    def score(self, cohort: Cohort) -> Scores:
        z, notes, reasons = {}, [], []
        for layer, scale in self.scales.items():
            try:
                z[layer], layer_notes = scale.read(
                    cohort, clip=False, most_missing=_MOST_MISSING, filled="inferred from the others"
                )
                notes += layer_notes
            except Unsupported as reason:
                reasons.append(str(reason))
        possible = [classifier for classifier in self.classifiers if set(classifier.layers) <= z.keys()]
        if not possible:
            raise Unsupported(" ".join(reasons))
        patients = pd.concat(
            [classifier.assign(z).assign(layers=", ".join(classifier.layers)) for classifier in possible]
        )
        patients = patients[~patients.index.duplicated()].sort_index()
        if reasons:
            notes.append(f"Classified by {' and '.join(z)} alone. {' '.join(reasons)}")
        return Scores(patients, notes)
