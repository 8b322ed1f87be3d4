"""The features that differ between the two classes. The classes came from these data, so the tests only describe."""

import numpy as np
import pandas as pd

from hnsc_dist.annotation.describe import FDR
from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.stats.association import moderated_t
from hnsc_dist.stats.counts import negative_binomial_test

LEAST_DIFFERENCE = 1


def read_counts(log_per_million: pd.DataFrame, library_size: np.ndarray) -> pd.DataFrame:
    """The counts that a layer was made from."""
    known = log_per_million.dropna(axis=1)
    counts = (np.exp2(known.to_numpy(float)) - 1) * (library_size[:, None] / 1e6)
    return pd.DataFrame(counts.round(), known.index, known.columns, copy=False)


def differences(cohort: Cohort, x: pd.DataFrame, high: np.ndarray) -> pd.DataFrame:
    """High risk minus low, in log2 units or M-values. Counts are tested as counts, unless they were aligned."""
    tables = {}
    for layer in x.columns.unique(0):
        stored = cohort[layer].sel(patient=x.index.to_numpy())
        if stored.attrs["source_scale"] == "counts" and layer not in cohort.alignments:
            counts = read_counts(x[layer], stored["library_size"].to_numpy())
            tables[layer] = negative_binomial_test(counts, high).assign(test="negative binomial")
        else:
            tables[layer] = moderated_t(layers.without_outliers(cohort, x[layer], layer), high).assign(
                test="moderated t"
            )
    table = pd.concat(tables, names=["layer", "feature"]).reset_index()
    table["differs"] = (table["q"] <= FDR) & (table["difference"].abs() > LEAST_DIFFERENCE)
    return table.sort_values("p", kind="stable", ignore_index=True)
