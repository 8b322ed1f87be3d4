"""Write a simulated study as the ordinary files that a user would bring, with its planted truth beside them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

from hnsc_dist.datasets import alterations, profiles
from hnsc_dist.datasets.catalogue import CANCERS
from hnsc_dist.datasets.genome import MIN_GENES, Genome, gene_sets, knowledge_tables, plant_genome
from hnsc_dist.datasets.patients import Patients, clinical_table, plant_patients
from hnsc_dist.datasets.single_cell import write_single_cells
from hnsc_dist.engine import batches, random_stream
from hnsc_dist.engine.progress import progress_bar
from hnsc_dist.errors import UserError, listing
from hnsc_dist.storage import Folder, Uri

MAX_TUMORS, MAX_GENES = 55_000, 250_000
MIN_CELLS, MAX_CELLS, MAX_GENES_OF_CELLS = 100, 200_000, 60_000
_FIRST_LINE = "# A simulated study. No real patient is in it.\n"
_WRITTEN = "truth/checksums.txt"
_CELLS_A_BLOCK = 4_000_000
_LOWEST, _HIGHEST = -2, 25


def _write_matrix(
    path: Path, features: Sequence[str], samples: Sequence[str], blocks: Iterable[np.ndarray], digits: int
) -> None:
    """Each value is looked up as eight bytes of text, which is some fifty times faster than formatting it."""
    steps = 10**digits
    cells = np.array([f"\t{step / steps:g}" for step in range(_LOWEST * steps, _HIGHEST * steps + 1)], "S8")
    names = iter(features)
    with path.open("wb") as file, progress_bar(f"Writing {path.name}", len(features)) as advance:
        file.write("\t".join(["feature", *samples]).encode() + b"\n")
        for block in blocks:
            for row in np.rint((block.clip(_LOWEST, _HIGHEST) - _LOWEST) * steps).astype(np.int32):
                file.write(next(names).encode() + cells[row].tobytes().translate(None, b"\0") + b"\n")
            advance(len(block))


def _write_table(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, sep="\t", index=False)


def _write_truth(folder: Path, genome: Genome, patients: Patients, source: np.ndarray, null: bool) -> None:
    """`source` gives, for each tumor, the tumor whose alterations it carries."""
    folder.mkdir()
    names, driver_names = genome.names, genome.names[genome.drivers["gene"]]

    def members(column: str, labels: Iterable[object], groups: list[np.ndarray]) -> pd.DataFrame:
        return pd.DataFrame({column: list(labels), "gene": [names[group] for group in groups]}).explode("gene")

    def numbered(column: str, groups: list[np.ndarray]) -> pd.DataFrame:
        return members(column, range(1, len(groups) + 1), groups)

    home = genome.drivers["subtype"]
    targets = [
        np.r_[direct, genome.subtype_targets[subtype]] if subtype >= 0 else direct
        for direct, subtype in zip(genome.targets, home, strict=True)
    ]
    drivers = pd.DataFrame({"driver": driver_names, "kind": genome.drivers["kind"], "subtype": home + 1})
    drivers = drivers.assign(
        altered=patients.altered.sum(axis=0), locus_genes=[",".join(names[span]) for span in genome.locus]
    )
    immune = {f"immune_module_{number}": high.astype(int) for number, high in enumerate(patients.immune_high.T, 1)}
    causal = {
        "drivers": drivers,
        "targets": members("driver", driver_names, targets).rename(columns={"gene": "target"}),
        "pathway_genes": numbered("pathway", genome.pathways[: len(genome.related)]),
        "related_genes": numbered("pathway", genome.related),
    }
    tables = {name: table.head(0) if null else table for name, table in causal.items()} | {
        "patients": patients.table.assign(
            subnetwork=patients.table["subnetwork"].to_numpy()[source], **immune
        ).reset_index(),
        "activation": pd.DataFrame(patients.active.astype(int), patients.table.index, driver_names).reset_index(),
        "immune_modules": numbered("module", genome.immune_modules),
        "subnetworks": numbered("subnetwork", genome.subnetworks),
        "bridge_genes": pd.DataFrame({"gene": names[genome.bridges]}),
        "risk_genes": pd.DataFrame({"gene": names[genome.risk_genes]}),
    }
    for name, table in tables.items():
        _write_table(table, folder / f"{name}.tsv")


def _write_knowledge(folder: Path, genome: Genome, rng: np.random.Generator) -> dict[str, str]:
    folder.mkdir()
    for name, table in knowledge_tables(genome, rng).items():
        _write_table(table, folder / f"{name}.tsv")
    for name, sets in gene_sets(genome, rng).items():
        lines = ("\t".join([label, "simulated", *genes]) + "\n" for label, genes in sets.items())
        (folder / f"{name}.gmt").write_text("".join(lines))
    return {file.stem: f"{folder.name}/{file.name}" for file in sorted(folder.iterdir())}


def _write_study(folder: Path, tumors: int, genes: int, cancers: int, cells: int, seed: int, null: bool) -> None:
    def stream(part: str) -> np.random.Generator:
        return random_stream(seed, f"simulate {part}")

    genome = plant_genome(genes, stream("genome"))
    patients = plant_patients(genome, tumors, cancers, stream("patients"))
    ids, cancer = patients.table.index.to_numpy(), pd.factorize(patients.table["cancer"])[0]
    # As in TCGA, about one patient in ten has normal tissue, and some cancers have none.
    normals = np.flatnonzero((np.arange(tumors) % 10 == 0) & (cancer % 4 != 3))
    samples = pd.DataFrame({"patient": np.r_[ids, ids[normals]], "sample_type": "tumor"})
    samples.loc[tumors:, "sample_type"] = "normal"
    samples.insert(0, "sample", samples["patient"] + np.where(samples["sample_type"] == "tumor", "-T", "-N"))
    clinical = clinical_table(patients, stream("clinical"), null=null)
    _write_table(samples.join(clinical, on="patient"), folder / "clinical.tsv")
    all_names, tumor_names = samples["sample"].tolist(), samples["sample"][:tumors].to_numpy()

    # Under the null each tumor carries the alterations of another tumor of its cancer.
    source = np.lexsort((stream("null").random(tumors), cancer)) if null else np.arange(tumors)
    variants = alterations.mutations(genome, patients, stream("mutations"))
    maf = {
        "Hugo_Symbol": genome.names[variants["gene"]],
        "Variant_Classification": variants["effect"],
        "Tumor_Sample_Barcode": tumor_names[np.argsort(source)[variants["tumor"]]],
    }
    _write_table(pd.DataFrame(maf), folder / "mutations.maf")
    blocks, gene_names = batches(genes, max(1, _CELLS_A_BLOCK // tumors)), genome.names.tolist()
    calls = (block[:, source] for block in alterations.copy_number(genome, patients, blocks, stream("copy number")))
    _write_matrix(folder / "copy_number.tsv", gene_names, all_names[:tumors], calls, 0)
    levels = profiles.expression(genome, patients, normals, blocks, stream("expression"))
    _write_matrix(folder / "expression.tsv", gene_names, all_names, levels, 2)
    mirnas = [f"mir-{number}" for number in range(1, min(500, max(40, genes // 20)) + 1)]
    mirna = np.maximum(profiles.risk_linked(patients, len(mirnas), stream("mirna")) + 6, 0)
    _write_matrix(folder / "mirna.tsv", mirnas, all_names[:tumors], [mirna], 2)
    probes = [f"cg{number:08}" for number in range(1, min(2000, genes // 4) + 1)]
    beta = expit(profiles.risk_linked(patients, len(probes), stream("methylation")))
    _write_matrix(folder / "methylation.tsv", probes, all_names[:tumors], [beta], 3)

    _write_truth(folder / "truth", genome, patients, source, null)
    study = {
        "name": f"simulated{'-null' * null}-{seed}",
        "clinical": "clinical.tsv",
        "expression": {"path": "expression.tsv", "scale": "log2"},
        "mirna": {"path": "mirna.tsv", "scale": "log2"},
        "methylation": {"path": "methylation.tsv", "scale": "beta"},
        "copy_number": "copy_number.tsv",
        "mutations": "mutations.maf",
        "knowledge": _write_knowledge(folder / "knowledge", genome, stream("knowledge")),
    }
    if cells:
        study |= write_single_cells(folder, genome, cells, null, stream("single cells"))
    (folder / "study.yaml").write_text(_FIRST_LINE + yaml.safe_dump(study, sort_keys=False))


def _replace_unedited(built: Folder, target: Folder) -> None:
    """File by file, so that whatever else the user has put there stays."""
    new = {path: (built / path).checksum() for path in built.files()}
    written = (target / _WRITTEN).read_if_there() or b""
    lines = written.decode(errors="replace").splitlines()
    found = {path: (target / path).checksum() for path in new}
    edited = [path for path in new if found[path] not in (None, new[path]) and f"{found[path]} {path}" not in lines]
    if edited:
        raise UserError(
            f"{target.uri}: {listing(edited)} may have been edited since the simulation, and would be overwritten. "
            "Choose a new or empty folder."
        )
    # The study file first, since it marks the folder as a simulation's.
    for path in sorted(new, key=lambda path: path != "study.yaml"):
        (built / path).move_to(target / path)
    (target / _WRITTEN).write_bytes("".join(f"{new[path]} {path}\n" for path in new).encode())


def simulate(
    folder: Uri,
    *,
    tumors: int = 400,
    genes: int = 2000,
    cancers: int = 1,
    cells: int = 0,
    seed: int = 0,
    null: bool = False,
) -> Path:
    """Write a simulated study: ordinary input files, ``study.yaml``, and what was planted, in ``truth/``.

    Parameters
    ----------
    folder
        A local folder: new, empty, or that of an earlier simulation whose files have not been edited.
    tumors, genes, cancers
        How many of each.
    cells
        Add so many single cells, with T-cell receptors, and a screen of cell lines. The tumors stay as they are.
    seed
        Of every random draw.
    null
        Keep the structure, but unlink survival from everything, alterations from expression, and cells from response.

    Returns
    -------
    pathlib.Path
        The study file.

    Examples
    --------
    >>> hd.simulate("small", tumors=40, genes=400).name
    'study.yaml'
    """
    limits = {
        "cancers": (cancers, 1, len(CANCERS)),
        "tumors": (tumors, 10 * cancers, MAX_TUMORS),
        "genes": (genes, MIN_GENES, MAX_GENES_OF_CELLS if cells else MAX_GENES),
        "cells": (cells, MIN_CELLS if cells else 0, MAX_CELLS),
    }
    for name, (given, least, most) in {**limits, "seed": (seed, 0, 2**63)}.items():
        if not least <= given <= most:
            raise UserError(f"{name} must be from {least:,} to {most:,}, not {given:,}.")
    target = Folder(folder)
    if not target.is_local:
        raise UserError(f"{folder}: a simulated study is written to a local folder. Ingest it to s3:// from there.")
    study = target / "study.yaml"
    if target.names() and not (study.read_if_there() or b"").startswith(_FIRST_LINE.encode()):
        raise UserError(f"{folder} holds files that are not a simulated study. Choose a new or empty folder.")
    with target.scratch() as scratch:
        _write_study(scratch, tumors, genes, cancers, cells, seed, null)
        _replace_unedited(Folder(scratch), target)
    return Path(folder, "study.yaml")
