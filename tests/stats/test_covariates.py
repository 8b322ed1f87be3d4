from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import hnsc_dist as hd
from hnsc_dist.contracts.baseline import Baseline, held_out_slope
from hnsc_dist.stats.confounding import accuracy_within, explanation_of_groups
from hnsc_dist.stats.covariates import Coding, strata
from hnsc_dist.stats.meta_analysis import random_effects
from tests.conftest import r_answer

DATA = r_answer("covariates_input")
OUTCOME = DATA[["time", "event"]]


def test_categories_get_the_hazard_ratios_of_r():
    table = hd.stats.cox_table(DATA[["age", "site"]], OUTCOME).set_index("covariate")
    expected = r_answer("covariates_cox", index_col="covariate").drop("site: lip")
    np.testing.assert_allclose(table.loc[expected.index, expected.columns], expected, rtol=1e-4)
    assert np.isnan(table.loc["site: lip", "hazard_ratio"]) and table.loc["site: lip", "reference"] == "tongue"


def test_a_categorical_gives_its_own_reference():
    site = DATA["site"].astype(pd.CategoricalDtype(["larynx", "lip", "tongue", "tonsil"]))
    table = hd.stats.cox_table(DATA[["age"]].assign(site=site), OUTCOME).set_index("covariate")
    larynx = r_answer("covariates_cox", index_col="covariate").loc["site: larynx", "hazard_ratio"]
    assert table.loc["site: tongue", "hazard_ratio"] == pytest.approx(1 / larynx, rel=1e-4)


def test_a_column_of_names_is_no_covariate():
    with pytest.raises(hd.UserError, match="240 categories"):
        hd.stats.cox_table(pd.DataFrame({"name": DATA.index.astype(str)}), OUTCOME)


def test_a_new_cohort_is_coded_as_the_training_cohort_was():
    coding = Coding.model_validate_json(Coding.of(DATA, ["age", "site", "weight"]).model_dump_json())
    new = pd.DataFrame({"age": 50, "site": ["TONSIL ", "tongue", "lip", None]})
    coded = coding.encode(new)
    assert list(coded) == ["age (decades)", "site: tonsil", "site: larynx", "weight"]
    np.testing.assert_array_equal(coded["site: tonsil"], [1, 0, np.nan, np.nan])
    assert "site lip" in coding.unseen(new)[0]


def test_predicted_survival_has_the_interval_of_r():
    expected = r_answer("covariates_survival")
    baseline = Baseline.fit(DATA["risk"], OUTCOME, *expected.loc[0, ["slope", "slope_variance"]])
    found = baseline.at(expected["risk"], DATA["time"].max())
    np.testing.assert_allclose(found, expected[list(found)], rtol=1e-6)


def test_a_horizon_before_the_first_event_still_has_an_interval():
    baseline = Baseline.fit(DATA["risk"] * 0, OUTCOME.assign(time=OUTCOME["time"] + 1000))
    assert baseline.at(pd.Series([0.0]), 365).iloc[0].tolist() == pytest.approx([1, 0.025 ** (1 / 240), 1], abs=1e-3)


def test_a_model_that_exaggerates_is_shrunk_by_its_held_out_slope():
    slope = r_answer("covariates_survival")["slope"][0]
    assert held_out_slope([4 * DATA["risk"]], OUTCOME)[0] == pytest.approx(slope / 4, abs=0.005)
    assert held_out_slope([-DATA["risk"]], OUTCOME)[0] == 0


def test_the_area_under_the_roc_curve_is_the_auc():
    followup, risk = hd.stats.Followup(OUTCOME), DATA["risk"].round()
    curve = followup.roc(risk, 700)
    area = np.trapezoid(curve["sensitivity"], curve["false_positive_rate"])
    assert area == pytest.approx(followup.auc(risk, 700).value)


@pytest.mark.parametrize("levels", [2, 100])
def test_the_spread_of_c_by_chance_is_that_over_all_shuffles(levels):
    followup = hd.stats.Followup(np.array([5, 3, 3, 8, 1, 3]), np.array([1, 1, 0, 0, 1, 1]))
    risk = np.array([0, 1, 2, 3, 4, 6]) % levels
    every = [followup.harrell(np.array(order)).value for order in permutations(risk)]
    assert followup.harrell_by_chance(risk) == pytest.approx(np.std(every))


def test_calibration_keeps_equal_predictions_together():
    survival = np.where(DATA["risk"] > -0.5, 0.4, 0.7)
    assert hd.stats.Followup(OUTCOME).calibration(survival, 700)["predicted"].tolist() == pytest.approx([0.3, 0.6])


def test_random_effects_of_a_case_worked_by_hand():
    # Q = 8 on 2 degrees of freedom, so the variance between cohorts is 6 / (3 - 1) = 3, and each weighs 1 / 4.
    assert random_effects([0, 2, 4, np.nan], [1, 1, 1, 1]) == pytest.approx((2, (4 / 3) ** 0.5, 0.75))
    assert random_effects([1, 1.1], [1, 2]) == pytest.approx((1.02, 0.8**0.5, 0))
    assert np.isnan(random_effects([1], [1]).value)


@pytest.mark.parametrize("own_effect", [0, 1])
def test_a_covariate_explains_a_marker_that_only_follows_it(own_effect):
    rng = np.random.default_rng(0)
    positive, own = rng.random(500) < 0.4, rng.standard_normal(500)
    clinical = pd.DataFrame({"hpv": np.where(positive, "positive", "negative"), "age": rng.normal(60, 9, 500)})
    outcome = pd.DataFrame({"time": rng.exponential(900 * np.exp(1.5 * positive - own_effect * own)), "event": True})
    x = pd.DataFrame({"marker": own if own_effect else 0.3 * own - positive})
    evaluation = hd.stats.evaluate(lambda *_: lambda new: new, x, outcome, clinical, repeats=1)
    suspects = strata(clinical, ["age", "hpv"])
    within = accuracy_within(evaluation, "marker", suspects)
    assert within["covariate"][within["explains"]].tolist() == ([] if own_effect else ["hpv"])
    explanation = explanation_of_groups(x["marker"] > x["marker"].median(), suspects, outcome)
    assert explanation is None if own_effect else explanation.covariate == "hpv"
