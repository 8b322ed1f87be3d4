import numpy as np
import pandas as pd
import pytest
from lifelines import NelsonAalenFitter
from lifelines.utils import concordance_index
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hnsc_dist as hd
from hnsc_dist.contracts.estimators import REGRESSOR, target
from hnsc_dist.contracts.own_model import evaluate
from tests.tables import GENES, cohort_of, study_of, tumors

QUICK = {"folds": 3, "repeats": 1}
EXPRESSION, CLINICAL = tumors(150, seed=1, effect=2)


class FirstGene(BaseEstimator):
    """Takes what scikit-survival's estimators take."""

    def fit(self, x, y):
        assert [y.dtype[place].kind for place in range(2)] == ["b", "f"] and len(x) == len(y)
        return self

    def predict(self, x):
        return x["G000"].to_numpy()


class FirstGeneAsTime(FirstGene):
    _predict_risk_score = False

    def predict(self, x):
        return -super().predict(x)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    gaps = EXPRESSION.copy()
    gaps.iloc[::7, 5] = np.nan
    expression, clinical = tumors(80, seed=2, prefix="N", effect=2)
    others = {"array": study_of(0.5 * expression[GENES[:100]] + 3, clinical)}
    return cohort_of(tmp_path_factory.mktemp("own"), gaps, CLINICAL, other_cohorts=others)


@pytest.mark.parametrize("estimator", [FirstGene(), FirstGeneAsTime()])
def test_an_estimators_order_of_patients_is_kept(cohort, estimator):
    result = evaluate(estimator, cohort, name="mine", **QUICK)
    risk, outcome = result.patients.set_index("patient")["risk"], cohort.outcome()
    assert risk.corr(EXPRESSION["G000"]) == pytest.approx(1)
    expected = concordance_index(outcome["time"], -EXPRESSION["G000"], outcome["event"])
    assert result.evaluation.set_index("model").loc["mine", "c_index_in_sample"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("last", [Ridge(alpha=300), LogisticRegression(C=0.01)])
def test_regressors_and_classifiers_find_the_planted_program(cohort, last):
    table = evaluate(make_pipeline(StandardScaler(), last), cohort, **QUICK).evaluation.set_index("model")
    name = type(last).__name__
    assert table.loc[f"{name} + clinical", "c_index"] > table.loc[name, "c_index"] > 0.65
    assert table.loc[name, "brier"] < table.loc["no covariates", "brier"]


def test_a_regressor_is_given_martingale_residuals(cohort):
    outcome = cohort.outcome()
    hazard = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(outcome["time"], outcome["event"])
    expected = outcome["event"] - hazard.cumulative_hazard_at_times(outcome["time"]).to_numpy()
    np.testing.assert_allclose(target(REGRESSOR, outcome)[1], expected, atol=1e-9)


def test_the_folds_and_the_clinical_model_are_the_methods(cohort):
    mine, theirs = evaluate(Ridge(), cohort, **QUICK), hd.gene_pairs.run(cohort, endpoints=["os"], **QUICK)
    pd.testing.assert_frame_equal(
        *(one.tables()["held_out"][["patient", "fold", "clinical"]] for one in (mine, theirs))
    )
    assert mine.plot() is not None


def test_an_estimator_that_memorizes_is_at_chance_on_noise(cohort):
    row = evaluate(KNeighborsRegressor(1), cohort, features=GENES[12:], **QUICK).evaluation.iloc[0]
    assert row["c_index_in_sample"] > 0.8 and row["low"] < 0.5 < row["high"]


def test_a_seed_fixes_a_random_estimator_and_leaves_the_users_own_alone(cohort):
    forest = RandomForestRegressor(2, max_features=5)
    first, second = (evaluate(forest, cohort, folds=2, repeats=1) for _ in range(2))
    assert first.patients.equals(second.patients) and first.name == "RandomForestRegressor"
    assert forest.random_state is None and not hasattr(forest, "estimators_")


def test_an_estimator_is_tested_in_the_validation_cohorts(cohort):
    result = evaluate(Ridge(alpha=300), hd.cohort(cohort.cube, validate_in=["array"]), **QUICK)
    assert result.estimator.n_features_in_ == 100
    assert result.tables()["validation"].set_index("cohort").loc["array", "c_index"] > 0.65


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (Ridge, {}, "takes an estimator"),
        (Ridge(), {"layers": ["expresion"]}, "Did you mean 'expression'"),
        (Ridge(), {"features": ["NONE"]}, "None of the features"),
        (Ridge(alpha=-1), {}, "Ridge could not be fitted: .*alpha"),
    ],
)
def test_a_mistake_is_named(cohort, estimator, options, message):
    with pytest.raises(hd.UserError, match=message):
        evaluate(estimator, cohort, **options, **QUICK)
