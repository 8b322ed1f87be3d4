"""All that a cube will hold, read from a study's files and checked, but not yet written."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import pandas as pd

from hnsc_dist.cube import schema
from hnsc_dist.cube.panels import copy_number_on_panels
from hnsc_dist.cube.sources import AlignedLayer, Context, align_matrices
from hnsc_dist.cube.variants import align_mutations
from hnsc_dist.errors import UserError, listing, suggest
from hnsc_dist.readers.cell_lines import read_cell_lines
from hnsc_dist.readers.clinical import read_clinical
from hnsc_dist.readers.gdc import read_sample_sheet
from hnsc_dist.readers.genes import GeneNames, read_gene_table
from hnsc_dist.readers.knowledge import read_knowledge
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.single_cell import SingleCells, read_single_cells
from hnsc_dist.readers.study import Study

# Of the smaller side. Identifiers of two kinds share next to nothing; any panel and network share far more.
_LEAST_OVERLAP = 0.02
_ENOUGH_TO_JUDGE = 100


@dataclass(frozen=True)
class Contents:
    patients: pd.DataFrame
    layers: dict[str, AlignedLayer]
    knowledge: dict[str, pd.DataFrame]
    ledger: pd.DataFrame
    others: dict[str, "Contents"]
    single_cell: SingleCells | None
    cell_lines: pd.DataFrame | None


def _require_shared_patients(layers: dict[str, AlignedLayer], study: Study) -> None:
    """Two layers may be of different patients, but one that meets no other is a mistake in the identifiers."""
    patients = {name: set(layer.samples["patient"]) for name, layer in layers.items()}
    joined = {name for pair in combinations(patients, 2) if patients[pair[0]] & patients[pair[1]] for name in pair}
    alone = [name for name in layers if name not in joined]
    if alone and len(layers) > 1:
        raise UserError(
            f"{study.sources[alone[0]].path[0]}: {alone[0]} shares no patient with "
            f"{listing(name for name in layers if name != alone[0])}. It has {listing(sorted(patients[alone[0]]), 3)}. "
            "Check that the files are of one cohort, or give them separate study files."
        )


def _require_shared_genes(layers: dict[str, AlignedLayer], network: pd.DataFrame, study: Study) -> None:
    nodes = set(network["gene_a"]) | set(network["gene_b"])
    for name, layer in layers.items():
        smaller = min(len(nodes), len(layer.features))
        shared = len(nodes.intersection(layer.features))
        if (
            schema.layer_named(name).axis == "gene"
            and smaller >= _ENOUGH_TO_JUDGE
            and shared < _LEAST_OVERLAP * smaller
        ):
            raise UserError(
                f"{study.sources[name].path[0]} shares only {shared} genes with the network. It has "
                f"{listing(layer.features, 3)}; the network has {listing(sorted(nodes), 3)}. Add HGNC's table as "
                "knowledge.genes, or a platform table as 'probes' beside the path."
            )


def _require_known_cancers(study: Study, patients: pd.DataFrame) -> None:
    named = [study.single_cell.cancer] if study.single_cell and study.single_cell.cancer else []
    if study.cell_lines and isinstance(study.cell_lines.lineage, dict):
        named += study.cell_lines.lineage
    cancers = patients["cancer"].unique().tolist()
    for name in sorted(set(named) - set(cancers)):
        raise UserError(f"single_cell or cell_lines names '{name}', which is no cancer here. {suggest(name, cancers)}")


def read_contents(
    study: Study, scratch: Path, advance: Callable[[float], None], inherited: dict[str, pd.DataFrame] | None = None
) -> Contents:
    """`inherited` is the knowledge of the cube that the study joins. Its gene table then names the genes."""
    ledger, sources = Ledger(), study.sources
    ledger.record("study", "file", study.unread, "not used", "no layer is made of it")
    sheets = [path for source in sources.values() for path in getattr(source, "sample_sheet", None) or []]
    clinical = read_clinical(
        study.clinical,
        study.cancer,
        ledger,
        sheet=read_sample_sheet(sheets) if sheets else None,
        layer_files={path for source in sources.values() for path in source.path},
        labelings={name for options in study.methods.values() for name in (options or {}).get("labelings") or []},
    )
    knowledge = dict(inherited or {})
    if study.knowledge.genes and "genes" not in knowledge:
        knowledge["genes"] = read_gene_table(study.knowledge.genes)
    genes = GeneNames(knowledge.get("genes"))
    new = study.knowledge.model_copy(update=dict.fromkeys(knowledge))
    knowledge |= read_knowledge(new, genes, ledger)
    context, layers = Context(clinical, genes, ledger, Path(tempfile.mkdtemp(dir=scratch))), {}
    _require_known_cancers(study, clinical.patients)
    cells = read_single_cells(study.single_cell, genes, ledger, clinical.patients) if study.single_cell else None
    lines = read_cell_lines(study.cell_lines, genes, ledger, context.scratch) if study.cell_lines else None
    for name, source in sources.items():
        if name == "mutations":
            layers[name] = align_mutations(source, context, with_spectrum="mutational_signatures" in knowledge)
        else:
            layers[name] = align_matrices(schema.layer_named(name), source, context)
        if name == "copy_number":
            layers[name] = copy_number_on_panels(layers[name], source, context)
        advance(0.5 / len(sources))
    _require_shared_patients(layers, study)
    if "interactions" in knowledge:
        _require_shared_genes(layers, knowledge["interactions"], study)
    tumors_only = {"single_cell": None, "cell_lines": None}
    others = {
        name: read_contents(other.model_copy(update=tumors_only), scratch, lambda _: None, knowledge)
        for name, other in study.other_cohorts.items()
    }
    return Contents(clinical.patients, layers, knowledge, ledger.table(), others, cells, lines)
