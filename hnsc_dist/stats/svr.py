"""Linear support vector regression of many targets on one design."""

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.engine import batches, map_tasks
from hnsc_dist.errors import UserError, listing
from hnsc_dist.kernels.svr import fit_targets
from hnsc_dist.stats.inputs import Table, as_frame, require_finite

TARGETS_A_TASK = 1024
# Enough that the last few to settle still fill a matrix product.
_TARGETS_AT_ONCE = 512
_TOLERANCE = 1.5e-5


class Design:
    """The predictors, factorized once for any number of targets."""

    def __init__(self, x: np.ndarray) -> None:
        self.mean = x.mean(axis=0)
        left, singular, right = np.linalg.svd(x - self.mean, full_matrices=False)
        kept = singular > 1e-9 * singular.max(initial=0)
        self.basis = np.c_[left[:, kept], np.full(len(x), len(x) ** -0.5)].astype(np.float32, order="C")
        self.singular = np.r_[singular[kept], np.inf]
        self.to_predictors = right[kept] / singular[kept, None]

    def fit(
        self, y: np.ndarray, cost: float = 1.0, epsilon: float = 0.1, tolerance: float = _TOLERANCE
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Coefficients, intercepts and convergence, for `y` with a target in each row."""
        level = y.mean(axis=1, dtype=float)
        centered = (y - level[:, None]).astype(np.float32, order="C")
        parts = [
            fit_targets(self.basis, self.singular, centered[rows], cost, epsilon, tolerance)
            for rows in batches(len(y), _TARGETS_AT_ONCE)
        ]
        coordinates, settled = map(np.concatenate, zip(*parts, strict=True))
        coef = coordinates[:, :-1] @ self.to_predictors
        return coef, level + coordinates[:, -1] * self.basis[0, -1] - coef @ self.mean, settled


def _fit_block(block: Table, design: Design, cost: float, epsilon: float) -> tuple[np.ndarray, ...]:
    frame = as_frame(block, "y")
    require_finite(frame, "y")
    return design.fit(frame.to_numpy().T, cost, epsilon)


def linear_svr(x: Table, y: Table, *, cost: float = 1.0, epsilon: float = 0.1) -> xr.Dataset:
    """For each column of `y`, minimize ``|w|^2 / 2 + cost * sum(max(|y - x w - b| - epsilon, 0))``.

    Inputs are taken as given, not rescaled, and the intercept is not penalized, as in scikit-learn's ``SVR``.

    Parameters
    ----------
    x
        Samples by predictors.
    y
        Samples by targets, matched by label. A lazy array is read block by block, by the tasks.
    cost
        The weight of the errors.
    epsilon
        Errors up to this size cost nothing.

    Returns
    -------
    Dataset
        `coef` (target, predictor), `intercept` and `converged`.

    Examples
    --------
    >>> hd.stats.linear_svr(x.iloc[:, :3], x.iloc[:, 3:13])["coef"].shape
    (10, 3)
    """
    predictors = as_frame(x)
    require_finite(predictors)
    if not isinstance(y, xr.DataArray):
        y = as_frame(y.to_frame() if isinstance(y, pd.Series) else y, "y")
        y = xr.DataArray(y.to_numpy(), {"sample": y.index.to_numpy(), "target": y.columns.to_numpy()})
    if y.ndim != 2 or y.shape[0] != len(predictors) or 0 in (*y.shape, *predictors.shape):
        raise UserError(
            f"x is {predictors.shape} and y is {y.shape}. Both need the same samples in rows, and a column."
        )
    if cost <= 0 or epsilon < 0:
        raise UserError("cost must be above 0, and epsilon not below.")
    samples, unlabeled = pd.Index(y[y.dims[0]].to_numpy().tolist()), pd.RangeIndex(len(predictors))
    if not samples.equals(predictors.index) and not (samples.equals(unlabeled) or predictors.index.equals(unlabeled)):
        if not predictors.index.is_unique or not samples.isin(predictors.index).all():
            raise UserError(f"x must have one row for each sample of y, such as {listing(samples, 3)}.")
        predictors = predictors.loc[samples]
    blocks = [y[:, columns] for columns in batches(y.shape[1], TARGETS_A_TASK)]
    fits = map_tasks(_fit_block, blocks, Design(predictors.to_numpy(float)), float(cost), float(epsilon), label="SVR")
    coef, intercept, settled = map(np.concatenate, zip(*fits, strict=True))
    return xr.Dataset(
        {"coef": (("target", "predictor"), coef), "intercept": ("target", intercept), "converged": ("target", settled)},
        {"target": y[y.dims[1]].to_numpy(), "predictor": predictors.columns.to_numpy()},
    )
