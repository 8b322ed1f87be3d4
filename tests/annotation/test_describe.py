import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hnsc_dist as hd
from hnsc_dist.stats import association
from hnsc_dist.stats.survival import adjusted_p
from tests.conftest import r_answer


def test_the_casp_papers_table_2_gives_its_p_value():
    assert association.count_test(np.array([[35, 34], [78, 227]])) == ("chi-square", pytest.approx(7.4e-5, abs=5e-7))


def test_each_column_gets_the_test_that_suits_it():
    groups = pd.Series(np.repeat([1, 2], 20))
    table = pd.DataFrame(
        {
            "age": np.arange(40.0),
            "rare": ["yes"] * 4 + ["no"] * 36,
            "site": list("ab") * 19 + ["c", "c"],
            "id": [f"n{i}" for i in range(40)],
            "same": 1.0,
        }
    )
    found = association.compare_columns(table, groups).set_index("variable")
    assert found["test"].to_dict() == {"age": "Kruskal-Wallis", "rare": "Fisher", "site": "simulated exact"}
    tied = table[["age"]] // 7
    expected = stats.kruskal(tied["age"][:20], tied["age"][20:]).pvalue
    assert association.compare_columns(tied, groups)["p"].item() == pytest.approx(expected)
    assert found.loc["rare", "p"] == pytest.approx(stats.fisher_exact([[4, 16], [0, 20]]).pvalue)
    assert found.loc["rare", ["shown", "group 1", "group 2"]].tolist() == ["yes", "20%", "0%"]


def test_the_stratified_log_rank_test_equals_survdiff():
    data = r_answer("survival_input")
    p = adjusted_p(pd.Series(np.digitize(data["g2"], [-0.5, 0.5])), data[["g1"]] > 0, data[["time", "event"]])
    assert p == pytest.approx(r_answer("stratified_logrank")["p"][0], rel=1e-8)


def test_the_moderated_test_equals_limma():
    found = association.moderated_t(r_answer("enrichment_input") * np.linspace(0.5, 3, 60), np.arange(9) < 4)
    np.testing.assert_allclose(found[["difference", "t", "p"]], r_answer("moderated_t"), rtol=1e-6)


def test_planted_subtypes_are_described_by_their_drivers_and_programs(planted):
    truth = planted.truth("patients").set_index("patient")
    found = hd.describe_groups(planted.cohort, truth["subtype"], labelings=truth[["subtype", "subnetwork"]])
    drivers = planted.truth("drivers").query("subtype > 0")
    events = set(zip(found.events["group"], found.events["event"].str.split().str[0], strict=True))
    assert set(zip(drivers["subtype"], drivers["driver"], strict=True)) <= events
    assert found.pathways["set"][0].startswith("SUBTYPE_PROGRAM") and found.survival.p < 0.01
    assert found.agreement["adjusted_rand_index"].round(1).abs().tolist() == [1, 0]


def test_an_endpoint_may_be_spelled_in_capitals(planted):
    groups = planted.cohort.clinical["sex"]
    assert hd.describe_groups(planted.cohort, groups, endpoint="OS").survival.patients == len(groups.dropna())
