import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from sklearn.metrics import adjusted_rand_score

import hnsc_dist as hd
from hnsc_dist.contracts.training import outcome_marks, shares_patients
from hnsc_dist.methods.autoencoder.differences import differences
from hnsc_dist.methods.autoencoder.preprocessing import imputed
from tests.conftest import read_tsv

QUICK = {"repeats": 1, "endpoints": ["pfi"], "alternatives": False}


@pytest.fixture(scope="module")
def halves(planted):
    first = np.arange(len(planted.cohort)) < 280
    return planted.cohort.select(first), planted.cohort.select(~first)


@pytest.fixture(scope="module")
def fitted(halves):
    return hd.autoencoder.run(halves[0], **QUICK)


def test_training_lowers_the_error_and_repeats_with_its_seed():
    from hnsc_dist.kernels.autoencoder import Recipe, encode, train

    rng = np.random.default_rng(0)
    x = (rng.standard_normal((100, 3)) @ rng.standard_normal((3, 128))).astype(np.float32)

    def error(epochs):
        layers = train(x, Recipe(500, 100, 0.5, False), epochs, np.random.default_rng(1))
        return (
            (np.tanh(encode(x, layers) @ layers[2][0] + layers[2][1]) @ layers[3][0] + layers[3][1] - x) ** 2
        ).mean()

    assert error(30) == error(30) < error(0) / 5


def test_a_missing_value_comes_from_the_nearest_patients():
    values = (np.repeat([0, 10], 15)[:, None] + np.random.default_rng(0).normal(0, 0.1, (30, 8))).astype(np.float32)
    values[[0, 29], 2] = np.nan
    np.testing.assert_allclose(imputed(values)[[0, 29], 2], [0, 10], atol=0.2)


def test_the_tie_dropping_index_counts_only_pairs_of_different_risk():
    rng = np.random.default_rng(0)
    risk, time, event = rng.integers(2, size=80), rng.exponential(size=80), rng.random(80) < 0.7
    sign = np.sign(risk[:, None] - risk)[(time[:, None] < time) & event[:, None]]
    assert hd.stats.Followup(time, event).ties_dropped(risk).value == pytest.approx(
        (sign > 0).sum() / (sign != 0).sum()
    )


def test_lgg_progression_is_predicted_in_held_out_patients(shared, tmp_path):
    cohort = hd.cohort(hd.ingest(shared / "studies/lgg.yaml", tmp_path / "cube"), "LGG")
    row = hd.autoencoder.run(cohort, **QUICK).evaluation.iloc[0]
    assert row["low"] > 0.6 and row["c_ties_dropped"] > row["c_index"] + 0.1


def test_mirna_and_methylation_alone_recover_the_planted_risk_class(planted):
    result = hd.autoencoder.run(planted.cohort, layers=["mirna", "methylation"], **QUICK)
    truth, patients = planted.truth("patients")["risk_class"], result.patients
    assert adjusted_rand_score(truth, patients["group"]) > 0.8 and truth[patients["group"] == "high"].mean() > 0.9


def test_the_papers_protocol_runs_and_its_model_is_saved_whole(two_cancers, tmp_path):
    cohort = two_cancers.cohort.within("HNSC")
    result = hd.autoencoder.run(cohort, protocol="paper", layers=["mirna"], folds=2, **QUICK)
    result.model.save(tmp_path)
    assert hd.load_model(tmp_path).predict(cohort).patients["group"].equals(result.patients["group"])


def test_a_model_carries_to_another_platform_with_rna_only_and_a_third_of_the_genes_missing(
    planted, halves, fitted, tmp_path
):
    folder, new = planted.study.parent, halves[1]
    rna = fitted.model.model_copy(update={"classifiers": fitted.model.classifiers[1:2]}).predict(new).patients
    rng, values = np.random.default_rng(0), read_tsv(folder / "expression.tsv", index_col=0)[new.patients + "-T"]
    array = (values * rng.uniform(0.4, 0.8, (len(values), 1)) + rng.normal(0, 2, (len(values), 1))).sample(
        frac=0.67, random_state=0
    )
    study = {"clinical": folder / "clinical.tsv", "expression": {"path": array, "scale": "log2"}}
    prediction = fitted.model.predict(hd.cohort(hd.ingest(study, tmp_path / "cube")), other_platform=True)
    assert (prediction.patients["group"] == rna["group"]).mean() > 0.75
    assert "own median and MAD" in repr(prediction) and "expression alone" in repr(prediction)
    outcome, risk = new.outcome("pfi"), prediction.patients["risk"].to_numpy()
    expected = concordance_index(outcome["time"], -risk, outcome["event"])
    assert prediction.validation.row("autoencoder")["c_index"] == pytest.approx(expected)


def test_training_patients_are_scored_but_never_called_a_validation(halves, fitted):
    prediction = fitted.model.predict(halves[0])
    assert prediction.validation is None and "would be in-sample" in repr(prediction)
    assert prediction.patients["group"].equals(fitted.patients["group"])
    strangers = halves[0].outcome("pfi").assign(time=lambda table: table["time"] + 1)
    assert not shares_patients(outcome_marks(halves[0].outcome("pfi")), strangers)


def test_counts_are_tested_as_counts(tmp_path):
    rng, high = np.random.default_rng(0), np.arange(30) < 15
    mean = (
        rng.lognormal(5, 1, (100, 1)) * rng.uniform(0.5, 2, 30) * np.where((np.arange(100) < 5)[:, None] & high, 4, 1)
    )
    counts = pd.DataFrame(
        rng.negative_binomial(20, 20 / (20 + mean)), [f"G{n}" for n in range(100)], [f"P{n:02}" for n in range(30)]
    )
    study = {"clinical": pd.DataFrame({"patient": counts.columns}), "expression": {"path": counts, "scale": "counts"}}
    cohort = hd.cohort(hd.ingest(study, tmp_path / "cube"))
    found = differences(cohort, hd.autoencoder.as_learner(cohort, hd.autoencoder.Settings())[0], high).query("differs")
    assert set(found["feature"]) == set(counts.index[:5]) and set(found["test"]) == {"negative binomial"}
    np.testing.assert_allclose(found["difference"], 2, atol=0.4)


def test_the_combined_model_beats_the_clinic_and_its_saved_form_scores_new_patients(halves, tmp_path):
    result = hd.combined.run(halves[0], repeats=1, folds=3)
    row = result.evaluation.set_index("model").loc["combined"]
    assert row["gain"] > 0 and row["c_index_in_sample"] > row["c_index"]
    result.model.save(tmp_path)
    model = hd.load_model(tmp_path)
    np.testing.assert_allclose(model.predict(halves[0]).patients["risk"], result.patients["risk"], atol=1e-4)
    everyone = model.predict(halves[1])
    assert everyone.validation.row("combined")["p"] < 0.01
    one = model.predict(halves[1].select(np.arange(len(halves[1])) == 7))
    assert one.patients["risk"].item() == pytest.approx(everyone.patients["risk"][7], abs=1e-4)
