"""Inputs at the edge of what users bring, and the commands beside `run`: wall time and memory, on one worker."""

import subprocess

import numpy as np
import pandas as pd

import hnsc_dist as hd
from benchmarks.whole import COMMAND, measured, work_folder


def show(work, *arguments):
    seconds, peak = measured([*COMMAND, *arguments], stderr=subprocess.DEVNULL)
    print(f"{work}: {seconds:.1f} s, {peak:.1f} GB", flush=True)


def run(work, study, *methods):
    out = study.with_name("out")
    show(work, "run", study, "--out", out, "--workers", 1, *(f"--method={method}" for method in methods))
    return out


def many_genes(folder, genes):
    study = hd.simulate(folder, tumors=150, genes=genes)
    out = run(f"TCI, subtypes and gene pairs, 150 x {genes:,}", study, "tci", "subtypes", "gene_pairs")
    show("  ingest", "ingest", study, folder / "cube")
    show("  info", "info", folder / "cube")
    show("  predict", "predict", out / "models/HNSC", study, "--out", folder / "predicted")
    show("  report", "report", out)
    show("  explain", "explain", out, "--patient", "P001")


def many_probes(folder, probes):
    study = hd.simulate(folder, tumors=150, genes=400)
    patients = pd.read_csv(folder / "clinical.tsv", sep="\t").iloc[:, 0].unique()
    betas = np.random.default_rng(0).beta(0.5, 0.5, (probes, len(patients))).astype(np.float32)
    table = pd.DataFrame(betas, [f"cg{probe:08}" for probe in range(probes)], patients)
    table.rename_axis("probe").reset_index().to_parquet(folder / "betas.parquet")
    study.write_text("clinical: clinical.tsv\nmethylation: {path: betas.parquet, scale: beta}\n")
    run(f"Subtypes and the autoencoder, 150 x {probes:,} probes", study, "subtypes", "autoencoder")


def many_tumors(folder, tumors):
    study = hd.simulate(folder, tumors=tumors, genes=400)
    for method in ("iwhmb", "gene_pairs"):
        run(f"{method}, {tumors:,} x 400", study, method)


def main(quick):
    share = 10 if quick else 1
    with work_folder() as folder:
        many_genes(folder / "genes", 60_000 // share)
        many_probes(folder / "probes", 450_000 // share)
        many_tumors(folder / "tumors", 50_000 // share)
