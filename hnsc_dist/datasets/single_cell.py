"""Simulated single cells, their T-cell receptors, and a screen of cell lines.

Tumor cells turn by degrees into fibroblasts, as the first pathway's related genes rise. T cells express the first
immune module. Each type has markers, and sends one ligand to the next type. In responders the T cells express the
second immune module too, and their clones are larger. Patients differ in many genes for no reason, as real ones do.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.datasets.genome import Genome

TYPES = {"tumor": 0.35, "fibroblast": 0.2, "T cell": 0.25, "macrophage": 0.12, "B cell": 0.08}
LINEAGE = "Head and Neck"
_PATIENTS, _STAGES = 12, 10
_MARKER_FOLD, _RESPONSE_FOLD, _PATIENT_SPREAD = 8, 3, 0.25
_READS_A_GENE, _LEAST_READS, _MOST_READS = 0.5, 600, 3500
_DAMAGED = 0.02
_LINES, _LINES_OF_LINEAGE = 120, 20


def _cell_table(cells: int, null: bool, rng: np.random.Generator) -> pd.DataFrame:
    patient, kind = np.sort(np.arange(cells) % _PATIENTS), rng.choice(list(TYPES), cells, p=list(TYPES.values()))
    turning = rng.integers(_STAGES // 2, size=cells) + np.where(kind == "fibroblast", _STAGES // 2, 0)
    barcodes = ["".join(bases) + "-1" for bases in np.array(list("ACGT"))[rng.integers(4, size=(cells, 16))].tolist()]
    columns = {
        "patient": [f"donor{number + 1:02}" for number in patient],
        "response": np.where(patient % 2, "responder", "non-responder"),
        "responds": (patient % 2 == 1) & (not null),
        "cell_type": kind,
        "stage": np.where(np.isin(kind, ["tumor", "fibroblast"]), turning, -1),
        "damaged": rng.random(cells) < _DAMAGED,
    }
    return pd.DataFrame(columns, pd.Index(barcodes, name="barcode"))


def _reads(levels: np.ndarray, depths: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
    """Read by read, so that the time follows the reads rather than cells times genes."""
    urn = np.repeat(np.arange(len(levels), dtype=np.int32), np.rint(levels * 50 / levels.mean()).astype(int))
    genes = urn[rng.integers(len(urn), size=(len(depths), depths.max()), dtype=np.int32)]
    is_read = np.arange(depths.max()) < depths[:, None]
    genes = np.sort(np.where(is_read, genes, len(levels)), axis=1)[is_read]
    parts = np.ones(len(genes), np.float32), genes, np.r_[0, depths.cumsum()].astype(np.int32)
    counts = sparse.csr_array(parts, shape=(len(depths), len(levels)))
    counts.sum_duplicates()
    return counts.copy()


def _counts(cells: pd.DataFrame, genome: Genome, own: dict[str, np.ndarray], rng: np.random.Generator) -> Any:
    """`own` holds the genes that each type raises. The cells must be sorted by patient, type and stage."""
    genes, parts = len(genome.names), []
    usual = rng.lognormal(0, 1.2, genes)
    usual[np.concatenate([*own.values(), genome.immune_modules[1]])] = 1
    depth = np.clip(_READS_A_GENE * genes, _LEAST_READS, _MOST_READS)
    for (_, responds), of_patient in cells.groupby(["patient", "responds"]):
        personal = usual * rng.lognormal(0, _PATIENT_SPREAD, genes)
        for (kind, stage), alike in of_patient.groupby(["cell_type", "stage"]):
            levels, turned = personal.copy(), stage / (_STAGES - 1)
            for name, weight in ({kind: 1} if stage < 0 else {"tumor": 1 - turned, "fibroblast": turned}).items():
                levels[own[name]] *= _MARKER_FOLD**weight
            if kind == "T cell" and responds:
                levels[genome.immune_modules[1]] *= _RESPONSE_FOLD
            depths = np.where(alike["damaged"], 3, depth * rng.uniform(0.6, 1.4, len(alike)))
            parts.append(_reads(levels, depths.astype(int), rng))
    return sparse.vstack(parts, format="csr")


def _contigs(cells: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Two chains a T cell, in the columns that Cell Ranger writes."""
    t_cells = cells[cells["cell_type"] == "T cell"]
    expanded = rng.random(len(t_cells)) < np.where(t_cells["responds"], 0.7, 0.1)
    clone = np.where(expanded, rng.integers(3, size=len(t_cells)), 3 + np.arange(len(t_cells)))
    bases = ["TGT" + np.base_repr(number, 4, 12)[-12:].translate(str.maketrans("0123", "ACGT")) for number in clone + 1]
    table = pd.DataFrame({"barcode": t_cells.index, "is_cell": True, "productive": True, "cdr3_nt": bases})
    return pd.concat([table.assign(chain=chain) for chain in ("TRA", "TRB")])


def _screen(genome: Genome, selective: np.ndarray, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Gene effects and models, in DepMap's layout. The lineage needs the second pathway's related genes a little."""
    lines = pd.Index([f"ACH-{number:06}" for number in range(1, _LINES + 1)], name="ModelID")
    effects = rng.normal(0, 0.15, (_LINES, len(genome.names))) - (rng.random(len(genome.names)) < 0.05)
    effects[:_LINES_OF_LINEAGE, genome.related[1]] -= 0.3
    effects[:_LINES_OF_LINEAGE, selective] = rng.normal(-1, 0.15, (_LINES_OF_LINEAGE, len(selective)))
    effects[_LINES_OF_LINEAGE:, selective] = rng.normal(0, 0.15, (_LINES - _LINES_OF_LINEAGE, len(selective)))
    lineages = np.where(np.arange(_LINES) < _LINES_OF_LINEAGE, LINEAGE, np.resize(["Lung", "Skin"], _LINES))
    return pd.DataFrame(effects.round(2), lines, genome.names), pd.DataFrame({"OncotreeLineage": lineages}, lines)


def write_single_cells(
    folder: Path, genome: Genome, count: int, null: bool, rng: np.random.Generator
) -> dict[str, Any]:
    """Write the files and their truth, and return the study's keys for them. With `null`, response changes nothing."""
    from anndata import AnnData

    # Drivers' targets serve as markers, which makes each type a regulon's.
    markers = dict(zip(TYPES, genome.targets, strict=False))
    own = markers | {
        "fibroblast": np.r_[markers["fibroblast"], genome.related[0]],
        "T cell": np.r_[markers["T cell"], genome.immune_modules[0]],
    }
    cells = _cell_table(count, null, rng).sort_values(["patient", "cell_type", "stage"])
    labels = cells[["patient", "response", "cell_type"]].astype("category")
    AnnData(_counts(cells, genome, own, rng), labels, pd.DataFrame(index=genome.names)).write_h5ad(
        folder / "cells.h5ad"
    )
    _contigs(cells, rng).to_csv(folder / "tcr.csv", index=False)

    names, sources = genome.names, list(TYPES)
    pairs = pd.DataFrame({"source": sources, "target": np.roll(sources, -1)})
    pairs["ligand"] = [names[own[source][-1]] for source in pairs["source"]]
    pairs["receptor"] = [names[own[target][0]] for target in pairs["target"]]
    idle = names[rng.choice(np.setdiff1d(np.arange(len(names)), np.concatenate(list(own.values()))), (40, 2))]
    known = pd.concat([pairs[["ligand", "receptor"]], pd.DataFrame(idle, columns=["ligand", "receptor"])])
    known.to_csv(folder / "ligand_receptors.tsv", sep="\t", index=False)

    selective = genome.drivers["gene"].to_numpy()[:2]
    effects, models = _screen(genome, selective, rng)
    effects.to_csv(folder / "gene_effect.csv")
    models.to_csv(folder / "models.csv")

    programs = pd.DataFrame({"cell_type": list(own), "gene": [names[genes] for genes in own.values()]}).explode("gene")
    truth = {"cells": cells.reset_index(), "cell_programs": programs, "ligand_receptors": pairs}
    for name, table in (truth | {"selective_genes": pd.DataFrame({"gene": names[selective]})}).items():
        table.to_csv(folder / "truth" / f"{name}.tsv", sep="\t", index=False)
    files = {"path": "cells.h5ad", "tcr": "tcr.csv", "ligand_receptors": "ligand_receptors.tsv"}
    return {
        "single_cell": files
        | {"scale": "counts", "cell_type": "cell_type", "patient": "patient", "condition": "response"},
        "cell_lines": {"path": "gene_effect.csv", "scale": "effect", "models": "models.csv", "lineage": LINEAGE},
        "methods": {"cells": {"root": "tumor", "trajectory_types": ["tumor", "fibroblast"], "states": 4}},
    }
