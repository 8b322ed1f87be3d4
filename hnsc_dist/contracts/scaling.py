"""A training cohort's scale, frozen in a model so that one new patient can be put on it."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.reductions import robust_scale
from hnsc_dist.cube.schema import layer_named
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.settings import StrictModel, require_equal_lengths

MOST_MISSING = 0.2
AS_AVERAGE = "taken as the training average"
LEAST_TO_RESCALE = 20


def enough_measured(
    known: pd.DataFrame, weights: np.ndarray, missing: list[str], most: float = MOST_MISSING, filled: str = AS_AVERAGE
) -> tuple[pd.Series, list[str]]:
    """Which patients have most of a model's weight measured, and a note on what is missing for everyone."""
    share = known.to_numpy(float) @ np.abs(weights) / max(np.abs(weights).sum(), 1e-300)
    enough = pd.Series(share >= 1 - most - 1e-9, known.index)
    if not enough.any():
        raise Unsupported(
            f"Features that carry {1 - share.max(initial=0):.0%} of the model's weight are missing, and {most:.0%} is "
            f"the limit: {listing(missing, 30) or 'different ones in each patient'}. Check the identifiers, or give "
            "knowledge.genes. If this platform lacks them, name the cohort under other_cohorts and validate_in in the "
            "training study: the models are then fitted on the features that both have."
        )
    return enough, [f"Missing, and {filled}: {listing(missing, 30)}."] if missing else []


def read_features(cohort: Cohort, layer: str, features: list[str]) -> pd.DataFrame:
    """The patients who have the layer, by exactly these features."""
    values = layers.load(cohort, layer, features).reindex(columns=features)
    if layer == "mutations":
        # A gene that the cohort's files never name is wild type in its exomes.
        exome = cohort.samples_in("mutations")["panel"].to_numpy() == ""
        values = values.mask(values.isna() & exome[:, None], 0.0)
    return values


class FrozenScale(StrictModel):
    layer: str
    features: list[str]
    center: list[float]
    spread: list[float]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        require_equal_lengths(self.features, self.center, self.spread)
        return self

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
        """A new cohort's z-scores, and notes on them. Each depends on its patient alone, unless `other_platform`."""
        values = read_features(cohort, self.layer, self.features)
        absent = values.columns[values.isna().all()].tolist()
        enough, notes = enough_measured(values.notna(), np.ones(len(self.features)), absent, most_missing, filled)
        values = values[enough]
        if not (cohort.other_platform and layer_named(self.layer).has_unit):
            return self.apply(values, clip=clip), notes
        if len(values) < LEAST_TO_RESCALE:
            raise Unsupported(
                f"Values from another platform are scaled among themselves, which needs {LEAST_TO_RESCALE} patients; "
                f"{len(values)} have {self.layer}."
            )
        note = (
            f"The {self.layer} values were scaled by this cohort's own median and MAD, so each result depends on the "
            "other patients, who are taken to be like the training cohort."
        )
        return self.fit(values).apply(values, clip=clip), [*notes, note]


def nearest(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return np.asarray(((centers**2).sum(axis=1) - 2 * points.astype(float) @ centers.T).argmin(axis=1))
