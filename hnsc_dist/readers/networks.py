"""Edges between human genes from BioGRID, STRING, MITAB or a plain list."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.table import named_or_first_columns, read_blocks, read_named
from hnsc_dist.readers.text import Layout, column_key, find_layout

HUMAN = "9606"
# STRING's "high confidence".
LEAST_STRING_SCORE = 700
_HEADINGS = (
    *(("gene_a", "gene_b"), ("gene1", "gene2"), ("gene_1", "gene_2"), ("protein1", "protein2"), ("node1", "node2")),
    *(("tf", "target"), ("source", "target"), ("from", "to"), ("a", "b")),
    ("official_symbol_interactor_a", "official_symbol_interactor_b"),
)
_MITAB_NAME = re.compile(r'(?:hgnc:([^|()]+)\(display_short\))|:"?([^|():"]+)"?\(gene name\)')
_MITAB_ALIASES, _MITAB_TAXA, _MITAB_NEGATIVE = (4, 5), (9, 10), 35
_Filter = Callable[[pd.DataFrame], dict[str, pd.Series]]


def read_protein_names(paths: Sequence[Path]) -> dict[str, str]:
    columns = {"protein": ["string_protein_id", "protein_external_id"], "gene": ["preferred_name"]}
    return {protein: gene for path in paths for protein, gene in read_named(path, columns).to_numpy()}


def _kept(path: Path, layout: Layout, columns: Sequence[int], unwanted: _Filter, ledger: Ledger) -> pd.DataFrame:
    """The first two of `columns` in the rows that no reason drops. These files have millions, so rows are counted."""
    parts, dropped = [], dict[str, int]()
    for block in read_blocks(path, layout, columns):
        block = block.set_axis(range(len(columns)), axis=1)
        for reason, rows in unwanted(block).items():
            dropped[reason] = dropped.get(reason, 0) + int(rows[block.index].sum())
            block = block[~rows[block.index]]
        parts.append(block[[0, 1]])
    dropped = {reason: count for reason, count in dropped.items() if count}
    for reason, count in dropped.items():
        ledger.record("knowledge", "edge", [f"{count:,} rows of {path.name}"], "dropped", reason)
    if not sum(map(len, parts)):
        why = "; ".join(f"{count:,} are {reason}" for reason, count in dropped.items()) or "it has no rows"
        raise UserError(f"{path} has no interaction to use: {why}. Give the whole file for humans.")
    return pd.concat(parts)


def _biogrid(path: Path, layout: Layout, keys: list[str], ledger: Ledger) -> pd.DataFrame:
    taxa = [place for place, key in enumerate(keys) if re.fullmatch("organism_(id_)?interactor_[ab]", key)]
    columns = [*map(keys.index, _HEADINGS[-1]), *taxa, keys.index("experimental_system_type")]

    def unwanted(rows: pd.DataFrame) -> dict[str, pd.Series]:
        return {
            "not between human genes": (rows.iloc[:, 2:-1] != HUMAN).any(axis=1),
            "genetic, not physical": rows.iloc[:, -1] != "physical",
        }

    return _kept(path, layout, columns, unwanted, ledger)


def _string(path: Path, layout: Layout, keys: list[str], proteins: Mapping[str, str], ledger: Ledger) -> pd.DataFrame:
    if not proteins:
        raise UserError(
            f"{path} names STRING's proteins, not genes. Add STRING's protein.info file as 'proteins' under "
            f"'knowledge'."
        )

    def unwanted(rows: pd.DataFrame) -> dict[str, pd.Series]:
        weak = ~(pd.to_numeric(rows[2], errors="coerce") >= LEAST_STRING_SCORE)
        unnamed = rows.loc[~weak, [0, 1]].map(proteins.get).isna().any(axis=1)
        return {f"scored under {LEAST_STRING_SCORE}": weak, "between proteins without a name": unnamed}

    return _kept(path, layout, [0, 1, keys.index("combined_score")], unwanted, ledger).map(proteins.get)


def _mitab(path: Path, layout: Layout, ledger: Ledger) -> pd.DataFrame:
    def name(cell: str) -> str:
        return (found[1] or found[2]) if (found := _MITAB_NAME.search(cell)) else ""

    def unwanted(rows: pd.DataFrame) -> dict[str, pd.Series]:
        human = rows[2].str.match(rf"taxid:{HUMAN}\b") & rows[3].str.match(rf"taxid:{HUMAN}\b")
        return {
            "not between human genes": ~human,
            "reports of no interaction": rows.iloc[:, -1] == "true",
            "without a gene name": (rows[[0, 1]].map(name) == "").any(axis=1),
        }

    negative = [_MITAB_NEGATIVE] * (len(layout.header) > _MITAB_NEGATIVE)
    layout = layout.without_header() if layout.header[_MITAB_TAXA[0]].startswith("taxid:") else layout
    return _kept(path, layout, [*_MITAB_ALIASES, *_MITAB_TAXA, *negative], unwanted, ledger).map(name)


def is_mitab(layout: Layout) -> bool:
    return any(
        len(row) >= 15 and row[_MITAB_TAXA[0]].startswith("taxid:") for row in [layout.header, *layout.first_rows]
    )


def is_network(layout: Layout) -> bool:
    keys = set(map(column_key, layout.header))
    return is_mitab(layout) or any(keys.issuperset(names) for names in _HEADINGS if names != ("a", "b"))


def read_edges(path: Path, proteins: Mapping[str, str], ledger: Ledger) -> pd.DataFrame:
    layout = find_layout(path, known_columns={names[0] for names in _HEADINGS}, spaces=True)
    keys = [column_key(name) for name in layout.header]
    if {*_HEADINGS[-1], "experimental_system_type"} <= set(keys):
        edges = _biogrid(path, layout, keys, ledger)
    elif "combined_score" in keys and any(row[0].startswith(f"{HUMAN}.ENSP") for row in layout.first_rows):
        edges = _string(path, layout, keys, proteins, ledger)
    elif is_mitab(layout):
        edges = _mitab(path, layout, ledger)
    else:
        edges = named_or_first_columns(path, layout, _HEADINGS)
    return edges.set_axis(["gene_a", "gene_b"], axis=1)
