"""A Cox model of each bridge gene in each layer."""

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.accuracy import Z95
from hnsc_dist.stats.fdr import q_values
from hnsc_dist.stats.screens import cox_screen
from hnsc_dist.stats.survival import MIN_EVENTS

_LEAST_ALTERED = 5


def _calls(cohort: Cohort, layer: str, genes: pd.Index) -> pd.DataFrame:
    calls = layers.load_or_empty(cohort, layer, genes)
    return calls.loc[:, (calls.abs() > 0).sum() >= _LEAST_ALTERED]


def bridge_survival(cohort: Cohort, genes: pd.Index, z: pd.DataFrame) -> pd.DataFrame:
    """`z` is their standardized expression.

    A hazard ratio is per standard deviation, per GISTIC step, or of carriers against the rest. `q` spans all layers.
    """
    outcome, tables = cohort.outcome(), {}
    by_layer = {"expression": z} | {layer: _calls(cohort, layer, genes) for layer in ("copy_number", "mutations")}
    for layer, values in by_layer.items():
        followed = outcome[outcome.index.isin(values.index)]
        if values.shape[1] and followed["event"].sum() >= MIN_EVENTS:
            tables[layer] = cox_screen(values.loc[followed.index], followed).assign(patients=len(followed))
    if not tables:
        raise Unsupported(f"they need {MIN_EVENTS} events among the patients of a layer that has bridge genes")
    fits = pd.concat(tables, names=["layer", "gene"])
    ends = {"hazard_ratio": 0, "low": -Z95, "high": Z95}
    ratios = pd.DataFrame({name: np.exp(fits["coef"] + steps * fits["se"]) for name, steps in ends.items()})
    table = ratios.assign(
        patients=fits["patients"], p=fits["p"], q=q_values(fits["p"]), status=fits["status"].astype(str)
    )
    return table.reset_index().sort_values("p", kind="stable", ignore_index=True)
