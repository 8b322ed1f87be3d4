"""A study's single cells: the matrices of its samples as one, with each cell's labels and receptor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.errors import UserError, listing
from hnsc_dist.readers.cell_genes import LAYER, gene_columns, read_orthologs
from hnsc_dist.readers.cell_labels import cell_labels
from hnsc_dist.readers.cell_matrix import Blocks, CellMatrix, of_anndata, read_cell_matrix, require_size
from hnsc_dist.readers.genes import GeneNames
from hnsc_dist.readers.knowledge import read_gene_sets
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.receptors import read_receptors, with_cells
from hnsc_dist.readers.study import CellSource
from hnsc_dist.readers.table import read_named

LOGGED = "log"
# log2 of a million is 20.
_LARGEST_LOG = 25


@dataclass(frozen=True)
class SingleCells:
    cells: pd.DataFrame
    """`cell`, `sample`, `patient`, `condition` and `cell_type`, empty where unknown; `x` and `y` of any embedding."""
    genes: pd.Index
    blocks: Blocks
    """Cells by genes as they were given, some thousand cells at a time. No one may change a block."""
    scale: str
    """counts, linear or log."""
    tables: dict[str, pd.DataFrame]
    """Those of `receptors`, `markers` and `ligand_receptors` that were given."""
    cancer: str = ""
    """The one whose tumors they go with; empty for any."""


def _require_usable(block: sparse.csr_array, source: str) -> None:
    if not np.isfinite(block.data).all():
        raise UserError(f"{source} holds missing or infinite values. A gene that was not detected must be 0.")
    if block.data.min(initial=0) < 0:
        raise UserError(
            f"{source} holds negative values, as scaled data do. Name its counts or logged values as 'layer', such as "
            "layer: counts, or layer: raw"
        )


def _scale_of(matrix: CellMatrix, declared: str | None) -> str:
    """Judged by the first cells. Whole numbers are counts, and small fractions are logarithms."""
    block = next(matrix.blocks())
    _require_usable(block, matrix.source)
    largest, whole = block.data.max(initial=0), (block.data % 1 == 0).all()
    found = "counts" if whole else LOGGED if largest <= _LARGEST_LOG else "linear"
    scale = LOGGED if declared in ("log2", "log1p") else declared or found
    if (scale == LOGGED) != (found == LOGGED):
        kind = "whole numbers" if whole else "fractions"
        raise UserError(
            f"{matrix.source} is declared as '{declared}', but its values are {kind} up to {largest:.3g}. "
            f"Declare the scale '{found}', or name another 'layer'."
        )
    return scale


def _shared_scale(matrices: Sequence[CellMatrix], declared: str | None) -> str:
    scales = {_scale_of(matrix, declared): matrix.source for matrix in matrices}
    if len(scales) > 1:
        found = listing(f"{source} is {scale}" for scale, source in scales.items())
        raise UserError(f"The single cells are on different scales: {found}. Give counts for all.")
    return next(iter(scales))


def _shared_genes(columns: Sequence[pd.Series], ledger: Ledger) -> pd.Index:
    """A gene that one file lacks would seem to be switched off in its samples."""
    genes = reduce(lambda one, other: one.intersection(other, sort=False), (named.index for named in columns))
    if genes.empty:
        raise UserError("The files of single cells share no gene. Give them the same kind of identifier.")
    for named in columns:
        ledger.record(LAYER, "feature", named.index.difference(genes), "dropped", "not in every sample's file")
    return genes


def _cell_table(
    matrices: Sequence[CellMatrix], samples: Sequence[str], source: CellSource, clinical: pd.DataFrame
) -> pd.DataFrame:
    own = pd.concat([matrix.cells for matrix in matrices])
    own.index = own.index.astype(str)
    files = np.repeat(np.array(samples, object), [len(matrix.cells) for matrix in matrices])
    cells = cell_labels(own, files, source, clinical).assign(barcode=own.index)
    names = files + "_" + cells["barcode"] if len(matrices) > 1 else cells["barcode"]
    earlier = names.groupby(names).cumcount()
    cells.insert(0, "cell", names.mask(earlier > 0, names + " (" + (earlier + 1).astype(str) + ")"))
    # Two files' embeddings have nothing to do with each other.
    if len(matrices) == 1 and matrices[0].embedding is not None:
        cells[["x", "y"]] = matrices[0].embedding.astype(np.float32)
    return cells


def _knowledge(source: CellSource, resolve: GeneNames) -> dict[str, pd.DataFrame]:
    tables = {}
    if source.markers:
        sets = pd.concat(map(read_gene_sets, source.markers), ignore_index=True)
        tables["markers"] = sets.assign(gene=sets["gene"].map(resolve))
    if source.ligand_receptors:
        columns = {"ligand": ["ligand", "source_genesymbol"], "receptor": ["receptor", "target_genesymbol"]}
        pairs = pd.concat([read_named(path, columns) for path in source.ligand_receptors], ignore_index=True)
        tables["ligand_receptors"] = pairs.map(lambda subunits: "_".join(map(resolve, subunits.split("_"))))
    return tables


def _receptors_alone(receptors: pd.DataFrame, source: CellSource, clinical: pd.DataFrame) -> SingleCells:
    labels = cell_labels(pd.DataFrame(index=receptors["barcode"]), receptors["sample"].to_numpy(), source, clinical)
    tables = {"receptors": receptors.assign(row=-1, **labels)}
    no_cells = labels.head(0).assign(cell="")
    return SingleCells(no_cells, pd.Index([], object), lambda: iter(()), "counts", tables, source.cancer or "")


def read_single_cells(
    source: CellSource, resolve: GeneNames, ledger: Ledger, clinical: pd.DataFrame, data: Any = None
) -> SingleCells:
    """`data` is an AnnData in place of the source's files. Values are read only when the blocks are asked for."""
    receptors = read_receptors(source.tcr, ledger) if source.tcr else None
    files = [(sample, path) for sample, paths in (source.path or {}).items() for path in paths]
    if data is not None:
        samples, matrices = ["sample"], [of_anndata(data, source.layer)]
    elif files:
        samples, matrices = [sample for sample, _ in files], [read_cell_matrix(path, source.layer) for _, path in files]
    elif receptors is not None:
        return _receptors_alone(receptors, source, clinical)
    else:
        raise UserError("single_cell names no files. Add 'path', 'tcr' or both.")
    orthologs = read_orthologs(source.orthologs) if source.orthologs else None
    columns = [gene_columns(matrix, resolve, orthologs, ledger) for matrix in matrices]
    genes = _shared_genes(columns, ledger)
    require_size("single_cell", sum(len(matrix.cells) for matrix in matrices), len(genes))
    cells, scale = _cell_table(matrices, samples, source, clinical), _shared_scale(matrices, source.scale)
    tables = _knowledge(source, resolve)
    if receptors is not None:
        tables["receptors"] = with_cells(receptors, cells, ledger)
    ledger.explain(LAYER, LAYER, f"{len(cells):,} cells, {len(genes):,} genes ({scale})")

    def blocks() -> Iterator[sparse.csr_array]:
        for matrix, named in zip(matrices, columns, strict=True):
            wanted = named[genes].to_numpy()
            in_order = np.array_equal(wanted, np.arange(len(matrix.features)))
            for block in matrix.blocks():
                _require_usable(block, matrix.source)
                yield block if in_order else block[:, wanted]

    return SingleCells(cells.drop(columns="barcode"), genes, blocks, scale, tables, source.cancer or "")
