"""One frozen model tested in one cohort on one endpoint, and several such tests pooled."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr

from hnsc_dist.contracts.model import Model
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.question import POOLED_COHORTS
from hnsc_dist.stats.accuracy import Z95
from hnsc_dist.stats.covariates import Coding
from hnsc_dist.stats.cox_models import cox_table
from hnsc_dist.stats.evaluation import YEAR, Evaluation
from hnsc_dist.stats.meta_analysis import random_effects

_C, _GAIN = ["c_index", "low", "high"], ["gain", "gain_low", "gain_high"]
_RATIO = ["hazard_ratio", "hazard_ratio_low", "hazard_ratio_high"]
COLUMNS = [
    *("model", "cohort", "endpoint", "patients", "events", *_C, "p", *_GAIN, *_RATIO, "adjusted_for"),
    *("calibration_slope", "years", "auc", "observed_to_expected", "i_squared", "fitted_for"),
]
_PREFERRED_YEARS = 3


def _ratio(risk: pd.Series, covariates: pd.DataFrame, outcome: pd.DataFrame) -> pd.Series:
    """The hazard ratio for one unit of risk, and its limits. NaN where it is infinite, as when a group has no event."""
    table = cox_table(pd.concat([risk, covariates], axis=1), outcome)
    first = table[table["covariate"] == risk.name].reindex([0]).iloc[0]
    return first[["hazard_ratio", "low", "high"]].astype(float).set_axis(_RATIO)


@dataclass(frozen=True)
class Trial:
    model: str
    cohort: str
    evaluation: Evaluation
    row: dict[str, Any]
    """Its row of the validation table."""

    @classmethod
    def of(cls, model: Model, risk: pd.Series, name: str, cohort: Cohort, endpoint: str) -> Self:
        """Raises `Unsupported` where there are too few events, or all risks are equal."""
        evaluation = model.validated(cohort, risk, endpoint)
        outcome, method = evaluation.outcome, model.method
        risk = risk[outcome.index].rename(method)
        row = evaluation.row(method).reindex(["patients", "events", *_C, "p", *_GAIN]).to_dict()
        row |= {"model": method, "cohort": name, "endpoint": endpoint, "fitted_for": model.endpoint}
        clinical = cohort.clinical.loc[outcome.index]
        covariates = Coding.of(clinical, evaluation.covariates).for_table(clinical)
        # For one standard deviation of the risk in this cohort, so that models and cohorts can be compared.
        row |= _ratio(risk / risk.std(), covariates, outcome).to_dict()
        row["adjusted_for"] = ", ".join(evaluation.covariates)
        baseline = model.baseline if endpoint == model.endpoint else None
        if baseline and baseline.slope:
            row["calibration_slope"] = np.log(_ratio(risk, clinical[[]], outcome).iloc[0]) / baseline.slope
        if horizons := evaluation.horizons:
            years = row["years"] = _PREFERRED_YEARS if _PREFERRED_YEARS in horizons else horizons[-1]
            row["auc"] = evaluation.ranked(evaluation.followup.auc, method, years * YEAR).value
            if baseline and years * YEAR <= baseline.days[-1]:
                observed = evaluation.followup.observed_risk(np.ones(len(outcome), bool), years * YEAR)[0]
                row["observed_to_expected"] = observed / (1 - baseline.at(risk, years * YEAR)["event_free"].mean())
        return cls(method, name, evaluation, row)

    def labeled(self, table: pd.DataFrame) -> pd.DataFrame:
        labels = {"model": self.model, "cohort": self.cohort, "endpoint": self.evaluation.endpoint}
        return pd.DataFrame(labels, table.index).join(table.drop(columns=list(labels), errors="ignore"))

    @property
    def risks(self) -> pd.DataFrame:
        scored = self.evaluation.outcome.assign(risk=self.evaluation.held_out[0][self.model])
        return scored.rename_axis("patient").reset_index()

    @property
    def horizons(self) -> pd.DataFrame:
        table = self.evaluation.by_horizon
        return table[table["model"] == self.model]

    @property
    def calibration(self) -> pd.DataFrame:
        table = self.evaluation.calibration(self.model)
        return table.reindex(columns=["years", "predicted", "observed", "low", "high"]).dropna()

    @property
    def roc(self) -> pd.DataFrame:
        risk, followup = self.evaluation.held_out[0][self.model], self.evaluation.followup
        curves = [followup.roc(risk, years * YEAR).assign(years=years) for years in self.evaluation.horizons]
        columns = ["years", "false_positive_rate", "sensitivity"]
        return pd.concat(curves, ignore_index=True)[columns] if curves else pd.DataFrame(columns=columns)


def _errors(limits: pd.DataFrame) -> pd.Series:
    """From estimates with their limits. The wider side counts, since the other may have been cut at a bound."""
    value, low, high = (column for _, column in limits.astype(float).items())
    return np.maximum(value - low, high - value) / Z95


def pooled_row(rows: pd.DataFrame) -> dict[str, Any]:
    """Of one model and endpoint. C is pooled as a logit and the hazard ratio as a logarithm."""
    c, ratios = rows["c_index"].astype(float), np.log(rows[_RATIO].astype(float))
    concordance = random_effects(logit(c), _errors(rows[_C]) / (c * (1 - c)))
    row = rows.iloc[0][["model", "endpoint", "fitted_for"]].to_dict() | rows[["patients", "events"]].sum().to_dict()
    row |= dict(zip(_C, expit(concordance.interval), strict=True))
    row |= dict(zip(_GAIN, random_effects(rows["gain"], _errors(rows[_GAIN])).interval, strict=True))
    row |= dict(zip(_RATIO, np.exp(random_effects(ratios["hazard_ratio"], _errors(ratios)).interval), strict=True))
    return row | {
        "cohort": POOLED_COHORTS,
        "p": ndtr(-concordance.value / concordance.se),
        "i_squared": concordance.i_squared,
    }
