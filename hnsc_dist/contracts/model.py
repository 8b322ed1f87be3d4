"""Saved models: one readable JSON file each, with all that is needed to score a single new patient."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from hnsc_dist import __version__
from hnsc_dist.contracts.result import Finding, Result, patients_left_out
from hnsc_dist.contracts.training import outcome_marks, shares_patients
from hnsc_dist.contracts.wording import accuracy_sentence, counted
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.describe import ENDPOINTS
from hnsc_dist.engine import one_blas_thread
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.settings import StrictModel
from hnsc_dist.stats.evaluation import HORIZONS, YEAR, Evaluation
from hnsc_dist.stats.held_out import validate
from hnsc_dist.stats.outcome import risk_sets
from hnsc_dist.stats.subtypes import survival_or_reason
from hnsc_dist.stats.survival import GroupSurvival
from hnsc_dist.storage import Folder, Uri

FORMAT_VERSION = 1
MODEL_FILE = "model.json"
MOST_MISSING = 0.2
AS_AVERAGE = "taken as the training average"


class Baseline(StrictModel):
    """The cumulative hazard of a patient whose risk is 0."""

    days: list[float]
    hazard: list[float]

    @classmethod
    def fit(cls, risk: pd.Series, outcome: pd.DataFrame) -> Self:
        days = np.linspace(0, outcome["time"].max(), 200)
        hazard = risk_sets(outcome).cumulative_hazard(risk[outcome.index].to_numpy(float), days)
        return cls(days=days.tolist(), hazard=hazard.tolist())

    def series(self) -> pd.Series:
        return pd.Series(self.hazard, self.days)


@dataclass(frozen=True)
class Scores:
    patients: pd.DataFrame
    """By patient: `group`, and `risk` for a prognostic model."""
    notes: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


class Model(StrictModel):
    format_version: int = FORMAT_VERSION
    method: str
    written_by: str = __version__
    source: str = ""
    endpoint: Literal["os", "pfi"] = "os"
    baseline: Baseline | None = None
    training: str = Field(default="", pattern="^([0-9a-f]{2})*$")
    """The `outcome_marks` of the training patients."""

    @abstractmethod
    def score(self, cohort: Cohort) -> Scores:
        """Raises `Unsupported` where the cohort lacks too much of what the model needs."""

    def fitted_on(self, cohort: Cohort, risk: pd.Series, evaluation: Evaluation) -> Self:
        """With the endpoint, baseline hazard and origin that a saved model needs."""
        outcome = evaluation.outcome
        source = f"Fitted on {len(outcome)} patients of {', '.join(cohort.cancers)}."
        baseline, training = Baseline.fit(risk, outcome), outcome_marks(outcome)
        return self.model_copy(
            update={"endpoint": evaluation.endpoint, "baseline": baseline, "source": source, "training": training}
        )

    def save(self, folder: Uri) -> None:
        (Folder(folder) / MODEL_FILE).write_bytes(self.model_dump_json(indent=1).encode())

    @one_blas_thread
    def predict(self, cohort: Cohort) -> "Prediction":
        """Score a cohort, or a single patient. Where the cohort has outcomes, validate the model on them."""
        scores, outcome = self.score(cohort), cohort.outcome(self.endpoint)
        patients, validation = scores.patients, None
        if "risk" in patients and self.baseline:
            for years in (years for years in HORIZONS if years * YEAR <= self.baseline.days[-1]):
                hazard = np.interp(years * YEAR, self.baseline.days, self.baseline.hazard)
                patients = patients.assign(**{f"event_free_{years}y": np.exp(-hazard * np.exp(patients["risk"]))})
        notes, outcome = list(scores.notes), outcome[outcome.index.isin(patients.index)]
        in_sample = shares_patients(self.training, outcome)
        if "risk" in patients and len(outcome):
            try:
                if in_sample:
                    raise Unsupported(
                        "it was fitted on patients of this cohort, so its accuracy here would be in-sample"
                    )
                baseline = self.baseline.series() if self.baseline else None
                validation = validate(patients["risk"].rename(self.method), baseline, outcome, endpoint=self.endpoint)
            except Unsupported as reason:
                notes.append(f"The model was not validated: {reason}.")
        left_out = patients_left_out(
            cohort, ~cohort.patients.isin(patients.index), "too little of what the model needs is measured"
        )
        survival = survival_or_reason(patients["group"].replace("", None), outcome)
        if in_sample:
            survival = "these outcomes helped to fit the model"
        return Prediction(self, Scores(patients, notes, scores.tables), validation, survival, left_out)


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
            "knowledge.genes."
        )
    return enough, [f"Missing, and {filled}: {listing(missing, 30)}."] if missing else []


@dataclass(frozen=True, repr=False)
class Prediction(Result):
    section = "prediction"

    model: Model
    scores: Scores
    validation: Evaluation | None
    survival: GroupSurvival | str
    left_out: pd.DataFrame

    @property
    def method(self) -> str:
        return self.model.method

    @property
    def patients(self) -> pd.DataFrame:
        return self.scores.patients.rename_axis("patient").reset_index()

    @property
    def findings(self) -> list[Finding]:
        sizes = ", ".join(
            f"{count} in group {name}"
            for name, count in self.patients["group"].value_counts().sort_index().items()
            if name != ""
        )
        scored = f"Scored {counted(len(self.patients), 'patient')}{': ' + sizes if sizes else ''}."
        if len(self.left_out):
            scored += f" Left out for lack of data: {listing(self.left_out['name'])}."
        found = [Finding(scored), *map(Finding, self.scores.notes)]
        if self.validation:
            row = self.validation.row(self.method)
            found.append(
                Finding(
                    accuracy_sentence(row, "The frozen model", ENDPOINTS[self.model.endpoint], "in this cohort"),
                    row["p"],
                )
            )
        return found

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"patients": self.patients, **self.scores.tables, "left_out": self.left_out}
        if self.validation:
            tables |= {"evaluation": self.validation.table, "horizons": self.validation.by_horizon}
        return tables
