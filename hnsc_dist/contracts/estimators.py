"""Any scikit-learn or scikit-survival estimator as a learner, and what it is given for censored times."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from hnsc_dist.engine import random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.cox_models import LinearRisk, fit_linear_risk
from hnsc_dist.stats.outcome import risk_sets, stratified_folds
from hnsc_dist.stats.roles import Column, Role

SURVIVAL, REGRESSOR, CLASSIFIER = "survival", "regressor", "classifier"
TARGETS = {
    SURVIVAL: "each patient's event and time",
    REGRESSOR: "each patient's martingale residual: the event, less the Nelson-Aalen hazard at the end of follow-up",
    CLASSIFIER: "whether the event came by the median follow-up time, without the patients censored before it",
}
_INNER_FOLDS = 3
# For one standard deviation of the score. It is kept above 0, so that the estimator's order of patients is never lost.
_LEAST_LOG_HAZARD = 0.01


def innermost(estimator: Any) -> Any:
    """The last step of a pipeline, or what a search by cross-validation tunes."""
    if isinstance(estimator, Pipeline):
        return innermost(estimator[-1])
    is_search = {"estimator", "cv"} <= estimator.get_params(deep=False).keys()
    return innermost(estimator.estimator) if is_search and estimator.estimator is not None else estimator


def _of_sksurv(estimator: Any) -> bool:
    return any(kind.__module__.partition(".")[0] == "sksurv" for kind in type(estimator).__mro__)


def kind_of(estimator: Any) -> str:
    """Some of scikit-survival's estimators descend from a regressor or a classifier, but take times all the same."""
    if _of_sksurv(innermost(estimator)):
        return SURVIVAL
    return CLASSIFIER if is_classifier(estimator) else REGRESSOR if is_regressor(estimator) else SURVIVAL


def target(kind: str, outcome: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Which patients an estimator is fitted on, and their `y`."""
    time, event = outcome["time"].to_numpy(float), outcome["event"].to_numpy(bool)
    everyone = np.ones(len(time), bool)
    if kind == REGRESSOR:
        return everyone, event - risk_sets(outcome).cumulative_hazard(np.zeros(len(time)), time)
    if kind == CLASSIFIER:
        early = time <= np.median(time)
        known = event | ~early
        return known, early[known].astype(int)
    return everyone, np.array(list(zip(event, time, strict=True)), [("event", bool), ("time", float)])


@dataclass(frozen=True)
class Scorer:
    """A fitted estimator, whose score is higher for a higher risk."""

    estimator: Any
    medians: pd.Series
    """Of the training patients. They stand in for missing values."""

    @classmethod
    def fit(cls, template: Any, x: pd.DataFrame, outcome: pd.DataFrame, seed: int) -> Self:
        estimator, medians = clone(template), x.median().dropna()
        unseeded = [name for name, to in estimator.get_params().items() if name.endswith("random_state") and to is None]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        scorer = cls(estimator, medians)
        rows, y = target(kind_of(estimator), outcome)
        try:
            estimator.fit(scorer._filled(x[rows]), y)
        except (ValueError, ArithmeticError) as error:
            raise Unsupported(f"{type(estimator).__name__} could not be fitted: {error}") from error
        return scorer

    def _filled(self, x: pd.DataFrame) -> pd.DataFrame:
        values = x.reindex(columns=self.medians.index).to_numpy(float)
        return pd.DataFrame(np.where(np.isnan(values), self.medians, values), x.index, self.medians.index)

    def __call__(self, x: pd.DataFrame) -> pd.Series:
        estimator, filled = self.estimator, self._filled(x)
        if kind_of(estimator) != CLASSIFIER:
            # scikit-survival marks so the estimators that predict a time, which falls as the risk rises.
            is_risk = getattr(innermost(getattr(estimator, "best_estimator_", estimator)), "_predict_risk_score", True)
            scores = np.ravel(estimator.predict(filled)) * (1 if is_risk else -1)
        elif hasattr(estimator, "decision_function"):
            scores = estimator.decision_function(filled)
        else:
            scores = estimator.predict_proba(filled)[:, -1]
        if not np.isfinite(scores).all():
            raise Unsupported(f"{type(estimator).__name__} gave predictions that are not finite.")
        return pd.Series(scores, x.index, float)


@dataclass(frozen=True)
class Fit:
    name: str
    scorer: Scorer
    mean: float
    slope: float
    """The log hazard is `slope` times the score's distance from its `mean`."""
    with_clinic: LinearRisk
    cutoff: float

    def risk(self, features: pd.DataFrame) -> pd.Series:
        return self.slope * (self.scorer(features) - self.mean)

    def __call__(self, x: pd.DataFrame) -> pd.DataFrame:
        risk = self.risk(x["feature"])
        return pd.DataFrame(
            {
                self.name: risk,
                Column(Role.WITH_CLINIC, self.name): self.with_clinic(_clinical(x).assign(risk=risk)),
                Column(Role.GROUP, self.name): (risk > self.cutoff).astype(float),
            }
        )


def _clinical(x: pd.DataFrame) -> pd.DataFrame:
    return x["clinical"] if "clinical" in x else pd.DataFrame(index=x.index)


def learn(template: Any, name: str, x: pd.DataFrame, outcome: pd.DataFrame, seed: int) -> Fit:
    """`x` has the columns of "feature" and "clinical".

    The score becomes a log hazard, and is weighed beside the clinic, by inner folds: in-sample it would look perfect.
    """
    features = x["feature"]
    scorer = Scorer.fit(template, features, outcome, seed)
    folds = stratified_folds(outcome["event"].to_numpy(), _INNER_FOLDS, random_stream(seed, "estimator"))
    parts = [
        Scorer.fit(template, features[folds != fold], outcome[folds != fold], seed)(features[folds == fold])
        for fold in range(_INNER_FOLDS)
    ]
    # Each inner model has its own level, which says nothing of its patients.
    honest = pd.concat([part - part.mean() for part in parts])[x.index]
    scores = scorer(features)
    least = _LEAST_LOG_HAZARD / spread if (spread := max(honest.std(), scores.std())) > 1e-12 else 0.0
    slope = max(fit_linear_risk(honest.to_frame("score"), outcome).coef.get("score", 0.0), least)
    with_clinic = fit_linear_risk(_clinical(x).assign(risk=slope * honest), outcome)
    if with_clinic.coef.get("risk", 0.0) < 0:
        with_clinic = fit_linear_risk(_clinical(x), outcome)
    return Fit(name, scorer, scores.mean(), slope, with_clinic, slope * (scores.median() - scores.mean()))
