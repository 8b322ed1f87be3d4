"""What release 0.1.0 stored opens whole. Plain xarray, and that release's own tables, say what it holds."""

import numpy as np
import pytest
import xarray as xr

import hnsc_dist as hd
from tests.conftest import read_tsv


def test_the_cube_opens_whole(format_1):
    cube = hd.open_cube(format_1 / "cube")
    assert cube.attrs["format_version"] == 1
    for group in xr.open_datatree(format_1 / "cube", engine="zarr").subtree:
        assert cube[group.path].to_dataset().equals(group.to_dataset()), group.path
    cohort = hd.cohort(cube)
    assert cohort.clinical["cancer"].value_counts().to_dict() == {"HNSC": 151, "LUSC": 9}
    assert set(cohort.layers) == {"expression", "mirna", "methylation", "copy_number", "mutations"}


def test_both_runs_open_whole(format_1):
    results = hd.open_results(format_1 / "results")
    tables = sorted((format_1 / "results/tables").glob("*/*/*.tsv"))
    assert len(tables) > 70
    for file in tables:
        written, stored = read_tsv(file), results["/".join(file.with_suffix("").parts[-3:])]
        assert stored.attrs["columns"] == list(written) and stored.sizes["row"] == len(written), file
    evaluation = read_tsv(format_1 / "results/tables/HNSC/casp/evaluation.tsv")
    np.testing.assert_allclose(results["HNSC/casp/evaluation"]["c_index"], evaluation["c_index"], rtol=1e-7)
    assert "cdf" in results["HNSC/tci/consensus"]
    assert list(hd.open_results(format_1 / "results", run=1)["HNSC"].children) == ["iwhmb"]


@pytest.mark.parametrize("method", ["tci", "casp", "autoencoder", "gene_pairs", "combined"])
def test_the_models_give_the_same_risks_and_groups(format_1, method):
    scores = read_tsv(format_1 / "scores.tsv", dtype={"group": str})
    expected = scores[scores["model"] == method].dropna(axis=1, how="all")
    model = hd.load_model(format_1 / "results/models/HNSC" / method)
    patients = model.predict(hd.cohort(hd.open_cube(format_1 / "cube"), "HNSC")).patients
    assert patients["patient"].tolist() == expected["patient"].tolist()
    assert patients["group"].astype(str).tolist() == expected["group"].tolist()
    for column in expected.filter(regex="^risk$|^event_free"):
        np.testing.assert_allclose(
            patients[column.replace("event_free", f"{model.endpoint}_event_free")],
            expected[column],
            rtol=1e-5,
            atol=1e-6,
        )
