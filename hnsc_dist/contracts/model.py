"""Saved models: one readable JSON file each, with all that is needed to score a single new patient."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from hnsc_dist import __version__
from hnsc_dist.contracts.model_file import model_bytes
from hnsc_dist.contracts.result import Finding, Result, patients_left_out
from hnsc_dist.contracts.scaling import FrozenScale, read_features
from hnsc_dist.contracts.training import Bits, ProfileMarks, outcome_marks, shares_patients
from hnsc_dist.contracts.units import Unit, require_roughly_on_scale
from hnsc_dist.contracts.wording import accuracy_sentence, counted
from hnsc_dist.cube.batches import aligned, batch_of_patients
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.schema import ENDPOINTS, layer_named
from hnsc_dist.engine import one_blas_thread
from hnsc_dist.errors import Skipped, Unsupported, attempt, listing
from hnsc_dist.settings import StrictModel, require_equal_lengths
from hnsc_dist.stats.evaluation import HORIZONS, YEAR, Evaluation
from hnsc_dist.stats.held_out import validate
from hnsc_dist.stats.outcome import risk_sets
from hnsc_dist.stats.survival import GroupSurvival, compare_survival
from hnsc_dist.storage import Folder, Uri

FORMAT_VERSION = 2
MODEL_FILE = "model.json"
UNCLASSIFIED = "unclassified"
NO_CLINICAL_MODEL = " Age, stage and HPV status are too seldom known for a clinical model to compare with."


class Baseline(StrictModel):
    """The cumulative hazard of a patient whose risk is 0."""

    days: list[float]
    hazard: list[float]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        require_equal_lengths(self.days, self.hazard)
        return self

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
    findings: list[Finding] = field(default_factory=list)


class Model(StrictModel):
    """A fitted model, as a method's result holds it or `load_model` reads it."""

    format_version: int = FORMAT_VERSION
    method: str
    written_by: str = __version__
    source: str = ""
    endpoint: Literal["os", "pfi"] = "os"
    baseline: Baseline | None = None
    training: Bits = ""
    """The `outcome_marks` of the training patients."""
    profiles: dict[str, ProfileMarks] = {}  # noqa: RUF012
    units: dict[str, Unit] = {}  # noqa: RUF012
    """Both are by layer. A model of format 1 has neither."""

    @abstractmethod
    def score(self, cohort: Cohort) -> Scores:
        """Raises `Unsupported` where the cohort lacks too much of what the model needs."""

    def frozen_scales(self) -> list[FrozenScale]:
        return [value for _, value in self if isinstance(value, FrozenScale)]

    def features(self) -> dict[str, list[str]]:
        """What the model reads, by layer."""
        return {scale.layer: scale.features for scale in self.frozen_scales()}

    def with_references(self, cohort: Cohort) -> Self:
        """With what it needs to recognize values in another unit than the training `cohort`'s."""
        units = {layer: Unit.fit(cohort, layer) for layer in self.features() if layer_named(layer).has_unit}
        return self.model_copy(update={"units": {layer: unit for layer, unit in units.items() if unit}})

    def with_profiles(self, training: Cohort) -> Self:
        """With what `was_fitted_on` needs to recognize these patients."""
        profiles = {layer: ProfileMarks.fit(training, layer, names) for layer, names in self.features().items()}
        return self.model_copy(update={"profiles": {layer: marks for layer, marks in profiles.items() if marks}})

    def fitted_on(self, cohort: Cohort, risk: pd.Series, evaluation: Evaluation) -> Self:
        """With the endpoint, baseline hazard and origin that a saved model needs."""
        outcome = evaluation.outcome
        training = cohort.select(cohort.patients.isin(outcome.index))
        origin = {
            "endpoint": evaluation.endpoint,
            "baseline": Baseline.fit(risk, outcome),
            "source": f"Fitted on {len(outcome)} patients of {', '.join(cohort.cancers)}.",
            "training": outcome_marks(outcome),
        }
        return self.with_references(cohort).with_profiles(training).model_copy(update=origin)

    def save(self, folder: Uri) -> None:
        """Write the model as readable JSON.

        Parameters
        ----------
        folder
            A path or an ``s3://`` address. The file in it is ``model.json``.

        Examples
        --------
        >>> hd.load_model("published").save("model")
        """
        (Folder(folder) / MODEL_FILE).write_bytes(model_bytes(self))

    def _misfits(self, cohort: Cohort, layer: str) -> pd.Index:
        scales, unit = [scale for scale in self.frozen_scales() if scale.layer == layer], self.units.get(layer)
        if unit and len(measures := unit.measures(read_features(cohort, layer, unit.features))):
            if not scales:
                unit.require_order(measures)
            if not cohort.other_platform:
                return unit.misfits(measures, layer, by_order=not scales)
        elif not cohort.other_platform:
            for scale in scales:
                require_roughly_on_scale(cohort, scale)
        return pd.Index([])

    def in_training_units(self, cohort: Cohort) -> Cohort:
        """Without the patients whose values are in another unit. Raises `Unsupported` where most are."""
        fits = np.ones(len(cohort), bool)
        for layer in self.features():
            if layer in cohort.layers and layer_named(layer).has_unit:
                fits &= ~cohort.patients.isin(self._misfits(cohort, layer))
        return cohort.select(fits)

    def was_fitted_on(self, cohort: Cohort) -> bool:
        """Whether the cohort holds training patients, by their names with follow-up or by their profiles."""
        outcome = cohort.outcome(self.endpoint)
        # Strangers without follow-up take no part in a validation, and would only hide those who do.
        judged = cohort.select(cohort.patients.isin(outcome.index)) if len(outcome) else cohort
        return shares_patients(self.training, outcome) or any(
            marks.found_in(judged, layer) for layer, marks in self.profiles.items() if layer in judged.layers
        )

    def _with_absolute_risks(self, patients: pd.DataFrame) -> pd.DataFrame:
        if "risk" not in patients or not self.baseline:
            return patients
        event_free = {}
        for years in HORIZONS:
            if years * YEAR <= self.baseline.days[-1]:
                hazard = np.interp(years * YEAR, self.baseline.days, self.baseline.hazard)
                event_free[f"event_free_{years}y"] = np.exp(-hazard * np.exp(patients["risk"]))
        return patients.assign(**event_free)

    def _validate(self, cohort: Cohort, risk: pd.Series, outcome: pd.DataFrame, in_sample: bool) -> Evaluation:
        if in_sample:
            raise Unsupported("it was fitted on patients of this cohort, so its accuracy here would be in-sample")
        if len(outcome) > 1 and risk[outcome.index].nunique() == 1:
            raise Unsupported("it gives all of these patients the same risk")
        baseline = self.baseline.series() if self.baseline else None
        batches = batch_of_patients(aligned(cohort))
        return validate(
            risk.rename(self.method), baseline, outcome, cohort.clinical, endpoint=self.endpoint, batches=batches
        )

    @one_blas_thread
    def predict(self, cohort: Cohort, *, other_platform: bool = False) -> "Prediction":
        """Score a cohort, or a single patient. Where the cohort has outcomes, validate the model on them.

        Parameters
        ----------
        cohort
            Each patient's result depends on that patient alone.
        other_platform
            Say that the cohort is from another platform or in another unit. It is then scaled among its own patients,
            who must be 20 or more and unselected.

        Returns
        -------
        Prediction
            With the `patients`, and the `validation` beside a clinical model.

        Raises
        ------
        Unsupported
            Where too much of what the model needs is missing, or the values do not fit its training cohort.

        Examples
        --------
        >>> model = hd.gene_pairs.run(cohort, endpoints=["os"], repeats=1).model
        >>> model.predict(cohort.select(cohort.patients == "P001")).patients["patient"].tolist()
        ['P001']
        """
        everyone = cohort.with_duplicates()
        if other_platform:
            everyone = replace(aligned(everyone), other_platform=True)
        fitting = self.in_training_units(everyone)
        scores = self.score(fitting)
        patients, notes = self._with_absolute_risks(scores.patients), list(scores.notes)
        outcome = cohort.outcome(self.endpoint)
        outcome = outcome[outcome.index.isin(patients.index)]
        in_sample = self.was_fitted_on(cohort)

        validation = None
        if "risk" in patients and len(outcome):
            try:
                validation = self._validate(cohort, patients["risk"], outcome, in_sample)
            except Unsupported as reason:
                notes.append(f"The model was not validated: {reason}.")
        survival = (
            Skipped("these outcomes helped to fit the model")
            if in_sample
            else attempt(compare_survival, patients["group"].replace(["", UNCLASSIFIED], None), outcome)
        )
        left_out = [
            patients_left_out(
                everyone, ~everyone.patients.isin(fitting.patients), "the values seem to be in another unit"
            ),
            patients_left_out(
                fitting, ~fitting.patients.isin(patients.index), "too little of what the model needs is measured"
            ),
        ]
        scores = replace(scores, patients=patients, notes=notes)
        return Prediction(self, scores, validation, survival, pd.concat(left_out, ignore_index=True))


@dataclass(frozen=True, repr=False)
class Prediction(Result):
    section = "prediction"

    model: Model
    scores: Scores
    validation: Evaluation | None
    survival: GroupSurvival | Skipped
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
        for reason, names in self.left_out.groupby("reason")["name"]:
            scored += f" Left out, since {reason}: {listing(names)}."
        found = [Finding(scored), *map(Finding, self.scores.notes), *self.scores.findings]
        if self.validation:
            row = self.validation.row(self.method)
            claim = accuracy_sentence(row, "The frozen model", ENDPOINTS[self.model.endpoint], "in this cohort")
            found.append(Finding(claim if self.validation.has_clinical_model else claim + NO_CLINICAL_MODEL, row["p"]))
        return found

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"patients": self.patients, **self.scores.tables, "left_out": self.left_out}
        if self.validation:
            tables |= {"evaluation": self.validation.table, "horizons": self.validation.by_horizon}
        return tables
