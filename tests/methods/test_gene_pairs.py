import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hnsc_dist as hd
from tests.conftest import Simulated, command, read_tsv

QUICK = {"endpoints": ["os"], "repeats": 1}


@pytest.fixture(scope="module")
def result(planted):
    return hd.gene_pairs.run(planted.cohort, **QUICK)


def test_the_planted_immune_module_is_found_and_predicts(planted, result):
    module = planted.truth("immune_modules").query("module == 1")["gene"]
    assert result.model.table[["first", "second"]].isin(module.tolist()).any(axis=1).mean() > 0.5
    table = hd.gene_pairs.run(planted.cohort, endpoints=["os"]).evaluation.set_index("model")
    assert table.loc["gene_pairs", "p"] <= 0.05 and table.loc["no covariates", "c_index"] == 0.5
    assert table.loc["gene_pairs + clinical", "p"] <= 0.05


def test_null_studies_are_a_coin_toss_held_out_and_not_in_sample(tmp_path):
    cohorts = (Simulated(tmp_path, tumors=200, genes=2000, seed=seed, null=True).cohort for seed in range(8))
    rows = pd.DataFrame([hd.gene_pairs.run(cohort, **QUICK).prognosis.main.row("gene_pairs") for cohort in cohorts])
    assert rows["c_index"].mean() == pytest.approx(0.5, abs=0.03) and rows["c_index_in_sample"].mean() > 0.55


def test_no_pair_passing_the_screens_is_a_result(planted):
    found = hd.gene_pairs.run(planted.cohort, gene_p=1e-200, **QUICK)
    assert found.prognosis.main.row("gene_pairs")["c_index"] == 0.5 and found.saved_model() is None
    assert "no signature to save" in repr(found) and found.plot("forest").axes and len(found.tables()["signature"]) == 0


def test_a_learner_never_sees_the_patients_it_is_scored_on_and_a_failed_fold_is_recorded(planted):
    outcome, x = planted.cohort.outcome("os"), planted.cohort.clinical[["age"]]

    def memorize(train, known, seed):
        if outcome.index[0] not in train.index:
            raise hd.Unsupported("no fit")
        return lambda everyone: (-np.log(known["time"])).reindex(everyone.index, fill_value=0).to_frame("memory")

    found = hd.stats.evaluate(memorize, x, outcome, planted.cohort.clinical, repeats=2)
    assert found.row("memory")["c_index"] == 0.5 and found.row("memory")["c_index_in_sample"] > 0.99
    assert found.failures == ["no fit"] * 2
    fewer = hd.stats.evaluate(memorize, x[:-30], outcome, planted.cohort.clinical, repeats=2)
    np.testing.assert_array_equal(fewer.folds, found.folds[:, :-30])


def test_a_horizon_past_follow_up_is_undefined_with_the_reason(planted):
    outcome = planted.cohort.outcome("os")
    outcome = outcome.assign(event=outcome["event"] & (outcome["time"] < 1500), time=outcome["time"].clip(upper=1500))
    found = hd.stats.evaluate(
        lambda *_: lambda x: x / 100, planted.cohort.clinical[["age"]], outcome, planted.cohort.clinical
    )
    rows = found.by_horizon.query("model == 'age'")
    assert rows["auc"].isna().tolist() == [False, False, True] and "goes past it" in rows["undefined"].iloc[-1]


def test_the_nomogram_gives_the_models_own_survival(result):
    axes, hazards = result.nomogram
    x = result.covariates[axes.index].dropna()
    points = ((x - np.where(axes["coef"] > 0, axes["min"], axes["max"])) * axes["coef"]).sum(axis=1)
    observed = result.prognosis.main.followup.observed_risk(np.arange(len(x)), 3 * 365.25)[0]
    assert (1 - np.exp(-hazards[3] * np.exp(points))).mean() == pytest.approx(observed, abs=0.02)


def test_a_saved_model_scores_one_patient_alone_as_it_did_in_the_cohort(planted, result, ingest_files, tmp_path):
    result.model.save(tmp_path / "model")
    assert json.loads((tmp_path / "model/model.json").read_text())["format_version"] == 2
    expression = read_tsv(planted.folder / "study/expression.tsv", index_col=0)[["P007-T"]]
    files = {"c__csv": "patient\nP007-T\n", "e__csv": (2**expression - 1).to_csv()}
    ingest_files("clinical: c.csv\nexpression: {path: e.csv, scale: linear}", **files)
    done = command("predict", tmp_path / "model", tmp_path / "study.yaml", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    alone, expected = (
        read_tsv(tmp_path / "out/tables/COHORT/gene_pairs/patients.tsv").iloc[0],
        result.patients.set_index("patient").loc["P007"],
    )
    assert alone["risk"] == pytest.approx(expected["risk"]) and alone["group"] == expected["group"]


def test_prediction_validates_names_missing_genes_and_refuses_too_many(planted, result, ingest_files, tmp_path):
    expression = read_tsv(planted.folder / "study/expression.tsv", index_col=0)

    # As a stranger's model, so that its validation can be checked against the in-sample figure.
    model = result.model.model_copy(update={"training": "", "profiles": {}})

    def predict(values, scale="log2"):
        study = f"clinical: {planted.folder}/study/clinical.tsv\nexpression: {{path: e.csv, scale: {scale}}}"
        return model.predict(hd.cohort(ingest_files(study, e__csv=values.to_csv())))

    assert predict(expression).validation.row("gene_pairs")["c_index"] == pytest.approx(
        result.evaluation["c_index_in_sample"][0]
    )
    weights = (
        result.model.table.melt("weight", ["first", "second"]).groupby("value")["weight"].agg(lambda w: w.abs().sum())
    )
    assert weights.idxmin() in repr(predict(expression.drop(weights.idxmin())))
    with pytest.raises(hd.UserError, match=f"weight are missing.*{result.model.genes[1]}"):
        predict(expression.drop(result.model.genes[1:]))
    with pytest.raises(hd.UserError, match="centered or scaled"):
        predict(expression.apply(stats.zscore, axis=1, result_type="broadcast"), "zscore")


def test_the_published_formula(ingest_files):
    model = hd.load_model("published")
    assert (len(model.pairs), len(model.genes)) == (14, 19)
    # All genes are equal, except that TRIB3 is high in one patient: two pairs then hold.
    rows = "".join(f"{gene},5,{9 if gene == 'TRIB3' else 5}\n" for gene in model.genes)
    cube = ingest_files(
        "clinical: c.csv\nexpression: {path: e.csv, scale: log2}", c__csv="patient\nA\nB\n", e__csv="gene,A,B\n" + rows
    )
    assert model.predict(hd.cohort(cube)).patients["risk"].diff()[1] == pytest.approx(0.0069 + 0.1548)


def test_the_papers_protocol_finds_the_planted_signal(planted):
    found = hd.gene_pairs.run(planted.cohort, protocol="paper", **QUICK)
    assert found.model.pairs and found.evaluation.set_index("model").loc["gene_pairs", "c_index"] > 0.5


def test_real_head_and_neck_accuracy_shows_no_leak(hnsc):
    table = hd.gene_pairs.run(hnsc, **QUICK).evaluation.set_index("model")
    assert table.loc["gene_pairs", ["patients", "events"]].tolist() == [499, 217]
    assert 0.54 < table.loc["gene_pairs", "c_index"] < 0.68 < table.loc["gene_pairs", "c_index_in_sample"]
    assert table.loc["clinical", "c_index"] == pytest.approx(0.61, abs=0.02)
