"""Frozen models tested in other cohorts: one table of models by cohorts, and what it says."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from hnsc_dist.contracts.model import IN_SAMPLE, Model, followed_endpoints
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.trials import COLUMNS, Trial, pooled_row
from hnsc_dist.contracts.wording import ALPHA, counted, format_p
from hnsc_dist.cube.batches import aligned
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.question import POOLED_COHORTS, Question
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import Skipped, Unsupported, attempt, listing
from hnsc_dist.stats.covariates import in_words

VALIDATION = "validation"


def _endpoints(model: Model, cohort: Cohort) -> list[str]:
    """The model's own and the study's, as far as the cohort has them; or else any one that it has."""
    followed = followed_endpoints(cohort)
    wanted = dict.fromkeys([model.endpoint, *(cohort.question.endpoints or ["os"])])
    return [name for name in wanted if name in followed] or followed[:1]


def risks_in(model: Model, name: str, cohort: Cohort) -> pd.Series:
    """In a cohort of `validate_in`. One that was too small to show its scale must be in the training unit."""
    platform = model.platforms.get(name)
    on_scale = platform.converted(aligned(cohort)) if platform else model.in_training_units(cohort)
    return model.score(on_scale).patients["risk"]


@dataclass(frozen=True, repr=False)
class Validation(Result):
    method = VALIDATION

    titles: Mapping[str, str]
    """Of the models, by name."""
    trials: list[Trial] = field(default_factory=list)
    omitted: list[tuple[str, str, str, str]] = field(default_factory=list)
    """The model, cohort, patient and reason. Without a patient, the model was not tested there at all."""
    notes: list[str] = field(default_factory=list)

    def omit(self, model: str, cohort: str, reason: object) -> None:
        self.omitted.append((model, cohort, "", str(reason).rstrip(".")))

    def add(self, model: Model, risk: pd.Series | Skipped, name: str, cohort: Cohort) -> None:
        """Test a model's risks in a cohort, or record why that cannot be done."""
        if isinstance(risk, Skipped):
            return self.omit(model.method, name, risk)
        if model.was_fitted_on(cohort):
            return self.omit(model.method, name, IN_SAMPLE)
        if not (endpoints := _endpoints(model, cohort)):
            return self.omit(model.method, name, "no patient has both a follow-up time and a status")
        for endpoint in endpoints:
            try:
                self.trials.append(Trial.of(model, risk, name, cohort, endpoint))
            except Unsupported as reason:
                self.omit(model.method, name, f"for {endpoint_title(endpoint)}, {reason}")
        unscored = pd.Series("too little of what the model needs is measured", cohort.patients.difference(risk.index))
        for patient, why in [*cohort.excluded["reason"].items(), *unscored.items()]:
            self.omitted.append((model.method, name, patient, why))
        return None

    def note_subset(self, question: Question, name: str, cohort: Cohort) -> None:
        """Say where a cohort could not be narrowed as the study's was."""
        lacking = [column for column in question.subset if column not in ("cancer", *cohort.question.subset)]
        if lacking:
            self.notes.append(f"The patients of {name} were not chosen by {in_words(lacking)}, as the study's were.")

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model, endpoint and cohort, and one that pools two or more cohorts."""
        rows = []
        each = pd.DataFrame([trial.row for trial in self.trials], columns=COLUMNS)
        for _, cohorts in each.groupby(["endpoint", "model"], sort=False):
            rows += cohorts.to_dict("records") + ([pooled_row(cohorts)] if len(cohorts) > 1 else [])
        table = pd.DataFrame(rows, columns=COLUMNS).fillna({"adjusted_for": ""})
        return table.astype({"patients": int, "events": int})

    @property
    def left_out(self) -> pd.DataFrame:
        return pd.DataFrame(self.omitted, columns=["model", "cohort", "patient", "reason"])

    def _finding(self, rows: pd.DataFrame, tests: int) -> Finding:
        """Of one model and endpoint. The last row is the pooled one, or the only one."""
        row, cohorts = rows.iloc[-1], rows["cohort"][rows["cohort"] != POOLED_COHORTS]
        p = float(min(row["p"] * tests, 1))
        fitted = "" if row["fitted_for"] == row["endpoint"] else f", fitted for {endpoint_title(row['fitted_for'])},"
        claim = (
            f"In {listing(cohorts)} ({counted(row['patients'], 'patient')}, {counted(row['events'], 'event')}), the "
            f"model '{self.titles.get(row['model'], row['model'])}'{fitted} "
            f"{'predicts' if p <= ALPHA else 'does not detectably predict'} {endpoint_title(row['endpoint'])}: "
            f"{'pooled ' if len(rows) > 1 else ''}C = {row['c_index']:.2f} (95% interval {row['low']:.2f} to "
            f"{row['high']:.2f}; p = {format_p(p)}{f', corrected for {tests} tests' if tests > 1 else ''})."
        )
        if pd.notna(row["gain"]):
            claim += (
                f" Its gain over the clinical model is {row['gain']:+.2f} ({row['gain_low']:+.2f} to "
                f"{row['gain_high']:+.2f})."
            )
        if len(rows) == 1 and pd.isna(row["hazard_ratio"]):
            claim += " Its hazard ratio has no finite estimate, as when one risk group has no event."
        if row["i_squared"] > 0.5:
            claim += f" The cohorts disagree: C runs from {rows['c_index'].min():.2f} to {rows['c_index'].max():.2f}."
        return Finding(claim, p)

    def _caveats(self) -> Iterator[str]:
        untested = self.left_out[self.left_out["patient"] == ""]
        for (cohort, reason), models in untested.groupby(["cohort", "reason"], sort=False)["model"]:
            where = f" in {cohort}" if cohort else ""
            yield f"Not tested{where}: {listing(self.titles.get(name, name) for name in models)}. Why: {reason}."
        bare = dict.fromkeys(trial.cohort for trial in self.trials if not trial.evaluation.has_clinical_model)
        if bare:
            yield f"With no covariate for {listing(bare)}, there is no gain, and hazard ratios are unadjusted."
        yield from self.notes

    @property
    def findings(self) -> list[Finding]:
        """Tests on a model's own endpoint first, by p. They are corrected for the number of models and endpoints."""
        tests = [rows for _, rows in self.table.groupby(["endpoint", "model"], sort=False)]
        tests.sort(key=lambda rows: ((rows["endpoint"] != rows["fitted_for"]).any(), rows["p"].fillna(1).iloc[-1]))
        return [*(self._finding(rows, len(tests)) for rows in tests), *map(Finding, self._caveats())]

    def of_trials(self, name: str) -> pd.DataFrame:
        """One of each trial's tables, for all of them."""
        parts = [trial.labeled(getattr(trial, name)) for trial in self.trials]
        return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        details = {name: self.of_trials(name) for name in ("horizons", "calibration", "roc", "risks") if self.trials}
        return {VALIDATION: self.table, **details, "left_out": self.left_out}


def validation_of(models: Mapping[str, Model | Skipped], cohort: Cohort, titles: Mapping[str, str]) -> Validation:
    """A cohort's saved models, or why there is none, in each cohort of its `validate_in`."""
    validation, others = Validation(titles), cohort.of_same_cancer(cohort.validation_cohorts())
    for name, other in others.items():
        validation.note_subset(cohort.question, name, other)
    for method, model in models.items():
        if isinstance(model, Skipped):
            validation.omit(method, "", model)
            continue
        for name, other in others.items():
            validation.add(model, attempt(risks_in, model, name, other), name, other)
    return validation
