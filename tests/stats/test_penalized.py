import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from hnsc_dist.stats.penalized import nonnegative_cox, ridge_with_prior


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.standard_normal((150, 3)), columns=list("abc"))
    x = (x - x.mean()) / x.std(ddof=0)
    time = rng.exponential(size=150) / np.exp(x @ [0.8, 0.4, -0.6])
    return x, pd.DataFrame({"time": time, "event": rng.random(150) < 0.7})


def test_a_prior_variance_is_the_ridge_penalty_of_lifelines(patients):
    x, outcome = patients
    coef, _ = ridge_with_prior(x, {"os": outcome}, variance=0.1, folds=5, seed=0)
    expected = CoxPHFitter(penalizer=3 / 0.1 / 150).fit(x.join(outcome), "time", "event").params_
    np.testing.assert_allclose(coef["os"], expected, atol=3e-3)


def test_a_coefficient_that_would_be_negative_is_zero_and_the_others_are_fitted_without_it(patients):
    x, outcome = patients
    found = nonnegative_cox(x.to_numpy(), outcome, np.zeros(3), 1e8 * np.eye(3))
    expected = CoxPHFitter().fit(x[["a", "b"]].join(outcome), "time", "event").params_
    np.testing.assert_allclose(found, [*expected, 0], atol=1e-4)


def test_a_narrow_prior_holds_the_coefficients_at_its_mean(patients):
    x, outcome = patients
    np.testing.assert_allclose(nonnegative_cox(x.to_numpy(), outcome, np.ones(3), 1e-6 * np.eye(3)), 1, atol=1e-3)
