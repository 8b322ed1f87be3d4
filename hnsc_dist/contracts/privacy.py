"""A saved model is shared freely, so it holds no mean of so few patients that it would show their values."""

import numpy as np
import pandas as pd

LEAST_IN_MEAN = 10


def group_means(values: pd.DataFrame, groups: pd.Series | np.ndarray) -> pd.DataFrame:
    """Group by feature, for the groups that are large enough to go into a model. Smaller ones have no row."""
    grouped = values.astype(float).groupby(groups)
    return grouped.mean()[grouped.size() >= LEAST_IN_MEAN]
