"""Ingest of one expression TSV beside pandas.read_csv and to_zarr."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import xarray as xr

import hnsc_dist as hd
from benchmarks.harness import compare, peak_gigabytes, timed


def study(folder, tumors, genes):
    hd.simulate(folder, tumors=tumors, genes=genes, cancers=10)
    path = folder / "expression.yaml"
    path.write_text("clinical: clinical.tsv\nexpression: {path: expression.tsv, scale: log2}\n")
    return path


def with_pandas(folder):
    table = pd.read_csv(folder / "expression.tsv", sep="\t", index_col=0).astype(np.float32).T
    values = xr.DataArray(table.to_numpy(), dims=("sample", "gene"), name="expression")
    values.to_zarr(folder / "peer.zarr", mode="w", consolidated=False, encoding={"expression": {"chunks": (256, 1024)}})
    return table


def ours(path):
    return hd.ingest(path, path.parent / "cube.zarr")


def main(quick):
    import zarr

    pyarrow.set_cpu_count(1)
    tumors, genes = (500, 4000) if quick else (5097, 21_000)
    with tempfile.TemporaryDirectory() as scratch, zarr.config.set({"threading.max_workers": 1}):
        folder = Path(scratch, "full")
        path = study(folder, tumors, genes)
        cube, seconds = timed(ours, path, repeats=2)
        table, peer = timed(with_pandas, folder, repeats=2)
        stored = cube["expression"]["expression"]
        gap = np.abs(stored.to_numpy() - table.loc[stored["sample"].to_numpy().tolist()].to_numpy()).max()
        peaks = [peak_gigabytes(ours, file) for file in (study(Path(scratch, "quarter"), tumors, genes // 4), path)]
        note = f"values within {gap:.0e}; peak {peaks[1]:.2f} GB, and {peaks[0]:.2f} GB on a quarter of the genes"
        compare(f"Ingest {len(table):,} samples x {genes:,} genes", seconds, "pandas + to_zarr", peer, 3, note)
