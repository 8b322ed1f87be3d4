"""From classes to a model: the features that ANOVA ranks highest, and an SVM chosen from a grid."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from hnsc_dist.contracts.privacy import LEAST_IN_MEAN
from hnsc_dist.contracts.scaling import FrozenScale
from hnsc_dist.kernels import svm
from hnsc_dist.methods.autoencoder.classes import Training
from hnsc_dist.methods.autoencoder.model import Classifier, ClassModel, radial
from hnsc_dist.stats.consensus import distance_matrix
from hnsc_dist.stats.cox_models import fit_linear_risk
from hnsc_dist.stats.outcome import stratified_folds
from hnsc_dist.stats.penalized import principal_axes
from hnsc_dist.stats.screens import smallest

FEATURES = {"expression": 100, "methylation": 100, "mirna": 30}
_OF_A_FURTHER_LAYER = 30
_FOLDS, _FACTORS = 5, 10


class Choice(NamedTuple):
    cost: float
    gamma: float | None
    """None is the linear kernel."""
    balanced: bool
    """Whether the smaller class weighs as much as the larger."""


_GRID = [Choice(cost, None, True) for cost in (0.001, 0.01, 0.1)]
_PAPER_GRID = [
    Choice(cost, gamma, balanced)
    for cost in (0.1, 1, 5, 10, 50, 100, 250, 500, 750, 1000)
    for gamma in (None, 0.1, 0.05, 0.01, 0.005, 0.001, 1e-4, 1e-5)
    for balanced in (False, True)
]


def _best_svm(
    x: np.ndarray, high: np.ndarray, grid: Sequence[Choice], rng: np.random.Generator
) -> tuple[Choice, np.ndarray, float, np.ndarray]:
    """The choice that classes most patients rightly out of fold, and its weights, intercept and classes for all."""
    products, folds = x @ x.T, stratified_folds(high, _FOLDS, rng)

    @lru_cache(1)
    def similarity(gamma: float | None) -> np.ndarray:
        return products if gamma is None else np.exp(-gamma * distance_matrix(x, squared=True))

    def fit(choice: Choice, train: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        share = np.where(high, high[train].mean(), 1 - high[train].mean()) if choice.balanced else 0.5
        weights, intercept = svm.fit(similarity(choice.gamma), high, choice.cost * train / (2 * share))
        return weights, intercept, similarity(choice.gamma) @ weights + intercept > 0

    def classed_rightly(choice: Choice) -> int:
        return sum((fit(choice, folds != fold)[2] == high)[folds == fold].sum() for fold in range(_FOLDS))

    best = max(grid, key=classed_rightly)
    return best, *fit(best, np.ones(len(x), bool))


def _without_support_vectors(x: np.ndarray, margin: np.ndarray, gamma: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Support vectors are patients. In their place: means of patients of like margin, weighed to give that margin."""
    groups = np.array_split(np.argsort(margin, kind="stable"), len(x) // LEAST_IN_MEAN)
    means = np.array([x[members].mean(axis=0) for members in groups])
    similarity = radial(x, means, gamma)
    level = similarity.mean(axis=0)
    weights = np.linalg.lstsq(similarity - level, margin - margin.mean(), rcond=1e-6)[0]
    return means, weights, float(margin.mean() - level @ weights)


def _classifier(
    names: list[str], x: np.ndarray, high: np.ndarray, training: Training, rng: np.random.Generator
) -> Classifier:
    best, weights, intercept, predicted = _best_svm(x, high, _PAPER_GRID if training.settings.full_grid else _GRID, rng)
    if best.gamma is None:
        support = weights != 0
        vectors, weights = (weights[support] @ x[support])[None], np.ones(1)
    else:
        margin = radial(x, x, best.gamma) @ weights + intercept
        vectors, weights, intercept = _without_support_vectors(x, margin, best.gamma)
        predicted = radial(x, vectors, best.gamma) @ weights + intercept > 0
    scores, squares = principal_axes(x)
    hazard = fit_linear_risk(pd.DataFrame({"high": predicted.astype(float)}, training.outcome.index), training.outcome)
    return Classifier.model_construct(
        layers=names,
        vectors=vectors.tolist(),
        weights=weights.tolist(),
        intercept=intercept,
        gamma=best.gamma,
        factors=((scores / np.sqrt(squares * len(x))).T[:_FACTORS] @ x).tolist(),
        log_hazard_ratio=float(hazard.coef.get("high", 0.0)),
        share_high=float(predicted.mean()),
    )


def fit_model(
    columns: pd.MultiIndex, high: np.ndarray, training: Training, rng: np.random.Generator, *, each_layer: bool
) -> ClassModel:
    # With two classes and standardized features, ANOVA's F rises with this difference.
    strength = np.abs((high - high.mean()).astype(np.float32) @ training.z)
    scales, z = {}, {}
    for code in pd.unique(columns.codes[0]):
        layer = columns.levels[0][code]
        best = smallest(-strength, FEATURES.get(layer, _OF_A_FURTHER_LAYER), columns.codes[0] == code)
        values = pd.DataFrame(training.values[:, best], columns=columns[best].get_level_values(1))
        scales[layer] = FrozenScale.fit(values, layer)
        z[layer] = scales[layer].apply(values).to_numpy(float)
    groups = [list(z), *([layer] for layer in z if each_layer and len(z) > 1)]
    classifiers = [
        _classifier(names, np.hstack([z[layer] for layer in names]), high, training, rng) for names in groups
    ]
    return ClassModel(scales=scales, classifiers=classifiers)
