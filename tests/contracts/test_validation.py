import shutil
from dataclasses import replace

import numpy as np
import pytest
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index

import hnsc_dist as hd
from hnsc_dist.cube.question import Question
from hnsc_dist.pipeline.plan import plan_analyses
from hnsc_dist.pipeline.reading import PinnedCube
from hnsc_dist.pipeline.registry import METHODS as REGISTERED
from hnsc_dist.storage import Folder
from tests.conftest import read_tsv
from tests.tables import GENES, cohort_of, study_of, tumors

SHARED = GENES[::2]
METHODS = ["gene_pairs", "combined"]
QUICK = {name: {"folds": 2, "repeats": 1} for name in METHODS}
RNG = np.random.default_rng(0)


def with_clinic(clinical):
    return clinical.assign(
        site=np.resize(["larynx", "tongue", "tonsil"], len(clinical)),
        hpv=np.resize(["negative"] * 9 + ["positive"], len(clinical)),
        relapse_months=clinical["os_days"] / 60,
        relapsed=clinical["os_event"],
    )


def patients(count, seed, prefix):
    """The prognostic genes lie at one level and move both ways, so that there are pairs to find."""
    expression, clinical = tumors(count, seed, prefix, effect=2)
    expression[GENES[:24]] += 8 - expression[GENES[:24]].mean()
    expression[GENES[:4]] = 16 - expression[GENES[:4]]
    return expression, clinical


def on_array(expression):
    """Half of the genes, each with its own gain and offset."""
    return expression[SHARED] * RNG.uniform(0.4, 0.8, len(SHARED)) + RNG.uniform(0, 6, len(SHARED))


TRAINING, ARRAY, SECOND = patients(160, 1, "P"), patients(90, 2, "A"), patients(70, 3, "B")
ARRAY = on_array(ARRAY[0]), with_clinic(ARRAY[1])
SECOND = (SECOND[0] - SECOND[0].mean()) / SECOND[0].std(), SECOND[1].drop(columns="age"), "zscore"


def study(array_clinical=ARRAY[1], **keys):
    given = study_of(TRAINING[0], with_clinic(TRAINING[1]))
    endpoints = {"relapse": {"months": "relapse_months", "event": "relapsed"}}
    return given | {
        "clinical": {"path": given["clinical"], "endpoints": endpoints},
        "other_cohorts": {"array": study_of(ARRAY[0], array_clinical), "second": study_of(*SECOND)},
        "subset": {"hpv": "negative"},
        "covariates": ["age", "site"],
        "endpoints": ["os"],
        "validate_in": ["array", "second"],
        "methods": QUICK,
        **keys,
    }


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("validated") / "out"
    assert hd.run(study(), folder, methods=METHODS).failed == []
    return folder


@pytest.fixture(scope="module")
def table(out):
    return read_tsv(out / "tables/X/validation.tsv").set_index(["model", "cohort"])


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return hd.ingest(study(), tmp_path_factory.mktemp("cube") / "cube")


@pytest.mark.parametrize("method", METHODS)
def test_every_model_crosses_to_each_platform_and_is_pooled(out, table, method):
    rows = table.loc[method]
    assert rows["patients"].to_dict() == {"array": 81, "second": 70, "pooled": 151} and (rows["c_index"] > 0.6).all()
    assert rows["c_index"].iloc[:2].min() < rows.loc["pooled", "c_index"] < rows["c_index"].iloc[:2].max()
    assert set(hd.load_model(out / "models/X" / method).features()["expression"]) <= set(SHARED)


def test_the_figures_are_those_of_lifelines(out, table):
    risks = read_tsv(out / "tables/X/validation/risks.tsv").query("model == 'combined' and cohort == 'array'")
    data = risks.set_index("patient")[["time", "event", "risk"]].join(ARRAY[1][["age", "site"]])
    fit = CoxPHFitter().fit(
        data.assign(risk=data["risk"] / data["risk"].std()), "time", "event", formula="risk+age+site"
    )
    row = table.loc["combined", "array"]
    assert row["c_index"] == pytest.approx(concordance_index(data["time"], -data["risk"], data["event"]), abs=1e-3)
    assert row["hazard_ratio"] == pytest.approx(fit.hazard_ratios_["risk"], rel=1e-3)
    assert row["adjusted_for"] == "age, site" and np.isnan(table.loc[("combined", "second"), "gain"])


def test_the_report_says_who_was_left_out_and_what_could_not_be_matched(out):
    left_out = read_tsv(out / "tables/left_out.tsv").query("kind == 'patient'")
    assert left_out["name"].tolist() == TRAINING[1].index[9::10].tolist()
    assert "second were not chosen by HPV status" in (out / "tables/X/findings.tsv").read_text()
    assert (out / "figures/X/validation/validation.svg").exists()


@pytest.mark.parametrize(
    ("keys", "redone"),
    [
        ({}, []),
        ({"endpoints": ["os", "relapse"]}, [*METHODS, "validation"]),
        ({"validate_in": ["array"]}, [*METHODS, "validation"]),
    ],
)
def test_a_changed_key_redoes_the_steps_that_follow_it(out, keys, redone):
    assert sorted(hd.run(study(**keys), out, methods=METHODS, dry_run=True)["method"]) == sorted(redone)


def test_only_models_follow_the_validation_cohorts_and_later_endpoints(cube):
    def key(**keys):
        pinned = PinnedCube.at(Folder(cube.encoding["source"]), Question.of_study(cube.attrs["study"], **keys))
        return plan_analyses(pinned, pinned.everyone, [REGISTERED["subtypes"]], {"subtypes": {}}, 0, {})[0].step.key

    assert key() == key(validate_in=[], endpoints=["os", "relapse"])
    assert len({key(), key(endpoints=["relapse"]), key(covariates=["age"]), key(subset={})}) == 4


def test_other_outcomes_in_a_validation_cohort_change_no_model(out, tmp_path):
    again = shutil.copytree(out, tmp_path / "out")
    shuffled = ARRAY[1].assign(
        **ARRAY[1][["os_days", "os_event"]].sample(frac=1, random_state=0).set_axis(ARRAY[1].index)
    )
    steps = hd.run(study(shuffled), again, methods=["gene_pairs"]).summary["steps"]
    reused = {step["step"]: step["reused"] for step in steps}
    assert reused["gene_pairs"] and not reused["validation"]
    rows = read_tsv(again / "tables/X/validation.tsv").query("cohort == 'array'")
    assert sorted(rows["model"]) == sorted(METHODS) and (rows["low"] < 0.5).all()

    steps = hd.run(study(shuffled, validate_in=[]), again, methods=["gene_pairs"]).summary["steps"]
    assert {step["step"]: step["reused"] for step in steps}["ingest"]
    assert not (again / "tables/X/validation.tsv").exists()


def test_a_fit_cannot_see_the_validation_cohorts_clinical_data(cube):
    assert [list(other.clinical) for other in hd.cohort(cube).platforms.values()] == [["cancer"]] * 2


def test_a_folder_of_models_gives_one_report_with_the_same_figures(out, table, tmp_path):
    hd.predict(out / "models/X", study_of(*ARRAY, subset={"hpv": "negative"}), tmp_path)
    found = read_tsv(tmp_path / "tables/X/validation.tsv").set_index("model")["c_index"]
    assert found.to_dict() == pytest.approx(table.xs("array", level="cohort")["c_index"].to_dict())
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("method", METHODS)
def test_one_patient_from_a_validated_platform_is_scored_alone(out, cube, method):
    model, array = hd.load_model(out / "models/X" / method), hd.cohort(cube).others()["array"]
    everyone, alone = model.predict(array), model.predict(array.select(array.patients == "A003"))
    assert alone.patients["risk"].item() == pytest.approx(everyone.patients["risk"][3], abs=1e-5)
    assert "may not hold for the 9 patients outside it" in repr(everyone)


def test_a_refusal_for_missing_genes_names_validate_in(cube, tmp_path):
    model = hd.gene_pairs.run(hd.cohort(cube, validate_in=[]), **QUICK["gene_pairs"]).model
    with pytest.raises(hd.Unsupported, match="validate_in"):
        model.predict(cohort_of(tmp_path, TRAINING[0][GENES[12:]], TRAINING[1]))


def test_a_users_own_endpoint_keeps_its_name(cube):
    cohort = hd.cohort(cube, endpoints=["Relapse", "os"], validate_in=[])
    result = hd.gene_pairs.run(cohort, **QUICK["gene_pairs"])
    assert result.evaluation["endpoint"].unique().tolist() == ["relapse", "os"] and "predicts relapse" in repr(result)
    adjusted = result.hazard_ratios.query("model == 'multivariable'")["covariate"]
    assert adjusted.str.partition(":")[0].unique().tolist() == ["high risk (held-out)", "age (decades)", "site"]
    chances = result.model.predict(cohort).patients.filter(like="relapse_event_free_1y")
    value, low, high = chances.to_numpy().T
    assert ((low < value) & (value < high)).all()


def test_a_run_takes_a_cohort_and_the_keys_stored_in_its_cube(cube, out, tmp_path):
    assert hd.run(cube.encoding["source"], out, methods=METHODS, dry_run=True).empty
    cohort = hd.cohort(cube)
    assert hd.run(cohort, out, methods=METHODS, dry_run=True).empty
    older = cohort.select(cohort.clinical["age"] > 45)
    hd.run(older, tmp_path, methods=["gene_pairs"])
    assert read_tsv(tmp_path / "tables/X/gene_pairs/patients.tsv")["patient"].tolist() == older.patients.tolist()
    with pytest.raises(hd.UserError, match="not that of its cube"):
        hd.run(replace(older, clinical=older.clinical.assign(age=50.0)), tmp_path)
