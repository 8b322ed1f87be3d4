"""Tell whether a cohort holds a model's training patients, without keeping anything that names one.

Each patient sets one bit of a table in which a fifth of the bits are set, so a stranger matches one time in five. One
match therefore says nothing about a person, while a cohort's excess of matches says much.
"""

import hashlib

import numpy as np
import pandas as pd
from scipy.special import bdtrc

_BITS_A_PATIENT = 4
_FALSE_ALARM = 1e-4


def _places(outcome: pd.DataFrame, bits: int) -> np.ndarray:
    """By identifier and follow-up together: two hospitals may both have a patient P1."""
    keys = (f"{patient} {time:.0f}".encode() for patient, time in outcome["time"].items())
    return np.array([int.from_bytes(hashlib.sha256(key).digest()[:8]) % bits for key in keys], int)


def outcome_marks(outcome: pd.DataFrame) -> str:
    table = np.zeros(-(-_BITS_A_PATIENT * len(outcome) // 8) * 8, bool)
    table[_places(outcome, len(table))] = True
    return np.packbits(table).tobytes().hex()


def shares_patients(marks: str, outcome: pd.DataFrame) -> bool:
    if not marks or outcome.empty:
        return False
    table = np.unpackbits(np.frombuffer(bytes.fromhex(marks), np.uint8))
    return bool(bdtrc(int(table[_places(outcome, len(table))].sum()) - 1, len(outcome), table.mean()) < _FALSE_ALARM)
