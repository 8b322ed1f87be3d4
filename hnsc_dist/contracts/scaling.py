"""A training cohort's scale, frozen in a model so that one new patient can be put on it."""

from typing import Self

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.model import AS_AVERAGE, MOST_MISSING, enough_measured
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.reductions import robust_scale
from hnsc_dist.errors import Unsupported
from hnsc_dist.settings import StrictModel

OWN_SCALE_FROM = 20
_SHIFTED_COHORT, _SHIFTED_PATIENT = 0.5, 2.0


class FrozenScale(StrictModel):
    layer: str
    features: list[str]
    center: list[float]
    spread: list[float]

    @classmethod
    def fit(cls, values: pd.DataFrame, layer: str = "expression") -> Self:
        center, spread = robust_scale(values.to_numpy()).tolist()
        # The values are the fit's own, and checking thousands of them in every fold would take longer than the fit.
        return cls.model_construct(layer=layer, features=values.columns.tolist(), center=center, spread=spread)

    def apply(self, values: pd.DataFrame, *, clip: bool = True) -> pd.DataFrame:
        return layers.apply_scale(
            values.reindex(columns=self.features), *np.array([self.center, self.spread], np.float32), clip=clip
        )

    def read(
        self, cohort: Cohort, *, clip: bool = True, most_missing: float = MOST_MISSING, filled: str = AS_AVERAGE
    ) -> tuple[pd.DataFrame, list[str]]:
        """A new cohort's z-scores, and notes on them. One from another platform is scaled by its own median and MAD."""
        values = layers.load(cohort, self.layer, self.features).reindex(columns=self.features)
        if self.layer == "mutations":
            # A gene that the cohort's files never name is wild type in its exomes.
            exome = cohort.samples_in("mutations")["panel"].to_numpy() == ""
            values = values.mask(values.isna() & exome[:, None], 0.0)
        enough, notes = enough_measured(
            values.notna(),
            np.ones(len(self.features)),
            values.columns[values.isna().all()].tolist(),
            most_missing,
            filled,
        )
        values = values[enough]
        z, many = self.apply(values), len(values) >= OWN_SCALE_FROM
        if np.median(np.abs(np.median(z, axis=0))) <= (_SHIFTED_COHORT if many else _SHIFTED_PATIENT):
            return self.apply(values, clip=clip), notes
        if not many:
            raise Unsupported(
                f"The {self.layer} values are far from the training cohort's, as from another platform or unit. "
                f"Give them in the training unit, or give {OWN_SCALE_FROM} or more patients, who can be scaled "
                f"among themselves."
            )
        note = (
            f"The {self.layer} values are on another scale than the model's, so each was scaled by this cohort's own "
            f"median and MAD."
        )
        return self.fit(values).apply(values, clip=clip), [*notes, note]


def nearest(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return np.asarray(((centers**2).sum(axis=1) - 2 * points.astype(float) @ centers.T).argmin(axis=1))
