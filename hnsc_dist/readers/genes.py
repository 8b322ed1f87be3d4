"""Gene identifiers: one name a gene across layers and knowledge."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hnsc_dist.readers.cells import MISSING
from hnsc_dist.readers.table import read_named

GENE_TABLE_COLUMNS = ("symbol", "prev_symbol", "entrez_id", "ensembl_gene_id", "location")
_SYMBOL = re.compile(r"[A-Za-z0-9][\w.@-]*", re.ASCII)
_ENSEMBL = re.compile(r"(ENSG\d+)\.\d+")
_DATE = re.compile(
    r"X?\d{1,2}[-.](MAR|SEPT?|DEC|OCT|FEB|NOV|APR)([-.]\d+)?|(MAR|SEP|DEC)-\d\d|\d{4}-\d\d-\d\d.*", re.IGNORECASE
)
# An ID and a symbol in one label: ENSG00000141510.16_TP53 or the reverse, TP53|7157, and DepMap's TP53 (7157).
_ID_AND_SYMBOL = (
    re.compile(r"(?P<id>ENSG\d+)(?:\.\d+)?[_|:. ]+(?!PAR_Y)(?P<symbol>[A-Z].*)", re.IGNORECASE),
    re.compile(r"(?P<symbol>.+?)[_|:. (]+(?P<id>ENSG\d+)(?:\.\d+)?\)?", re.IGNORECASE),
    re.compile(r"(?P<symbol>[^|]*?)(?:\|| \(|\.\.)(?P<id>\d+)[).]?"),
)


def read_gene_table(paths: Sequence[Path]) -> pd.DataFrame:
    """HGNC's table, or any with its `symbol` column."""
    optional = {name: [name] for name in GENE_TABLE_COLUMNS[1:]}
    table = pd.concat([read_named(path, {"symbol": ["symbol"]}, optional) for path in paths]).replace("NA", "")
    # pandas writes a column of integers with gaps as 7157.0.
    table["entrez_id"] = table["entrez_id"].str.removesuffix(".0")
    return table[table["symbol"] != ""].drop_duplicates("symbol").reset_index(drop=True)


def is_spreadsheet_date(label: str) -> bool:
    return _DATE.fullmatch(label) is not None


def is_gene_id(label: str) -> bool:
    """Entrez's or Ensembl's. Portals write 0, or a negative number, for none."""
    return re.fullmatch(r"[1-9]\d*|ENSG[\d.]+", label) is not None


def spelling(label: str) -> str:
    """A symbol in HGNC's letter case, and an Ensembl ID without its version. Other text stays as it is."""
    if not _SYMBOL.fullmatch(label) or label.lower().startswith("hsa-") or is_spreadsheet_date(label):
        return label
    upper = label.upper()
    versioned = _ENSEMBL.fullmatch(upper)
    return versioned[1] if versioned else re.sub(r"^(C[\dXY]+)ORF", r"\1orf", upper)


class GeneNames:
    """Resolves symbols, old symbols, Entrez and Ensembl IDs to approved symbols, as far as the gene table goes."""

    def __init__(self, table: pd.DataFrame | None = None) -> None:
        self._approved: dict[str, str] = {}
        self._resolved: dict[str, str] = {}
        if table is None:
            return
        others = [
            (other.upper(), symbol)
            for column in ("prev_symbol", "entrez_id", "ensembl_gene_id")
            for symbol, names in zip(table["symbol"], table[column], strict=True)
            for other in names.split("|")
            if other
        ]
        # An old symbol that two genes once had cannot be resolved.
        uses = Counter(other for other, _ in others)
        self._approved = {other: symbol for other, symbol in others if uses[other] == 1}
        self._approved |= {symbol.upper(): symbol for symbol in table["symbol"]}

    def __call__(self, label: str) -> str:
        """The gene's name; empty where the label names nothing."""
        if label not in self._resolved:
            self._resolved[label] = self._resolve(label)
        return self._resolved[label]

    def _resolve(self, label: str) -> str:
        if label.casefold() in MISSING or label.casefold() == "unknown":
            return ""
        if parts := next(filter(None, (pattern.fullmatch(label) for pattern in _ID_AND_SYMBOL)), None):
            return self._approved.get(parts["id"].upper()) or self._resolve(parts["symbol"]) or label
        name = spelling(label)
        return self._approved.get(name.upper()) or self._before_r(name)

    def _before_r(self, name: str) -> str:
        """R's make.names turns HLA-A into HLA.A, TP53|7157 into TP53.7157, and 7157 into X7157."""
        symbol, _, number = name.rpartition(".")
        if symbol and self._approved.get(number, "").upper() == self._approved.get(symbol.upper(), "?").upper():
            return self._approved[number]
        if known := self._approved.get(re.sub(r"^X(?=\d+$)", "", name.upper().replace(".", "-"))):
            return known
        # No symbol has a point before a letter; clone names such as AC012345.1 have one before a digit.
        return re.sub(r"\.(?=[A-Z])", "-", name) if _SYMBOL.fullmatch(name) and name.isupper() else name


def feature_name(label: str) -> str:
    """For features that are not genes: a miRNA's name as it was before R replaced its hyphens."""
    return label.replace(".", "-") if label.lower().startswith("hsa.") else label
