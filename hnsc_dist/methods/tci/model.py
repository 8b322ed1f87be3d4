"""TCI for a new tumor: its drivers, their activation states and its subtype."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.model import Model, Scores
from hnsc_dist.contracts.scaling import FrozenScale, nearest
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported, UserError, listing
from hnsc_dist.methods.tci.activation import StateModel
from hnsc_dist.methods.tci.events import AMPLIFIED, DELETED, MUTATED, usable_tumors
from hnsc_dist.settings import StrictModel

_KINDS = {MUTATED: "mutated", AMPLIFIED: "amplified", DELETED: "deleted"}


class Driver(StrictModel):
    kinds: int
    """The alterations that count, as the sum of their codes."""
    q: float
    targets: dict[str, float]
    """Log Bayes factors."""
    states: StateModel | None


@dataclass(frozen=True)
class Tumors:
    z: pd.DataFrame
    codes: pd.DataFrame
    """Patient by driver."""
    changed: pd.DataFrame
    """Patient by target: whether it is differentially expressed."""
    notes: list[str]


def _calls(cohort: Cohort, layer: str, genes: list[str]) -> pd.DataFrame:
    return layers.load_or_empty(cohort, layer, genes).reindex(index=cohort.patients, columns=genes)


class TciModel(Model):
    method: Literal["tci"] = "tci"
    drivers: dict[str, Driver]
    scale: FrozenScale
    normal_range: list[tuple[float, float]]
    """For each gene of `scale`, the z-scores at or beyond which it is differentially expressed."""
    centers: list[list[float]]
    """Of the subtypes, in z-scores."""
    min_edges: int
    clamp: bool
    clear_own_copy_number: bool

    def read(self, cohort: Cohort) -> Tumors:
        cohort = usable_tumors(cohort)[0]
        if not len(cohort):
            raise Unsupported("TCI needs tumors with expression and with mutations or copy number; there are none.")
        z, notes = self.scale.read(cohort, clip=False)
        cohort, names = cohort.select(cohort.patients.isin(z.index)), list(self.drivers)
        copies = _calls(cohort, "copy_number", list(dict.fromkeys(names + self.scale.features)))
        found = (
            MUTATED * (_calls(cohort, "mutations", names) == 1)
            + AMPLIFIED * (copies[names] == 2)
            + DELETED * (copies[names] == -2)
        )
        low, high = np.array(self.normal_range).T
        changed = (z <= low) | (z >= high)
        if self.clear_own_copy_number:
            changed &= copies[z.columns].abs() != 2
        if absent := [layer.replace("_", " ") for layer in ("mutations", "copy_number") if layer not in cohort.layers]:
            notes.append(f"There are no {absent[0]} data, so drivers altered in that way go unseen.")
        codes = pd.DataFrame(found.to_numpy() & [driver.kinds for driver in self.drivers.values()], z.index, names)
        return Tumors(pd.DataFrame(layers.bounded(z.to_numpy()), z.index, z.columns), codes, changed, notes)

    @property
    def _factors(self) -> pd.DataFrame:
        table = pd.DataFrame({name: pd.Series(driver.targets, dtype=float) for name, driver in self.drivers.items()})
        return table.reindex(self.scale.features).fillna(0).T

    def _causes(self, tumors: Tumors) -> np.ndarray:
        """Patient by target: of the altered drivers, the one with most evidence for that DEG; -1 for none."""
        factors, causes = self._factors.to_numpy(), np.full(tumors.changed.shape, -1)
        for own, altered, changed in zip(causes, tumors.codes.to_numpy() > 0, tumors.changed.to_numpy(), strict=True):
            evidence = factors[:, changed] * altered[:, None]
            own[changed] = np.where(evidence.max(axis=0) > 0, evidence.argmax(axis=0), -1)
        return causes

    def activation(self, tumors: Tumors) -> pd.DataFrame:
        odds = {name: driver.states.log_odds(tumors.z) for name, driver in self.drivers.items() if driver.states}
        states = pd.DataFrame({name: expit(values) for name, values in odds.items()}, tumors.z.index)
        return states.mask(tumors.codes[states.columns] > 0, 1.0) if self.clamp else states

    def assign(self, tumors: Tumors) -> Scores:
        names = np.array(list(self.drivers), dtype=object)
        edges = np.array([np.bincount(own + 1, minlength=len(names) + 1)[1:] for own in self._causes(tumors)])
        groups = nearest(tumors.z.to_numpy(), np.array(self.centers)) + 1 if self.centers else ""
        patients = pd.DataFrame(
            {"group": groups, "drivers": [",".join(names[own >= self.min_edges]) for own in edges]}, tumors.z.index
        )
        return Scores(
            patients, tumors.notes, {"activation": self.activation(tumors).rename_axis("patient").reset_index()}
        )

    def score(self, cohort: Cohort) -> Scores:
        return self.assign(self.read(cohort))

    def explain(self, cohort: Cohort, patient: str) -> pd.DataFrame:
        """A row for each of a tumor's differentially expressed genes that one of its altered drivers accounts for."""
        tumors = self.read(cohort)
        if patient not in tumors.z.index:
            raise UserError(
                f"'{patient}' is not among the patients with the layers that TCI needs: {listing(tumors.z.index)}."
            )
        one = Tumors(tumors.z.loc[[patient]], tumors.codes.loc[[patient]], tumors.changed.loc[[patient]], [])
        causes, factors = self._causes(one)[0], self._factors
        targets = np.flatnonzero(causes >= 0)
        drivers = factors.index[causes[targets]]
        table = pd.DataFrame(
            {
                "driver": drivers,
                "alteration": [
                    ", ".join(kind for code, kind in _KINDS.items() if code & own) for own in one.codes.iloc[0][drivers]
                ],
                "drives_tumor": drivers.map(drivers.value_counts()) >= self.min_edges,
                "driver_q": [self.drivers[name].q for name in drivers],
                "target": factors.columns[targets],
                "z": one.z.to_numpy()[0, targets],
                "log_bayes_factor": factors.to_numpy()[causes[targets], targets],
            }
        )
        return table.sort_values(
            ["driver_q", "driver", "log_bayes_factor"], ascending=[True, True, False], ignore_index=True
        )
