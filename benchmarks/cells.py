"""Single cells: a large study beside the plain scanpy and LIANA calls, and conditions shuffled among patients."""

import multiprocessing
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import hnsc_dist as hd
from benchmarks.harness import SHARED, peak_gigabytes, timed
from hnsc_dist.cube.single_cell import given_single_cells
from hnsc_dist.methods.cells.atlas import chart
from hnsc_dist.methods.cells.conditions import compare_conditions
from hnsc_dist.methods.cells.expression import quality_control
from hnsc_dist.methods.cells.scores import MeasuredSets
from hnsc_dist.readers.knowledge import read_gene_sets

_SETS, _GENES_A_SET, _PAIRS, _PAIR_GENES = 50, 150, 1200, 900


def write_study(folder, cells, genes):
    """The cells alone, with as many gene sets as Hallmark has, and as many pairs as CellPhoneDB."""
    file = hd.simulate(folder, tumors=40, genes=genes, cells=cells)
    rng, names = np.random.default_rng(0), pd.read_csv(folder / "knowledge/genes.tsv", sep="\t")["symbol"].to_numpy()
    sets = ([f"SET_{number}", "", *rng.choice(names, _GENES_A_SET, replace=False)] for number in range(_SETS))
    (folder / "knowledge/pathways.gmt").write_text("".join("\t".join(line) + "\n" for line in sets))
    pairs = rng.choice(rng.choice(names, _PAIR_GENES, replace=False), (_PAIRS, 2))
    pd.DataFrame(pairs, columns=["ligand", "receptor"]).to_csv(folder / "ligand_receptors.tsv", sep="\t", index=False)
    study = yaml.safe_load(file.read_text())
    study = {key: study[key] for key in ("clinical", "single_cell", "knowledge", "methods")}
    programs = pd.read_csv(folder / "truth/cell_programs.tsv", sep="\t")
    followed = {"program": programs.query("cell_type == 'fibroblast'")["gene"].tolist()}
    study["methods"]["cells"] |= {"gene_sets": followed, "states": 8}
    file.write_text(yaml.safe_dump(study))


def ours(folder, out):
    if failed := hd.run(folder / "study.yaml", folder / out, methods=["cells"]).failed:
        raise RuntimeError(failed)


def plain(folder):
    """Less than ours does: no embedding, states, regulons, clones, conditions or report."""
    import liana
    import scanpy as sc

    warnings.simplefilter("ignore")
    data = sc.read_h5ad(folder / "cells.h5ad")
    sc.pp.filter_cells(data, min_genes=40)
    sc.pp.normalize_total(data, target_sum=1e4)
    sc.pp.log1p(data)
    for name, genes in read_gene_sets(folder / "knowledge/pathways.gmt").groupby("set")["gene"]:
        sc.tl.score_genes(data, genes.tolist(), score_name=name)
    sc.tl.rank_genes_groups(data, "cell_type", method="t-test")
    pairs = pd.read_csv(folder / "ligand_receptors.tsv", sep="\t")
    liana.mt.cellphonedb(data, "cell_type", resource=pairs, use_raw=False, n_perms=1000)
    sc.pp.highly_variable_genes(data, n_top_genes=2000)
    data = data[data.obs["cell_type"].isin(["tumor", "fibroblast"]), data.var["highly_variable"]].copy()
    sc.pp.pca(data, 30)
    sc.pp.neighbors(data)
    sc.tl.diffmap(data)
    data.uns["iroot"] = 0
    sc.tl.dpt(data)


def large_study(quick):
    cells, genes = (10_000, 5000) if quick else (200_000, 20_000)
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, "small"), Path(name, "large")
        # In processes of their own, so that none holds another's memory. The small study fills the kernels' cache.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(write_study, small, 300, 1000).result()
            pool.submit(ours, small, "results").result()
            pool.submit(write_study, large, cells, genes).result()
        memory, seconds = timed(peak_gigabytes, ours, large, "results")
        size = f"{cells:,} cells x {genes:,} genes ({(large / 'cells.h5ad').stat().st_size / 1e9:.1f} GB)"
        verdict = "met" if memory < 8 else "MISSED"
        print(f"{size}, from file to report: {seconds:.0f} s, {memory:.1f} GB (target 8 GB, {verdict})", flush=True)
        memory, peer = timed(peak_gigabytes, plain, large)
        print(f"  plain scanpy and LIANA: {peer:.0f} s ({peer / seconds:.1f}x ours), {memory:.1f} GB", flush=True)


def shuffled_conditions(name, file, pathways, runs, **keys):
    """The share of runs with any finding, by our test and by the paper's, under the same correction."""
    given = given_single_cells(file, {"cell_type": "cell_type", "patient": "patient", "condition": "response", **keys})[
        0
    ]
    settings, sets = hd.cells.Settings(), read_gene_sets(pathways).groupby("set")["gene"].agg(list).to_dict()
    expression = quality_control(given, settings)
    atlas = chart(expression, MeasuredSets.of(sets, {}, expression), None, settings, 0)
    conditions, rng, found = atlas.cells.groupby("patient")["condition"].first(), np.random.default_rng(0), []
    receptors = given.tables.get("receptors")
    for _ in range(runs):
        shuffled = dict(zip(conditions.index, rng.permutation(conditions), strict=True))
        cells, t_cells = (
            None if table is None else table.assign(condition=table["patient"].map(shuffled))
            for table in (atlas.cells, receptors)
        )
        tests = compare_conditions(expression, replace(atlas, cells=cells), t_cells, 0).tests
        found.append(tests[["q", "q_paper"]].min() <= settings.fdr)
    by_patient, by_cell = np.mean(found, axis=0)
    print(
        f"{name}, {runs} shuffles of the conditions: a finding in {by_patient:.1%} (target 10%, "
        f"{'met' if by_patient <= 0.1 else 'MISSED'}); with the cell as the unit, {by_cell:.1%}",
        flush=True,
    )


def calibration(quick):
    runs = 20 if quick else 200
    with tempfile.TemporaryDirectory() as name:
        folder = hd.simulate(Path(name, "study"), tumors=40, cells=1200, null=True).parent
        files = {"tcr": folder / "tcr.csv", "ligand_receptors": folder / "ligand_receptors.tsv"}
        shuffled_conditions("Simulated", folder / "cells.h5ad", folder / "knowledge/pathways.gmt", runs, **files)
    if SHARED.is_dir():
        melanoma = SHARED / "data/single_cell/sadefeldman2018_melanoma_tcells.h5ad"
        shuffled_conditions("Sade-Feldman", melanoma, SHARED / "data/genesets/hallmark.v7.0.symbols.gmt", runs)


def main(quick):
    calibration(quick)
    large_study(quick)
