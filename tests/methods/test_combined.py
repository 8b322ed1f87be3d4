from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

import hnsc_dist as hd
from hnsc_dist.methods.combined.lenders import borrow

QUICK = {"repeats": 1, "folds": 3}
GENES = [f"G{number}" for number in range(120)]


def study_of(sizes, seed, prefix="P"):
    """In every cancer the hazard follows age, the first 15 genes and, apart from those, one program of proteins."""
    rng, cancers = np.random.default_rng(seed), np.repeat(list(sizes), list(sizes.values()))
    n = len(cancers)
    names = pd.Index([f"{prefix}{number:04}" for number in range(n)], name="sample")
    age, program = rng.normal(60, 10, n).round(), rng.standard_normal(n)
    z = rng.standard_normal((n, len(GENES)))
    death = 1000 * rng.exponential(size=n) / np.exp(0.03 * (age - 60) + 0.25 * z[:, :15].sum(axis=1) + 0.7 * program)
    contact = rng.uniform(500, 4000, n)
    clinical = {
        "cancer": cancers,
        "age": age,
        "os_days": np.ceil(np.minimum(death, contact)),
        "os_event": death < contact,
    }
    protein = pd.DataFrame(8 + program[:, None] + rng.standard_normal((n, 12)), names).add_prefix("protein")
    return {
        "clinical": pd.DataFrame(clinical, names).astype({"os_event": int}).reset_index(),
        "expression": {"path": pd.DataFrame(8 + z, names, GENES).T, "scale": "log2"},
        "layers": {"protein": {"path": protein.T, "scale": "log2"}},
    }


@pytest.fixture(scope="module")
def study():
    return study_of({"HNSC": 300, "LUAD": 300, "LIHC": 300}, 0)


@pytest.fixture(scope="module")
def everyone(study, tmp_path_factory):
    return hd.cohort(hd.ingest(study, tmp_path_factory.mktemp("lenders") / "cube"))


@pytest.fixture(scope="module")
def small(everyone):
    return everyone.select(np.arange(len(everyone)) < 60)


@pytest.fixture(scope="module")
def unseen(everyone):
    return everyone.within("HNSC").select(np.arange(300) >= 60)


def with_shuffled(cohort, rows, columns=("os_days", "os_event")):
    clinical, columns = cohort.clinical.copy(), list(columns)
    clinical.loc[rows, columns] = clinical.loc[rows, columns].sample(frac=1, random_state=0).to_numpy()
    return replace(cohort, clinical=clinical)


def test_a_further_layer_is_a_part_by_default_and_a_misspelled_one_is_refused(unseen):
    result = hd.combined.run(unseen, **QUICK)
    assert {"protein", "expression"} <= set(result.weights["part"])
    assert result.prognosis.main.row("combined")["gain_low"] > 0
    with pytest.raises(hd.UserError, match="Did you mean 'protein'"):
        hd.combined.run(unseen, layers=["protien"])


def test_borrowing_helps_a_small_cohort_and_the_saved_model_needs_no_lender(everyone, small, unseen, tmp_path):
    options = {"layers": ["expression"], **QUICK}
    alone, helped = hd.combined.run(small, **options), hd.combined.run(small, borrow_from=everyone, **options)
    helped.model.save(tmp_path)
    model = hd.load_model(tmp_path)
    np.testing.assert_allclose(model.predict(small).patients["risk"], helped.patients["risk"], atol=1e-4)
    before, after = (one.predict(unseen).validation.row("combined")["c_index"] for one in (alone.model, model))
    assert after > before + 0.04
    without = helped.prognosis.main.held_out[0]["combined: without borrowing"]
    np.testing.assert_allclose(without, alone.prognosis.main.held_out[0]["combined"], atol=1e-4)
    assert "borrowed from 2 other cancers" in repr(helped)


def test_lenders_that_know_nothing_lend_nothing(everyone, small):
    lenders = with_shuffled(everyone, everyone.clinical["cancer"] != "HNSC")
    result = hd.combined.run(small, borrow_from=lenders, **QUICK)
    pd.testing.assert_frame_equal(result.patients, hd.combined.run(small, **QUICK).patients)
    assert "Nothing was borrowed" in repr(result)


def test_a_lone_cancer_can_lend(everyone, small):
    assert borrow(small, everyone.within("LUAD"), ["expression"], "os").loans["expression"].weight > 0.5


@pytest.mark.parametrize("disguise", ["cancer renamed", "cancer and patients renamed", "other patients"])
def test_the_cohorts_own_cancer_never_lends(study, everyone, tmp_path, disguise):
    own = study_of({"tcga-hnsc": 60}, 1, prefix="Q")
    if disguise != "other patients":
        prefix = "Q" if "patients" in disguise else ""
        clinical = study["clinical"][:60].assign(cancer="my tumors", sample=lambda table: prefix + table["sample"])
        values = study["expression"]["path"].iloc[:, :60].add_prefix(prefix)
        own = {"clinical": clinical, "expression": {"path": values, "scale": "log2"}}
    borrowed = borrow(hd.cohort(hd.ingest(own, tmp_path / "cube")), everyone, ["expression"], "os")
    assert list(borrowed.barred) == ["HNSC"]
    assert all(loan.cancers == ["LIHC", "LUAD"] for loan in borrowed.loans.values())


def test_no_endpoint_of_a_held_out_patient_reaches_that_folds_model(two_cancers):
    cohort, options = two_cancers.cohort.within("HNSC"), {"repeats": 1, "folds": 2, "layers": ["mirna"]}
    result = hd.combined.run(cohort, **options)
    assert "progression" in set(result.sources["learned_from"])
    first = result.prognosis.main
    inside = first.outcome.index[first.folds[0] == 0]
    second = hd.combined.run(with_shuffled(cohort, inside, ["os_days", "pfi_days", "pfi_event"]), **options)
    before, after = first.held_out[0], second.prognosis.main.held_out[0]
    pd.testing.assert_frame_equal(before.loc[inside], after.loc[inside])
    assert not before.equals(after)


def test_another_method_can_be_a_part(two_cancers):
    result = hd.combined.run(two_cancers.cohort.within("HNSC"), layers=[], methods=["casp"], repeats=1, folds=2)
    assert "combined: casp alone" in set(result.evaluation["model"])


def test_the_studys_covariates_are_the_clinical_part_and_a_cohort_without_them_is_still_scored(planted, tmp_path):
    cohort = hd.cohort(planted.cube, covariates=["age", "smoking"])
    result = hd.combined.run(cohort, layers=["mirna"], **QUICK)
    result.model.save(tmp_path)
    model = hd.load_model(tmp_path)
    assert {name.partition(":")[0] for name in model.parts["clinical"].model.coef} == {"age (decades)", "smoking"}
    np.testing.assert_allclose(model.predict(cohort).patients["risk"], result.patients["risk"], atol=1e-4)
    assert len(model.predict(replace(cohort, clinical=cohort.clinical[["cancer"]])).patients) == len(cohort)


def write_study(folder, study, **more):
    folder.mkdir(exist_ok=True)
    study["clinical"].to_csv(folder / "clinical.csv", index=False)
    study["expression"]["path"].to_csv(folder / "expression.csv")
    keys = {"clinical": "clinical.csv", "expression": {"path": "expression.csv", "scale": "log2"}, **more}
    (folder / "study.yaml").write_text(yaml.safe_dump(keys))
    return folder / "study.yaml"


def test_a_run_follows_the_lenders_content(study, tmp_path):
    lender, out = write_study(tmp_path / "lender", study), tmp_path / "out"
    settings = {"combined": {"borrow_from": "../lender/study.yaml", **QUICK}}
    own = write_study(tmp_path / "own", study_of({"HNSC": 60}, 1, prefix="Q"), methods=settings)
    assert "borrowed from 2 other cancers" in " ".join(
        hd.run(own, out, methods=["combined"]).findings.astype(str).sum()
    )
    assert hd.run(own, out, methods=["combined"], dry_run=True).empty
    write_study(lender.parent, study_of({"LUAD": 100}, 2))
    assert hd.run(own, out, methods=["combined"], dry_run=True)["why"].tolist() == ["changed: borrow_from"]
    lender.unlink()
    with pytest.raises(hd.UserError, match="borrow_from"):
        hd.run(own, out, methods=["combined"])
