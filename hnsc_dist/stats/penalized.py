"""Lasso and ridge regression, with the penalty chosen by cross-validation. Conventions follow glmnet's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, minimize

from hnsc_dist.engine import batches, map_tasks, random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.kernels import penalized as kernels
from hnsc_dist.stats.inputs import Table, as_frame, require_finite
from hnsc_dist.stats.outcome import Outcome, RiskSets, Values, aligned, as_outcome, risk_sets, stratified_folds

TOLERANCE = 1e-7
_STEPS_AT_ONCE = 10
_NO_DEATHS = np.empty((0, 2), np.int64)


@dataclass(frozen=True)
class Response:
    """Times and events for Cox regression; without times, the classes of a logistic one."""

    event: np.ndarray
    time: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "Response":
        return Response(self.event[rows], None if self.time is None else self.time[rows])

    @cached_property
    def sets(self) -> RiskSets:
        assert self.time is not None
        return RiskSets.of(self.time, self.event)

    def deviance(self, risk: np.ndarray) -> np.ndarray:
        if self.time is None:
            return 2 * (np.logaddexp(0, risk) - self.event[:, None] * risk).sum(axis=0)
        return self.sets.deviance(risk)


class Path:
    """One training set, ready for the kernel. Coefficients go in and out on the standardized scale."""

    deaths: np.ndarray

    def __init__(self, x: np.ndarray, response: Response, l1_ratio: float, standardize: bool = True) -> None:
        sets = None if response.time is None else response.sets
        order, self.deaths = (np.arange(len(x)), _NO_DEATHS) if sets is None else (sets.order, sets.deaths)
        self.response, self.x = response, np.array(x[order].T, float, order="C")
        self.mean = self.x.mean(axis=1)
        self.x -= self.mean[:, None]
        spread = np.sqrt(np.einsum("ij,ij->i", self.x, self.x) / len(x))
        self.scale = np.where(spread > 1e-12 * np.abs(self.mean), spread if standardize else 1, np.inf)
        self.x /= self.scale[:, None]
        self.y, self.l1_ratio = response.event[order].astype(float), l1_ratio

    def largest_penalty(self) -> float:
        """The least lasso penalty at which every coefficient is 0."""
        return float(np.abs(self.x @ kernels.null_residuals(self.y, self.deaths)).max(initial=0) / len(self.y))

    def solve(self, penalties: np.ndarray, start: np.ndarray | None = None, tolerance: float = TOLERANCE) -> np.ndarray:
        start = np.zeros(len(self.x) + 1) if start is None else start
        return kernels.continue_path(self.x, self.y, self.deaths, penalties, self.l1_ratio, start, tolerance)

    def coefficients(self, solutions: np.ndarray) -> np.ndarray:
        return solutions[:, :-1] / self.scale

    def risk(self, x: np.ndarray, solutions: np.ndarray) -> np.ndarray:
        """Patient by penalty."""
        used = np.flatnonzero(solutions[:, :-1].any(axis=0))
        risk = (x.take(used, axis=1) - self.mean[used]) @ self.coefficients(solutions)[:, used].T
        # Only a logistic model has an intercept.
        return risk if len(self.deaths) else risk + solutions[:, -1]


@dataclass(frozen=True)
class PenalizedFit:
    coef: pd.Series
    """At the penalty of least cross-validated deviance, per unit of each feature."""
    penalty: float
    path: pd.DataFrame
    """Penalty by feature."""
    curve: pd.DataFrame
    """For each penalty: cross-validated `deviance`, its `se`, and the number of `features`."""
    held_out: np.ndarray
    """Each patient's risk from the fold that left the patient out; NaN without follow-up.

    Features chosen beforehand by outcome taint it.
    """

    @property
    def penalty_1se(self) -> float:
        best = self.curve.loc[self.penalty]
        return float(self.curve.index[self.curve["deviance"] <= best["deviance"] + best["se"]].max())


def _advance(job: tuple[int, np.ndarray | None, np.ndarray], paths: list[Path], tolerance: float) -> np.ndarray:
    number, start, penalties = job
    return paths[number].solve(penalties, start, tolerance)


def _default_penalties(path: Path, ridge: bool) -> np.ndarray:
    if ridge:
        return max(10 * (path.x**2).mean(axis=1).max(), 1e-12) * np.geomspace(1, 1e-5, 50)
    features, patients = path.x.shape
    return max(path.largest_penalty(), 1e-12) * np.geomspace(1, 0.01 if patients < features else 1e-4, 100)


def cross_validate(
    features: Callable[[np.ndarray], tuple[np.ndarray, pd.Index]],
    response: Response,
    *,
    folds: int | np.ndarray,
    seed: int,
    ridge: bool = False,
    penalties: np.ndarray | None = None,
    patience: int | None = 15,
    never_empty: bool = False,
    tolerance: float = TOLERANCE,
) -> PenalizedFit:
    """`features` maps a mask of training patients to named columns for all patients, so it may screen by outcome.

    The path ends once `patience` penalties in a row have not lowered the deviance: the rest is slow and overfitted.
    """
    if isinstance(folds, int):
        if response.event.sum() < folds:
            raise Unsupported(
                f"{folds}-fold cross-validation needs {folds} events, and there are {response.event.sum():.0f}."
            )
        folds = stratified_folds(response.event, folds, random_stream(seed, "penalty"))
    masks = [np.ones(len(folds), bool), *(folds != fold for fold in np.unique(folds))]
    columns, names = zip(*map(features, masks), strict=True)
    paths = [
        Path(x[mask], response[mask], l1_ratio=0.0 if ridge else 1.0, standardize=not ridge)
        for x, mask in zip(columns, masks, strict=True)
    ]
    if penalties is None:
        penalties = _default_penalties(paths[0], ridge)
    # A Cox fold's deviance is what it adds to the whole cohort's, since a small fold has few risk sets of its own.
    weights = np.array(
        [(response.event[~mask] if response.time is not None else ~mask).sum() for mask in masks[1:]], float
    )
    starts: list[np.ndarray | None] = [None] * len(paths)
    solved, losses, risks = [], [], []
    for steps in batches(len(penalties), _STEPS_AT_ONCE):
        jobs = [(number, start, penalties[steps]) for number, start in enumerate(starts)]
        solutions = list(map_tasks(_advance, jobs, paths, tolerance, label="Penalty path"))
        starts = [solution[-1] for solution in solutions]
        solved.append(paths[0].coefficients(solutions[0]))
        held_out, loss = np.empty((len(folds), len(solutions[0]))), []
        for path, x, mask, solution in list(zip(paths, columns, masks, solutions, strict=True))[1:]:
            risk = path.risk(x, solution)
            held_out[~mask] = risk[~mask]
            loss.append(response.deviance(risk) - path.response.deviance(risk[mask]))
        losses.append(np.array(loss))
        risks.append(held_out)
        if patience is not None and steps.stop - 1 - np.hstack(losses).sum(axis=0).argmin() >= patience:
            break
    coefficients, loss_by_fold = np.vstack(solved), np.hstack(losses)[weights > 0] / weights[weights > 0, None]
    weights = weights[weights > 0]
    deviance = np.average(loss_by_fold, axis=0, weights=weights)
    se = np.sqrt(np.average((loss_by_fold - deviance) ** 2, axis=0, weights=weights) / max(len(weights) - 1, 1))
    used = np.count_nonzero(np.abs(coefficients * paths[0].scale.clip(max=1e300)) > 1e-12, axis=1)
    best = int(np.where(never_empty & (used == 0), np.inf, deviance).argmin())
    index = pd.Index(penalties[: len(deviance)], name="penalty")
    table = pd.DataFrame(coefficients, index, names[0])
    curve = pd.DataFrame({"deviance": deviance, "se": se, "features": used}, index)
    return PenalizedFit(table.iloc[best].rename("coef"), float(index[best]), table, curve, np.hstack(risks)[:, best])


@dataclass(frozen=True)
class _Followed:
    """A user's inputs, checked, for the samples with follow-up."""

    x: pd.DataFrame
    response: Response
    folds: int | np.ndarray
    among_all: np.ndarray

    @staticmethod
    def of(x: Table, outcome: Outcome, event: Values | None, folds: int | np.ndarray) -> "_Followed":
        frame, checked = as_frame(x), as_outcome(outcome, event, rows_of=x)
        known = checked["time"].notna().to_numpy()
        if not isinstance(folds, int):
            folds = aligned(folds, frame.index, "folds")[known]
        frame = frame if known.all() else frame[known]
        require_finite(frame)
        return _Followed(frame, Response(checked["event"].to_numpy(), checked["time"].to_numpy())[known], folds, known)

    def for_all_samples(self, fit: PenalizedFit) -> PenalizedFit:
        held_out = np.full(len(self.among_all), np.nan)
        held_out[self.among_all] = fit.held_out
        return replace(fit, held_out=held_out)


def lasso_cox(
    x: Table,
    outcome: Outcome,
    event: Values | None = None,
    *,
    folds: int | np.ndarray = 10,
    seed: int = 0,
    penalties: np.ndarray | None = None,
    patience: int | None = 15,
    tolerance: float = TOLERANCE,
) -> PenalizedFit:
    """Minimize ``-loglik / n + penalty * sum(|beta|)`` on standardized columns, with Breslow ties.

    Parameters
    ----------
    x
        Samples by features, with no missing value.
    outcome
        `time` and `event` (1 for an event, 0 for censored), as ``Cohort.outcome`` gives. Rows are matched by label, and
        samples without follow-up are left out.
    event
        The events, where `outcome` is the times alone.
    folds
        Their number, or each sample's fold.
    seed
        Draws the folds.
    penalties
        From the largest down; by default they are chosen from the data.
    patience
        The path ends once so many penalties in a row have not lowered the deviance. None follows all, as glmnet does.
    tolerance
        Of the solver.

    Returns
    -------
    PenalizedFit
        `coef` at the best `penalty`, the whole `path`, and the cross-validation's `curve`.

    Examples
    --------
    >>> hd.stats.lasso_cox(x.iloc[:, :20], outcome, folds=5).coef.shape
    (20,)
    """
    given = _Followed.of(x, outcome, event, folds)
    values = given.x.to_numpy(float)
    fit = cross_validate(
        lambda _: (values, given.x.columns),
        given.response,
        folds=given.folds,
        seed=seed,
        penalties=penalties,
        patience=patience,
        tolerance=tolerance,
    )
    return given.for_all_samples(fit)


def principal_axes(centered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores and their sums of squares, largest first, from the smaller of the two Gram matrices."""
    wide = centered.shape[1] > len(centered)
    squares, vectors = np.linalg.eigh((centered @ centered.T if wide else centered.T @ centered).astype(float))
    kept = np.flatnonzero(squares > 1e-6 * max(squares[-1], 1e-300))[::-1]
    return vectors[:, kept] * np.sqrt(squares[kept]) if wide else centered @ vectors[:, kept], squares[kept]


@dataclass(frozen=True)
class _Axes:
    """Standardized features on their principal axes, where a ridge model is the same and costs far less."""

    standard: np.ndarray
    scale: np.ndarray
    scores: np.ndarray
    squares: np.ndarray

    @staticmethod
    def of(x: pd.DataFrame) -> "_Axes":
        if not x.shape[1]:
            raise Unsupported("x has no columns. Give samples in rows and features in columns.")
        values = x.to_numpy(np.result_type(np.float32, *set(x.dtypes)))
        scale = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf).astype(values.dtype)
        standard = (values - values.mean(axis=0)) / scale
        scores, squares = principal_axes(standard)
        if not len(squares):
            raise Unsupported("Every feature is constant.")
        return _Axes(standard, scale, scores, squares)

    def of_samples(self, rows: np.ndarray | slice) -> Callable[[np.ndarray], tuple[np.ndarray, pd.Index]]:
        """As `cross_validate` takes its features."""
        scores = np.ascontiguousarray(self.scores[rows])
        return lambda _: (scores, pd.RangeIndex(len(self.squares)))

    def per_feature(self, coefficients: np.ndarray) -> np.ndarray:
        weights = (coefficients / self.squares @ self.scores.T).astype(self.standard.dtype)
        return weights @ self.standard / self.scale


def ridge_cox(
    x: Table,
    outcome: Outcome,
    event: Values | None = None,
    *,
    folds: int | np.ndarray = 10,
    seed: int = 0,
    penalties: np.ndarray | None = None,
    patience: int | None = 6,
    tolerance: float = TOLERANCE,
) -> PenalizedFit:
    """As `lasso_cox` with ``sum(beta ** 2) / 2``. It is solved on the principal axes, so width costs little.

    Parameters
    ----------
    x
        Samples by features, with no missing value.
    outcome
        `time` and `event` (1 for an event, 0 for censored), as ``Cohort.outcome`` gives. Rows are matched by label, and
        samples without follow-up are left out.
    event
        The events, where `outcome` is the times alone.
    folds
        Their number, or each sample's fold.
    seed
        Draws the folds.
    penalties
        From the largest down; by default they are chosen from the data.
    patience
        The path ends once so many penalties in a row have not lowered the deviance. None follows all, as glmnet does.
    tolerance
        Of the solver.

    Returns
    -------
    PenalizedFit
        `coef` at the best `penalty`, the whole `path`, and the cross-validation's `curve`.

    Examples
    --------
    >>> hd.stats.ridge_cox(x.iloc[:, :20], outcome, folds=5).coef.shape
    (20,)
    """
    given = _Followed.of(x, outcome, event, folds)
    axes = _Axes.of(given.x)
    fit = cross_validate(
        axes.of_samples(slice(None)),
        given.response,
        folds=given.folds,
        seed=seed,
        ridge=True,
        penalties=penalties,
        patience=patience,
        tolerance=tolerance,
    )
    path = pd.DataFrame(axes.per_feature(fit.path.to_numpy()), fit.path.index, given.x.columns)
    return given.for_all_samples(replace(fit, coef=path.loc[fit.penalty].rename("coef"), path=path))


def ridge_with_prior(
    x: pd.DataFrame, outcomes: Mapping[str, pd.DataFrame], *, variance: float, folds: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A ridge Cox model for each outcome, under the prior that the log hazard has this `variance` across patients.

    Returns the coefficients and the out-of-fold risks, with a column an outcome. An outcome may lack some patients.
    """
    axes, coefficients, out_of_fold = _Axes.of(x), {}, {}
    # Each of the standardized features has an equal part of the variance.
    precision = axes.squares.sum() / len(x) / variance
    for name, outcome in outcomes.items():
        rows = x.index.get_indexer(outcome.index)
        fit = cross_validate(
            axes.of_samples(rows),
            Response(outcome["event"].to_numpy(float), outcome["time"].to_numpy(float)),
            folds=folds,
            seed=seed,
            ridge=True,
            penalties=np.array([precision / len(rows)]),
        )
        coefficients[name], out_of_fold[name] = axes.per_feature(fit.coef.to_numpy()), axes.scores @ fit.coef.to_numpy()
        out_of_fold[name][rows] = fit.held_out
    return pd.DataFrame(coefficients, x.columns, dtype=float), pd.DataFrame(out_of_fold, x.index)


def expected_events(risk: np.ndarray, outcome: pd.DataFrame) -> np.ndarray:
    """Each patient's, under these log hazards. Events less these are the gradient of the partial likelihood."""
    centered = risk - risk.max()
    return np.exp(centered) * risk_sets(outcome).cumulative_hazard(centered, outcome["time"].to_numpy())


def nonnegative_cox(x: np.ndarray, outcome: pd.DataFrame, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The most probable coefficients of 0 or more, under a normal prior."""
    sets, events, precision = risk_sets(outcome), outcome["event"].to_numpy(float), np.linalg.inv(covariance)

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        risk, pull = x @ beta, precision @ (beta - mean)
        gradient = x.T @ (expected_events(risk, outcome) - events) + pull
        return float(sets.deviance(risk) + (beta - mean) @ pull) / 2, gradient

    return np.asarray(minimize(loss, mean, jac=True, bounds=Bounds(0, np.inf), method="L-BFGS-B", tol=1e-12).x)
