"""Every step from training patients to a model, for the autoencoder and for its alternatives."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hnsc_dist.contracts.layers import is_detected
from hnsc_dist.engine import random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.autoencoder.classes import Training, high_risk, prognostic_points
from hnsc_dist.methods.autoencoder.classifier import fit_model
from hnsc_dist.methods.autoencoder.model import MODEL, ClassModel
from hnsc_dist.methods.autoencoder.preprocessing import MOST_ABSENT, imputed
from hnsc_dist.methods.autoencoder.settings import Settings
from hnsc_dist.stats.roles import Column, Role

ALTERNATIVES = {
    "PCA": Training.components,
    "Cox features": Training.cox_features,
    "random projection": Training.projection,
}


def in_its_place(alternative: str) -> Column:
    return Column(Role.VARIANT, MODEL, f"{alternative} instead")


@dataclass(frozen=True)
class Fit:
    """A model is None where no feature passes the Cox screen. It then predicts the same for everyone."""

    model: ClassModel | None
    alternatives: dict[str, ClassModel | None]
    features: pd.MultiIndex
    points: np.ndarray
    high: np.ndarray | None

    def __call__(self, x: pd.DataFrame) -> pd.DataFrame:
        group = Column(Role.GROUP, MODEL)
        risks: dict[str | Column, pd.Series | float] = {MODEL: 0.0, group: -1.0}
        if self.model:
            z = self.model.scaled(x)
            joint, *single_layers = self.model.classifiers
            classes = joint.assign(z)
            risks[MODEL], risks[group] = classes["risk"], (classes["group"] == "high").astype(float)
            for classifier in single_layers:
                risks[Column(Role.VARIANT, MODEL, f"{classifier.layers[0]} alone")] = classifier.assign(z)["risk"]
        for name, model in self.alternatives.items():
            risks[in_its_place(name)] = model.classifiers[0].assign(model.scaled(x))["risk"] if model else 0.0
        return pd.DataFrame(risks, x.index)


def learn(settings: Settings, x: pd.DataFrame, outcome: pd.DataFrame, seed: int, *, each_layer: bool = True) -> Fit:
    values = x.to_numpy(np.float32)
    kept = is_detected(values, 1 - MOST_ABSENT)
    if not kept.any():
        raise Unsupported("Every feature is missing or zero in over a fifth of the patients.")
    training, features = Training(imputed(values[:, kept]), outcome, settings), x.columns[kept]

    def fit_with(name: str, represent: Callable[[Training, np.random.Generator], np.ndarray]) -> Fit:
        rng = random_stream(seed, name)
        points = prognostic_points(represent(training, rng), training)
        high = high_risk(points, training, rng)
        if high is None:
            return Fit(None, {}, features, points, None)
        model = fit_model(features, high, training, rng, each_layer=each_layer and name == MODEL)
        return Fit(model, {}, features, points, high)

    fit = fit_with(MODEL, Training.bottleneck)
    if not settings.alternatives:
        return fit
    return replace(fit, alternatives={name: fit_with(name, method).model for name, method in ALTERNATIVES.items()})
