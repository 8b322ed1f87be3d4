"""Tell whether a cohort holds a model's training patients, without keeping any one's name or values.

Each patient sets one bit of a table in which a fifth of the bits are set, so a stranger matches one time in five. One
match therefore says little about a person, while a cohort's excess of matches says much. A model has one table for
names with follow-up, and one for the profiles of each layer that it reads.
"""

import hashlib
from collections.abc import Collection
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import bdtrc

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.scaling import read_features
from hnsc_dist.contracts.units import candidate_features
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.settings import StrictModel

Bits = Annotated[str, Field(pattern="^([0-9a-f]{2})*$")]
_BITS_A_PATIENT = 4
_FALSE_ALARM = 2e-5
_MARKERS, _EXTREMES = 64, 3


def _places(keys: Collection[str], bits: int) -> np.ndarray:
    return np.array([int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) % bits for key in keys], int)


def _marked(keys: Collection[str]) -> str:
    table = np.zeros(-(-_BITS_A_PATIENT * len(keys) // 8) * 8, bool)
    table[_places(keys, len(table))] = True
    return np.packbits(table).tobytes().hex()


def _too_many_match(bits: str, keys: Collection[str], shared_keys: float = 0) -> bool:
    if not bits or not len(keys):
        return False
    table = np.unpackbits(np.frombuffer(bytes.fromhex(bits), np.uint8))
    chance = shared_keys + (1 - shared_keys) * table.mean()
    return bool(bdtrc(int(table[_places(keys, len(table))].sum()) - 1, len(keys), chance) < _FALSE_ALARM)


def _outcome_keys(outcome: pd.DataFrame) -> list[str]:
    """By identifier and follow-up together: two hospitals may both have a patient P1."""
    return [f"{patient} {time:.0f}" for patient, time in outcome["time"].items()]


def outcome_marks(outcome: pd.DataFrame) -> str:
    return _marked(_outcome_keys(outcome))


def shares_patients(marks: str, outcome: pd.DataFrame) -> bool:
    return _too_many_match(marks, _outcome_keys(outcome))


def _mutation_keys(cohort: Cohort) -> pd.Series:
    """The first few mutated genes by name. Most are passengers, which few tumors share."""
    mutated = layers.load(cohort, "mutations").sort_index(axis=1) == 1
    return pd.Series([" ".join(mutated.columns[row][: 2 * _EXTREMES]) for row in mutated.to_numpy()], dtype=object)


class ProfileMarks(StrictModel):
    """A patient's key is which three of the markers are highest and which three lowest, in z-scores.

    Names, follow-up, the unit and rounding all leave that as it is. Mutations need no markers.
    """

    markers: list[str]
    mean: list[float]
    deviation: list[float]
    bits: Bits = ""
    shared_keys: float = 0
    """The share of training patients with another's key, and so the chance that a stranger has one of theirs."""

    @classmethod
    def fit(cls, training: Cohort, layer: str, preferred: list[str]) -> Self | None:
        """The markers are the model's own features first, since any cohort that it scores must have those."""
        if layer == "mutations":
            return cls(markers=[], mean=[], deviation=[])._with(_mutation_keys(training))
        values = candidate_features(training, layer, preferred[:_MARKERS])
        by_spread = values.std().sort_values(ascending=False, kind="stable").index
        names = [*by_spread[by_spread.isin(preferred)], *by_spread[~by_spread.isin(preferred)]][:_MARKERS]
        if len(names) < 2 * _EXTREMES:
            return None
        values = values[names]
        marks = cls(markers=names, mean=values.mean().tolist(), deviation=values.std().tolist())
        return marks._with(marks._keys(values))

    def _with(self, keys: pd.Series) -> Self:
        shared = keys.duplicated(keep=False)
        return self.model_copy(update={"bits": _marked(keys[~shared]), "shared_keys": float(shared.mean())})

    def _keys(self, values: pd.DataFrame) -> pd.Series:
        moved = values.astype(float) - self.mean
        z = (moved.sub(moved.median(axis=1), axis=0) / self.deviation).fillna(0)
        ranked = np.argsort(z.to_numpy(), axis=1, kind="stable")
        extremes = np.hstack([np.sort(ranked[:, :_EXTREMES]), np.sort(ranked[:, -_EXTREMES:])])
        return pd.Series([" ".join(map(str, row)) for row in extremes], dtype=object)

    def found_in(self, cohort: Cohort, layer: str) -> bool:
        if layer == "mutations":
            readings = [_mutation_keys(cohort)]
        else:
            as_given = read_features(cohort, layer, self.markers)
            # The training cohort may also come back with each feature centered or scaled.
            rescaled = (as_given - as_given.mean()) / as_given.std() * self.deviation + self.mean
            readings = [self._keys(as_given), self._keys(rescaled)]
        return any(_too_many_match(self.bits, keys.unique(), self.shared_keys) for keys in readings)
