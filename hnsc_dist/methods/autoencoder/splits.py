"""The paper's evaluation: the ten ways to hold out two of five parts. They overlap, so they give no standard error."""

from itertools import combinations

import numpy as np
import pandas as pd

from hnsc_dist.engine import map_tasks, random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.autoencoder.model import MODEL
from hnsc_dist.stats.accuracy import Followup
from hnsc_dist.stats.held_out import Learner
from hnsc_dist.stats.outcome import stratified_folds

_PARTS = 5


def _one_split(
    held_out: tuple[int, int], learner: Learner, x: pd.DataFrame, outcome: pd.DataFrame, parts: np.ndarray, seed: int
) -> np.ndarray:
    test = np.isin(parts, held_out)
    try:
        fit = learner(x[~test], outcome[~test], int(random_stream(seed, "split", *held_out).integers(2**31)))
        risk = fit(x[test])[MODEL]
    except Unsupported:
        risk = pd.Series(0.0, x.index[test])
    followup = Followup(outcome[test])
    return np.array([followup.harrell(risk).value, followup.ties_dropped(risk).value])


def paper_splits(learner: Learner, x: pd.DataFrame, outcome: pd.DataFrame, seed: int) -> pd.DataFrame:
    parts = stratified_folds(outcome["event"].to_numpy(), _PARTS, random_stream(seed, "splits"))
    pairs, shared = list(combinations(range(_PARTS), 2)), (learner, x.loc[outcome.index], outcome, parts, seed)
    indices = map_tasks(_one_split, pairs, *shared, label="The paper's splits", resumable=True)
    table = pd.DataFrame(list(indices), columns=["c_index", "c_ties_dropped"])
    table.insert(0, "held_out_parts", [f"{first + 1} and {second + 1}" for first, second in pairs])
    return table
