"""Outcomes and other clinical columns that were pasted into a matrix. As genes, they would predict themselves."""

import numpy as np
import pandas as pd

from hnsc_dist.readers.clinical import Clinical
from hnsc_dist.readers.matrix import Matrix
from hnsc_dist.readers.vocabulary import is_clinical

_ROWS_AT_EACH_END = 50
_ENOUGH_PATIENTS = 20
_GENES_NAMED_LIKE_OUTCOMES = ("EFS", "MOS")
_SAME = 0.999


def _copies_of_outcomes(matrix: Matrix, clinical: Clinical) -> set[int]:
    """Rows at either end that are an outcome under any name: in any unit, coding or monotone transform."""
    count = len(matrix.features)
    rows = np.unique(np.r_[: min(count, _ROWS_AT_EACH_END), max(0, count - _ROWS_AT_EACH_END) : count])
    outcomes = clinical.patients.filter(regex="_(days|event)$").select_dtypes("number")
    outcomes = outcomes.reindex([clinical.samples.identify(name).patient for name in matrix.samples])
    values, found = pd.DataFrame(matrix.rows(rows).T, columns=rows), set()
    for _, outcome in outcomes.reset_index(drop=True).items():
        known = outcome.dropna()
        # A rare event could match a gene that is as rarely expressed.
        if len(known) >= _ENOUGH_PATIENTS and len(known) - known.value_counts().max() >= _ENOUGH_PATIENTS / 4:
            held = values.loc[known.index].dropna(axis=1)
            agreement = held.loc[:, held.max() > held.min()].rank().corrwith(known.rank())
            found.update(agreement.index[agreement.abs() > _SAME])
    return found


def clinical_rows(matrix: Matrix, clinical: Clinical, *, by_values: bool) -> set[int]:
    """Known by their names, by the clinical fields that this very file gave, or `by_values`."""
    names = {label for label in matrix.features if is_clinical(label)}
    # EFS is a gene, unless its time or status stands beside it.
    longer = [name.upper() for name in names if len(name) > 3]
    genes = [gene for gene in _GENES_NAMED_LIKE_OUTCOMES if not any(name.startswith(gene) for name in longer)]
    names = {name for name in names if name.upper() not in genes}
    names |= clinical.columns.get(matrix.source, set())
    # Among symbols in capitals, a word such as "purity" that also heads a clinical column.
    words = {name for name in clinical.patients if not name.isupper() and not any(map(str.isdigit, name))}
    if sum(label.isupper() for label in matrix.features) > len(matrix.features) / 2:
        names |= words
    named = {row for row, label in enumerate(matrix.features) if label in names}
    return named | _copies_of_outcomes(matrix, clinical) if by_values else named
