"""What is learned from training patients: each signature's direction and strength, and which one is the best."""

from dataclasses import dataclass

import pandas as pd

from hnsc_dist.contracts.model import is_high
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.signatures.model import MODEL
from hnsc_dist.stats.cox_models import LinearRisk, fit_linear_risk
from hnsc_dist.stats.roles import Column, Role

# A covariate cannot have this name.
_SCORE = ""


def _beside(covariates: pd.DataFrame, score: pd.Series) -> pd.DataFrame:
    return covariates.loc[score.index].assign(**{_SCORE: score})


@dataclass(frozen=True)
class Fits:
    covariates: pd.DataFrame
    alone: dict[str, LinearRisk]
    with_clinic: dict[str, LinearRisk]
    best: str
    cutoff: float

    def __call__(self, scores: pd.DataFrame) -> pd.DataFrame:
        risks = {}
        for name, fit in self.alone.items():
            rival = Column(Role.RIVAL, name)
            risks[rival] = fit(scores)
            risks[Column(Role.WITH_CLINIC, rival.name)] = self.with_clinic[name](_beside(self.covariates, scores[name]))
        best = risks[Column(Role.RIVAL, self.best)]
        return pd.DataFrame({MODEL: best, Column(Role.GROUP, MODEL): is_high(best, self.cutoff).astype(float)} | risks)


def learn(covariates: pd.DataFrame, scores: pd.DataFrame, outcome: pd.DataFrame, _: int) -> Fits:
    """The best is chosen anew in every fold, so its held-out accuracy pays for the choice."""
    alone = {name: fit_linear_risk(scores[[name]], outcome) for name in scores}
    with_clinic = {name: fit_linear_risk(_beside(covariates, scores[name]), outcome) for name in scores}
    strengths = pd.concat([(fit.coef / fit.se).abs() for fit in alone.values()])
    if strengths.empty:
        raise Unsupported("No signature varies among the patients with follow-up.")
    best = strengths.idxmax()
    return Fits(covariates, alone, with_clinic, best, float(alone[best](scores).median()))
