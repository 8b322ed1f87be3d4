"""One Cox model for each feature, or for each pair of features."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import erfc

from hnsc_dist.engine import batches, map_tasks
from hnsc_dist.errors import UserError
from hnsc_dist.kernels import cox
from hnsc_dist.stats.inputs import Table, as_frame
from hnsc_dist.stats.outcome import RiskSets, aligned

MAX_PAIR_FEATURES = 8_000
STATUSES = ("ok", "constant", "monotone likelihood", "not converged")
_FEATURES_A_TASK = 4096
_FIRST_GENES_A_TASK = 32


def chi2_p(statistic: np.ndarray) -> np.ndarray:
    return erfc(np.sqrt(statistic / 2))


def _tests(fits: np.ndarray) -> dict[str, Any]:
    status, p_score = fits[cox.STATUS].astype(np.int8), chi2_p(fits[cox.SCORE_CHI2])
    return {
        "coef": fits[cox.COEF],
        "se": fits[cox.SE],
        "p": np.where(status == cox.OK, chi2_p(fits[cox.RATIO_CHI2]), p_score),
        "p_wald": chi2_p((fits[cox.COEF] / fits[cox.SE]) ** 2),
        "p_score": p_score,
        "converged": status == cox.OK,
        "status": pd.Categorical.from_codes(status, STATUSES),
    }


def _screen_columns(columns: slice, values: np.ndarray, sets: RiskSets) -> np.ndarray:
    return cox.screen_features(values[:, columns], sets.order, sets.deaths)


def _prepared(x: Table, time: Any, event: Any) -> tuple[pd.DataFrame, np.ndarray, RiskSets]:
    frame = as_frame(x)
    if not frame.shape[1]:
        raise UserError("x has no columns. Give samples in rows and features in columns.")
    values = frame.to_numpy()
    sets = RiskSets.of(aligned(time, frame.index, "time"), aligned(event, frame.index, "event"))
    return frame, values if values.dtype == np.float32 else values.astype(float, copy=False), sets


def cox_screen(x: Table, time: Any, event: Any) -> pd.DataFrame:
    """A univariable Cox model of each column of `x`, with Efron ties.

    A missing value leaves that patient out of that feature's model; a missing outcome, out of all.

    Returns
    -------
    By feature: `coef` (log hazard ratio per unit), `se`, `p` (likelihood ratio), `p_wald`, `p_score`, `converged` and
    `status`. Where the likelihood is monotone no finite coefficient exists: `coef` is NaN and `p` is the score test's.
    A constant feature has no test.
    """
    frame, values, sets = _prepared(x, time, event)
    fits = map_tasks(_screen_columns, batches(frame.shape[1], _FEATURES_A_TASK), values, sets, label="Cox screen")
    return pd.DataFrame(_tests(np.hstack(list(fits))), frame.columns)


def _screen_pairs(first: slice, by_gene: np.ndarray, panels: np.ndarray, deaths: np.ndarray) -> np.ndarray:
    return cox.screen_pairs(by_gene, panels, deaths, first.start, first.stop)


def pair_screen(x: Table, time: Any, event: Any) -> pd.DataFrame:
    """`cox_screen` of the indicator ``first < second`` for every pair of columns, without ever forming the indicators.

    `first` is the earlier column, and a tie gives 0. `share` is the share of patients with a 1.
    """
    frame, values, sets = _prepared(x, time, event)
    genes = frame.shape[1]
    if not 2 <= genes <= MAX_PAIR_FEATURES:
        raise UserError(
            f"pair_screen takes 2 to {MAX_PAIR_FEATURES:,} features, not {genes:,}. Screen the genes first."
        )
    padded = np.pad(values[sets.order], ((0, 0), (0, -genes % cox.LANES)), constant_values=np.nan)
    panels = np.ascontiguousarray(padded.reshape(len(padded), -1, cox.LANES).swapaxes(0, 1))
    shared = np.ascontiguousarray(padded.T[:genes]), panels, sets.deaths
    fits = np.hstack(
        list(map_tasks(_screen_pairs, batches(genes - 1, _FIRST_GENES_A_TASK), *shared, label="Pair screen"))
    )
    first, second = (frame.columns.to_numpy()[side] for side in np.triu_indices(genes, 1))
    return pd.DataFrame({"first": first, "second": second, **_tests(fits), "share": fits[cox.SHARE]}, copy=False)
