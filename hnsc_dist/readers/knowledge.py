"""Networks, gene sets and gene lists, each as a long table of resolved gene names."""

import csv
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.cells import MISSING
from hnsc_dist.readers.clinical_values import Cells
from hnsc_dist.readers.genes import GeneNames
from hnsc_dist.readers.study import Knowledge
from hnsc_dist.readers.table import read_columns
from hnsc_dist.readers.text import Layout, column_key, find_layout, open_text

GENE_COLUMNS = ("gene", "gene_a", "gene_b")
_LIST_HEADINGS = ("gene", "symbol", "gene_symbol", "hugo_symbol", "genes", "sample", "sample_id", "patient")
_EDGE_HEADINGS = (
    *(("gene_a", "gene_b"), ("gene1", "gene2"), ("gene_1", "gene_2"), ("protein1", "protein2"), ("node1", "node2")),
    *(("tf", "target"), ("source", "target"), ("from", "to"), ("a", "b")),
    ("official_symbol_interactor_a", "official_symbol_interactor_b"),
)


def _named_or_first_columns(path: Path, headings: tuple[tuple[str, ...], ...]) -> pd.DataFrame:
    """The columns under any of the usual headings; in a file without one, the first columns of every line."""
    layout = find_layout(path, known_columns={names[0] for names in headings})
    keys = [column_key(name) for name in layout.header]
    for names in headings:
        if set(names) <= set(keys):
            return read_columns(path, layout, [keys.index(name) for name in names])
    needed = len(headings[0])
    if len(keys) < needed:
        raise UserError(f"{path}, line {layout.header_line}: expected two genes a line, separated by a tab or comma.")
    width = max(map(len, [keys, *layout.first_rows]))
    headless = Layout(layout.delimiter, [""] * width, layout.header_line - 1, [])
    return read_columns(path, headless, range(needed))


def read_list(path: Path) -> pd.Series:
    return _named_or_first_columns(path, tuple((name,) for name in _LIST_HEADINGS)).iloc[:, 0]


def _read_genes(path: Path) -> pd.DataFrame:
    return pd.DataFrame({"gene": read_list(path)})


def _read_edges(path: Path) -> pd.DataFrame:
    return _named_or_first_columns(path, _EDGE_HEADINGS).set_axis(["gene_a", "gene_b"], axis=1)


def _read_gene_sets(path: Path) -> pd.DataFrame:
    sets: list[str] = []
    genes: list[str] = []
    with open_text(path) as text:
        for line, cells in enumerate(csv.reader(text, delimiter="\t"), 1):
            if not "".join(cells).strip() or cells[0].startswith("#"):
                continue
            if len(cells) < 3:
                raise UserError(f"{path}, line {line}: a GMT line is a name, a description and genes, between tabs.")
            genes += map(str.strip, cells[2:])
            sets += [cells[0].strip()] * (len(cells) - 2)
    return pd.DataFrame({"set": sets, "gene": genes}, dtype=object)


def _read_signatures(path: Path) -> pd.DataFrame:
    """A GMT, or a table of `signature`, `gene` and perhaps `weight`."""
    if ".gmt" in path.name.lower():
        return _read_gene_sets(path).assign(weight=float("nan"))
    layout = find_layout(path, known_columns={"signature"})
    keys = [column_key(name) for name in layout.header]
    if not {"signature", "gene"} <= set(keys):
        raise UserError(f"{path}, line {layout.header_line}: expected the columns signature, gene and, if any, weight.")
    table = (
        read_columns(path, layout, range(len(keys)))
        .set_axis(keys, axis=1)
        .reindex(columns=["signature", "gene", "weight"], fill_value="")
    )
    weights = Cells(path, layout.delimiter, None).numbers(
        table["weight"].mask(table["weight"].str.casefold().isin(MISSING))
    )
    return pd.DataFrame({"set": table["signature"], "gene": table["gene"], "weight": weights})


_READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "interactions": _read_edges,
    "regulons": _read_edges,
    "immune_genes": _read_genes,
    "immune_interactions": _read_edges,
    "pathways": _read_gene_sets,
    "enrichment": _read_gene_sets,
    "immune_cells": _read_gene_sets,
    "signatures": _read_signatures,
}


def read_knowledge(knowledge: Knowledge, resolve: GeneNames) -> dict[str, pd.DataFrame]:
    tables = {}
    for key, read in _READERS.items():
        if paths := getattr(knowledge, key):
            table = pd.concat([read(path) for path in paths], ignore_index=True)
            for column in table.columns.intersection(GENE_COLUMNS):
                table[column] = table[column].map({label: resolve(label) for label in table[column].unique()})
                table = table[table[column] != ""]
            tables[key] = table.drop_duplicates().reset_index(drop=True)
    return tables
