"""What every prognostic method shares: its settings, its evaluation on each endpoint, and how that is told."""

from dataclasses import dataclass
from math import nan
from typing import Annotated

import pandas as pd
from pydantic import Field, StringConstraints

from hnsc_dist.contracts.covariates import suspects_of, unused_note
from hnsc_dist.contracts.model import NO_CLINICAL_MODEL
from hnsc_dist.contracts.platforms import shared_note
from hnsc_dist.contracts.result import Finding, patients_left_out
from hnsc_dist.contracts.settings import MethodSettings
from hnsc_dist.contracts.wording import ALPHA, accuracy_sentence, counted, explained_accuracy
from hnsc_dist.cube.batches import batch_note, batch_of_patients, refuse_batches
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.confounding import WITHIN_COLUMNS, accuracy_within
from hnsc_dist.stats.evaluation import Evaluation
from hnsc_dist.stats.held_out import Learner, draw_folds, evaluate_in_folds
from hnsc_dist.stats.roles import Role

Endpoint = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]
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
    within: pd.DataFrame
    """Each model's accuracy between patients who are alike in a covariate."""
    notes: list[str]

    @property
    def main(self) -> Evaluation:
        return self.evaluations[0]

    def findings(self, model: str, subject: str, p_paper: float = nan) -> list[Finding]:
        found = []
        for evaluation in self.evaluations:
            row = evaluation.row(model)
            claim = accuracy_sentence(row, subject, endpoint_title(evaluation.endpoint))
            if not evaluation.has_clinical_model:
                claim += NO_CLINICAL_MODEL
            if row["p"] <= ALPHA:
                of_model = (self.within["model"] == model) & (self.within["endpoint"] == evaluation.endpoint)
                claim += explained_accuracy(self.within[of_model])
            if evaluation.failures:
                claim += (
                    f" In {counted(len(evaluation.failures), 'fold')} no model could be fitted, which counts as "
                    f"a coin toss."
                )
            found.append(Finding(claim, row["p"], p_paper if evaluation is self.main else nan))
        found += [Finding(f"Not evaluated for {endpoint_title(name)}. {why}") for name, why in self.unsupported.items()]
        return [*found, *map(Finding, self.notes)]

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
            "within_covariates": self.within,
        }

    def left_out(self, cohort: Cohort, x: pd.DataFrame, lacking: str = "not assayed") -> pd.DataFrame:
        measured, followed = cohort.patients.isin(x.index), cohort.patients.isin(self.main.outcome.index)
        parts = [
            patients_left_out(cohort, ~measured, lacking),
            patients_left_out(cohort, measured & ~followed, "no follow-up: scored, but not used in fitting"),
        ]
        return pd.concat(parts, ignore_index=True)


def _refuse_batches_as_risk_groups(cohort: Cohort, evaluation: Evaluation) -> None:
    for name, column in evaluation.columns.items():
        if column.role == Role.MODEL:
            risk = evaluation.in_sample[name]
            # A model of two classes has one of them at its median.
            high = risk > risk.median() if risk.max() > risk.median() else risk == risk.max()
            try:
                refuse_batches(cohort, high)
            except Unsupported as reason:
                raise Unsupported(f"No risk groups are given: {reason}.") from None


def _within_covariates(cohort: Cohort, evaluations: list[Evaluation]) -> pd.DataFrame:
    strata = suspects_of(cohort)
    tables = [
        accuracy_within(evaluation, name, strata)
        for evaluation in evaluations
        for name, column in evaluation.columns.items()
        if column.role == Role.MODEL
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=WITHIN_COLUMNS)


def evaluate_endpoints(
    learner: Learner,
    x: pd.DataFrame,
    cohort: Cohort,
    settings: PrognosticSettings,
    seed: int,
    *,
    later: Learner | None = None,
    memory: float = 0,
) -> Prognosis:
    """`later` is a leaner learner for the endpoints after the first. `memory` is the bytes that one fit needs."""
    evaluations: list[Evaluation] = []
    unsupported = {}
    for endpoint in dict.fromkeys(settings.endpoints):
        if (outcome := cohort.outcome(endpoint)).empty:
            if endpoint in cohort.question.endpoints:
                unsupported[endpoint] = "No patient has both a follow-up time and a status."
            continue
        try:
            evaluation = evaluate_in_folds(
                later if later and evaluations else learner,
                x,
                outcome,
                cohort.clinical,
                draw_folds(outcome, settings.folds, settings.repeats, seed),
                endpoint=endpoint,
                seed=seed,
                covariates=cohort.question.covariates,
                batches=batch_of_patients(cohort),
                memory=memory,
            )
            _refuse_batches_as_risk_groups(cohort, evaluation)
        except Unsupported as reason:
            unsupported[endpoint] = str(reason)
        else:
            evaluations.append(evaluation)
    if not evaluations:
        raise Unsupported(next(iter(unsupported.values()), "No patient has both a follow-up time and a status."))
    notes = [batch_note(cohort), shared_note(cohort), unused_note(cohort, evaluations[0].outcome.index)]
    return Prognosis(evaluations, unsupported, _within_covariates(cohort, evaluations), list(filter(None, notes)))
