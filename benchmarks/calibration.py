"""Findings in simulated studies with nothing to find, and the drivers that TCI finds in planted ones."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import hnsc_dist as hd


def cohort_of(folder, **options):
    return hd.cohort(hd.ingest(hd.simulate(folder / "study", **options), folder / "cube"))


def least(result, column):
    return pd.Series([getattr(finding, column) for finding in result.findings]).min()


def null_study(folder, seed):
    cohort = cohort_of(folder, tumors=150, genes=600, seed=seed, null=True)
    casp = hd.casp.run(cohort, repeats=1, resamples=20, permutations=99)
    drivers = hd.tci.discover(cohort, isa_runs=1).names
    # A larger genome, since with few immune genes most null signatures would be empty.
    pairs = hd.gene_pairs.run(
        cohort_of(folder, tumors=200, genes=3000, seed=seed, null=True), repeats=1, endpoints=["os"]
    )
    row = pairs.prognosis.main.row("gene_pairs")
    return {
        "TCI drivers, mean": len(drivers),
        "CasP findings at 0.05": least(casp, "p") <= 0.05,
        "CasP findings by the paper's p": least(casp, "p_paper") <= 0.05,
        "gene-pair findings at 0.05": least(pairs, "p") <= 0.05,
        "gene-pair findings by the paper's p": least(pairs, "p_paper") <= 0.05,
        "gene-pair held-out C, mean": row["c_index"],
        "gene-pair in-sample C, mean": row["c_index_in_sample"],
    }


def planted_study(folder, seed):
    loci = hd.tci.discover(cohort_of(folder, seed=seed), isa_runs=1).drivers["locus_genes"].str.split(",").map(set)
    drivers = set(pd.read_csv(folder / "study/truth/drivers.tsv", sep="\t")["driver"])
    return len(drivers & set().union(*loci)) / len(drivers), np.mean([not locus & drivers for locus in loci])


def main(quick):
    nulls, planted = (10, 3) if quick else (100, 10)
    with tempfile.TemporaryDirectory() as name:
        table = pd.DataFrame([null_study(Path(name), seed) for seed in range(1000, 1000 + nulls)])
        for column, values in table.items():
            print(
                f"Of {nulls} null studies, {column}: "
                f"{values.sum() if values.dtype == bool else round(values.mean(), 3)}",
                flush=True,
            )
        found, false = np.mean([planted_study(Path(name), seed) for seed in range(2000, 2000 + planted)], axis=0)
        print(
            f"Of {planted} planted studies: TCI finds {found:.1%} of the drivers, and {false:.1%} of its "
            f"drivers are false"
        )
