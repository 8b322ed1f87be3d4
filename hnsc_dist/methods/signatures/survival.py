"""Each signature's hazard ratio, alone and beside the clinic. A score fixed beforehand is tested on all patients."""

import numpy as np
import pandas as pd

from hnsc_dist.annotation.published import Scored
from hnsc_dist.contracts.covariates import coding_of
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import map_tasks
from hnsc_dist.errors import Unsupported, attempt
from hnsc_dist.methods.signatures.random_sets import Trial, p_against_random, q_against_random
from hnsc_dist.methods.signatures.settings import Settings
from hnsc_dist.stats.accuracy import Z95
from hnsc_dist.stats.cox_models import cox_table, fit_linear_risk
from hnsc_dist.stats.fdr import q_values
from hnsc_dist.stats.penalized import expected_events
from hnsc_dist.stats.screens import cox_screen
from hnsc_dist.stats.survival import GroupSurvival, compare_survival

ALONE, WITH_CLINIC = "alone", "with clinic"
LEAST_EVENTS = 10
_ESTIMATES = ["patients", "hazard_ratio", "low", "high", "p"]
_SCORE = "signature score"
_CURVES = 4


def _alone(scores: pd.DataFrame, outcome: pd.DataFrame) -> pd.DataFrame:
    fits = cox_screen(scores, outcome)
    coef, margin = fits["coef"], Z95 * fits["se"]
    ratios = {"hazard_ratio": np.exp(coef), "low": np.exp(coef - margin), "high": np.exp(coef + margin)}
    return fits.assign(patients=len(outcome), **ratios)[_ESTIMATES]


def _adjusted(score: pd.Series, covariates: pd.DataFrame, outcome: pd.DataFrame) -> pd.Series:
    table = cox_table(pd.concat([score.rename(_SCORE), covariates], axis=1), outcome)
    return table.set_index("covariate").reindex([_SCORE])[_ESTIMATES].iloc[0].rename(score.name).astype(float)


def _residuals(outcome: pd.DataFrame, risk: np.ndarray) -> pd.Series:
    return outcome["event"] - expected_events(risk, outcome)


def hazard_ratios(cohort: Cohort, scored: Scored, pool: pd.DataFrame, settings: Settings, seed: int) -> pd.DataFrame:
    """A row for each signature, endpoint and model. `q` is corrected for all the rows."""
    scores, coding = (scored.scores - scored.scores.mean()) / scored.scores.std(), coding_of(cohort)
    tests, residuals = {}, {}
    for endpoint in dict.fromkeys(settings.endpoints):
        outcome = cohort.select(cohort.patients.isin(scores.index)).outcome(endpoint)
        if outcome["event"].sum() < LEAST_EVENTS:
            continue
        followed, clinical = scores.loc[outcome.index], cohort.clinical.loc[outcome.index]
        tests[endpoint, ALONE] = _alone(followed, outcome)
        residuals[endpoint, ALONE] = _residuals(outcome, np.zeros(len(outcome)))
        clinic = fit_linear_risk(covariates := coding.encode(clinical), outcome)
        if len(clinic.coef):
            each = [followed[name] for name in followed]
            rows = map_tasks(_adjusted, each, coding.for_table(clinical), outcome, label="Hazard ratios")
            tests[endpoint, WITH_CLINIC] = pd.DataFrame(list(rows))
            residuals[endpoint, WITH_CLINIC] = _residuals(outcome, clinic(covariates).to_numpy())
    if not tests:
        raise Unsupported(f"that needs {LEAST_EVENTS} events among the patients with expression")
    trial = Trial(scored, pool, pd.DataFrame(residuals).fillna(0))
    p_random = p_against_random([trial], settings.random_sets, seed)
    parts = {key: table.assign(p_random=p_random[key]).sort_values("p") for key, table in tests.items()}
    table = pd.concat(parts, names=["endpoint", "model", "signature"]).reset_index()
    table = table.assign(q=q_values(table["p"]), q_random=q_against_random(table["p"], table["p_random"])).astype(
        {"patients": "Int64"}
    )
    return table[["signature", "endpoint", "model", *_ESTIMATES, "q", "p_random", "q_random"]]


def median_splits(cohort: Cohort, scores: pd.DataFrame, ratios: pd.DataFrame) -> dict[str, GroupSurvival]:
    """The curves of the strongest signatures for the first endpoint. No cut-off is searched for."""
    endpoint = ratios["endpoint"].iloc[0]
    strongest = ratios["signature"][(ratios["endpoint"] == endpoint) & (ratios["model"] == ALONE)][:_CURVES]
    halves = {name: (scores[name] > scores[name].median()).map({True: "high", False: "low"}) for name in strongest}
    curves = {name: attempt(compare_survival, groups, cohort.outcome(endpoint)) for name, groups in halves.items()}
    return {name: survival for name, survival in curves.items() if survival}
