import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from lifelines.statistics import multivariate_logrank_test
from lifelines.utils import concordance_index
from sklearn.linear_model import LogisticRegression

import hnsc_dist as hd
from hnsc_dist.stats import penalized
from hnsc_dist.stats.cox_models import backward_elimination, fit_linear_risk
from tests.conftest import r_answer

TESTS = ["coef", "se", "p", "p_wald", "p_score"]


@pytest.fixture
def tied():
    data = r_answer("survival_input")
    return data.drop(columns=["time", "event"]), data["time"], data["event"]


def with_gaps(x):
    rows, columns = np.indices(x.shape) + 1
    return x.mask(((rows + columns) % 7 == 0) & (columns > 6))


def test_screens_equal_coxph_with_ties_and_missing_values(tied):
    x, time, event = tied
    np.testing.assert_allclose(
        hd.stats.cox_screen(with_gaps(x), time, event)[TESTS], r_answer("cox_features"), rtol=1e-6
    )
    pairs = hd.stats.pair_screen(with_gaps(x), time, event)
    np.testing.assert_allclose(pairs[TESTS], r_answer("cox_pairs"), rtol=1e-6)
    assert pairs.loc[11, ["first", "second"]].tolist() == ["g2", "g3"]


@pytest.mark.parametrize("genes", [2, 64, 65, 130])
def test_the_pair_screen_is_the_feature_screen_of_the_indicators(genes):
    rng = np.random.default_rng(genes)
    x = rng.integers(4, size=(25, genes)) + rng.integers(4, size=genes)
    time, event = rng.integers(1, 9, 25), rng.random(25) < 0.5
    first, second = np.triu_indices(genes, 1)
    pairs, features = hd.stats.pair_screen(x, time, event), hd.stats.cox_screen(x[:, first] < x[:, second], time, event)
    assert pairs["status"].tolist() == features["status"].tolist()
    np.testing.assert_allclose(pairs[TESTS], features[TESTS], rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(pairs["share"], (x[:, first] < x[:, second]).mean(axis=0), rtol=1e-6)


def test_degenerate_features_are_flagged():
    x = pd.DataFrame(
        {
            "constant": 0.1,
            "empty": np.nan,
            "first": [1, 1, 1, 0, 0, 0],
            "ordered": np.arange(6),
            "fine": [1, 0, 1, 0, 1, 0],
        }
    )
    found = hd.stats.cox_screen(x, np.arange(1, 7), np.ones(6))
    assert found["status"].tolist() == ["constant", "constant", "monotone likelihood", "monotone likelihood", "ok"]
    assert found["coef"].isna().tolist() == (~found["converged"]).tolist() == [True] * 4 + [False]
    assert found.loc["first", "p"] == found.loc["first", "p_score"] == pytest.approx(0.0246, abs=1e-4)


def test_outcomes_are_matched_by_label_and_checked(tied):
    x, time, event = (part.rename(index=str) for part in tied)
    pd.testing.assert_frame_equal(hd.stats.cox_screen(x, time[::-1], event[::-1]), hd.stats.cox_screen(x, time, event))
    for bad, message in [
        ((time.to_numpy()[1:], event), "119 values, but there are 120 samples"),
        ((time, event + 1), "event must be 1"),
        ((time, event * 0), "No event"),
    ]:
        with pytest.raises(hd.UserError, match=message):
            hd.stats.cox_screen(x, *bad)


def test_the_lasso_path_and_its_cross_validation_equal_glmnets(tied):
    x, time, event = tied
    expected = r_answer("lasso_path")
    fit = hd.stats.lasso_cox(x, time, event, folds=np.arange(len(x)) % 5, patience=None, tolerance=1e-14)
    np.testing.assert_allclose(fit.curve.index[:30], expected["lambda"], rtol=1e-6)
    np.testing.assert_allclose(fit.path.head(30), expected[x.columns], atol=1e-5)
    np.testing.assert_allclose(fit.curve[["deviance", "se"]].head(30), expected[["cvm", "cvsd"]], atol=1e-4)
    assert hd.stats.lasso_cox(x, time, event, folds=np.arange(len(x)) % 5).penalty == fit.penalty <= fit.penalty_1se


def test_the_ridge_path_equals_glmnets(tied):
    expected = r_answer("ridge_path")
    fit = hd.stats.ridge_cox(*tied, penalties=expected["lambda"].to_numpy(), patience=None, tolerance=1e-14)
    np.testing.assert_allclose(fit.path, expected[tied[0].columns], atol=1e-5)


def test_the_logistic_lasso_equals_scikit_learns(tied):
    x, _, event = (part.to_numpy() for part in tied)
    x = (x - x.mean(0)) / x.std(0)
    found = penalized.Path(x, penalized.Response(event), 1.0).solve(np.array([0.03]), tolerance=1e-14)[0]
    expected = LogisticRegression(C=1 / (0.03 * len(x)), l1_ratio=1, solver="saga", tol=1e-10, max_iter=10**5).fit(
        x, event
    )
    np.testing.assert_allclose(found, np.r_[expected.coef_[0], expected.intercept_], atol=1e-5)


def test_accuracy_equals_riskregression_and_survival(tied):
    x, time, event = tied
    followup, risk = hd.stats.Followup(time, event), (x["g1"] - x["g2"]).to_numpy()
    for row in r_answer("accuracy").itertuples():
        survival = np.exp(-np.exp(risk / 2) * row.days / 8)
        auc = followup.auc(1 - survival, row.days)
        assert auc.value == pytest.approx(row.auc, abs=1e-9) and auc.se == pytest.approx(row.auc_se, rel=0.05)
        assert followup.brier(survival[:, None], np.array([row.days])).value == pytest.approx(row.brier, abs=1e-9)
    harrell = followup.harrell(risk)
    assert (harrell.value, harrell.se) == pytest.approx((row.harrell, row.harrell_se), abs=1e-9)
    assert harrell.value == pytest.approx(concordance_index(time, -risk, event))
    assert followup.uno(risk, 12).value == pytest.approx(row.uno, abs=2e-3)
    assert "past it in only 0 of the patients" in followup.undefined_at(20)


def test_the_log_rank_test_equals_lifelines(tied):
    x, time, event = tied
    groups = pd.qcut(x["g1"], 3, labels=["low", "middle", "high"])
    found = hd.stats.compare_survival(groups, pd.DataFrame({"time": time, "event": event}))
    assert found.p == pytest.approx(multivariate_logrank_test(time, groups.cat.codes, event).p_value, rel=1e-9)


def test_small_models_agree_with_lifelines(tied):
    x, time, event = tied
    outcome = pd.DataFrame({"time": time + np.arange(len(x)) / 1000, "event": event == 1})
    expected = CoxPHFitter().fit(x.iloc[:, :5].join(outcome), "time", "event")
    fit = fit_linear_risk(x.iloc[:, :5], outcome)
    np.testing.assert_allclose(np.c_[fit.coef, fit.se], np.c_[expected.params_, expected.standard_errors_], atol=0.01)
    assert {"g1", "g2"} <= set(backward_elimination(x, outcome).coef.index) < set(x.columns)
    table = hd.stats.cox_table(x.iloc[:, :5].assign(constant=1), outcome)
    np.testing.assert_allclose(table["hazard_ratio"], expected.hazard_ratios_)
