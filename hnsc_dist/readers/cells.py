"""How people spell missing values and numbers."""

import re
from collections.abc import Iterable

from hnsc_dist.errors import UserError

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", ".", "-", "--", "'--", "?"})
NOT_RECORDED = MISSING | {
    *("unknown", "not reported", "not available", "not applicable", "not evaluated", "missing"),
    *("[unknown]", "[not available]", "[not applicable]", "[not evaluated]", "[discrepancy]", "[completed]"),
    *("unk", "unkn", "not known", "not recorded", "not allowed to collect", "[pending]"),
}

_NUMBER = re.compile(r"[+\u2212-]?[\d.,\xa0\u202f]+(?:[eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:[.,]\d{3})+")
_SMALL_INTEGER = re.compile(r"[+-]?\d{1,3}")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None and any(map(str.isdigit, cell))


def counts_rows(cells: list[str]) -> bool:
    """Whether they are 1, 2, 3 and so on, or the same from 0."""
    return any(cells == [str(start + row) for row in range(len(cells))] for start in (0, 1))


def decimal_mark(cells: Iterable[str], *, delimiter: str, where: str, counts: bool = False) -> str:
    """Tell a decimal point from a decimal comma. Refuse numbers such as 1,234 where nothing settles them."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    commas = [cell for cell in numbers if "," in cell]
    settled = next((cell for cell in commas if not _THOUSANDS.fullmatch(cell)), None)
    if settled is not None:
        return max(".,", key=settled.rfind)
    points = [cell for cell in numbers if "." in cell]
    if commas and any(not _THOUSANDS.fullmatch(cell) for cell in points):
        return "."
    # A point groups thousands only where the comma is the decimal mark, and those locales separate by semicolons.
    # Among counts, which are mostly whole, it may do so in any file.
    may_group = (delimiter == ";" or counts) and any(map(_SMALL_INTEGER.fullmatch, numbers))
    doubtful = commas or (points if may_group else [])
    if doubtful and all(_THOUSANDS.fullmatch(cell) for cell in doubtful):
        raise UserError(
            f"{where}: '{doubtful[0]}' may hold a decimal mark or a thousands separator. "
            "Say which is the decimal mark beside the file's path in the study file: decimal: ',' or decimal: '.'"
        )
    return "."


def plain_numbers(text: str, decimal: str) -> str:
    """Rewrite numbers, one a line, with a decimal point and no thousands separators."""
    if not text.isascii():
        text = re.sub(r"(?<=\d)[\xa0\u202f](?=\d{3})", "", text).replace("\N{MINUS SIGN}", "-")
    grouping = "." if decimal == "," else ","
    if grouping in text:
        grouped = re.compile(rf'(?m)^"?[+-]?[1-9]\d{{0,2}}(?:\{grouping}\d{{3}})+(?:\{decimal}\d+)?"?$')
        text = grouped.sub(lambda match: match[0].replace(grouping, ""), text)
    # A swap, so that a stray point among decimal commas fails to parse.
    return text.translate(str.maketrans(",.", ".,")) if decimal == "," else text
