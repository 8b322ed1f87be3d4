"""The layers side by side, and the filters and imputation that training patients decide."""

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.prognosis import check_patients
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.schema import LAYERS, layer_named, stored_layers
from hnsc_dist.errors import Unsupported, UserError, listing, suggest
from hnsc_dist.methods.autoencoder.settings import Settings
from hnsc_dist.stats.consensus import distance_matrix

MOST_ABSENT = 0.2
_NEIGHBORS = 10


def _measured_layers(cohort: Cohort) -> list[str]:
    return [name for name in dict.fromkeys([*LAYERS, *stored_layers(cohort.cube)]) if layer_named(name).has_unit]


def check(cohort: Cohort, settings: Settings) -> None:
    known = _measured_layers(cohort)
    for name in sorted(set(settings.layers or []) - set(known)):
        raise UserError(f"layers names '{name}', which is no layer of measurements. {suggest(name, known)}")


def stacked_layers(cohort: Cohort, settings: Settings) -> pd.DataFrame:
    """Patients by (layer, feature), for the patients with most of every layer measured. Methylation is in M-values."""
    check(cohort, settings)
    held = cohort.assayed.reindex(columns=_measured_layers(cohort), fill_value=False).sum()
    if not held.any():
        raise Unsupported(f"{listing(cohort.cancers)} has no expression, miRNA or methylation data.")
    check_patients(int(held.max()), "The autoencoder's SVM")
    names = [
        name for name in held.index if (name in settings.layers if settings.layers else 2 * held[name] > held.max())
    ]
    blocks = {}
    for name in names:
        values = layers.load(cohort, name, most=settings.max_features)
        values = values.loc[:, values.isna().mean() <= 1 - MOST_ABSENT]
        common = values.loc[:, values.isna().mean() <= MOST_ABSENT]
        blocks[name] = values[common.isna().mean(axis=1) <= MOST_ABSENT]
    return pd.concat(blocks, axis=1, join="inner")


def imputed(values: np.ndarray) -> np.ndarray:
    """A missing value is the mean of the ten nearest patients who have it, or else of all."""
    missing = np.isnan(values)
    if not len(gaps := np.flatnonzero(missing.any(axis=0))):
        return values
    z = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    distances = distance_matrix(layers.bounded(z), squared=True)
    near = (distances <= np.sort(distances, axis=1)[:, [min(_NEIGHBORS, len(values) - 1)]]).astype(np.float32) + 1e-6
    means = (near @ np.nan_to_num(values[:, gaps])) / (near @ ~missing[:, gaps])
    filled = values.copy()
    filled[:, gaps] = np.where(missing[:, gaps], means, values[:, gaps])
    return filled
