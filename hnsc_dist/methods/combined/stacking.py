"""Fit every part on training patients, and weigh the parts by their out-of-fold scores among those same patients.

The methods' own held-out scores cannot be reused for this: they come from models that saw the outer fold's outcomes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hnsc_dist.contracts.privacy import LEAST_IN_MEAN
from hnsc_dist.contracts.scaling import FrozenScale
from hnsc_dist.engine import random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.combined.model import MODEL, ClinicalModel, Part, RidgeModel, StackModel
from hnsc_dist.stats.cox_models import fit_linear_risk
from hnsc_dist.stats.evaluation import CLINICAL
from hnsc_dist.stats.held_out import MIN_EVENTS, Learner
from hnsc_dist.stats.outcome import stratified_folds
from hnsc_dist.stats.penalized import ridge_cox
from hnsc_dist.stats.roles import Column, Role

_RIDGE_FOLDS, _METHOD_FOLDS = 5, 3
# A prior deviation of 0.22 on each part's standardized weight. Held-out C barely moves between 0.1 and 2.
_SHRINKAGE = 20.0


@dataclass(frozen=True)
class Fitted:
    model: Any
    scores: pd.Series
    """For every patient who has the part's data."""
    out_of_fold: pd.Series
    """For the training patients among them."""


Fitter = Callable[[pd.DataFrame, int], Fitted]


def _training(x: pd.DataFrame, outcome: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    outcome = outcome[outcome.index.isin(x.index)]
    if outcome["event"].sum() < MIN_EVENTS // 2:
        raise Unsupported("too few events")
    return x.loc[outcome.index], outcome


def fit_clinical(x: pd.DataFrame, outcome: pd.DataFrame, _: int) -> Fitted:
    """So few coefficients barely overfit, and their own fit stands in for an out-of-fold one."""
    fit = fit_linear_risk(*_training(x, outcome))
    if fit.coef.empty:
        raise Unsupported("no clinical variable is known")
    return Fitted(ClinicalModel(coef=fit.coef.to_dict(), mean=fit.mean.to_dict()), fit(x), fit(x.loc[outcome.index]))


def fit_ridge(layer: str, x: pd.DataFrame, outcome: pd.DataFrame, seed: int) -> Fitted:
    train, outcome = _training(x, outcome)
    train = train.loc[:, train.count() >= LEAST_IN_MEAN]
    if not train.shape[1]:
        raise Unsupported("no feature is measured in enough patients")
    scale = FrozenScale.fit(train, layer)
    z = scale.apply(x)
    training_z = z.loc[train.index]
    fit = ridge_cox(training_z, outcome, folds=_RIDGE_FOLDS, seed=seed, tolerance=1e-5)
    model = RidgeModel.model_construct(scale=scale, coef=fit.coef.tolist(), offset=float(training_z.mean() @ fit.coef))
    return Fitted(model, model.risk(z), pd.Series(fit.held_out, train.index))


def fit_method(name: str, x: pd.DataFrame, learner: Learner, outcome: pd.DataFrame, seed: int) -> Fitted:
    train, outcome = _training(x, outcome)
    whole: Any = learner(train, outcome, seed)
    folds = stratified_folds(outcome["event"].to_numpy(), _METHOD_FOLDS, random_stream(seed, name))
    inner = [
        learner(train[folds != fold], outcome[folds != fold], seed)(train[folds == fold])[name]
        for fold in range(_METHOD_FOLDS)
    ]
    return Fitted(whole.model, whole(x)[name], pd.concat(inner))


def weigh(out_of_fold: pd.DataFrame, outcome: pd.DataFrame) -> pd.Series:
    """A Cox model of the parts' scores, without any part that would count against its own direction."""
    while True:
        fit = fit_linear_risk(out_of_fold, outcome, ridge=_SHRINKAGE)
        if not (fit.coef < 0).any():
            return fit.coef
        out_of_fold = out_of_fold.drop(columns=(fit.coef / fit.se).idxmin())


@dataclass(frozen=True)
class Stack:
    model: StackModel
    scores: pd.DataFrame

    def __call__(self, x: pd.DataFrame) -> pd.DataFrame:
        scores = self.scores.reindex(x.index)
        risk, alone = self.model.combine(scores), scores.drop(columns=CLINICAL, errors="ignore").fillna(0)
        risks = {MODEL: risk, Column(Role.GROUP, MODEL): (risk > self.model.cutoff).astype(float)}
        return pd.DataFrame(risks | {Column(Role.VARIANT, MODEL, f"{name} alone"): alone[name] for name in alone})


def learn(fitters: dict[str, Fitter], _: pd.DataFrame, outcome: pd.DataFrame, seed: int) -> Stack:
    """Each fitter holds its own features, and gets the training patients' outcomes only."""
    fitted = {}
    for name, fitter in fitters.items():
        try:
            fitted[name] = fitter(outcome, seed)
        except Unsupported:
            continue
    scores = pd.DataFrame({name: part.scores for name, part in fitted.items()})
    inner = pd.DataFrame({name: part.out_of_fold for name, part in fitted.items() if part.model}, outcome.index).fillna(
        0
    )
    parts = {
        name: Part.model_construct(weight=float(weight), spread=float(inner[name].std()), model=fitted[name].model)
        for name, weight in weigh(inner, outcome).items()
    }
    model = StackModel(parts=parts, cutoff=0)
    cutoff = float(model.combine(scores.reindex(outcome.index)).median())
    return Stack(model.model_copy(update={"cutoff": cutoff}), scores)
