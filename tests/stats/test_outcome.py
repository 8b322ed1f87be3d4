import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index

import hnsc_dist as hd

PATIENTS = pd.Index([f"P{number:03}" for number in range(120)])
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.standard_normal((120, 3)), PATIENTS, ["a", "b", "c"])
OUTCOME = pd.DataFrame({"time": RNG.exponential(900 * np.exp(-X["a"])), "event": RNG.binomial(1, 0.7, 120)}, PATIENTS)


def first_column(x, outcome, seed):
    return lambda new: new[["a"]]


# Each gives a few numbers that depend on every patient's outcome.
CALLS = {
    "compare_survival": lambda x, outcome: hd.stats.compare_survival(x["a"] > 0, outcome).p,
    "cox_table": lambda x, outcome: hd.stats.cox_table(x, outcome)["hazard_ratio"],
    "Followup": lambda x, outcome: hd.stats.Followup(outcome["time"], outcome["event"]).harrell(x["a"]).value,
    "cox_screen": lambda x, outcome: hd.stats.cox_screen(x, outcome["time"], outcome["event"])["coef"],
    "pair_screen": lambda x, outcome: hd.stats.pair_screen(x, outcome["time"], outcome["event"])["coef"],
    "lasso_cox": lambda x, outcome: hd.stats.lasso_cox(x, outcome["time"], outcome["event"], folds=3).coef,
    "ridge_cox": lambda x, outcome: hd.stats.ridge_cox(x, outcome["time"], outcome["event"], folds=3).coef,
    "evaluate": lambda x, outcome: hd.stats.evaluate(first_column, x, outcome, x[[]], repeats=1).row("a")["c_index"],
}
every_function = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@every_function
def test_events_coded_1_and_2_are_refused(call):
    with pytest.raises(hd.UserError, match="event must be 1 for an event and 0 for censored"):
        call(X, OUTCOME.assign(event=OUTCOME["event"] + 1))


@every_function
def test_missing_follow_up_is_left_out_whether_blank_or_absent(call):
    blank = OUTCOME.astype(float)
    blank.iloc[:10, 0] = blank.iloc[10:20, 1] = np.nan
    expected = call(X[20:], OUTCOME[20:])
    np.testing.assert_allclose(call(X, blank), expected, rtol=1e-6)
    np.testing.assert_allclose(call(X, OUTCOME[20:]), expected, rtol=1e-6)


@every_function
def test_outcomes_of_other_patients_are_refused(call):
    with pytest.raises(hd.UserError, match="no sample in common"):
        call(X, OUTCOME.rename(index=str.lower))


def test_risks_are_matched_by_label_and_missing_ones_are_not_scored():
    followup, risk = hd.stats.Followup(OUTCOME["time"], OUTCOME["event"][::-1]), X["a"].mask(X["b"] > 0.5)
    known = risk.notna()
    expected = concordance_index(OUTCOME["time"][known], -risk[known], OUTCOME["event"][known])
    for given in (risk[::-1], risk.dropna(), risk.to_numpy()):
        assert followup.harrell(given).value == pytest.approx(expected)


def test_an_array_is_matched_by_position_even_with_shuffled_row_numbers():
    numbered = OUTCOME.set_axis(RNG.permutation(120))
    found = hd.stats.cox_screen(X.to_numpy(), numbered["time"], numbered["event"])
    np.testing.assert_allclose(found["coef"], CALLS["cox_screen"](X, OUTCOME))


def test_one_table_serves_as_the_outcome():
    np.testing.assert_allclose(hd.stats.cox_screen(X, OUTCOME[::-1])["coef"], CALLS["cox_screen"](X, OUTCOME))
    assert hd.stats.Followup(OUTCOME).harrell(X["a"]).value == CALLS["Followup"](X, OUTCOME)
    with pytest.raises(hd.UserError, match="columns 'time' and 'event'"):
        hd.stats.cox_screen(X, OUTCOME.rename(columns=str.upper))


def test_an_endpoint_is_named_in_any_case_and_an_unknown_one_is_refused(two_cancers):
    cohort = two_cancers.cohort
    assert len(cohort.outcome("OS")) > 100 and cohort.outcome("OS").equals(cohort.outcome("os"))
    with pytest.raises(hd.UserError, match="no endpoint 'dss'"):
        cohort.outcome("dss")
