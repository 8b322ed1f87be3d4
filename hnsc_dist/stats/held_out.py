"""Held-out predictions for any prognostic method: by repeated cross-validation, or in a new cohort."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hnsc_dist.engine import map_tasks, random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.cox_models import clinical_covariates, fit_linear_risk
from hnsc_dist.stats.evaluation import CLINICAL, HORIZONS, NOTHING, YEAR, Evaluation
from hnsc_dist.stats.outcome import risk_sets, stratified_folds

MIN_PATIENTS, MIN_EVENTS = 50, 20
_BRIER_POINTS = 20

Predictor = Callable[[pd.DataFrame], pd.DataFrame]
Learner = Callable[[pd.DataFrame, pd.DataFrame, int], Predictor]
"""From training features, their outcomes and a seed, to a function that gives log hazards: a column a model.

A column whose name ends in " group" is no model: it is carried along, held out like the rest.
"""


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


def _fit_fold(
    job: tuple[int, int], learner: Learner, data: _Data, seed: int
) -> tuple[pd.DataFrame, dict[str, np.ndarray], Any]:
    """Fold -1 trains on everyone. The learner sees no row and no outcome of the patients held out."""
    repeat, fold = job
    train = data.folds[repeat] != fold
    outcome = data.outcome[train]
    risks = pd.DataFrame({CLINICAL: fit_linear_risk(data.covariates[train], outcome)(data.covariates), NOTHING: 0.0})
    note: Any
    try:
        model = learner(data.x[train], outcome, int(random_stream(seed, "fold", repeat, fold + 1).integers(2**31)))
        risks, note = pd.concat([pd.DataFrame(model(data.x)), risks], axis=1), model if fold < 0 else None
    except (Unsupported, np.linalg.LinAlgError, FloatingPointError) as reason:
        note = str(reason)
    sets = risk_sets(outcome)
    survival = {
        name: np.exp(-np.outer(np.exp(risk[~train]), sets.cumulative_hazard(risk[train].to_numpy(), data.days)))
        for name, risk in risks.clip(-30, 30).items()
    }
    return risks if fold < 0 else risks[~train], survival, note


def evaluate(
    learner: Learner,
    x: pd.DataFrame,
    outcome: pd.DataFrame,
    clinical: pd.DataFrame,
    *,
    endpoint: str = "os",
    folds: int = 5,
    repeats: int = 3,
    seed: int = 0,
) -> Evaluation:
    """Repeated cross-validation, stratified by event, with the whole of `learner` refitted in each fold.

    Folds are drawn over all of `outcome`, so methods that cover different patients still share them.
    Raises `Unsupported` where there are too few patients or events, or the learner cannot fit the whole cohort.
    """
    streams = (random_stream(seed, "folds", repeat) for repeat in range(repeats))
    assigned = np.array([stratified_folds(outcome["event"].to_numpy(), folds, stream) for stream in streams])
    covered = outcome.index.isin(x.index)
    outcome, assigned = outcome[covered], assigned[:, covered]
    if len(outcome) < MIN_PATIENTS or outcome["event"].sum() < MIN_EVENTS:
        raise Unsupported(
            f"A held-out evaluation needs {MIN_PATIENTS} patients with follow-up and {MIN_EVENTS} events; "
            f"there are {len(outcome)} and {outcome['event'].sum()}."
        )
    data = _Data(
        x.loc[outcome.index], outcome, clinical_covariates(clinical.loc[outcome.index]), assigned, time_grid(outcome)
    )
    jobs = [(0, -1), *((repeat, fold) for repeat in range(repeats) for fold in range(folds))]
    (in_sample, _, model), *fits = map_tasks(_fit_fold, jobs, learner, data, seed, label="Held-out folds")
    if isinstance(model, str):
        raise Unsupported(model)
    survival = {
        name: np.empty((repeats, len(outcome), len(data.days))) for name in in_sample if not name.endswith(" group")
    }
    for (repeat, fold), (_, curves, _) in zip(jobs[1:], fits, strict=True):
        for name, own in survival.items():
            own[repeat, assigned[repeat] == fold] = curves.get(name, curves[NOTHING])
    held_out = [
        pd.concat([risks for risks, _, _ in fits[repeat * folds : (repeat + 1) * folds]])
        .reindex(index=outcome.index, columns=in_sample.columns)
        .fillna(0.0)
        for repeat in range(repeats)
    ]
    return Evaluation(
        endpoint,
        outcome,
        assigned,
        held_out,
        survival,
        data.days,
        in_sample,
        [note for *_, note in fits if note],
        model,
    )


def validate(risk: pd.Series, baseline: pd.Series | None, outcome: pd.DataFrame, *, endpoint: str) -> Evaluation:
    """A frozen model on a new cohort. `baseline`, its cumulative hazard by day, is needed for the Brier score."""
    outcome = outcome[outcome.index.isin(risk.dropna().index)]
    if outcome["event"].sum() < MIN_EVENTS // 2:
        raise Unsupported(f"validation needs {MIN_EVENTS // 2} events, and there are {outcome['event'].sum()}")
    days, risks = time_grid(outcome), risk[outcome.index].to_frame().assign(**{NOTHING: 0.0})
    frozen = np.full(len(days), np.nan) if baseline is None else np.interp(days, baseline.index, baseline, right=np.nan)
    hazards = {risk.name: frozen, NOTHING: risk_sets(outcome).cumulative_hazard(np.zeros(len(outcome)), days)}
    survival = {name: np.exp(-np.outer(np.exp(risks[name]), hazard))[None] for name, hazard in hazards.items()}
    return Evaluation(
        endpoint, outcome, np.zeros((1, len(outcome))), [risks], survival, days, pd.DataFrame(), [], widening=1.0
    )
