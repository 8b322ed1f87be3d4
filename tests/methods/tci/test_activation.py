from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB

import hnsc_dist as hd
from hnsc_dist.kernels import mixtures
from hnsc_dist.methods.tci.activation import active_without_alteration
from hnsc_dist.methods.tci.profiles import Profiles, orthonormal
from hnsc_dist.methods.tci.signatures import fit_signature
from hnsc_dist.methods.tci.states import judge_states
from hnsc_dist.methods.tci.targets import Contrast
from tests.conftest import Simulated


def planted_names(planted, result):
    """Each planted driver's name in the result, which for a locus may be a neighbor's."""
    names = {gene: row.driver for row in result.drivers.itertuples() for gene in row.locus_genes.split(",")}
    return planted.truth("drivers").set_index("driver").assign(found=lambda table: table.index.map(names)).dropna()


def test_the_ems_fixed_point_is_naive_bayes_of_its_own_states():
    rng = np.random.default_rng(0)
    active = rng.random(200) < 0.3
    x, start = (rng.normal(size=(6, 200)) + active).astype(np.float32), active & (rng.random(200) < 0.6)
    for clamp in (True, False):
        log_odds, _, status = mixtures.fit_states(x, np.arange(6)[None], start[None], clamp)
        expected = GaussianNB().fit(x.T.astype(float), (log_odds[0] >= 0) | (start & clamp)).predict_joint_log_proba(
            x.T
        ) @ [-1, 1]
        assert status[0] == mixtures.CONVERGED
        np.testing.assert_allclose(log_odds[0], expected, atol=1e-4)
    assert mixtures.fit_states(x, np.arange(6)[None], (np.arange(200) < 2)[None], True)[2][0] == mixtures.TOO_FEW


def test_drivers_that_are_active_without_an_alteration_are_seen(planted, result):
    truth, altered = (
        planted.truth("activation").set_index("patient"),
        result.discovery.alterations(result.cohort.patients) > 0,
    )
    areas = [
        roc_auc_score(truth[driver][~altered[found]], result.activation[found][~altered[found]])
        for driver, found in planted_names(planted, result)["found"].items()
    ]
    assert np.mean(areas) >= 0.9
    assert (
        result.consequences.checks.set_index("driver")["flag"][planted_names(planted, result)["found"]] == ""
    ).mean() >= 0.9


def test_the_controls_flag_drivers_that_a_null_study_is_forced_to_yield(tmp_path):
    cohort = Simulated(tmp_path, tumors=300, genes=1000, null=True).cohort
    forced = {"selection": "call_rate", "min_edges": 1, "edge_p": 0.9, "min_calls": 20}
    checks = hd.tci.run(cohort, isa_runs=2, resamples=10, **forced).consequences.checks
    assert checks["p"].count() >= 5 and (checks["flag"] != "").mean() >= 0.8


def signature_of(carriers, values):
    z, rng = pd.DataFrame(values.astype(np.float32)).rename(columns=str), np.random.default_rng(0)
    intercept = orthonormal(np.ones(len(z)))
    profiles = Profiles(z, np.full(z.shape[1], -1), z.to_numpy(), intercept, np.zeros(len(z), int))
    strongest = z.corrwith(pd.Series(carriers, dtype=float)).abs().nlargest(20).index.to_series()
    fit = fit_signature(profiles, z, Contrast("X", carriers, np.ones(z.shape[1], bool)), strongest, 0)
    makeup = pd.DataFrame({"immune content": values[:, 0], "purity": rng.random(len(z))})
    signatures, checks = judge_states({"X": fit}, pd.DataFrame({"X": carriers}), makeup)
    return signatures["X"].chance_active(z, carriers) >= 0.5, checks.iloc[0]


def test_targets_picked_from_noise_do_not_find_hidden_carriers():
    carriers = np.arange(300) < 30
    active, checks = signature_of(carriers, np.random.default_rng(0).normal(size=(300, 2000)))
    assert abs(checks["agreement"] - 0.5) < 0.15 and checks["flag"] and not active[~carriers].any()


def test_a_state_that_is_only_immune_content_is_flagged_and_one_of_its_own_is_not():
    rng, carriers = np.random.default_rng(0), np.arange(300) < 30
    values = rng.normal(size=(300, 100))
    values[:, :20] = 0.3 * values[:, :20] + (rng.normal(size=300) + 2 * carriers)[:, None]
    active, checks = signature_of(carriers, values)
    assert checks["agreement"] > 0.8 and checks["flag"] == "it is largely immune content"
    assert not active[~carriers].any()

    values = rng.normal(size=(300, 100))
    values[:45, 1:21] += 1.5
    active, checks = signature_of(carriers, values)
    assert checks["flag"] == "" and active[30:45].mean() > 0.9 and active[45:].mean() < 0.02


def test_planted_biclusters_and_signs_are_recovered(planted, result):
    drivers, found = (
        planted_names(planted, result).query("subtype > 0"),
        result.discovery.biclusters.set_index(["kind", "gene"])["bicluster"],
    )
    assert adjusted_rand_score(drivers["subtype"], found["driver"][drivers["found"]]) == 1
    targets = planted.truth("targets").merge(drivers, left_on="driver", right_index=True)
    shared = targets[targets.duplicated("target")]
    assert adjusted_rand_score(shared["subtype"], found["target"].reindex(shared["target"], fill_value=0)) >= 0.8
    edge = result.targets.iloc[0]
    altered = result.discovery.alterations(result.cohort.patients)[edge["driver"]] > 0
    assert edge["correlation"] == pytest.approx(
        np.corrcoef(altered, planted.cohort.expression.sel(gene=edge["target"]))[0, 1], abs=0.05
    )


def test_a_random_matrix_has_no_biclusters():
    rows, _ = hd.stats.bicluster(np.random.default_rng(0).choice([-1, 0, 1], (20, 200), p=[0.05, 0.9, 0.05]), runs=20)
    assert rows[rows > 0].duplicated().sum() <= 4


def test_prediction_gives_training_tumors_what_the_run_gave_even_alone(planted, result, tmp_path):
    result.model.save(tmp_path)
    model = hd.load_model(tmp_path)
    for cohort in (planted.cohort, planted.cohort.select(planted.cohort.patients == "P042")):
        predicted = model.predict(cohort).tables()
        run = result.patients.set_index("patient").loc[cohort.patients, ["group", "drivers"]]
        pd.testing.assert_frame_equal(predicted["patients"].set_index("patient"), run)
        np.testing.assert_allclose(
            predicted["activation"].set_index("patient"), result.activation.loc[cohort.patients], atol=1e-9
        )
    assert "P042" not in (tmp_path / "model.json").read_text()


def test_one_tumor_is_explained_by_its_own_drivers(planted, result):
    patient = result.patients.loc[result.patients["drivers"].str.len().idxmax()]
    explained = result.explain(patient["patient"])
    assert set(explained["driver"][explained["drives_tumor"]]) == set(patient["drivers"].split(","))
    assert explained["target"].isin(planted.truth("targets")["target"]).mean() > 0.9
    assert explained["posterior"].dropna().between(0, 1).all() and (explained["alteration"] != "").all()


def test_activity_by_clinical_group_counts_unaltered_tumors_only():
    clinical = pd.DataFrame({"hpv": ["positive"] * 10 + ["negative"] * 20 + [None]})
    active = pd.DataFrame({"X": [True] * 8 + [False] * 2 + [True] * 10 + [False] * 11})
    altered = pd.DataFrame({"X": [False] * 10 + [True] * 10 + [False] * 11})
    top = active_without_alteration(active, altered, clinical).iloc[0]
    assert top[["clinical_group", "unaltered", "active_in_group", "active_elsewhere"]].tolist() == [
        "hpv: positive",
        10,
        0.8,
        0,
    ]


def test_five_subtypings_are_compared(result):
    assert result.tables()["subtypings"]["features"].tolist() == [
        "all SGAs",
        "drivers",
        "all DEGs",
        "target DEGs",
        "activation states",
    ]


def test_a_cohort_with_expression_alone_gets_its_subtypes(planted, result):
    cohort = replace(planted.cohort, rows={"expression": planted.cohort.rows["expression"]})
    called = result.model.predict(cohort).patients
    assert "drivers" not in called and called["confidence"].between(0, 1).all()
    assert (called["group"] == result.patients["group"].astype(str)).mean() > 0.9
