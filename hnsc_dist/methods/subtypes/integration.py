"""Every layer as a few principal axes, and all of them as one space in which patients are points.

Measured layers count alike. Copy number and mutations are calls, whose carriers form clumps whether or not the tumors
differ otherwise, so each of their axes counts as far as the measured layers predict it.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from scipy.special import softmax

from hnsc_dist.contracts.layers import is_detected
from hnsc_dist.stats.association import normal_scores
from hnsc_dist.stats.discriminant import missing_patterns
from hnsc_dist.stats.neighbors import AXES, leading_axes, tempered_axes
from hnsc_dist.stats.stability import discriminants

CALLS = ("copy_number", "mutations")
_MOST_MISSING = 0.2
_LEAST_CARRIER_SHARE, _LEAST_CARRIERS = 0.03, 3
_LEAST_WEIGHT_OF_CALLS = 0.05
_PATIENTS_A_PREDICTOR = 5
_COVERED, _LEAST_CORE = 2 / 3, 50
_RIDGE = 0.1
_MOST_JOINT_AXES = 4 * AXES


def prepared(layer: str, values: pd.DataFrame, most: int) -> pd.DataFrame:
    """Up to `most` centered features that vary: a measured layer's most variable as normal scores, or calls."""
    x = values.to_numpy(np.float32)
    usable = np.isnan(x).mean(axis=0) <= _MOST_MISSING
    if layer == "mutations":
        usable &= (x == 1).sum(axis=0) >= max(_LEAST_CARRIERS, _LEAST_CARRIER_SHARE * len(x))
    if layer in CALLS:
        columns = np.flatnonzero(usable & (np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0)))
        # Neighboring genes are gained and lost together, so an even sample of them tells as much as all.
        columns = columns[:: max(ceil(len(columns) / most), 1)]
    else:
        columns = np.flatnonzero(usable & is_detected(x))
        columns = np.sort(columns[np.argsort(-np.nanstd(x[:, columns], axis=0), kind="stable")[:most]])
    x = x[:, columns]
    x = np.nan_to_num(x - np.nanmean(x, axis=0)) if layer in CALLS else normal_scores(x)
    return pd.DataFrame(x - x.mean(axis=0), values.index, values.columns[columns], copy=False)


def _predictable(axes: pd.DataFrame, measured: pd.DataFrame) -> np.ndarray:
    """Each axis's adjusted R squared on the measured layers' axes, the first of which count where patients are few."""
    predictors = measured.reindex(axes.index).dropna(how="all").fillna(0)
    strongest = predictors.var().nlargest(len(predictors) // _PATIENTS_A_PREDICTOR).index
    if not len(strongest):
        return np.ones(axes.shape[1])
    x, y = (table.to_numpy(float) for table in (predictors[strongest], axes.loc[predictors.index]))
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    explained = ((np.linalg.qr(x)[0].T @ y) ** 2).sum(axis=0) / np.maximum((y**2).sum(axis=0), 1e-30)
    by_chance = x.shape[1] / (len(x) - 1)
    return np.maximum((explained - by_chance) / (1 - by_chance), _LEAST_WEIGHT_OF_CALLS)


@dataclass(frozen=True)
class Space:
    axes: pd.DataFrame
    """Patient by (layer, axis), weighted; NaN where a patient lacks the layer."""

    @classmethod
    def of(cls, layers: dict[str, pd.DataFrame], patients: pd.Index) -> "Space":
        """`layers` are `prepared`."""
        axes = {name: pd.DataFrame(tempered_axes(values.to_numpy()), values.index) for name, values in layers.items()}
        measured = [name for name in axes if name not in CALLS] or [min(axes)]
        predictors = pd.concat({name: axes[name] for name in measured}, axis=1)
        for name in axes.keys() - measured:
            axes[name] *= np.sqrt(_predictable(axes[name], predictors))
        return cls(pd.concat(axes, axis=1).reindex(patients).dropna(how="all"))

    @property
    def weights(self) -> pd.Series:
        """Each layer's share of the variance."""
        variance = self.axes.var().groupby(level=0, sort=False).sum()
        return variance / variance.sum()

    @property
    def has(self) -> pd.DataFrame:
        """Which patient has which layer."""
        return self.axes.xs(0, axis=1, level=1).notna()

    @property
    def core(self) -> pd.Index:
        """The patients with most of the weight measured. The others would sit in the middle and fill every valley."""
        covered = self.has.astype(float) @ self.weights
        return covered.index[covered >= min(_COVERED, covered.nlargest(_LEAST_CORE).min()) - 1e-9]

    def points(self, patients: pd.Index) -> pd.DataFrame:
        """On their joint principal axes. A layer that a patient lacks is predicted from the others, by ridge."""
        given = self.axes.loc[patients].to_numpy(float)
        filled = np.nan_to_num(given)
        products = filled.T @ filled
        for rows, known in missing_patterns(np.isnan(given)):
            among_known = products[np.ix_(known, known)]
            ridged = among_known + np.diag(_RIDGE * among_known.diagonal() + 1e-12)
            slopes = np.linalg.solve(ridged, products[np.ix_(known, ~known)])
            filled[np.ix_(rows, ~known)] = filled[np.ix_(rows, known)] @ slopes
        axes, squares = leading_axes(filled - filled.mean(axis=0), _MOST_JOINT_AXES)
        return pd.DataFrame(axes * np.sqrt(squares), patients)

    def probabilities(self, groups: pd.Series, patients: pd.Index) -> pd.DataFrame:
        """Patient by group, from the layers that each has, by a linear discriminant of the patients in `groups`."""
        training = self.axes.loc[groups.index].fillna(0).to_numpy(float)
        given, (labels, names) = self.axes.loc[patients].to_numpy(float), pd.factorize(groups, sort=True)
        scores = np.empty((len(patients), len(names)))
        for rows, known in missing_patterns(np.isnan(given)):
            weights, constants = discriminants(training[:, known], labels)
            scores[rows] = given[np.ix_(rows, known)] @ weights + constants + np.log(np.bincount(labels))
        return pd.DataFrame(softmax(scores, axis=1), patients, names)
