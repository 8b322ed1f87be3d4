"""Tell, for one patient alone, whether values are in the unit and from the platform that a model was trained on.

A model's own features cannot tell: they were chosen because they differ between patients. Steady features can.
"""

from math import ceil
from typing import Self

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.privacy import LEAST_IN_MEAN
from hnsc_dist.contracts.scaling import LEAST_TO_RESCALE, FrozenScale, read_features
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.settings import StrictModel

_CANDIDATES, _STEADY, _LEAST_FEATURES = 2000, 100, 10
_MEASURED = 0.9
# In standard deviations of the training patients. A whole cohort may stray half as far as one patient.
_LIMIT = 6
# Below this rank correlation with the training means, nothing is left of the order of genes within a tumor.
_ORDER_LOST = 0.3


def candidate_features(cohort: Cohort, layer: str, also: list[str] | None = None) -> pd.DataFrame:
    """An even sample of a layer's features and `also`, as far as they vary and are measured in nearly all patients."""
    names = cohort.features(layer)
    values = layers.load(cohort, layer, [*names[:: ceil(len(names) / _CANDIDATES)], *(also or [])])
    return values.loc[:, (values.count() >= max(LEAST_IN_MEAN, _MEASURED * len(values))) & (values.std() > 0)]


def _refusal(layer: str) -> Unsupported:
    return Unsupported(
        f"The {layer} values do not fit the model's training cohort, as if in another unit or from another platform. "
        f"Give them in the training unit. Or, for {LEAST_TO_RESCALE} or more unselected patients, say "
        "--other-platform (other_platform=True in Python), which scales them among themselves. A model that is "
        "fitted with this cohort under validate_in knows its platform."
    )


class Unit(StrictModel):
    features: list[str]
    mean: list[float]
    deviation: list[float]
    usual: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    """The mean and standard deviation of each of `measures` over the training patients."""

    @classmethod
    def fit(cls, cohort: Cohort, layer: str) -> Self | None:
        values = candidate_features(cohort, layer)
        # A feature that is mostly at its floor is steady too, but does not move with the unit.
        values = values.loc[:, layers.is_detected(values.to_numpy(), _MEASURED)]
        steady = values[values.std().nsmallest(_STEADY).index]
        if steady.shape[1] < _LEAST_FEATURES:
            return None
        unit = cls(features=steady.columns.tolist(), mean=steady.mean().tolist(), deviation=steady.std().tolist())
        measures = unit.measures(steady)
        # A few odd training samples would widen the limits for everyone.
        measures = measures.clip(measures.quantile(0.02), measures.quantile(0.98), axis=1)
        usual = {name: (column.mean(), max(column.std(), 1e-6)) for name, column in measures.items()}
        return unit.model_copy(update={"usual": usual}) if np.isfinite(list(usual.values())).all() else None

    def measures(self, values: pd.DataFrame) -> pd.DataFrame:
        """For each patient who has half of the features: how far they all moved together (`level`), how far each moved
        beyond that (`scatter`, as a logarithm), and their rank correlation with the means (`order`, as Fisher's z)."""
        values = values[values.notna().mean(axis=1) >= 0.5].astype(float)
        moved = values - self.mean
        level = moved.median(axis=1)
        scatter = (moved.sub(level, axis=0).abs() / self.deviation).median(axis=1)
        expected = (values * 0 + self.mean).rank(axis=1)
        order = values.rank(axis=1).corrwith(expected, axis=1).fillna(0).clip(-0.999, 0.999)
        return pd.DataFrame({"level": level, "scatter": np.log(scatter + 0.01), "order": np.arctanh(order)})

    def measures_of(self, cohort: Cohort, layer: str) -> pd.DataFrame:
        return self.measures(read_features(cohort, layer, self.features))

    def _strays(self, measures: pd.DataFrame, name: str) -> pd.Series:
        mean, deviation = self.usual[name]
        return (measures[name] - mean) / deviation

    def _departures(self, measures: pd.DataFrame, by_order: bool) -> pd.DataFrame:
        level = self._strays(measures, "level")
        strays = [-self._strays(measures, "order")] if by_order else [level, -level, self._strays(measures, "scatter")]
        return pd.concat(strays, axis=1)

    def distance(self, measures: pd.DataFrame, *, by_order: bool = False) -> float:
        """How far a cohort as a whole has moved. Above 1 it does not fit."""
        return float(self._departures(measures, by_order).median().max() / (_LIMIT / 2 * (1 + len(measures) ** -0.5)))

    def misfits(self, measures: pd.DataFrame, layer: str, *, by_order: bool) -> pd.Index:
        """The patients who do not fit. Raises `Unsupported` where the cohort as a whole does not.

        A model that compares genes within a tumor is judged `by_order` alone.
        """
        if self.distance(measures, by_order=by_order) > 1:
            raise _refusal(layer)
        return measures.index[self._departures(measures, by_order).max(axis=1) > _LIMIT]

    def require_order(self, measures: pd.DataFrame) -> None:
        lost = np.arctanh(_ORDER_LOST)
        if self.usual["order"][0] > 2 * lost and measures["order"].median() < lost:
            raise Unsupported(
                "The order of genes within these tumors is unrelated to that in the training cohort, as when each "
                "gene is centered or scaled. Give expression as counts, linear or log2 values."
            )


def require_roughly_on_scale(cohort: Cohort, scale: FrozenScale) -> None:
    """For want of steady features, the model's own are judged. That catches only a change of several deviations."""
    z = scale.apply(read_features(cohort, scale.layer, scale.features), clip=False)
    z = z.dropna(how="all").dropna(axis=1, how="all")
    if z.size and z.median().abs().median() > 1 + len(z) ** -0.5:
        raise _refusal(scale.layer)
