"""Models for the cohorts of `validate_in`: fitted on the features that those share, and carried to their platforms.

All of this sees those cohorts as ``Cohort.platforms`` holds them: without any clinical column, and so without outcomes.
"""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from hnsc_dist.contracts.scaling import LEAST_TO_RESCALE, MOST_MISSING, read_features
from hnsc_dist.contracts.units import Unit
from hnsc_dist.cube.batches import aligned
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.reductions import robust_scale
from hnsc_dist.cube.schema import layer_named
from hnsc_dist.engine import compute
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.settings import StrictModel, require_equal_lengths


def _measured_in(other: Cohort, layer: str, features: pd.Index) -> np.ndarray:
    """Which of the features nearly all of its patients have. A measurement must also vary."""
    if layer not in other.layers or other.assayed[layer].mean() < 0.5:
        return np.zeros(len(features), bool)
    if layer == "mutations" and (other.samples_in(layer)["panel"].to_numpy() == "").mean() >= 1 - MOST_MISSING:
        return np.ones(len(features), bool)
    values = other.having(layer)[layer]
    usable = values.notnull().mean("patient") >= 1 - MOST_MISSING
    if layer_named(layer).has_unit:
        usable &= values.fillna(-np.inf).max("patient") > values.fillna(np.inf).min("patient")
    return np.asarray(features.isin(other.features(layer)[np.asarray(compute(usable)[0])]))


def shared(cohort: Cohort) -> Cohort:
    """With only the layers and features that each of its validation cohorts has. Load a model's features from this."""
    others = cohort.of_same_cancer(cohort.platforms)
    if not others or cohort.columns:
        return cohort
    columns = {}
    for layer in cohort.layers:
        features = cohort.features(layer)
        kept = np.all([_measured_in(other, layer, features) for other in others.values()], axis=0)
        if kept.any():
            columns[layer] = np.flatnonzero(kept)
    if not columns:
        raise Unsupported(
            f"The cohorts of validate_in ({listing(others)}) share no feature of {listing(cohort.layers)} with this "
            "one. Check the identifiers, or give knowledge.genes."
        )
    return replace(cohort, rows={layer: cohort.rows[layer] for layer in columns}, columns=columns)


def shared_note(cohort: Cohort) -> str:
    """Says what `shared` leaves; empty without validation cohorts."""
    if not (others := cohort.of_same_cancer(cohort.platforms)):
        return ""
    kept = shared(cohort)
    counts = (f"{len(kept.features(layer)):,} in {layer.replace('_', ' ')}" for layer in kept.layers)
    return f"The model draws only on the features that are also measured in {listing(others)}: {listing(counts)}."


class Conversion(StrictModel):
    """A feature's value times `stretch`, plus `shift`, has the training cohort's median and MAD."""

    features: list[str]
    stretch: list[float]
    shift: list[float]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        require_equal_lengths(self.features, self.stretch, self.shift)
        return self

    @classmethod
    def fit(cls, training: Cohort, other: Cohort, layer: str, features: list[str]) -> Self:
        (center, spread), (own_center, own_spread) = (
            robust_scale(read_features(cohort, layer, features).to_numpy(np.float32)).astype(float)
            for cohort in (training, other)
        )
        stretch = spread / own_spread
        return cls(features=features, stretch=stretch.tolist(), shift=(center - stretch * own_center).tolist())

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"stretch": self.stretch, "shift": self.shift}, self.features, dtype=np.float32)


class Platform(StrictModel):
    """A validation cohort's scale. Frozen in the model, it also serves a single new patient from that platform."""

    conversions: dict[str, Conversion]
    units: dict[str, Unit]
    """Both are by layer."""

    @classmethod
    def fit(cls, training: Cohort, other: Cohort, features: dict[str, list[str]]) -> Self | None:
        """None for a cohort that is too small to show its scale."""
        other = aligned(other)
        scaled = {layer: names for layer, names in features.items() if layer_named(layer).has_unit and names}
        if any(len(other.having(layer)) < LEAST_TO_RESCALE for layer in scaled):
            return None
        units = {layer: Unit.fit(other, layer) for layer in scaled}
        return cls(
            conversions={layer: Conversion.fit(training, other, layer, names) for layer, names in scaled.items()},
            units={layer: unit for layer, unit in units.items() if unit},
        )

    def converted(self, cohort: Cohort) -> Cohort:
        return replace(cohort, conversions={layer: found.table() for layer, found in self.conversions.items()})

    def fitting(self, cohort: Cohort) -> Cohort:
        """Without the patients whose values are in another unit."""
        fits = np.ones(len(cohort), bool)
        for layer, unit in self.units.items():
            if layer in cohort.layers and len(measures := unit.measures_of(cohort, layer)):
                fits &= ~cohort.patients.isin(unit.misfits(measures, layer, by_order=False))
        return cohort.select(fits)


def platforms_of(training: Cohort, features: dict[str, list[str]]) -> dict[str, Platform]:
    others = training.of_same_cancer(training.platforms)
    fitted = {name: Platform.fit(training, other, features) for name, other in others.items()}
    return {name: platform for name, platform in fitted.items() if platform}


def distance(units: dict[str, Unit], cohort: Cohort) -> float:
    """How far a cohort is from these units, as a share of what would be refused. Infinite where that is unknown."""
    measured = [(unit, unit.measures_of(cohort, layer)) for layer, unit in units.items() if layer in cohort.layers]
    return max((unit.distance(measures) for unit, measures in measured if len(measures)), default=np.inf)
