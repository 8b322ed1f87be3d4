"""Recognize the tumors of one cohort in another, whatever they are called there."""

import numpy as np
import pandas as pd

# Two tumors' z-scores are not so alike over so many features, unless they are one tumor.
_CORRELATION, _LEAST_FEATURES = 0.9, 100


def copies_among(z: pd.DataFrame, known: pd.DataFrame) -> pd.Index:
    """The rows of `z` that are also in `known`. Each holds z-scores within its own cohort."""
    features = z.columns.intersection(known.columns)
    if len(features) < _LEAST_FEATURES:
        return z.index[:0]
    first, second = z[features].to_numpy(), known[features].to_numpy()
    lengths = np.outer(np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1))
    return z.index[(first @ second.T > _CORRELATION * lengths).any(axis=1)]
