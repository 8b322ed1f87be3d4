"""The features that differ between the two classes. The classes came from these data, so the tests only describe."""

import numpy as np
import pandas as pd

from hnsc_dist.annotation.describe import FDR
from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.stats.association import moderated_t
from hnsc_dist.stats.quiet import silenced

LEAST_DIFFERENCE = 1


def _deseq2(log_per_million: pd.DataFrame, library_size: np.ndarray, high: np.ndarray) -> pd.DataFrame:
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    counts = ((2 ** log_per_million.dropna(axis=1).astype(float) - 1) * library_size[:, None] / 1e6).round().astype(int)
    classes = pd.DataFrame({"risk": np.where(high, "high", "low")}, counts.index)
    with silenced(Warning):
        fit = DeseqDataSet(counts=counts, metadata=classes, design="~risk", quiet=True, n_cpus=1)
        fit.deseq2()
        tests = DeseqStats(fit, contrast=["risk", "high", "low"], quiet=True, n_cpus=1)
        tests.summary()
    return tests.results_df[["log2FoldChange", "stat", "pvalue", "padj"]].set_axis(
        ["difference", "t", "p", "q"], axis=1
    )


def differences(cohort: Cohort, x: pd.DataFrame, high: np.ndarray) -> pd.DataFrame:
    """High risk minus low, in log2 units or M-values: by DESeq2 where a layer is still counts, else by a moderated t."""
    tables = {}
    for layer in x.columns.unique(0):
        stored = cohort[layer].sel(patient=x.index.to_numpy())
        if stored.attrs["source_scale"] == "counts" and layer not in cohort.alignments:
            tables[layer] = _deseq2(x[layer], stored["library_size"].to_numpy(), high).assign(test="DESeq2")
        else:
            tables[layer] = moderated_t(layers.without_outliers(cohort, x[layer], layer), high).assign(
                test="moderated t"
            )
    table = pd.concat(tables, names=["layer", "feature"]).reset_index()
    table["differs"] = (table["q"] <= FDR) & (table["difference"].abs() > LEAST_DIFFERENCE)
    return table.sort_values("p", kind="stable", ignore_index=True)
