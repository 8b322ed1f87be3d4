"""Scores of the published signatures that the user supplies under ``knowledge.signatures``."""

import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.result import genes_left_out
from hnsc_dist.cube.cohort import Cohort

_LEAST_MEASURED = 0.8


def signature_scores(cohort: Cohort, expression: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Patient by signature, and the signatures left out.

    With weights, a score is the weighted sum of expression; without, the mean of the genes' z-scores.
    """
    given = cohort.knowledge("signatures")
    scores, unscored = {}, []
    for name, genes in [] if given is None else given.groupby("set", sort=False):
        measured = genes[genes["gene"].isin(expression.columns)]
        if len(measured) < _LEAST_MEASURED * len(genes):
            unscored.append(name)
        elif measured["weight"].notna().all():
            scores[name] = expression[measured["gene"]] @ measured["weight"].to_numpy()
        else:
            scores[name] = layers.standardized(expression[measured["gene"]]).mean(axis=1)
    left_out = genes_left_out(pd.Index(unscored), f"under {_LEAST_MEASURED:.0%} of its genes are measured")
    return pd.DataFrame(scores, expression.index), left_out.assign(kind="signature")
