"""Correction of a whole run's tests: across its methods, endpoints and cancers."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from hnsc_dist.stats.accuracy import Z95
from hnsc_dist.stats.fdr import q_values


def corrected_gains(models: pd.DataFrame) -> pd.DataFrame:
    """Rows of evaluations, with `gain_q`: the corrected p-value of being better than the clinical model.

    The test is one-sided, so that a worse model is no discovery. No gain passes while its 95% interval includes 0.
    """
    gain, low = (models.reindex(columns=[name])[name].astype(float) for name in ("gain", "gain_low"))
    error = (gain - low) / Z95
    p = ndtr(-gain / error.where(error > 0))
    return models.assign(gain=gain, gain_q=np.maximum(q_values(p), np.minimum(2 * p, 1)))
