"""Agreement with published subtypes, and time, beside ConsensusClusterPlus and similarity network fusion.

It needs Rscript with ConsensusClusterPlus. SNF_PYTHON names a Python with snfpy, which needs scikit-learn below 1.6.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import hnsc_dist as hd
from benchmarks.harness import SHARED, timed
from hnsc_dist.contracts.layers import load
from hnsc_dist.methods.subtypes.integration import CALLS, Space, prepared
from hnsc_dist.stats.consensus import consensus_of_axes

KS = list(range(2, 9))
_FEATURES = 2000
_BRCA = {
    "clinical": {"path": SHARED / "data/pancan/tcga_cdr.tsv.gz", "columns": {"cancer": "type"}},
    "expression": {"path": SHARED / "data/pancan/expr_zscore/BRCA.tsv.gz", "scale": "zscore"},
    "copy_number": SHARED / "data/pancan/cna/BRCA.gistic2_thresholded.tsv.gz",
    "mutations": sorted(SHARED.glob("data/pancan/mutations/BRCA.*")),
}
STUDIES = {"LGG": SHARED / "studies/lgg.yaml", "HNSC": SHARED / "studies/hnsc.yaml", "BRCA": _BRCA}


def published(cohort):
    if "subtype2015_RNA" in cohort.clinical:
        return cohort.clinical["subtype2015_RNA"].dropna()
    labels = pd.read_csv(SHARED / "data/pancan/subtypes.tsv.gz", sep="\t", index_col=0)["Subtype_Selected"].dropna()
    return labels[labels.index.str.endswith("-01")].rename(lambda sample: sample[:12])


def complete_layers(cohort):
    """Neither peer takes a patient who lacks a layer."""
    complete = cohort.having(*cohort.layers)
    return {layer: prepared(layer, load(complete, layer), _FEATURES) for layer in complete.layers}


def run_peer(command, matrices, folder):
    """A peer prints its seconds, the k that it chooses, and a line of labels for each k."""
    files = [folder / f"{number}.tsv" for number in range(len(matrices))]
    for file, matrix in zip(files, matrices, strict=True):
        np.savetxt(file, matrix, "%.4f", "\t")
    printed = subprocess.run([*command, *files], capture_output=True, text=True, check=True, cwd=folder).stdout
    seconds, k, *labels = printed.splitlines()
    return np.loadtxt(labels), int(k), float(seconds)


def show(name, labels, k, seconds, truth):
    known = truth.notna().to_numpy()
    by_k = [adjusted_rand_score(truth[known], division[known]) for division in labels]
    print(
        f"  {name}: {by_k[KS.index(k)]:.2f} at its k of {k}; {max(by_k):.2f} at the best k; {seconds:.3g} s", flush=True
    )


def integrated(layers, patients):
    return consensus_of_axes(Space.of(layers, patients).points(patients), KS)


def main(quick):
    here, resamples = Path(__file__).parent, 10 if quick else 100
    hd.stats.consensus_cluster(np.random.default_rng(0).normal(size=(100, 50)))
    for name, study in STUDIES.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            cohort = hd.cohort(hd.ingest(study, folder / "cube"))
            layers = complete_layers(cohort)
            measured = pd.concat([values for layer, values in layers.items() if layer not in CALLS], axis=1)
            truth = published(cohort).reindex(measured.index)

            print(f"{name}, {len(measured)} tumors: the adjusted Rand index on the measured layers side by side")
            result, seconds = timed(hd.stats.consensus_cluster, measured)
            show("consensus_cluster", result["labels"].to_numpy(), result.attrs["best_k"], seconds, truth)
            labels, k, seconds = run_peer(["Rscript", here / "subtypes_peer.R", str(resamples)], [measured], folder)
            scaled = f" (time scaled from {resamples} resamples)" if quick else ""
            show(f"ConsensusClusterPlus{scaled}", labels, k, seconds * 100 / resamples, truth)

            print(f"{name}: on all layers")
            result, seconds = timed(integrated, layers, measured.index)
            show("subtypes", result["labels"].to_numpy(), result.attrs["best_k"], seconds, truth)
            fusion = [os.environ.get("SNF_PYTHON", sys.executable), here / "subtypes_peer.py"]
            show("snfpy, with no resamples", *run_peer(fusion, list(layers.values()), folder), truth)
