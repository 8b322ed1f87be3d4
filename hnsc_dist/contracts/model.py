"""Saved models: one readable JSON file each, with all that is needed to score a single new patient."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from hnsc_dist import __version__
from hnsc_dist.contracts.baseline import Baseline
from hnsc_dist.contracts.model_file import model_bytes
from hnsc_dist.contracts.platforms import Platform, distance, platforms_of, shared
from hnsc_dist.contracts.result import Finding, Result, patients_left_out
from hnsc_dist.contracts.scaling import FrozenScale
from hnsc_dist.contracts.training import Bits, ProfileMarks, outcome_marks, shares_patients
from hnsc_dist.contracts.units import Unit, require_roughly_on_scale
from hnsc_dist.contracts.wording import accuracy_sentence, counted
from hnsc_dist.cube.batches import aligned, batch_of_patients
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.question import Condition, Question, endpoints_in
from hnsc_dist.cube.schema import endpoint_title, layer_named
from hnsc_dist.engine import one_blas_thread
from hnsc_dist.errors import Skipped, Unsupported, attempt
from hnsc_dist.settings import StrictModel
from hnsc_dist.stats.evaluation import Evaluation
from hnsc_dist.stats.held_out import validate
from hnsc_dist.stats.survival import GroupSurvival, compare_survival
from hnsc_dist.storage import Folder, Uri

FORMAT_VERSION = 2
MODEL_FILE = "model.json"
UNCLASSIFIED = "unclassified"
IN_SAMPLE = "it was fitted on patients of this cohort, so its accuracy here would be in-sample"
NO_CLINICAL_MODEL = " The covariates are too seldom known for a clinical model to compare with."
# Of a log hazard. It is far above what single precision loses in a sum.
_ROUNDING = 1e-6


def is_high(risk: pd.Series, cutoff: float) -> pd.Series:
    """A median cut-off is some patient's own risk. That patient is low, however the processor rounds."""
    return risk > cutoff + _ROUNDING


def followed_endpoints(cohort: Cohort) -> list[str]:
    return [name for name in endpoints_in(cohort.clinical) if len(cohort.outcome(name))]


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
    endpoint: str = "os"
    subset: dict[str, Condition] = {}  # noqa: RUF012
    covariates: list[str] | None = None
    """Both are the training study's."""
    baseline: Baseline | None = None
    training: Bits = ""
    """The `outcome_marks` of the training patients."""
    profiles: dict[str, ProfileMarks] = {}  # noqa: RUF012
    units: dict[str, Unit] = {}  # noqa: RUF012
    """Both are by layer. A model of format 1 has neither."""
    platforms: dict[str, Platform] = {}  # noqa: RUF012
    """Those of the study's `validate_in`, by name."""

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

    def fitted_on(self, cohort: Cohort, risk: pd.Series, evaluation: Evaluation, column: str | None = None) -> Self:
        """With the endpoint, baseline hazard, platforms and origin that a saved model needs.

        `column` names its held-out risks in the `evaluation`, where the method's name does not.
        """
        cohort, outcome, question = shared(cohort), evaluation.outcome, cohort.question
        training = cohort.select(cohort.patients.isin(outcome.index))
        repeats = [risks[column or self.method] for risks in evaluation.held_out]
        subgroup = f" ({question.subgroup})" if question.subset else ""
        origin = {
            "endpoint": evaluation.endpoint,
            "subset": question.subset,
            "covariates": question.covariates,
            "baseline": Baseline.held_out(risk, repeats, outcome),
            "source": f"Fitted on {len(outcome)} patients of {', '.join(cohort.cancers)}{subgroup}.",
            "training": outcome_marks(outcome),
            "platforms": platforms_of(training, self.features()),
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
        if unit and len(measures := unit.measures_of(cohort, layer)):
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
        outcome = cohort.outcome(self.endpoint if self.endpoint in followed_endpoints(cohort) else None)
        # Strangers without follow-up take no part in a validation, and would only hide those who do.
        judged = cohort.select(cohort.patients.isin(outcome.index)) if len(outcome) else cohort
        return shares_patients(self.training, outcome) or any(
            marks.found_in(judged, layer) for layer, marks in self.profiles.items() if layer in judged.layers
        )

    def _recognized_platform(self, cohort: Cohort) -> str | None:
        """The validation cohort whose unit these values fit, if they fit it better than the training cohort's."""
        distances = {name: distance(platform.units, cohort) for name, platform in self.platforms.items()}
        nearest = min(distances, key=distances.__getitem__, default=None)
        return nearest if nearest and distances[nearest] <= min(distance(self.units, cohort), 1) else None

    def _on_training_scale(self, cohort: Cohort) -> tuple[Cohort, list[str]]:
        """The patients whose unit is known, and a note where it is not the training cohort's."""
        if cohort.other_platform or not (name := self._recognized_platform(cohort)):
            return self.in_training_units(cohort), []
        platform = self.platforms[name]
        note = f"The values fit the platform of {name}, and were converted by that cohort's medians and spreads."
        return platform.converted(platform.fitting(cohort)), [note]

    def _notes_on(self, scored: pd.DataFrame) -> list[str]:
        """Of the clinical rows of the patients who were scored."""
        notes, fitted_for = [], Question(subset=self.subset)
        known = scored.dropna(subset=scored.columns.intersection(list(self.subset)))
        if outside := len(fitted_for.reasons_left_out(known)):
            notes.append(
                f"The model was fitted on a subset ({fitted_for.subgroup}), and may not hold for the "
                f"{counted(outside, 'patient')} outside it."
            )
        if self.baseline and not self.baseline.variance:
            notes.append("This model is of format 1, so its predicted survival has no interval. Fit it again for one.")
        return notes

    def validated(self, cohort: Cohort, risk: pd.Series, endpoint: str) -> Evaluation:
        """How well its risks predict an endpoint, beside a clinical model that is fitted to this cohort.

        Its chances of survival are judged only for the endpoint that it was fitted for.
        """
        outcome = cohort.outcome(endpoint)
        outcome = outcome[outcome.index.isin(risk.index)]
        if len(outcome) > 1 and risk[outcome.index].nunique() == 1:
            raise Unsupported("it gives all of these patients the same risk")
        baseline = self.baseline if endpoint == self.endpoint else None
        return validate(
            risk.rename(self.method),
            baseline.series() if baseline else None,
            outcome,
            cohort.clinical,
            endpoint=endpoint,
            covariates=self.covariates if cohort.question.covariates is None else cohort.question.covariates,
            slope=baseline.slope if baseline else 1,
            batches=batch_of_patients(aligned(cohort)),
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
        fitting, notes = self._on_training_scale(everyone)
        scores = self.score(fitting)
        patients = scores.patients
        notes += scores.notes + self._notes_on(everyone.clinical.loc[patients.index])
        if "risk" in patients and self.baseline:
            patients = patients.join(self.baseline.event_free(patients["risk"], self.endpoint))
        endpoint = self.endpoint if self.endpoint in followed_endpoints(cohort) else cohort.endpoint
        outcome = cohort.outcome(endpoint)
        outcome = outcome[outcome.index.isin(patients.index)]
        in_sample = self.was_fitted_on(cohort)

        validation = None
        if "risk" in patients and len(outcome):
            tested = Skipped(IN_SAMPLE) if in_sample else attempt(self.validated, cohort, patients["risk"], endpoint)
            if isinstance(tested, Skipped):
                notes.append(f"The model was not validated: {tested}.")
            else:
                validation = tested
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
        return Prediction(self, scores, endpoint, validation, survival, pd.concat(left_out, ignore_index=True))


@dataclass(frozen=True, repr=False)
class Prediction(Result):
    section = "prediction"

    model: Model
    scores: Scores
    endpoint: str
    """What the model is tested on: its own endpoint, or else the cohort's main one."""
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
            scored += f" Left out, since {reason}: {counted(len(names), 'patient')} (see left_out.tsv)."
        found = [Finding(scored), *map(Finding, self.scores.notes), *self.scores.findings]
        if self.validation:
            row = self.validation.row(self.method)
            subject = "The frozen model"
            if self.endpoint != self.model.endpoint:
                subject += f", which was fitted for {endpoint_title(self.model.endpoint)},"
            claim = accuracy_sentence(row, subject, endpoint_title(self.endpoint), "in this cohort")
            found.append(Finding(claim if self.validation.has_clinical_model else claim + NO_CLINICAL_MODEL, row["p"]))
        return found

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"patients": self.patients, **self.scores.tables, "left_out": self.left_out}
        if self.validation:
            tables |= {"evaluation": self.validation.table, "horizons": self.validation.by_horizon}
        return tables
