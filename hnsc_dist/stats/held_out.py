"""Held-out predictions for any prognostic method: by repeated cross-validation, or in a new cohort."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.engine import map_tasks, random_stream
from hnsc_dist.errors import Skipped, Unsupported, UserError, listing, suggest
from hnsc_dist.kernels import duplicates
from hnsc_dist.stats.covariates import Coding
from hnsc_dist.stats.cox_models import fit_linear_risk, informative_covariates
from hnsc_dist.stats.evaluation import CLINICAL, HORIZONS, NOTHING, YEAR, Evaluation
from hnsc_dist.stats.outcome import as_outcome, risk_sets, stratified_folds, with_follow_up
from hnsc_dist.stats.roles import Column, Role

MIN_PATIENTS, MIN_EVENTS = 50, 20
_BRIER_POINTS = 20

Predictor = Callable[[pd.DataFrame], pd.DataFrame]
Learner = Callable[[pd.DataFrame, pd.DataFrame, int], Predictor]
"""From training features, their outcomes and a seed, to a function that gives log hazards: a column a model.

A column is labeled by its model's name, or by a `Column` that gives it another role.
"""
_BASELINES = {name: Column(Role.BASELINE, name) for name in (CLINICAL, NOTHING)}


def time_grid(outcome: pd.DataFrame) -> np.ndarray:
    last = min(max(HORIZONS) * YEAR, outcome["time"].quantile(0.9))
    return np.r_[np.array(HORIZONS) * YEAR, np.linspace(0, last, _BRIER_POINTS + 1)[1:]]


@dataclass(frozen=True)
class _Data:
    x: pd.DataFrame
    outcome: pd.DataFrame
    covariates: pd.DataFrame
    folds: np.ndarray
    days: np.ndarray


_EVERYONE = -1


@dataclass(frozen=True)
class _Fold:
    risks: pd.DataFrame
    """Of the patients held out; of all patients, from the fit to everyone."""
    columns: dict[str, Column]
    survival: dict[str, np.ndarray]
    model: Predictor | Skipped | None
    """Kept from the fit to everyone only, or the reason that the fit failed."""


def _baseline_risks(covariates: pd.DataFrame, training: pd.DataFrame) -> pd.DataFrame:
    clinical = fit_linear_risk(covariates.loc[training.index], training)
    return pd.DataFrame({CLINICAL: clinical(covariates), NOTHING: 0.0})


def _fit_fold(job: tuple[int, int], learner: Learner, data: _Data, seed: int) -> _Fold:
    """The learner sees no row and no outcome of the patients held out."""
    repeat, fold = job
    train = data.folds[repeat] != fold
    outcome = data.outcome[train]
    risks, columns = _baseline_risks(data.covariates, outcome), _BASELINES
    model: Predictor | Skipped
    try:
        model = learner(data.x[train], outcome, int(random_stream(seed, "fold", repeat, fold + 1).integers(2**31)))
        predicted = pd.DataFrame(model(data.x))
        labels = [Column.of(label) for label in predicted.columns]
        risks = pd.concat([predicted.set_axis([label.name for label in labels], axis=1), risks], axis=1)
        columns = {label.name: label for label in labels} | columns
    except (Unsupported, np.linalg.LinAlgError, FloatingPointError) as reason:
        model = Skipped(str(reason).rstrip("."))
    if fold == _EVERYONE:
        return _Fold(risks, columns, {}, model)
    sets = risk_sets(outcome)
    survival = {
        name: np.exp(-np.outer(np.exp(risk[~train]), sets.cumulative_hazard(risk[train].to_numpy(), data.days)))
        for name, risk in risks.clip(-30, 30).items()
    }
    return _Fold(risks[~train], columns, survival, model if isinstance(model, Skipped) else None)


def draw_folds(outcome: pd.DataFrame, folds: int, repeats: int, seed: int) -> pd.DataFrame:
    """Patient by repeat, stratified by event."""
    events = outcome["event"].to_numpy()
    drawn = {repeat: stratified_folds(events, folds, random_stream(seed, "folds", repeat)) for repeat in range(repeats)}
    return pd.DataFrame(drawn, outcome.index)


def evaluate_in_folds(
    learner: Learner,
    x: pd.DataFrame,
    outcome: pd.DataFrame,
    clinical: pd.DataFrame,
    folds: pd.DataFrame,
    *,
    endpoint: str,
    seed: int,
    covariates: Sequence[str] | None = None,
    batches: pd.Series | None = None,
    memory: float = 0,
) -> Evaluation:
    """`folds` may cover more patients than `x`, so that methods share them. `memory` is the bytes that a fit needs."""
    outcome = outcome[outcome.index.isin(x.index)]
    if len(outcome) < MIN_PATIENTS or outcome["event"].sum() < MIN_EVENTS:
        raise Unsupported(
            f"A held-out evaluation needs {MIN_PATIENTS} patients with follow-up and {MIN_EVENTS} events; "
            f"there are {len(outcome)} and {outcome['event'].sum()}."
        )
    patients, days = outcome.index, time_grid(outcome)
    assigned = folds.loc[patients].to_numpy().T
    coding, clinical = Coding.of(clinical, covariates), clinical.reindex(patients)
    data = _Data(x.loc[patients], outcome, coding.encode(clinical), assigned, days)
    jobs = [(repeat, int(fold)) for repeat, drawn in enumerate(assigned) for fold in np.unique(drawn)]
    whole, *fits = map_tasks(
        _fit_fold, [(0, _EVERYONE), *jobs], learner, data, seed, label="Held-out folds", memory=memory
    )
    if isinstance(whole.model, Skipped):
        raise Unsupported(f"{whole.model}.")

    models = [name for name, column in whole.columns.items() if column.role != Role.GROUP]
    survival = {name: np.empty((len(assigned), len(patients), len(days))) for name in models}
    by_repeat: list[list[pd.DataFrame]] = [[] for _ in assigned]
    for (repeat, fold), fit in zip(jobs, fits, strict=True):
        by_repeat[repeat].append(fit.risks)
        for name in models:
            survival[name][repeat, assigned[repeat] == fold] = fit.survival.get(name, fit.survival[NOTHING])
    return Evaluation(
        endpoint=endpoint,
        outcome=outcome,
        folds=assigned,
        columns=whole.columns,
        held_out=[pd.concat(parts).reindex_like(whole.risks).fillna(0.0) for parts in by_repeat],
        survival=survival,
        days=days,
        in_sample=whole.risks,
        failures=[fit.model.reason for fit in fits if isinstance(fit.model, Skipped)],
        model=whole.model,
        batches=_numbered(batches, patients),
        covariates=informative_covariates(coding, clinical),
    )


def _numbered(batches: pd.Series | None, patients: pd.Index) -> np.ndarray | int:
    return 0 if batches is None else pd.factorize(batches[patients])[0]


def _first_copies(x: pd.DataFrame, outcome: pd.DataFrame) -> np.ndarray:
    """For each row, the first row with the same profile: itself, unless it is a duplicate."""
    values = x.select_dtypes("number").to_numpy(np.float32)
    rows = pd.util.hash_pandas_object(pd.concat([x, outcome], axis=1), index=False).to_numpy()
    pairs = np.vstack([duplicates.near_pairs(values)[0], duplicates.equal_pairs(rows)])
    return duplicates.first_of_each_set(pairs, len(x))


def evaluate(
    learner: Learner,
    x: pd.DataFrame,
    outcome: pd.DataFrame,
    clinical: pd.DataFrame,
    *,
    endpoint: str = "os",
    covariates: Sequence[str] | None = None,
    folds: int = 5,
    repeats: int = 3,
    seed: int = 0,
) -> Evaluation:
    """Repeated cross-validation, stratified by event, with the whole of `learner` refitted in each fold.

    Folds are drawn over all of `outcome`, so learners that cover different patients still share them. Rows that are
    copies of each other stay in one fold.

    Parameters
    ----------
    learner
        Takes training rows of `x`, their outcome and a seed. It returns a function that takes rows of `x` and gives a
        table of log hazards, with a column for each model.
    x
        Patients by features.
    outcome
        `time` in days and `event`, as ``Cohort.outcome`` gives. Rows are matched by label, and patients without
        follow-up are left out.
    clinical
        By patient, for the clinical model that stands beside the learner's.
    endpoint
        Names the outcome in the tables.
    covariates
        The columns of `clinical` to use, numbers or categories; by default any of `age`, `stage` and `hpv`.
    folds, repeats
        Of the cross-validation.
    seed
        Draws the folds, and the learner's seeds.

    Returns
    -------
    Evaluation
        With the accuracy of each model in `table` and `by_horizon`.

    Raises
    ------
    Unsupported
        Where there are too few patients or events, or the learner cannot fit the whole cohort.

    Examples
    --------
    >>> def lasso(x, outcome, seed):
    ...     coef = hd.stats.lasso_cox(x, outcome, folds=3, seed=seed).coef
    ...     return lambda new: (new @ coef).to_frame("lasso")
    >>> hd.stats.evaluate(lasso, x.iloc[:, :10], outcome, cohort.clinical, repeats=1).table["model"].tolist()
    ['lasso', 'clinical', 'no covariates']
    """
    if not x.index.is_unique:
        raise UserError(f"x has more than one row for {listing(x.index[x.index.duplicated()].unique())}.")
    for name in [name for name in covariates or [] if name not in clinical]:
        raise UserError(f"covariates names '{name}', which is no column of clinical. {suggest(name, clinical)}")
    of_x = with_follow_up(as_outcome(outcome, rows_of=x))
    everyone = with_follow_up(as_outcome(outcome)) if of_x.index.isin(outcome.index).all() else of_x
    followed = everyone[everyone.index.isin(x.index)]
    drawn = draw_folds(everyone, folds, repeats, seed).loc[followed.index]
    together = drawn.iloc[_first_copies(x.loc[followed.index], followed)].set_axis(followed.index)
    return evaluate_in_folds(
        learner, x, followed, clinical, together, endpoint=endpoint, seed=seed, covariates=covariates
    )


def validate(
    risk: pd.Series,
    baseline: pd.Series | None,
    outcome: pd.DataFrame,
    clinical: pd.DataFrame,
    *,
    endpoint: str,
    covariates: Sequence[str] | None = None,
    slope: float = 1,
    batches: pd.Series | None = None,
) -> Evaluation:
    """A frozen model on a new cohort, beside a clinical model that is fitted to that cohort.

    `baseline`, the model's cumulative hazard by day, is needed for the Brier score. A patient's is that times
    exp(`slope` x risk).
    """
    outcome = outcome[outcome.index.isin(risk.dropna().index)]
    if outcome["event"].sum() < MIN_EVENTS // 2:
        raise Unsupported(f"validation needs {MIN_EVENTS // 2} events, and there are {outcome['event'].sum()}")
    patients, days, sets = outcome.index, time_grid(outcome), risk_sets(outcome)
    clinical = clinical.loc[patients]
    coding = Coding.of(clinical, covariates)
    baselines = _baseline_risks(coding.encode(clinical), outcome)
    frozen = np.full(len(days), np.nan) if baseline is None else np.interp(days, baseline.index, baseline, right=np.nan)
    hazards = {risk.name: frozen} | {
        name: sets.cumulative_hazard(baselines[name].to_numpy(), days) for name in baselines
    }
    risks = pd.concat([risk[patients], baselines], axis=1)
    ratios = np.exp(pd.concat([slope * risk[patients], baselines], axis=1))
    return Evaluation(
        endpoint=endpoint,
        outcome=outcome,
        folds=np.zeros((1, len(patients))),
        columns={risk.name: Column.of(risk.name)} | _BASELINES,
        held_out=[risks],
        survival={name: np.exp(-np.outer(ratios[name], hazard))[None] for name, hazard in hazards.items()},
        days=days,
        in_sample=baselines,
        failures=[],
        frozen=True,
        batches=_numbered(batches, patients),
        covariates=informative_covariates(coding, clinical),
    )
