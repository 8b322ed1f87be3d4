"""Networks, gene sets, gene lists and reference profiles, each as a long table of resolved gene names."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.cells import MISSING, NOT_RECORDED
from hnsc_dist.readers.clinical_values import Cells
from hnsc_dist.readers.genes import GeneNames
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.networks import HUMAN, is_mitab, read_edges, read_protein_names
from hnsc_dist.readers.spectrum import CONTEXTS
from hnsc_dist.readers.study import Knowledge
from hnsc_dist.readers.table import LIST_HEADINGS, read_columns, read_list, read_named
from hnsc_dist.readers.text import column_key, find_layout, open_text, refuse_unread_kind

GENE_COLUMNS = ("gene", "gene_a", "gene_b")


def _read_genes(path: Path, ledger: Ledger) -> pd.DataFrame:
    """A list; InnateDB's table of curated genes, which mixes species; or the genes of a MITAB network."""
    layout = find_layout(path, known_columns=LIST_HEADINGS)
    if is_mitab(layout):
        return pd.DataFrame({"gene": read_edges(path, {}, ledger).to_numpy().ravel()})
    if "innatedb_gene_id" not in map(column_key, layout.header):
        return pd.DataFrame({"gene": read_list(path)})
    table = read_named(path, {"gene": ["gene_symbol"], "species": ["species"]})
    ledger.record("knowledge", "feature", table["gene"][table["species"] != HUMAN], "dropped", "not a human gene")
    return table[table["species"] == HUMAN][["gene"]]


def read_gene_sets(path: Path) -> pd.DataFrame:
    sets: list[str] = []
    genes: list[str] = []
    refuse_unread_kind(path)
    with open_text(path) as text:
        for line, row in enumerate(text, 1):
            # GMT has no quoting, so a quotation mark never joins lines. A spreadsheet may still have added some.
            cells = [cell.strip().strip('"') for cell in row.split("\t")]
            if not "".join(cells).strip() or cells[0].startswith("#"):
                continue
            if len(cells) < 3:
                raise UserError(f"{path}, line {line}: a GMT line is a name, a description and genes, between tabs.")
            genes += cells[2:]
            sets += [cells[0]] * (len(cells) - 2)
    return pd.DataFrame({"set": sets, "gene": genes}, dtype=object)


def _numbers(path: Path, column: pd.Series) -> pd.Series:
    return Cells(path, "", None).numbers(column.mask(column.str.casefold().isin(MISSING)))


def _read_signatures(path: Path) -> pd.DataFrame:
    """A GMT, or a table of `signature`, `gene` and perhaps `weight`."""
    if ".gmt" in path.name.lower():
        return read_gene_sets(path).assign(weight=float("nan"))
    table = read_named(path, {"set": ["signature"], "gene": ["gene"]}, {"weight": ["weight"]})
    return table.assign(weight=_numbers(path, table["weight"]))


def _read_profiles(rows: str, path: Path) -> pd.DataFrame:
    """A small matrix with a column for each profile, as `rows`, `set` and `weight`."""
    layout = find_layout(path, known_columns={"gene", "gene_symbol", "context", "type"})
    table = read_columns(path, layout, range(len(layout.header)))
    parts = [
        pd.DataFrame({rows: table.iloc[:, 0], "set": name, "weight": _numbers(path, column)})
        for name, column in table.iloc[:, 1:].items()
    ]
    if not parts or (rows == "context" and sorted(table.iloc[:, 0]) != sorted(CONTEXTS)):
        names = "the 96 contexts, spelled like A[C>A]A," if rows == "context" else "genes"
        raise UserError(f"{path}: expected {names} in the first column, and numbers in the others.")
    return pd.concat(parts).dropna()


def _repressed(paths: list[Path]) -> pd.DataFrame:
    """The regulons' edges that are only ever reported to repress, by TRRUST's `mode` or the sign of a `weight`."""
    tables = [pd.DataFrame(columns=["gene_a", "gene_b", "mode"])]
    for path in paths:
        layout = find_layout(path, known_columns={"tf", "source"}, spaces=True)
        keys = [column_key(name) for name in layout.header]
        if modes := [keys.index(name) for name in ("mode", "weight", "mor") if name in keys]:
            tables.append(read_columns(path, layout, [0, 1, modes[0]]).set_axis(tables[0].columns, axis=1))
        elif keys[2:3] and keys[2] in ("activation", "repression", "unknown"):
            tables.append(read_columns(path, layout.without_header(), [0, 1, 2]).set_axis(tables[0].columns, axis=1))
    edges = pd.concat(tables)
    known = edges[~edges["mode"].str.casefold().isin(NOT_RECORDED)]
    represses = known["mode"].str.match("(?i)repress|inhibit|-").groupby([known["gene_a"], known["gene_b"]]).all()
    return represses.index[represses.to_numpy(bool)].to_frame(index=False)


def _resolved(table: pd.DataFrame, resolve: GeneNames) -> pd.DataFrame:
    for column in table.columns.intersection(GENE_COLUMNS):
        table[column] = table[column].map({label: resolve(label) for label in table[column].unique()})
        table = table[table[column] != ""]
    return table.drop_duplicates().reset_index(drop=True)


def read_knowledge(knowledge: Knowledge, resolve: GeneNames, ledger: Ledger) -> dict[str, pd.DataFrame]:
    edges = partial(read_edges, proteins=read_protein_names(knowledge.proteins or []), ledger=ledger)
    readers: dict[str, Callable[[Path], pd.DataFrame]] = {
        **dict.fromkeys(("interactions", "regulons", "immune_interactions"), edges),
        **dict.fromkeys(("pathways", "enrichment", "immune_cells", "estimate"), read_gene_sets),
        **dict.fromkeys(("cell_profiles", "stemness"), partial(_read_profiles, "gene")),
        "immune_genes": partial(_read_genes, ledger=ledger),
        "signatures": _read_signatures,
        "mutational_signatures": partial(_read_profiles, "context"),
    }
    tables = {}
    for key, read in readers.items():
        if paths := getattr(knowledge, key):
            given = pd.concat([read(path) for path in paths], ignore_index=True)
            tables[key] = _resolved(given.copy(), resolve)
            if "set" in given:
                emptied = pd.Index(given["set"].unique()).difference(tables[key]["set"].unique())
                ledger.record("knowledge", "gene set", emptied, "dropped", "it names no gene")
    if knowledge.regulons and len(repressed := _repressed(knowledge.regulons)):
        tables["repressions"] = _resolved(repressed, resolve)
    return tables
