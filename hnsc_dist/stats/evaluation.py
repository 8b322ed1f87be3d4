"""The accuracy of held-out predictions, beside that of a clinical model and a model of nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from hnsc_dist.stats.accuracy import Z95, Estimate, Followup
from hnsc_dist.stats.roles import Column, Role

YEAR = 365.25
HORIZONS = (1, 3, 5)
CLINICAL, NOTHING = "clinical", "no covariates"
# Each patient also trains the models that score the others. Without signal, that doubles the variance of an estimate.
FOLD_DEPENDENCE = 2**0.5


@dataclass(frozen=True)
class Evaluation:
    endpoint: str
    outcome: pd.DataFrame
    folds: np.ndarray
    """Repeat by patient."""
    columns: dict[str, Column]
    """What each column of the predictions is."""
    held_out: list[pd.DataFrame]
    """For each repeat, patient by model."""
    survival: dict[str, np.ndarray]
    """For each model: repeat, patient, and day of `days`."""
    days: np.ndarray
    """The `HORIZONS`, then an even grid over which the Brier score is averaged."""
    in_sample: pd.DataFrame
    failures: list[str]
    """A fold whose fit failed predicts the same for everyone."""
    model: Any = None
    """What the learner returned for all patients."""
    frozen: bool = False
    """Whether the model was fitted elsewhere, so that no patient here had a part in another's risk."""
    batches: np.ndarray | int = 0
    """Each patient's batch. Patients are ranked within theirs, so that telling batches apart earns no accuracy."""
    covariates: list[str] = field(default_factory=list)
    """The columns that the clinical model uses."""

    @property
    def widening(self) -> float:
        return 1.0 if self.frozen else FOLD_DEPENDENCE

    @cached_property
    def followup(self) -> Followup:
        return Followup(self.outcome)

    @property
    def has_clinical_model(self) -> bool:
        return CLINICAL in self.in_sample and self.in_sample[CLINICAL].nunique() > 1

    @property
    def models(self) -> list[str]:
        """Without a clinical variable, a model that is named for the clinic would only mislead."""
        if self.has_clinical_model:
            return list(self.survival)
        return [name for name in self.survival if name != CLINICAL and self.columns[name].role != Role.WITH_CLINIC]

    def risk_groups(self, model: str) -> pd.Series:
        """Each patient's group, "high" or "low", by the first repeat's model that was built without the patient."""
        return self.held_out[0][Column(Role.GROUP, model).name].map({0: "low", 1: "high"})

    @property
    def comparable(self) -> np.ndarray:
        """Repeat by patient: a number that is equal for those of one fold and batch."""
        return np.asarray(self.folds + self.batches * (self.folds.max() + 1))

    def ranked(self, measure: Callable[..., Estimate], model: str, *days: float) -> Estimate:
        strata = self.comparable
        return Estimate.mean(
            [measure(risks[model], *days, stratum) for risks, stratum in zip(self.held_out, strata, strict=True)]
        )

    def _brier(self, model: str, points: slice) -> Estimate:
        repeats = self.survival[model]
        return Estimate.mean([self.followup.brier(curves[:, points], self.days[points]) for curves in repeats])

    def _interval(self, estimate: Estimate, name: str, prefix: str, floor: float = 0.0) -> dict[str, float]:
        margin = Z95 * self.widening * estimate.se
        return {
            name: estimate.value,
            f"{prefix}low": np.maximum(estimate.value - margin, floor),
            f"{prefix}high": np.minimum(estimate.value + margin, 1),
        }

    def _p_above(self, estimate: Estimate, null: float) -> float:
        if estimate.se > 1e-12:
            return float(ndtr((null - estimate.value) / (self.widening * estimate.se)))
        return 1.0 if estimate.value <= null else np.nan

    def _frozen_concordance(self, model: str, c: Estimate) -> dict[str, float]:
        """In a small cohort the influences understate the error, most of all where one risk group has no event.

        So the test is against shuffles of the risks, and the error is at least theirs, scaled like a proportion's.
        """
        by_chance = self.followup.harrell_by_chance(self.held_out[0][model], self.comparable[0])
        least = 2 * by_chance * np.sqrt(c.value * (1 - c.value))
        interval = self._interval(Estimate(c.value, np.array([max(c.se, least)])), "c_index", "")
        return interval | {"p": self._p_above(Estimate(c.value, np.array([by_chance])), 0.5)}

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a model. `p` is one-sided, for C above 0.5; `gain` is the paired difference from the clinical model."""
        concordance = {model: self.ranked(self.followup.harrell, model) for model in self.models}
        rows = []
        for model, c in concordance.items():
            row: dict[str, Any] = {"model": model, "endpoint": self.endpoint, **self._interval(c, "c_index", "")}
            row["c_index_in_sample"] = (
                self.followup.harrell(self.in_sample[model]).value if model in self.in_sample else np.nan
            )
            row |= self._interval(self._brier(model, slice(len(HORIZONS), None)), "brier", "brier_")
            row |= self._interval(self.ranked(self.followup.uno, model, self.days[-1]), "c_uno", "c_uno_")
            if self.has_clinical_model:
                row |= self._interval(c - concordance[CLINICAL], "gain", "gain_", floor=-1)
            row["p"] = self._p_above(c, 0.5)
            row |= self._frozen_concordance(model, c) if self.frozen else {}
            row["patients"], row["events"] = len(self.outcome), int(self.outcome["event"].sum())
            row["role"] = self.columns[model].role.value
            row["covariates"] = ", ".join(self.covariates) if model == CLINICAL else ""
            rows.append(row)
        return pd.DataFrame(rows)

    @cached_property
    def by_horizon(self) -> pd.DataFrame:
        rows = []
        for model in self.models:
            for place, years in enumerate(HORIZONS):
                row: dict[str, Any] = {"model": model, "endpoint": self.endpoint, "years": years}
                if not (reason := self.followup.undefined_at(years * YEAR)):
                    row |= self._interval(self.ranked(self.followup.auc, model, years * YEAR), "auc", "auc_")
                    row |= self._interval(self._brier(model, slice(place, place + 1)), "brier", "brier_")
                rows.append(row | {"undefined": reason})
        measures = [f"{name}{part}" for name in ("auc", "brier") for part in ("", "_low", "_high")]
        return pd.DataFrame(rows, columns=["model", "endpoint", "years", *measures, "undefined"])

    @property
    def horizons(self) -> list[int]:
        return [years for years in HORIZONS if not self.followup.undefined_at(years * YEAR)]

    def _predicted(self, model: str, years: int) -> np.ndarray:
        return self.survival[model][0, :, HORIZONS.index(years)]

    def calibration(self, model: str) -> pd.DataFrame:
        """Predicted against observed risk in quarters of the cohort, from the first repeat."""
        parts = [
            self.followup.calibration(self._predicted(model, years), years * YEAR).assign(years=years)
            for years in self.horizons
        ]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def decision_curves(self, models: list[str], years: int) -> pd.DataFrame:
        thresholds = np.arange(0.05, 0.8, 0.025)
        predicted = {model: self._predicted(model, years) for model in models}
        predicted["treat all"] = np.zeros(len(self.outcome))
        curves = {
            name: self.followup.net_benefit(survival, years * YEAR, thresholds) for name, survival in predicted.items()
        }
        return pd.DataFrame({"threshold": thresholds, **curves})

    def row(self, model: str) -> pd.Series:
        return self.table.set_index("model").loc[model]
