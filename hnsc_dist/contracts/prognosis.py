"""What every prognostic method shares: its settings, its evaluation on each endpoint, and how that is told."""

from dataclasses import dataclass
from math import nan
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from hnsc_dist.contracts.result import Finding, patients_left_out
from hnsc_dist.contracts.settings import MethodSettings
from hnsc_dist.contracts.wording import accuracy_sentence, counted
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.describe import ENDPOINTS
from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.evaluation import Evaluation
from hnsc_dist.stats.held_out import Learner, evaluate

Endpoint = Literal["os", "pfi"]
MAX_PAIRED_PATIENTS = 8000


def check_patients(patients: int, subject: str) -> None:
    if patients > MAX_PAIRED_PATIENTS:
        raise Unsupported(
            f"{subject} compares every pair of patients, and takes up to {MAX_PAIRED_PATIENTS:,} of one cancer; "
            f"there are {patients:,}. Fit it on a sample, and score the rest with 'predict'."
        )


class PrognosticSettings(MethodSettings):
    endpoints: list[Endpoint] = Field(
        default=["os", "pfi"], min_length=1, description="the saved model is for the first that the cohort supports"
    )
    folds: int = Field(default=5, ge=2, le=20, description="folds of the held-out evaluation")
    repeats: int = Field(default=3, ge=1, le=100, description="repeats of the held-out evaluation")


@dataclass(frozen=True)
class Prognosis:
    evaluations: list[Evaluation]
    unsupported: dict[str, str]

    @property
    def main(self) -> Evaluation:
        return self.evaluations[0]

    def findings(self, model: str, subject: str, p_paper: float = nan) -> list[Finding]:
        found = []
        for evaluation in self.evaluations:
            row = evaluation.row(model)
            claim = accuracy_sentence(row, subject, ENDPOINTS[evaluation.endpoint])
            if not evaluation.has_clinical_model:
                claim += " Age, stage and HPV status are too seldom known for a clinical model to compare with."
            if evaluation.failures:
                claim += (
                    f" In {counted(len(evaluation.failures), 'fold')} no model could be fitted, which counts as "
                    f"a coin toss."
                )
            found.append(Finding(claim, row["p"], p_paper if evaluation is self.main else nan))
        return found + [
            Finding(f"Not evaluated for {ENDPOINTS[name]}. {reason}") for name, reason in self.unsupported.items()
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        held_out = [
            risks.assign(endpoint=evaluation.endpoint, repeat=repeat, fold=evaluation.folds[repeat])
            .rename_axis("patient")
            .reset_index()
            for evaluation in self.evaluations
            for repeat, risks in enumerate(evaluation.held_out)
        ]
        return {
            "evaluation": pd.concat([evaluation.table for evaluation in self.evaluations], ignore_index=True),
            "horizons": pd.concat([evaluation.by_horizon for evaluation in self.evaluations], ignore_index=True),
            "held_out": pd.concat(held_out, ignore_index=True),
        }

    def left_out(self, cohort: Cohort, x: pd.DataFrame, lacking: str = "not assayed") -> pd.DataFrame:
        measured, followed = cohort.patients.isin(x.index), cohort.patients.isin(self.main.outcome.index)
        parts = [
            patients_left_out(cohort, ~measured, lacking),
            patients_left_out(cohort, measured & ~followed, "no follow-up: scored, but not used in fitting"),
        ]
        return pd.concat(parts, ignore_index=True)


def evaluate_endpoints(
    learner: Learner,
    x: pd.DataFrame,
    cohort: Cohort,
    settings: PrognosticSettings,
    seed: int,
    later: Learner | None = None,
) -> Prognosis:
    """`later` is a leaner learner for the endpoints after the first."""
    evaluations: list[Evaluation] = []
    unsupported = {}
    for endpoint in dict.fromkeys(settings.endpoints):
        if (outcome := cohort.outcome(endpoint)).empty:
            continue
        try:
            options: dict[str, Any] = {
                "endpoint": endpoint,
                "folds": settings.folds,
                "repeats": settings.repeats,
                "seed": seed,
            }
            evaluations.append(
                evaluate(later if later and evaluations else learner, x, outcome, cohort.clinical, **options)
            )
        except Unsupported as reason:
            unsupported[str(endpoint)] = str(reason)
    if not evaluations:
        raise Unsupported(next(iter(unsupported.values()), "No patient has both a follow-up time and a status."))
    return Prognosis(evaluations, unsupported)
