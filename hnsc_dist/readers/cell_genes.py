"""A human name for each gene of a single-cell matrix, through an ortholog table for mouse cells."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError, listing
from hnsc_dist.readers.cell_matrix import CellMatrix
from hnsc_dist.readers.genes import GeneNames
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.table import read_named

LAYER = "single_cell"
# As ProjecTILs, HCOP and BioMart head them. BioMart calls the species that was asked about just "Gene name".
_ORTHOLOG_COLUMNS = {
    "human": ["human", "gene_hs", "human_symbol", "human_gene", "human_gene_name", "hgnc_symbol", "gene_name"],
    "mouse": ["mouse", "gene_mm", "mouse_symbol", "mouse_gene", "mouse_gene_name", "mgi_symbol", "gene_name"],
}
# Such as Cd8a, but not the Gene1 of made-up data.
_LIKE_A_MOUSE_GENE = r"(?!Gene\d)[A-Z][a-z]+\d*[a-z]?\d*|ENSMUSG[\d.]+"


def read_orthologs(paths: Sequence[Path]) -> dict[str, str]:
    """From mouse to human: the pairs that are spelled alike, and of the rest those that are one to one."""
    pairs = pd.concat([read_named(path, _ORTHOLOG_COLUMNS) for path in paths]).drop_duplicates()
    pairs = pairs[~pairs.isin(["", "NA"]).any(axis=1)]
    alike = pairs[pairs["mouse"].str.upper() == pairs["human"].str.upper()]
    rest = pairs[~pairs["mouse"].isin(alike["mouse"]) & ~pairs["human"].isin(alike["human"])]
    single = rest[~rest["mouse"].duplicated(keep=False) & ~rest["human"].duplicated(keep=False)]
    return dict(pd.concat([alike, single])[["mouse", "human"]].to_numpy())


def _human_names(matrix: CellMatrix, resolve: GeneNames, orthologs: dict[str, str] | None, ledger: Ledger) -> pd.Series:
    labels = matrix.features["label"][matrix.features["is_gene"]]
    if orthologs is None:
        if labels.str.fullmatch(_LIKE_A_MOUSE_GENE).mean() > 0.5:
            raise UserError(
                f"{matrix.source} seems to have mouse genes ({listing(labels, 3)}). Give a table with the columns "
                "'mouse' and 'human' as 'orthologs'."
            )
        return labels.map(resolve)
    human = labels.map(orthologs)
    if human.isna().all():
        raise UserError(f"{matrix.source}: the 'orthologs' have none of its genes ({listing(labels, 3)}).")
    ledger.record(LAYER, "feature", labels[human.isna()], "kept", "no single human ortholog, so it is in no gene set")
    return human.map(resolve, na_action="ignore").fillna(labels + " (mouse)")


def gene_columns(matrix: CellMatrix, resolve: GeneNames, orthologs: dict[str, str] | None, ledger: Ledger) -> pd.Series:
    """The column of each gene, by name. Of columns that claim one name, that already spelled so takes it.

    The others are numbered and stay, since their reads count towards a cell's total.
    """
    labels, is_gene = matrix.features["label"], matrix.features["is_gene"]
    ledger.record(LAYER, "feature", labels[~is_gene], "dropped", "not gene expression")
    if not is_gene.any():
        raise UserError(f"{matrix.source} has no feature of the type 'Gene Expression'.")
    names, given = _human_names(matrix, resolve, orthologs, ledger).to_dict(), labels.tolist()
    claims = defaultdict(list)
    for column, name in names.items():
        claims[name or "unnamed"].append(column)
    columns = {}
    for name, claimants in claims.items():
        first, *others = sorted(claimants, key=lambda column: given[column].upper() != name.upper())
        columns[name] = first
        columns |= {f"{name} ({number})": column for number, column in enumerate(others, 2)}
    renamed = [
        f"{given[column]} -> {name}"
        for name, column in columns.items()
        if given[column].upper() != name.removesuffix(" (mouse)").upper()
    ]
    ledger.record(LAYER, "feature", renamed, "renamed", "to the human gene's usual name, numbered if it is taken")
    return pd.Series(columns).sort_values()
