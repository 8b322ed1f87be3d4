"""Fit every part on training patients, and weigh the parts by their out-of-fold scores among those same patients.

The weights are a Cox model of the scores, in which none may be negative. Each weight has a normal prior. For a score
that the cohort learned from a layer it is around 0, and for the clinic's around 1, so a small cohort stays near its
clinical model. For a borrowed score it is around what the score was worth among the lenders.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.contracts.model import is_high
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.combined.model import MODEL, Part, StackModel
from hnsc_dist.methods.combined.parts import BORROWED, OWN, PROGRESSION, Fitted, Fitter
from hnsc_dist.stats.evaluation import CLINICAL
from hnsc_dist.stats.penalized import nonnegative_cox
from hnsc_dist.stats.roles import Column, Role

WITHOUT_BORROWING = Column(Role.VARIANT, MODEL, "without borrowing")
# Per standard deviation of a score. Held-out C barely moves between 0.13 and 0.45.
_PRIOR_DEVIATION = 0.22
# As a share of an expected weight: about how much a borrowed score's worth differs between TCGA's cancers.
_RELATIVE_DEVIATION = 0.5
# A layer's two own scores are much alike. With independent priors, noise would give one of them all the weight.
_TIE = 0.8


def _expected_weights(scores: pd.Index, fitted: dict[str, Fitted]) -> pd.Series:
    expected = pd.Series([fitted[name].borrowed_weight if kind == BORROWED else 0.0 for name, kind in scores], scores)
    # A borrowed clinical score stands in for the cohort's own, which would otherwise count twice.
    if CLINICAL in fitted and (CLINICAL, BORROWED) not in scores:
        expected[CLINICAL, OWN] = 1.0
    return expected


def _prior_covariance(scores: pd.Index, mean: np.ndarray) -> np.ndarray:
    covariance = np.diag(np.where(mean > 0, _RELATIVE_DEVIATION * mean, _PRIOR_DEVIATION) ** 2)
    for name, kind in scores:
        if kind == PROGRESSION and (name, OWN) in scores:
            pair = scores.get_indexer([(name, OWN), (name, PROGRESSION)])
            # The sum of the two weights keeps the variance that it would have without the tie.
            covariance[np.ix_(pair, pair)] = np.array([[1, _TIE], [_TIE, 1]]) * _PRIOR_DEVIATION**2 / (1 + _TIE)
    return covariance


def _weigh(out_of_fold: pd.DataFrame, outcome: pd.DataFrame, fitted: dict[str, Fitted]) -> pd.Series:
    """The weight of each column: a part, and what its score was learned from."""
    expected, spread = _expected_weights(out_of_fold.columns, fitted), out_of_fold.std()
    varying = spread.index[spread > 1e-9]
    weights = pd.Series(0.0, spread.index)
    if len(varying):
        mean = (expected * spread)[varying].to_numpy()
        standard = (out_of_fold[varying] / spread[varying]).to_numpy(float)
        weights[varying] = nonnegative_cox(standard, outcome, mean, _prior_covariance(varying, mean)) / spread[varying]
    return weights


@dataclass(frozen=True)
class Stack:
    model: StackModel
    risk: pd.Series
    variants: pd.DataFrame
    """Both are by patient. A variant is named by what sets it apart."""
    sources: pd.DataFrame
    """For each `part`, and what it was `learned_from`: its `weight`, and its `say` in the sum."""

    def __call__(self, x: pd.DataFrame) -> pd.DataFrame:
        risk, variants = self.risk.reindex(x.index, fill_value=0), self.variants.reindex(x.index).fillna(0)
        risks = {MODEL: risk, Column(Role.GROUP, MODEL): is_high(risk, self.model.cutoff).astype(float)}
        return pd.DataFrame(risks | {Column(Role.VARIANT, MODEL, name): variants[name] for name in variants})


def _part(fitted: Fitted, weights: pd.Series, out_of_fold: pd.DataFrame) -> Part:
    shares = weights / weights.sum()
    spread = float((out_of_fold @ shares).std())
    return Part.model_construct(weight=float(weights.sum()), spread=spread, model=fitted.blend(shares))


def learn(fitters: dict[str, Fitter], _: pd.DataFrame, outcome: pd.DataFrame, seed: int) -> Stack:
    """Each fitter holds its own features, and is told which patients to learn from by their outcomes."""
    fitted = {}
    for name, fitter in fitters.items():
        with suppress(Unsupported):
            fitted[name] = fitter(outcome, seed)
    if not fitted:
        raise Unsupported("No part of the combined model can be fitted.")
    # A patient who lacks a part's data counts as average in it.
    scores = pd.concat({name: part.scores for name, part in fitted.items()}, axis=1).fillna(0)
    inner = pd.concat({name: part.out_of_fold for name, part in fitted.items()}, axis=1)
    inner = inner.reindex(outcome.index).fillna(0)
    weights = _weigh(inner, outcome, fitted)
    risk = (scores @ weights).round(10).rename("risk")
    model = StackModel(
        parts={name: _part(part, weights[name], inner[name]) for name, part in fitted.items() if weights[name].any()},
        cutoff=float(risk.reindex(outcome.index, fill_value=0).median()),
    )
    variants = {f"{name} alone": scores[name, OWN] for name in fitted if name != CLINICAL}
    if len(own := [column for column in inner if column[1] != BORROWED]) < inner.shape[1]:
        variants[WITHOUT_BORROWING.detail] = scores[own] @ _weigh(inner[own], outcome, fitted)
    sources = pd.DataFrame({"weight": weights, "say": weights * inner.std()}).rename_axis(["part", "learned_from"])
    return Stack(model, risk, pd.DataFrame(variants), sources.reset_index())
