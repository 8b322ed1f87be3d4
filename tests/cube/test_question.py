import anndata
import numpy as np
import pandas as pd
import pytest

import hnsc_dist as hd
from tests.tables import study_of, tumors

EXPRESSION, CLINICAL = tumors(60, seed=1)
CLINICAL = CLINICAL.assign(
    hpv=["positive", "negative", "negative", None] * 15,
    stage=["I", "II", "III"] * 20,
    Treated=["Yes", "No"] * 30,
    note=[f"case {number}" for number in range(60)],
)


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return hd.ingest(study_of(EXPRESSION, CLINICAL, subset={"hpv": "negative"}), tmp_path_factory.mktemp("q") / "cube")


@pytest.mark.parametrize(
    ("subset", "query"),
    [
        (None, "hpv == 'negative'"),
        ({}, "age > 0"),
        ({"HPV": " Positive"}, "hpv == 'positive'"),
        ({"stage": ["I", "iii"], "treated": True}, "stage != 'II' and Treated == 'Yes'"),
        ({"stage": {"min": 2}}, "stage != 'I'"),
        ({"stage": 2}, "stage == 'II'"),
        ({"age": {"min": 50, "max": 70}}, "50 <= age <= 70"),
    ],
)
def test_a_subset_keeps_these_patients_and_accounts_for_the_rest(cube, subset, query):
    cohort, expected = hd.cohort(cube, subset=subset), CLINICAL.query(query).index
    assert cohort.patients.tolist() == expected.tolist()
    assert sorted(cohort.left_out["sample"]) == sorted(cohort.excluded.index) == [*CLINICAL.index.difference(expected)]
    np.testing.assert_allclose(cohort.expression, EXPRESSION.loc[expected], rtol=1e-5)


def test_an_unknown_value_is_told_from_another_value(cube):
    reasons = hd.cohort(cube).excluded["reason"].str.removeprefix("outside the subset: ").value_counts()
    assert reasons.to_dict() == {"hpv is not negative": 15, "hpv is unknown": 15}


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"subset": {"hpv": "negativ"}}, "Did you mean 'negative'"),
        ({"subset": {"stage": ["I", "IIB"]}}, "no patient's stage is IIB"),
        ({"subset": {"age > 50": True}}, "no clinical column"),
        ({"subset": {"hpv": {"min": 1}}}, "holds no numbers"),
        ({"subset": {"age": {"above": 50}}}, "unknown key 'above'"),
        ({"subset": {"hpv": "positive", "treated": "no"}}, "no patient with a tumor meets all"),
        ({"covariates": ["stge"]}, "Did you mean 'stage'"),
        ({"covariates": ["os_days"]}, "is an outcome"),
        ({"covariates": ["note"]}, "60 categories"),
        ({"endpoints": ["dss"]}, "clinical.endpoints"),
        ({"validate_in": ["beer"]}, "no entry of other_cohorts"),
    ],
)
def test_a_mistake_is_named(cube, asked, message):
    with pytest.raises(hd.UserError, match=message):
        hd.cohort(cube, **asked)


def test_a_validation_cohort_cannot_take_the_name_of_the_pooled_row(tmp_path):
    study = study_of(EXPRESSION, CLINICAL, other_cohorts={"pooled": study_of(EXPRESSION, CLINICAL)})
    with pytest.raises(hd.UserError, match="another name"):
        hd.cohort(hd.ingest(study, tmp_path / "cube"), validate_in=["pooled"])


def test_a_mistaken_subset_writes_no_cube(tmp_path):
    with pytest.raises(hd.UserError, match="Did you mean 'negative'"):
        hd.ingest(study_of(EXPRESSION, CLINICAL, subset={"hpv": "negativ"}), tmp_path / "cube")
    assert not (tmp_path / "cube/zarr.json").exists()


def test_a_layer_goes_out_as_anndata_and_comes_back(cube, tmp_path):
    everyone = hd.cohort(cube, subset={})
    everyone.to_anndata("expression").write_h5ad(tmp_path / "tumors.h5ad")
    adata = anndata.read_h5ad(tmp_path / "tumors.h5ad")
    np.testing.assert_allclose(adata.to_df(), EXPRESSION, rtol=1e-5)
    study = {"clinical": adata.obs.reset_index(), "expression": {"path": adata, "scale": adata.uns["scale"]}}
    again = hd.cohort(hd.ingest(study, tmp_path / "cube"))
    np.testing.assert_array_equal(again.expression, everyone.expression)
    pd.testing.assert_frame_equal(again.outcome(), everyone.outcome())
