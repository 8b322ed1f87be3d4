"""One condition against the rest, with the patient as the unit, and beside it with the cell as the unit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.cells.sums import Sums
from hnsc_dist.stats.association import moderated_t, ranks

MIN_PATIENTS, MIN_CELLS = 3, 5


@dataclass(frozen=True)
class Contrast:
    """Patients who gave cells on both sides are compared with themselves if they are most, and else are left out."""

    condition: str
    patients: pd.Index
    """Those who are compared."""
    paired: bool
    left_out: pd.Index

    @staticmethod
    def of(labels: pd.DataFrame, condition: str) -> "Contrast":
        """`labels` has each cell's `patient` and `condition`, none of them empty."""
        sides = pd.crosstab(labels["patient"], labels["condition"] == condition).reindex(columns=[False, True]) > 0
        both = sides.all(axis=1)
        paired = bool(both.mean() >= 0.5)
        compared = sides[both == paired]
        if compared.sum().min() < MIN_PATIENTS:
            raise Unsupported(
                f"{MIN_PATIENTS} patients a side are needed, and '{condition}' has {compared[True].sum()} against "
                f"{compared[False].sum()}. Cells of one patient are no replicates"
            )
        return Contrast(condition, compared.index, paired, sides.index.difference(compared.index))

    @property
    def slots(self) -> int:
        return 2 * len(self.patients)

    def slot(self, labels: pd.DataFrame) -> np.ndarray:
        """Of each cell: twice its patient's number, and one more in the condition; -1 if it is not compared."""
        patient = self.patients.get_indexer(labels["patient"])
        compared = (patient >= 0) & (labels["condition"] != "")
        return np.where(compared, 2 * patient + (labels["condition"] == self.condition), -1)

    def of_patients(self, values: np.ndarray) -> pd.DataFrame:
        """`values` is slot by feature, NaN where unknown. `p` is missing for a feature with too few patients."""
        rest, inside = values[::2], values[1::2]
        if self.paired:
            both = ~np.isnan(rest + inside)
            rest, inside = np.where(both, rest, np.nan), np.where(both, inside, np.nan)
        others, ones = (~np.isnan(rest)).sum(axis=0), (~np.isnan(inside)).sum(axis=0)
        enough, p = np.minimum(others, ones) >= MIN_PATIENTS, np.full(values.shape[1], np.nan)
        stacked = np.vstack([inside, rest])
        if self.paired:
            p[enough] = _paired_p((inside - rest)[:, enough])
        elif enough.any():
            p[enough] = moderated_t(pd.DataFrame(stacked[:, enough]), np.arange(len(stacked)) < len(inside))["p"]
        rank_sum = (ranks(np.nan_to_num(stacked, nan=np.inf))[: len(inside)] * ~np.isnan(inside)).sum(axis=0)
        columns = {
            "patients": ones,
            "other_patients": others,
            "mean": np.nansum(inside, axis=0) / ones.clip(1),
            "other_mean": np.nansum(rest, axis=0) / others.clip(1),
            "auc": (rank_sum - ones * (ones + 1) / 2) / (ones * others).clip(1),
            "p": p,
        }
        return pd.DataFrame(columns)


def patient_means(parts: Sequence[Sums]) -> np.ndarray:
    """Each of `parts` is slot by feature, and a feature is their mean: a ligand's and its receptor's, or just one."""
    return np.mean([np.where(part.cells >= MIN_CELLS, part.mean, np.nan) for part in parts], axis=0)


def _paired_p(differences: np.ndarray) -> np.ndarray:
    pairs = (~np.isnan(differences)).sum(axis=0)
    error = np.nanstd(differences, axis=0, ddof=1) / np.sqrt(pairs)
    return np.asarray(2 * special.stdtr(pairs - 1, -np.abs(np.nanmean(differences, axis=0)) / error.clip(1e-12)))


def p_of_cells(parts: Sequence[Sums]) -> np.ndarray:
    """The paper's test: Welch's t, as though each cell were a patient."""
    sides = [(part[::2].pooled(), part[1::2].pooled()) for part in parts]
    difference = sum(inside.mean - rest.mean for rest, inside in sides)
    variance = sum(side.squared_error for pair in sides for side in pair)
    spread = sum(side.squared_error**2 / (side.cells - 1).clip(1) for pair in sides for side in pair)
    variance, spread = np.maximum(variance, 1e-24), np.maximum(spread, 1e-48)
    return np.asarray(2 * special.stdtr(variance**2 / spread, -np.abs(difference) / np.sqrt(variance)))
