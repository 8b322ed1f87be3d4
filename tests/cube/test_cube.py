import shutil

import dask
import numpy as np
import pytest
import xarray as xr
import zarr
from scipy import stats

import hnsc_dist as hd
from hnsc_dist.cube import reductions
from tests.conftest import read_tsv


def test_plain_xarray_opens_the_cube_with_the_files_values(planted):
    cube = xr.open_datatree(planted.folder / "cube", engine="zarr")
    assert cube.attrs["format_version"] == 2
    for layer in ("expression", "mirna", "methylation", "copy_number"):
        given = read_tsv(planted.folder / f"study/{layer}.tsv", index_col=0).T
        stored = cube[layer][layer]
        np.testing.assert_allclose(stored, given.loc[stored["sample"].to_numpy().tolist()], rtol=1e-6)
    assert {"cancer", "os_days", "os_event", "stage", "smoking"} <= set(cube["clinical"].data_vars)


def test_selection_and_reductions_compute_nothing(planted):
    def refuse(*args, **kwargs):
        raise AssertionError("a lazy call computed")

    with dask.config.set(scheduler=refuse):
        cohort = hd.cohort(hd.open_cube(planted.folder / "cube"), "hnsc")
        graphs = [reductions.reference(cohort)["center"], reductions.z_scores(cohort), reductions.deg_calls(cohort)]
    assert all(dask.is_dask_collection(graph) for graph in graphs)


def test_each_cancer_is_compared_with_its_normals_or_else_its_own_median(two_cancers):
    z = reductions.z_scores(two_cancers.cohort).to_pandas()
    with_normals, without = (two_cancers.cohort.within(name) for name in two_cancers.cohort.cancers)
    assert reductions.uses_normals(with_normals) and not reductions.uses_normals(without)
    normals, tumors = with_normals.normals("expression").to_numpy(), with_normals.expression.to_numpy()
    np.testing.assert_allclose(
        z.loc[with_normals.patients], (tumors - normals.mean(0)) / normals.std(0, ddof=1), atol=1e-3
    )
    own = without.expression.to_numpy()
    robust = (own - np.median(own, 0)) / stats.median_abs_deviation(own, scale="normal")
    np.testing.assert_allclose(z.loc[without.patients], robust, atol=1e-3)

    change = np.abs(tumors - normals.mean(0))
    expected = np.where(normals.var(0, ddof=1) < 0.1, change >= np.log2(3), change >= 2.576 * normals.std(0, ddof=1))
    np.testing.assert_array_equal(reductions.deg_calls(with_normals), expected)


def test_a_lost_chunk_and_a_newer_format_are_errors(two_cancers, tmp_path):
    cube = shutil.copytree(two_cancers.folder / "cube", tmp_path / "cube")
    (cube / "mutations/mutations/c/0/0").unlink()
    with pytest.raises(hd.UserError, match=r"1 chunk.* of mutations"):
        hd.open_cube(cube)
    zarr.open_group(cube, mode="a").attrs["format_version"] = 99
    with pytest.raises(hd.UserError, match="Upgrade"):
        hd.open_cube(cube)


def test_an_unknown_cancer_suggests_the_nearest(two_cancers):
    with pytest.raises(hd.UserError, match="Did you mean 'HNSC'"):
        hd.cohort(two_cancers.cube, "HNSCC")


def test_real_studies(hnsc, pancan, shared, tmp_path):
    assert hnsc.assayed.sum().to_dict() == {"expression": 500, "mirna": 523, "copy_number": 522, "mutations": 507}
    assert len(hnsc.normals("expression")) == 44
    assert (hnsc.clinical["hpv"] == "positive").sum() == 73
    assert len(pancan.cancers) == 31
    assert len(pancan.within("LUAD").having("expression", "mutations", "copy_number")) == 419
    riaz = hd.cohort(hd.ingest(shared / "studies/riaz.yaml", tmp_path / "riaz"))
    assert riaz.assayed.sum().to_dict() == {"expression": 51, "mutations": 68}
