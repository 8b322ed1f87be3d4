"""A cohort's layers as in-memory tables for one method."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from hnsc_dist.cube import reductions
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import compute
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.stats.inputs import as_frame

# Z-scores made from linear values reach the thousands, and one such value would decide any fit or cluster.
LARGEST_Z = 4
# The share of tumors in which a gene must be above its floor to count as expressed.
DETECTED = 0.5
_LEAST_BETA = 0.001


def need_knowledge(cohort: Cohort, name: str, method: str) -> pd.DataFrame:
    table = cohort.knowledge(name)
    if table is None or table.empty:
        raise Unsupported(f"{method} needs '{name}' under 'knowledge' in the study file.")
    return table


def is_detected(values: np.ndarray, least: float = DETECTED) -> np.ndarray:
    """Whether each column is measured above its floor, which is zero before any logarithm, in that share of rows."""
    return np.asarray(np.count_nonzero(values > np.fmin.reduce(values, axis=0), axis=0) / len(values) >= least)


def load(
    cohort: Cohort,
    layer: str,
    features: Iterable[str] | None = None,
    *,
    detected: float | None = None,
    most: int | None = None,
) -> pd.DataFrame:
    """The patients who have the layer, by those of `features` that it holds.

    With `detected`, only features that are measured above their floor in that share of the patients. With `most`,
    only so many, the most variable; the rest are never in memory together. Beta values come as M-values.
    """
    if layer not in cohort.layers:
        shared = " that the cohorts of validate_in share" if cohort.columns else ""
        raise Unsupported(f"{listing(cohort.cancers)} has no {layer.replace('_', ' ')} data{shared}.")
    values = cohort.having(layer)[layer]
    if features is not None:
        values = values[:, cohort.features(layer).isin(list(features))]
    if not values.shape[1]:
        return pd.DataFrame(index=pd.Index(values["patient"].to_numpy(), name="patient"), dtype="float32")
    if values.attrs.get("scale") == "beta":
        beta = values.data.clip(_LEAST_BETA, 1 - _LEAST_BETA)
        values = values.copy(data=np.log2(beta / (1 - beta)))
    if most is not None and values.shape[1] > most:
        spread = np.nan_to_num(compute(reductions.moments(values)[1])[0])
        values = values[:, np.sort(np.argsort(-spread, kind="stable")[:most])]
    table = as_frame(compute(values, whole=True)[0])
    if layer in cohort.conversions:
        # A feature that the model does not read has no place on its scale, and so is missing.
        stretch, shift = cohort.conversions[layer].reindex(table.columns).to_numpy().T
        table = table * stretch + shift
    return table if detected is None else table.loc[:, is_detected(table.to_numpy(), detected)]


def load_or_empty(cohort: Cohort, layer: str, features: Iterable[str] | None = None) -> pd.DataFrame:
    return load(cohort, layer, features) if layer in cohort.layers else pd.DataFrame()


def bounded(z: np.ndarray) -> np.ndarray:
    """Z-scores held within `LARGEST_Z`, with 0 for a missing value."""
    held = z.clip(-LARGEST_Z, LARGEST_Z)
    np.copyto(held, 0, where=np.isnan(held))
    return held


def scale_of(cohort: Cohort, layer: str) -> str:
    return str(cohort.cube[layer][layer].attrs["scale"])


def without_outliers(cohort: Cohort, values: pd.DataFrame, layer: str = "expression") -> pd.DataFrame:
    return values.clip(-LARGEST_Z, LARGEST_Z) if len(values) and scale_of(cohort, layer) == "zscore" else values


def standardized(values: pd.DataFrame, *, robust: bool = True) -> pd.DataFrame:
    """Z-scores within these patients, held within `LARGEST_Z`, with 0 for a missing value.

    They are by the median and MAD. If not `robust`, they are by the mean and standard deviation of complete values.
    """
    array = values.to_numpy()
    if robust:
        return apply_scale(values, *reductions.robust_scale(array))
    mean = array.mean(axis=0)
    centered = array - mean
    return apply_scale(values, mean, np.sqrt(np.einsum("ij,ij->j", centered, centered) / len(array)))


def apply_scale(values: pd.DataFrame, center: np.ndarray, spread: np.ndarray, *, clip: bool = True) -> pd.DataFrame:
    z = (values.to_numpy(np.float32) - center) / spread
    return pd.DataFrame(bounded(z) if clip else z, values.index, values.columns, copy=False)
