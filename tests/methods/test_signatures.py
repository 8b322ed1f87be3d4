from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score

import hnsc_dist as hd
from hnsc_dist.methods.iwhmb.total_burden import against_outcomes
from hnsc_dist.methods.signatures import run

QUICK = {"repeats": 1, "folds": 3, "random_sets": 199}
GENES = [f"G{number}" for number in range(150)]
WEIGHTS = {"G0": 0.5, "G1": 0.25, "G40": -0.1}
LISTS = {
    "program": [*GENES[:6], "ABSENT"],
    "noise": GENES[20:26],
    "one gene": ["G30"],
    "hardly measured": ["G50", *(f"ABSENT{number}" for number in range(9))],
}
SIGNATURES = pd.DataFrame(
    [(name, gene, None) for name, genes in LISTS.items() for gene in genes]
    + [("formula", gene, weight) for gene, weight in WEIGHTS.items()]
    + [("half weighted", "G60", 1), ("half weighted", "G61", None)],
    columns=["signature", "gene", "weight"],
)


def study_of(n, seed):
    """One program drives the first six genes, the hazard, response and the mutation burden."""
    rng, names = np.random.default_rng(seed), pd.Index([f"P{number:03}" for number in range(n)], name="sample")
    program, age = rng.standard_normal(n), rng.normal(60, 10, n).round()
    z = rng.standard_normal((n, len(GENES))) + np.outer(program, np.arange(len(GENES)) < 6)
    death, contact = (
        1000 * rng.exponential(size=n) / np.exp(0.03 * (age - 60) - 0.8 * program),
        rng.uniform(500, 4000, n),
    )
    clinical = {
        "age": age,
        "os_days": np.ceil(np.minimum(death, contact)),
        "os_event": (death < contact).astype(int),
        "response": np.where(rng.logistic(size=n) < 1.5 * program, "R", "NR"),
        "TMB per Mb": np.exp(2 + program + 0.5 * rng.standard_normal(n)).round(1),
    }
    values = pd.DataFrame(8 + z * np.linspace(0.5, 1.5, len(GENES)), names, GENES).T
    return {"clinical": pd.DataFrame(clinical, names).reset_index(), "expression": {"path": values, "scale": "log2"}}


@pytest.fixture(scope="module")
def study():
    return study_of(150, 0) | {"knowledge": {"signatures": SIGNATURES}, "other_cohorts": {"second": study_of(70, 1)}}


@pytest.fixture(scope="module")
def cohort(study, tmp_path_factory):
    return hd.cohort(hd.ingest(study, tmp_path_factory.mktemp("signatures") / "cube"))


@pytest.fixture(scope="module")
def result(cohort):
    return run(cohort, **QUICK)


def test_every_signature_is_accounted_for_and_those_used_are_evaluated(result):
    coverage = result.coverage.set_index("signature")
    assert coverage.loc["program", ["genes", "measured"]].tolist() == [7, 6]
    assert coverage.index[~coverage["used"]].tolist() == ["hardly measured", "half weighted"]
    assert "hardly measured" in repr(result) and "none for G61" in repr(result)
    for name in coverage.index[coverage["used"]]:
        assert {f"signature: {name}", f"signature: {name} + clinical"} <= set(result.evaluation["model"])


def test_weights_multiply_log2_expression(study, result):
    published = study["expression"]["path"].T[list(WEIGHTS)] @ pd.Series(WEIGHTS)
    assert (result.scores["formula"] - published).std() < 1e-5


def test_hazard_ratios_equal_lifelines(cohort, result):
    score = result.scores["program"] / result.scores["program"].std()
    data = cohort.outcome("os").assign(score=score, age=cohort.clinical["age"])
    ours = result.hazard_ratios.set_index(["signature", "model"]).loc["program", "hazard_ratio"]
    for model, formula in {"alone": "score", "with clinic": "score + age"}.items():
        expected = CoxPHFitter().fit(data, "time", "event", formula=formula).hazard_ratios_["score"]
        assert ours[model] == pytest.approx(expected, rel=1e-3)


def test_the_planted_signature_beats_chance_and_random_sets_and_noise_does_not(result):
    for table in (result.hazard_ratios, result.response.pooled):
        tests = table.groupby("signature")[["q", "q_random"]].max()
        assert (tests.loc["program"] <= 0.05).all() and (tests.loc["noise"] > 0.05).all()
    assert result.model.best == "program"
    assert result.response.across.left_out["auc"].min() > 0.65 and result.response.across.p < 0.01
    assert all(result.plot(name).axes for name in ("hazard_ratios", "curves", "survival", "response"))


@pytest.mark.parametrize("scale", ["linear", "zscore"])
def test_a_list_scores_alike_on_any_scale(study, result, tmp_path, scale):
    values = study["expression"]["path"]
    values = 2**values - 1 if scale == "linear" else values.sub(values.mean(axis=1), axis=0)
    other = {"clinical": study["clinical"][["sample", "age"]], "expression": {"path": values, "scale": scale}}
    found = run(hd.cohort(hd.ingest(other, tmp_path / "cube")), signatures=LISTS)
    np.testing.assert_allclose(found.scores["program"], result.scores["program"], atol=1e-3)
    assert found.saved_model() is None and "not tested against survival" in repr(found)


def test_the_saved_model_scores_one_new_patient_as_it_scores_all(cohort, result, tmp_path):
    result.model.save(tmp_path)
    model = hd.load_model(tmp_path)
    np.testing.assert_allclose(model.predict(cohort).patients["risk"], result.patients["risk"], atol=1e-5)
    new = cohort.others()["second"]
    everyone, one = model.predict(new), model.predict(new.select(new.patients == "P007"))
    assert everyone.validation.row("signatures")["p"] < 0.01
    columns = ["risk", "noise score", "formula score"]
    np.testing.assert_allclose(one.patients[columns].iloc[0], everyone.patients[columns].iloc[7], atol=1e-6)


def test_a_cohorts_auc_is_scikit_learns_and_its_test_is_mann_whitneys(cohort):
    found = run(
        cohort,
        signatures={"noise": [gene.lower() for gene in LISTS["noise"]]},
        others={},
        endpoints=["pfi"],
        random_sets=19,
    )
    score, responded = found.scores["noise"], cohort.clinical["response"] == "R"
    row = found.response.pooled.iloc[0]
    assert row["auc"] == pytest.approx(roc_auc_score(responded, score))
    assert row["p"] == pytest.approx(mannwhitneyu(score[responded], score[~responded], use_continuity=False).pvalue)


def test_a_cohort_left_out_has_no_say_in_its_own_model(cohort, result):
    swapped = cohort.clinical.assign(response=cohort.clinical["response"].map({"R": "NR", "NR": "R"}))
    found = run(replace(cohort, clinical=swapped), endpoints=["pfi"], random_sets=19)
    before, after = (one.response.across.left_out["auc"][0] for one in (result, found))
    assert after == pytest.approx(1 - before)


def test_a_cohort_that_is_listed_twice_counts_once(cohort):
    found = run(cohort, others={"again": cohort}, endpoints=["pfi"], random_sets=19)
    assert not found.response.across and "150 of its tumors are also in an earlier cohort" in repr(found)


def test_shuffled_outcomes_seldom_give_a_finding(cohort):
    outcomes, with_finding = ["os_days", "os_event", "response"], 0
    for seed in range(10):
        shuffled = cohort.clinical[outcomes].sample(frac=1, random_state=seed).set_axis(cohort.patients)
        null = replace(cohort, clinical=shuffled.assign(cancer="HNSC"))
        findings = run(null, others={}, repeats=1, folds=2, random_sets=19).findings
        with_finding += any(finding.p <= 0.05 for finding in findings)
    assert with_finding <= 2


def test_a_clinical_column_of_mutation_burden_is_tested_against_response_and_survival(cohort):
    tested = against_outcomes(cohort, cohort.others())
    burden = cohort.clinical[tested.response["burden"][0]]
    assert tested.response["auc"][0] == pytest.approx(roc_auc_score(cohort.clinical["response"] == "R", burden))
    response, survival = tested.findings()
    assert "a higher mutation burden in 2 cohorts" in response.claim and "with better overall" in survival.claim
