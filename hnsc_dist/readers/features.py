"""Give each row of a matrix one name, and account for the rows that cannot have one."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from hnsc_dist.errors import UserError, listing
from hnsc_dist.readers.genes import is_spreadsheet_date, spelling
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.matrix import Matrix

# STAR and HTSeq tally the reads that hit no gene in rows of their own.
_READ_TALLIES = {
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
}


def _reason_to_drop(label: str, name: str) -> str | None:
    if not name:
        return "the row has no name"
    if label in _READ_TALLIES or label.casefold() in ("total", "sum"):
        return "a tally, not a gene"
    if "_PAR_Y" in label.upper() or label.startswith("ENSGR"):
        return "the Y copy of a pseudoautosomal gene"
    if is_spreadsheet_date(label):
        return "a spreadsheet turned the symbol into a date, and which gene it was cannot be told"
    return None


def _strengths(values: np.ndarray, low: float, signed: bool) -> np.ndarray:
    return np.nansum(np.abs(values) if signed else values - min(low, 0), axis=1)


def name_rows(
    matrix: Matrix, resolve: Callable[[str], str], layer: str, ledger: Ledger, *, signed: bool
) -> dict[str, int]:
    """The row of each feature.

    Of rows that resolve to one name, the one already spelled so takes it, then the most abundant, or the one farthest
    from 0 if the scale is `signed`. The others keep their own labels where those differ, and are otherwise dropped.
    """
    labels = matrix.features
    claims = defaultdict(list)
    for row, label in enumerate(labels):
        name = resolve(label)
        if reason := _reason_to_drop(label, name):
            ledger.record(layer, "feature", [label or f"row {row + 1} of {matrix.source.name}"], "dropped", reason)
        else:
            claims[name].append(row)
    if not claims:
        raise UserError(
            f"{matrix.source}: no row names a feature ({listing(labels, 3)}). Put the names in the first column."
        )
    named: dict[str, int] = {}
    for name, rows in claims.items():
        if len(rows) > 1:
            size = dict(zip(rows, _strengths(matrix.rows(np.array(rows)), matrix.low, signed), strict=True))
            rows.sort(key=lambda row: (spelling(labels[row]) != name, -size[row]))
        named[name] = rows[0]
        if labels[rows[0]].upper() != name.upper():
            ledger.record(layer, "feature", [f"{labels[rows[0]]} -> {name}"], "renamed", "to the gene's usual name")
        for row in rows[1:]:
            spelled = spelling(labels[row])
            if spelled in claims or spelled in named:
                ledger.record(layer, "feature", [labels[row]], "merged", "listed twice; the larger row is kept")
            else:
                named[spelled] = row
    return named
