"""Where a patient's risk stands in the cohort, and how sure that is. Errors add up on the scale of normal scores."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from hnsc_dist.stats.accuracy import Z95


def _normal_scores(risks: pd.DataFrame) -> pd.DataFrame:
    return ndtri((risks.rank() - 0.5) / risks.count())


def model_variance(risks: pd.DataFrame, folds: int) -> float:
    """How far a patient's score would move with another training cohort, from patient by repeat of held-out risks.

    The refits share most of their patients, so it is ``folds - 1`` times the variance between them (the delete-d
    jackknife). It is pooled over the patients. One repeat cannot show it, and gives 0.
    """
    return (folds - 1) * float(_normal_scores(risks).var(axis=1).mean()) if risks.shape[1] > 1 else 0.0


def risk_percentiles(risks: pd.DataFrame, variance: float) -> pd.DataFrame:
    """By patient: `percentile` over the columns of `risks`, with the `low` and `high` ends of its 95% interval.

    To the `model_variance` it adds that of ranking among only so many patients.
    """
    center = _normal_scores(risks).mean(axis=1)
    share = ndtr(center)
    of_ranking = share * (1 - share) / len(risks) * 2 * np.pi * np.exp(center**2)
    margin = Z95 * np.sqrt(variance + of_ranking)
    return 100 * pd.DataFrame({"percentile": share, "low": ndtr(center - margin), "high": ndtr(center + margin)})
