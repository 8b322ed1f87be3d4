"""Fit one part of the combined model on training patients: the clinic, a layer, or another method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hnsc_dist.contracts.privacy import LEAST_IN_MEAN
from hnsc_dist.contracts.scaling import FrozenScale
from hnsc_dist.engine import random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.combined.borrowing import Loan
from hnsc_dist.methods.combined.model import ClinicalModel, RidgeModel
from hnsc_dist.stats.covariates import Coding
from hnsc_dist.stats.cox_models import fit_linear_risk
from hnsc_dist.stats.held_out import MIN_EVENTS, Learner
from hnsc_dist.stats.outcome import stratified_folds
from hnsc_dist.stats.penalized import ridge_with_prior

# What a part's score can be learned from.
OWN, PROGRESSION, BORROWED = "this endpoint", "progression", "other cancers"
_RIDGE_FOLDS, _METHOD_FOLDS = 10, 3
_LEAST_EVENTS = MIN_EVENTS // 2
# Of the log hazard that one layer explains. Held-out C is the same from 0.15 to 0.4, and when it is cross-validated.
_PRIOR_VARIANCE = 0.4


@dataclass(frozen=True)
class Fitted:
    scores: pd.DataFrame
    """For every patient who has the part's data, with a column for each thing that a score was learned from."""
    out_of_fold: pd.DataFrame
    """For the training patients among them."""
    blend: Callable[[pd.Series], Any]
    """From the columns' shares to the one model that gives their weighted mean."""
    borrowed_weight: float = 0
    """What the lenders expect the weight of the `BORROWED` score to be."""


Fitter = Callable[[pd.DataFrame, int], Fitted]


def _training(x: pd.DataFrame, outcome: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    outcome = outcome[outcome.index.isin(x.index)]
    if outcome["event"].sum() < _LEAST_EVENTS:
        raise Unsupported("too few events")
    return x.loc[outcome.index], outcome


def fit_clinical(coding: Coding, x: pd.DataFrame, loan: Loan | None, outcome: pd.DataFrame, _: int) -> Fitted:
    """So few coefficients barely overfit, and their own fit stands in for an out-of-fold one."""
    fit = fit_linear_risk(*_training(x, outcome))
    if fit.coef.empty:
        raise Unsupported("no clinical variable is known")
    coef = fit.coef.to_frame(OWN)
    if loan:
        # Of a variable that the lenders lack, such as HPV status, the cohort's own estimate is all that there is.
        coef[BORROWED] = loan.coef.reindex(coef.index).fillna(fit.coef)
    scores = (x[coef.index] - fit.mean).fillna(0) @ coef

    def blend(shares: pd.Series) -> ClinicalModel:
        return ClinicalModel(coef=(coef @ shares).to_dict(), mean=fit.mean.to_dict(), coding=coding)

    return Fitted(scores, scores.loc[outcome.index], blend, loan.weight if loan else 0)


@dataclass(frozen=True)
class RidgeFitter:
    layer: str
    x: pd.DataFrame
    own: pd.Index
    """The features to learn from. The others are there for the loan."""
    progression: pd.DataFrame
    loan: Loan | None

    def _outcomes(self, outcome: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """A tumor's biology shows in progression too, which is seen sooner and more often than death."""
        progression = self.progression[self.progression.index.isin(outcome.index)]
        if progression["event"].sum() < _LEAST_EVENTS or progression.equals(outcome):
            return {OWN: outcome}
        return {OWN: outcome, PROGRESSION: progression}

    def __call__(self, outcome: pd.DataFrame, seed: int) -> Fitted:
        train, outcome = _training(self.x, outcome)
        train = train.loc[:, train.count() >= LEAST_IN_MEAN]
        if not (own := train.columns.isin(self.own)).any():
            raise Unsupported("no feature is measured in enough patients")
        scale = FrozenScale.fit(train, self.layer)
        z = scale.apply(self.x)
        training_z = z.loc[train.index]
        learned, out_of_fold = ridge_with_prior(
            training_z.loc[:, own], self._outcomes(outcome), variance=_PRIOR_VARIANCE, folds=_RIDGE_FOLDS, seed=seed
        )
        coef = learned.reindex(z.columns, fill_value=0.0)
        if self.loan:
            coef[BORROWED] = self.loan.coef.reindex(z.columns, fill_value=0.0)
        offsets = training_z.mean() @ coef
        scores = z @ coef - offsets
        if self.loan:
            out_of_fold[BORROWED] = scores[BORROWED]

        def blend(shares: pd.Series) -> RidgeModel:
            return RidgeModel.model_construct(
                scale=scale, coef=(coef @ shares).tolist(), offset=float(offsets @ shares)
            )

        return Fitted(scores, out_of_fold, blend, self.loan.weight if self.loan else 0)


def fit_method(name: str, x: pd.DataFrame, learner: Learner, outcome: pd.DataFrame, seed: int) -> Fitted:
    """The method's own held-out scores cannot be reused: they come from models that saw the outer fold's outcomes."""
    train, outcome = _training(x, outcome)
    whole: Any = learner(train, outcome, seed)
    if not whole.model:
        raise Unsupported("it gives no model")
    folds = stratified_folds(outcome["event"].to_numpy(), _METHOD_FOLDS, random_stream(seed, name))
    inner = [
        learner(train[folds != fold], outcome[folds != fold], seed)(train[folds == fold])[name]
        for fold in range(_METHOD_FOLDS)
    ]
    return Fitted(whole(x)[name].to_frame(OWN), pd.concat(inner).to_frame(OWN), lambda _: whole.model)
