"""Differential expression of real counts beside PyDESeq2, between tumors with much and with little MKI67."""

import tempfile
import warnings
from pathlib import Path

import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats

import hnsc_dist as hd
from benchmarks.harness import SHARED, compare, timed
from hnsc_dist.contracts import layers
from hnsc_dist.methods.autoencoder.differences import LEAST_DIFFERENCE, read_counts
from hnsc_dist.stats.counts import negative_binomial_test


def pydeseq2(counts, inside):
    groups = pd.DataFrame({"group": inside.astype(str)}, counts.index)
    with warnings.catch_warnings(action="ignore"):
        fit = DeseqDataSet(counts=counts.astype(int), metadata=groups, design="~group", quiet=True, n_cpus=1)
        fit.deseq2()
        tests = DeseqStats(fit, contrast=["group", "True", "False"], quiet=True, n_cpus=1)
        tests.summary()
    return tests.results_df.rename(columns={"log2FoldChange": "difference", "padj": "q"})


def calls(table):
    return set(table.index[(table["q"] <= 0.05) & (table["difference"].abs() > LEAST_DIFFERENCE)])


def main(quick):
    with tempfile.TemporaryDirectory() as folder:
        cohort = hd.cohort(hd.ingest(SHARED / "studies/luad.yaml", Path(folder, "cube"))).having("expression")
        x = layers.load(cohort, "expression", detected=0.8)
        counts = read_counts(x, cohort["expression"]["library_size"].to_numpy()).iloc[:, :: 8 if quick else 1]
    inside = (x["MKI67"] > x["MKI67"].median()).to_numpy()
    ours, seconds = timed(negative_binomial_test, counts, inside, repeats=3)
    theirs, peer = timed(pydeseq2, counts, inside)
    both = len(calls(ours) & calls(theirs))
    note = f"{both} of its {len(calls(theirs))} calls, and {len(calls(ours)) - both} others"
    compare(f"Counts, {counts.shape[0]} x {counts.shape[1]:,}", seconds, "PyDESeq2", peer, 20, note)
