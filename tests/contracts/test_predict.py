import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hnsc_dist as hd
from tests.tables import GENES, cohort_of, tumors

CASES = Path(__file__).parent / "cases"
QUICK = {"endpoints": ["os"], "repeats": 1, "folds": 2}
TRAINING, NEW = tumors(160, seed=1), tumors(60, seed=2, prefix="N")
RNG = np.random.default_rng(0)
every_model = pytest.mark.parametrize("method", ["gene_pairs", "casp", "autoencoder", "combined"])


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    return lambda *given, **more: cohort_of(tmp_path_factory.mktemp("cohort"), *given, **more)


@pytest.fixture(scope="module")
def models(make):
    cohort = make(*TRAINING)
    return {
        "gene_pairs": hd.gene_pairs.run(cohort, **QUICK).model,
        "casp": hd.casp.run(cohort, min_branch=5, permutations=19, **QUICK).model,
        "autoencoder": hd.autoencoder.run(cohort, alternatives=False, **QUICK).model,
        "combined": hd.combined.run(cohort, methods=[], **QUICK).model,
    }


@pytest.fixture(scope="module")
def new(make):
    return make(*NEW)


def scored(model, cohort, **options):
    return model.predict(cohort, **options).patients.set_index("patient")[["group", "risk"]]


def only(cohort, patients):
    return cohort.select(cohort.patients.isin(patients))


@every_model
def test_a_result_depends_on_that_patient_alone(models, new, method):
    everyone = scored(models[method], new)
    assert len(everyone) == 60
    for chosen in (everyone.nlargest(20, "risk"), everyone.nsmallest(20, "risk"), everyone.nlargest(1, "risk")):
        alone = scored(models[method], only(new, chosen.index))
        pd.testing.assert_frame_equal(alone, chosen.sort_index(), atol=1e-5)


@pytest.fixture(scope="module")
def other_unit(make):
    return make(2 ** (NEW[0] + 1), NEW[1], "linear")


@pytest.mark.parametrize("method", ["casp", "autoencoder", "combined"])
@pytest.mark.parametrize("patients", [1, 19, 60])
def test_another_unit_is_refused_at_any_number_of_patients(models, other_unit, method, patients):
    with pytest.raises(hd.Unsupported, match="another unit"):
        models[method].predict(only(other_unit, other_unit.patients[:patients]))


@every_model
def test_another_platform_is_scaled_among_itself_only_when_the_user_says_so(models, make, new, method):
    array = make(0.7 * NEW[0] + np.random.default_rng(1).normal(0, 0.7, len(GENES)), NEW[1])
    with pytest.raises(hd.Unsupported, match="--other-platform"):
        models[method].predict(array)
    same = scored(models[method], array, other_platform=True)["group"] == scored(models[method], new)["group"]
    assert same.mean() > 0.75


def test_a_few_patients_in_another_unit_are_left_out_by_name(models, make):
    mixed = make(NEW[0].add(2.0 * (np.arange(60) < 5), axis=0), NEW[1])
    prediction = models["casp"].predict(mixed)
    assert prediction.left_out["name"].tolist() == NEW[0].index[:5].tolist() and "another unit" in repr(prediction)


def test_gene_pairs_take_any_unit_that_keeps_the_order_of_genes(models, new, other_unit):
    pd.testing.assert_frame_equal(scored(models["gene_pairs"], other_unit), scored(models["gene_pairs"], new))


def test_centered_genes_are_refused_by_gene_pairs(models, make):
    centered = make(NEW[0] - NEW[0].median(), NEW[1])
    as_format_1 = models["gene_pairs"].model_copy(update={"units": {}})
    for cohort in (centered, only(centered, ["N000"])):
        with pytest.raises(hd.Unsupported, match="center"):
            as_format_1.predict(cohort)
    with pytest.raises(hd.Unsupported, match="center"):
        hd.gene_pairs.run(centered, **QUICK)
    with pytest.raises(hd.Unsupported, match="center"):
        models["gene_pairs"].predict(make(NEW[0] - NEW[0].median() + 8, NEW[1]), other_platform=True)


def test_a_model_without_a_cut_off_gives_no_groups_unless_told_to_split_the_cohort(models, new):
    model = models["gene_pairs"].model_copy(update={"cutoff": None})
    assert set(scored(model, new)["group"]) == {""}
    assert set(scored(model, new, other_platform=True)["group"]) == {"high", "low"}


def test_the_combined_model_refuses_a_cohort_with_none_of_its_molecular_parts(models, make):
    parts = dict(models["combined"].parts)
    parts["clinical"] = parts["clinical"].model_copy(update={"weight": 10})
    other_genes = make(NEW[0].add_prefix("OTHER"), NEW[1], knowledge={})
    with pytest.raises(hd.Unsupported, match="No molecular part"):
        models["combined"].model_copy(update={"parts": parts}).predict(other_genes)


@every_model
def test_a_validation_stands_beside_the_clinical_model(models, new, method):
    prediction = models[method].predict(new)
    table = prediction.validation.table.set_index("model")
    by_age = hd.stats.Followup(*new.outcome("os").T.to_numpy()).harrell(new.clinical["age"].to_numpy()).value
    assert table.loc["clinical", "c_index"] == pytest.approx(by_age)
    assert table.loc[method, "gain"] == pytest.approx(table.loc[method, "c_index"] - by_age)
    assert "the clinical model" in repr(prediction)


@pytest.fixture(scope="module")
def disguised(make):
    """Half of the training patients among as many strangers, renamed, with their values and follow-up rounded."""
    expression, clinical = (
        pd.concat([old[:60], fresh]).add_prefix("X", axis=0) for old, fresh in zip(TRAINING, NEW, strict=True)
    )
    return make(expression.round(2), clinical.assign(os_days=clinical["os_days"] // 30 * 30 + 30))


@every_model
def test_training_patients_are_known_by_their_profiles(models, disguised, method):
    prediction = models[method].predict(disguised)
    assert prediction.validation is None and "would be in-sample" in repr(prediction)


def test_training_patients_are_known_after_z_scoring(models, make):
    expression, clinical = (table.add_prefix("X", axis=0) for table in TRAINING)
    cohort = make((expression - expression.mean()) / expression.std(), clinical, "zscore")
    assert models["casp"].predict(cohort, other_platform=True).validation is None


def test_a_copy_is_scored_but_counts_once_in_a_validation(models, make):
    cohort = make(*(pd.concat([table, table.add_prefix("copy-", axis=0)]) for table in NEW))
    prediction = models["casp"].predict(cohort)
    assert len(prediction.patients) == 120 and prediction.validation.row("casp")["patients"] == 60


def case(name, tmp_path):
    return hd.cohort(hd.ingest(CASES / f"{name}.yaml", tmp_path / name))


def test_a_model_of_format_1_keeps_its_positive_patients_positive(tmp_path):
    model = hd.load_model(CASES / "model")
    everyone, positives = (scored(model, case(name, tmp_path)) for name in ("all", "positives"))
    assert len(positives) == 33 and positives.equals(everyone[everyone["group"] == "positive"])
    assert "the same risk" in repr(model.predict(case("positives", tmp_path)))


def test_a_model_of_format_1_refuses_19_patients_in_another_unit(tmp_path):
    with pytest.raises(hd.Unsupported, match="another unit"):
        hd.load_model(CASES / "model").predict(case("tpm", tmp_path))


def test_a_model_of_format_1_with_a_shortened_list_is_called_damaged(tmp_path):
    content = json.loads((CASES / "model/model.json").read_text())
    content["scale"]["center"].pop()
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(hd.UserError, match="damaged"):
        hd.load_model(tmp_path)
