import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import hnsc_dist as hd
from hnsc_dist.methods.subtypes.survival import adjusted_survival
from hnsc_dist.report.blocks import Picture
from hnsc_dist.report.sections import blocks_of
from hnsc_dist.stats.discriminant import Discriminant
from tests.conftest import read_tsv

GENES = [f"G{number}" for number in range(1000)]
FIXED = np.random.default_rng(0)
MEANS, PROGRAMS, INFILTRATE = FIXED.normal(8, 2, 1000), FIXED.normal(0, 0.5, (3, 1000)), FIXED.normal(0, 0.5, 1000)


def tumors(count, seed):
    """Three subtypes that differ in survival, and an infiltrate that varies within each."""
    rng, names = np.random.default_rng(seed), pd.Index([f"P{seed}x{n:03}" for n in range(count)], name="patient")
    truth = np.arange(count) % 3
    values = MEANS + PROGRAMS[truth] + np.outer(rng.normal(size=count), INFILTRATE) + rng.normal(size=(count, 1000))
    clinical = pd.DataFrame({"os_days": 1 + rng.exponential(900 / 2.5**truth), "os_event": 1}, names)
    clinical = clinical.assign(age=rng.normal(60, 8, count), known_subtype=[f"type {label}" for label in truth])
    return clinical, pd.DataFrame(values, names, GENES)


def cohort_of(folder, clinical, **layers):
    study = {
        name: {"path": values.T, "scale": "m" if name == "methylation" else "log2"} for name, values in layers.items()
    }
    return hd.cohort(hd.ingest({"clinical": clinical.reset_index(), **study}, folder / "cube"))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """With a layer of noise, and thirty patients who have methylation alone."""
    (clinical, expression), rng = tumors(180, 1), np.random.default_rng(9)
    methylation = pd.DataFrame(
        rng.normal(size=(3, 60))[np.arange(180) % 3] + rng.normal(size=(180, 60)), clinical.index
    )
    mirna = pd.DataFrame(rng.normal(5, 1, (150, 200)), clinical.index[30:]).add_prefix("mir")
    layers = {"expression": expression[30:], "methylation": methylation.add_prefix("cg"), "mirna": mirna}
    cohort = cohort_of(tmp_path_factory.mktemp("subtypes"), clinical, **layers)
    return cohort, hd.subtypes.run(cohort, resamples=20)


def test_planted_subtypes_are_found_in_every_patient_and_a_layer_of_noise_adds_nothing(trained):
    cohort, result = trained
    patients, layers = result.patients.set_index("patient"), result.layers.set_index("layer")
    assert (result.subtypes.k, result.subtypes.stable, patients["clustered"].sum()) == (3, True, 150)
    assert adjusted_rand_score(cohort.clinical["known_subtype"], patients["group"][cohort.patients]) > 0.97
    assert layers.loc["mirna", ["weight", "alone"]].max() < 0.15 < 0.9 < layers.loc["mirna", "without"]
    assert result.adjusted.p < 1e-6 and result.description.agreement["adjusted_rand_index"].item() > 0.97
    assert all(block.draw().axes for block in blocks_of(result) if isinstance(block, Picture))


def test_the_groups_ignore_survival_and_labels_and_take_an_earlier_runs_names(trained):
    cohort, result = trained
    earlier = result.patients.assign(group=result.patients["group"] % 3 + 1)
    blind = replace(cohort, clinical=cohort.clinical[["cancer"]])
    again = hd.subtypes.run(blind, resamples=20, earlier=earlier)
    assert again.patients["group"].equals(earlier["group"]) and not again.adjusted


def test_noise_has_no_subtypes(trained):
    result = hd.subtypes.run(trained[0], layers=["mirna"], resamples=20)
    assert result.subtypes.grade == "none" and "exploratory" in result.findings[0].claim
    assert result.left_out["kind"].value_counts().to_dict() == {"patient": 30, "layer": 2}


def test_a_batch_is_no_subtype_and_gets_no_classifier(trained):
    cohort = replace(trained[0], clinical=trained[0].clinical.rename(columns={"known_subtype": "batch"}))
    result = hd.subtypes.run(cohort, k=3, resamples=20)
    assert not result.subtypes.stable and "only follow the batch" in result.findings[0].claim
    assert result.saved_model() is None


@pytest.mark.parametrize("setting", [{"layers": ["expresion"]}, {"labelings": ["knwon_subtype"]}])
def test_a_mistyped_name_is_an_error(trained, setting):
    with pytest.raises(hd.UserError, match="Did you mean") as raised:
        hd.subtypes.run(trained[0], **setting)
    assert not isinstance(raised.value, hd.Unsupported)


def test_adjusted_survival_equals_lifelines():
    clinical, _ = tumors(300, 2)
    groups = pd.Series(np.arange(300) % 3 + 1, clinical.index)
    outcome = pd.DataFrame({"time": clinical["os_days"] * 2.0**groups, "event": np.arange(300) % 5 > 0})
    found = adjusted_survival(groups, clinical, outcome)
    data = pd.get_dummies(groups, drop_first=True, prefix="g").assign(age=clinical["age"] / 10).join(outcome)
    full, alone = (CoxPHFitter().fit(data.iloc[:, first:], "time", "event") for first in (0, 2))
    np.testing.assert_allclose(found.hazard_ratios["hazard_ratio"], full.hazard_ratios_, rtol=0.01)
    assert found.p == pytest.approx(stats.chi2.sf(2 * (full.log_likelihood_ - alone.log_likelihood_), 2), rel=0.05)


def test_leaving_features_out_of_the_discriminant_is_exact():
    rng = np.random.default_rng(0)
    model = Discriminant(rng.normal(size=(3, 12)), rng.normal(size=(2, 12)), 1 + rng.random(12), np.ones(3) / 3)
    z = np.where(rng.random((5, 12)) < 0.4, np.nan, rng.normal(size=(5, 12)))
    covariance = model.factors.T @ model.factors + np.diag(model.noise)
    for row, found in zip(z, model.probabilities(z, 1), strict=True):
        known = ~np.isnan(row)
        density = stats.multivariate_normal(cov=covariance[known][:, known]).pdf((row - model.centers)[:, known])
        np.testing.assert_allclose(found, density / density.sum())


def test_the_saved_model_calls_each_patient_alone_on_another_platform_and_the_subtypes_recur(trained, tmp_path):
    trained[1].model.save(tmp_path / "model")
    model, (clinical, expression) = hd.load_model(tmp_path / "model"), tumors(60, 3)
    array = 0.6 * expression.iloc[:, :400] + np.random.default_rng(4).normal(3, 0.5, 400)
    cohort = cohort_of(tmp_path, clinical, expression=array)
    prediction = model.predict(cohort)
    patients = prediction.patients.set_index("patient")
    called = patients["group"][patients["group"] != "unclassified"]
    assert len(called) > 45 and adjusted_rand_score(clinical["known_subtype"][called.index], called) > 0.9
    assert prediction.tables()["recurrence"]["recurs"].all()
    assert "survival" in prediction.findings[-1].claim and prediction.findings[-1].p < 0.01
    one = model.predict(cohort.select(cohort.patients == patients.index[7])).patients.set_index("patient")
    pd.testing.assert_frame_equal(one, patients[7:8])


def test_in_a_cohort_without_the_subtypes_tumors_are_unclassified_and_nothing_recurs(trained, tmp_path):
    (clinical, expression), rng = tumors(60, 5), np.random.default_rng(5)
    other_biology = MEANS + (expression - MEANS).to_numpy()[:, rng.permutation(1000)]
    prediction = trained[1].model.predict(cohort_of(tmp_path, clinical, expression=expression * 0 + other_biology))
    assert (prediction.patients["group"] == "unclassified").mean() > 0.8
    assert not prediction.tables()["recurrence"]["recurs"].any()


def test_centered_genes_are_refused_unless_the_platform_is_said_to_differ(trained, tmp_path):
    clinical, expression = tumors(60, 6)
    cohort = cohort_of(tmp_path, clinical, expression=expression - expression.mean() + 6)
    with pytest.raises(hd.Unsupported, match="centered"):
        trained[1].model.predict(cohort)
    groups = trained[1].model.predict(cohort, other_platform=True).patients["group"]
    assert adjusted_rand_score(clinical["known_subtype"], groups) > 0.9


def test_the_training_cohort_is_no_evidence_of_recurrence(trained):
    assert "recurrence" not in trained[1].model.predict(trained[0]).tables()


def test_the_model_holds_no_mean_of_a_small_group(trained):
    clinical, expression = tumors(60, 7)
    groups = pd.Series(np.repeat([1, 2, 3], [30, 21, 9]), clinical.index)
    classifier = type(trained[1].model.classifier).fit(expression, groups, trained[0].outcome("os"))
    assert classifier.groups == [1, 2] and len(json.loads(classifier.model_dump_json())["centers"]) == 2


def published_agreement(shared, result):
    labels = read_tsv(shared / "data/pancan/subtypes.tsv.gz", index_col=0)["Subtype_Selected"].dropna()
    labels = labels[labels.index.str.endswith("-01")].rename(lambda sample: sample[:12])
    labels = labels[labels.index.isin(result.subtypes.groups.index)]
    return adjusted_rand_score(labels, result.subtypes.groups[labels.index])


def test_the_gliomas_and_breast_cancers_known_subtypes_are_stable(shared, pancan, tmp_path):
    glioma = hd.subtypes.run(hd.cohort(hd.ingest(shared / "studies/lgg.yaml", tmp_path / "cube")))
    assert glioma.subtypes.stable and published_agreement(shared, glioma) >= 0.6
    breast = hd.subtypes.run(pancan.within("BRCA"))
    assert breast.subtypes.stable and published_agreement(shared, breast) >= 0.35


def test_head_and_neck_cancer_has_an_hpv_positive_subtype(hnsc):
    result = hd.subtypes.run(hnsc)
    assert result.description.agreement.set_index("labeling")["adjusted_rand_index"]["subtype2015_RNA"] >= 0.3
    assert (hnsc.clinical["hpv"].dropna() == "positive").groupby(result.subtypes.groups).mean().max() >= 0.8


def test_layers_that_share_few_patients_do_not_pass_for_subtypes(tmp_path):
    (clinical, expression), rng = tumors(60, 8), np.random.default_rng(8)
    mirna = pd.DataFrame(rng.normal(5, 1, (33, 40)), clinical.index[27:]).add_prefix("mir")
    result = hd.subtypes.run(cohort_of(tmp_path, clinical, expression=expression[:30], mirna=mirna), resamples=20)
    assert len(result.patients) == 60
    lacking = result.patients["layers"] == "mirna"
    assert not (result.subtypes.stable and result.patients["group"][lacking].nunique() == 1)
