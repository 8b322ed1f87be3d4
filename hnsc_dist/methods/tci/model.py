"""TCI for a new tumor: its drivers, their activation states and its subtype."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.classifier import SubtypeClassifier
from hnsc_dist.contracts.model import Model, Scores
from hnsc_dist.contracts.scaling import FrozenScale, nearest
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported, attempt
from hnsc_dist.methods.tci.activation import StateModel
from hnsc_dist.methods.tci.events import AMPLIFIED, DELETED, MUTATED
from hnsc_dist.methods.tci.signatures import Signature, driven
from hnsc_dist.settings import StrictModel

NO_TUMORS = "TCI needs tumors with expression and with mutations or copy number; there are none."
_EXPRESSION_ALONE = "A tumor without mutations or copy number gets its subtype from expression alone, and no drivers."


class Driver(StrictModel):
    kinds: int
    """The alterations that count, as the sum of their codes."""
    q: float
    signature: Signature | None = None
    targets: dict[str, float] = {}  # noqa: RUF012 - pydantic copies it
    """Log Bayes factors, for the paper's protocol."""
    states: StateModel | None = None
    """The paper's."""


@dataclass(frozen=True)
class Tumors:
    z: pd.DataFrame
    """Not yet held within bounds."""
    codes: pd.DataFrame
    """Patient by driver."""
    copy_number: pd.DataFrame
    notes: list[str]


def _calls(cohort: Cohort, layer: str, genes: list[str]) -> pd.DataFrame:
    return layers.load_or_empty(cohort, layer, genes).reindex(index=cohort.patients, columns=genes)


def _has_alterations(cohort: Cohort) -> np.ndarray:
    return cohort.assayed.filter(["mutations", "copy_number"]).any(axis=1).to_numpy()


class TciModel(Model):
    method: Literal["tci"] = "tci"
    drivers: dict[str, Driver]
    scale: FrozenScale
    normal_range: list[tuple[float, float]] = []  # noqa: RUF012
    """For the paper's protocol: the z-scores at or beyond which each gene of `scale` is differentially expressed."""
    centers: list[list[float]]
    """Of the subtypes, in z-scores of the first genes of `scale`."""
    numbers: list[int] | None = None
    """Of the subtypes that have a center, if some were too small to."""
    classifier: SubtypeClassifier | None = None
    """For tumors of which only the expression is known."""
    min_edges: int
    clamp: bool
    clear_own_copy_number: bool

    def read(self, cohort: Cohort) -> Tumors:
        z, notes = self.scale.read(cohort, clip=False)
        cohort, names = cohort.select(cohort.patients.isin(z.index)), list(self.drivers)
        copies = _calls(cohort, "copy_number", list(dict.fromkeys(names + self.scale.features)))
        found = (
            MUTATED * (_calls(cohort, "mutations", names) == 1)
            + AMPLIFIED * (copies[names] == 2)
            + DELETED * (copies[names] == -2)
        )
        if absent := [layer.replace("_", " ") for layer in ("mutations", "copy_number") if layer not in cohort.layers]:
            notes.append(f"There are no {absent[0]} data, so drivers altered in that way go unseen.")
        codes = pd.DataFrame(found.to_numpy() & [driver.kinds for driver in self.drivers.values()], z.index, names)
        return Tumors(z, codes, copies[z.columns], notes)

    def _drives_by_edges(self, tumors: Tumors) -> pd.DataFrame:
        """As near to the paper as one tumor allows: the driver is the best-supported cause of enough of its DEGs."""
        low, high = np.array(self.normal_range).T
        changed = (tumors.z <= low) | (tumors.z >= high)
        if self.clear_own_copy_number:
            changed &= tumors.copy_number.abs() != 2
        factors = pd.DataFrame({name: pd.Series(driver.targets, dtype=float) for name, driver in self.drivers.items()})
        factors, edges = factors.reindex(self.scale.features).fillna(0).to_numpy().T, []
        for altered, degs in zip(tumors.codes.to_numpy() > 0, changed.to_numpy(), strict=True):
            evidence = factors[:, degs] * altered[:, None]
            causes = evidence.argmax(axis=0)[evidence.max(axis=0) > 0]
            edges.append(np.bincount(causes, minlength=len(factors)))
        return pd.DataFrame(edges, tumors.z.index, tumors.codes.columns) >= self.min_edges

    def _activation(self, z: pd.DataFrame, altered: pd.DataFrame) -> pd.DataFrame:
        chances = {}
        for name, driver in self.drivers.items():
            if driver.signature:
                chances[name] = driver.signature.chance_active(z, altered[name].to_numpy())
            elif driver.states:
                chances[name] = expit(driver.states.log_odds(z))
        states = pd.DataFrame(chances, z.index)
        return states.mask(altered[states.columns], 1.0) if self.clamp else states

    def _from_alterations(self, cohort: Cohort) -> Scores:
        tumors = self.read(cohort)
        z = pd.DataFrame(layers.bounded(tumors.z.to_numpy()), tumors.z.index, tumors.z.columns)
        signatures = {name: driver.signature for name, driver in self.drivers.items() if driver.signature}
        drives = self._drives_by_edges(tumors) if self.normal_range else driven(tumors.codes, signatures, z)
        patients = pd.DataFrame({"group": "", "drivers": driver_lists(drives)}, z.index)
        if self.centers:
            numbers = np.array(self.numbers or range(1, len(self.centers) + 1))
            patients["group"] = numbers[nearest(z.to_numpy()[:, : len(self.centers[0])], np.array(self.centers))]
        activation = self._activation(z, tumors.codes > 0).rename_axis("patient").reset_index()
        return Scores(patients, tumors.notes, {"activation": activation})

    def in_training_units(self, cohort: Cohort) -> Cohort:
        if not (self.classifier and self.classifier.converts_units):
            return super().in_training_units(cohort)
        has_alterations = _has_alterations(cohort)
        if not has_alterations.any():
            return cohort
        fitting = super().in_training_units(cohort.select(has_alterations))
        return cohort.select(~has_alterations | cohort.patients.isin(fitting.patients))

    def score(self, cohort: Cohort) -> Scores:
        """A tumor with alterations gets its drivers, states and subtype; one with expression alone, its subtype."""
        cohort = cohort.having("expression")
        has_alterations = _has_alterations(cohort)
        if not has_alterations.any():
            if not (self.classifier and len(cohort)):
                raise Unsupported(NO_TUMORS)
            called = self.classifier.score(cohort, in_sample=self.was_fitted_on(cohort))
            return replace(called, notes=[_EXPRESSION_ALONE, *called.notes])
        scores = self._from_alterations(cohort.select(has_alterations))
        if self.classifier and not has_alterations.all():
            rest = attempt(self.classifier.score, cohort.select(~has_alterations), in_sample=True)
            if isinstance(rest, Scores):
                patients = pd.concat([scores.patients.astype({"group": str}), rest.patients[["group", "confidence"]]])
                return replace(scores, patients=patients.sort_index(), notes=[*scores.notes, _EXPRESSION_ALONE])
        return scores


def driver_lists(drives: pd.DataFrame) -> list[str]:
    return [",".join(drives.columns[row]) for row in drives.to_numpy(bool)]
