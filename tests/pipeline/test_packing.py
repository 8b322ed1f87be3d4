import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import hnsc_dist as hd
from hnsc_dist.pipeline.packing import PATHS, pack, unpack
from hnsc_dist.pipeline.records import Claim
from hnsc_dist.stats.roles import Column, Role


def again(value):
    return unpack(pack(value))


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(),
        pd.DataFrame(index=["a"]),
        pd.DataFrame(np.eye(2, dtype="float32"), ["a", "b"], pd.MultiIndex.from_tuples([("x", 1), ("x", 2)])),
        pd.DataFrame([[1, "a", np.nan], [2, None, 0.5]], columns=["n", "n", Column(Role.GROUP, "m")]),
        pd.DataFrame({"kind": pd.Categorical(["b", None]), "n": pd.array([1, None], "Int64"), "pair": [(1, 2), ()]}),
    ],
)
def test_a_table_comes_back_as_it_was(table):
    pd.testing.assert_frame_equal(again(table), table)


def test_labeled_arrays_graphs_and_our_own_classes_come_back():
    dataset = xr.Dataset({"v": (("k", "p"), np.eye(2))}, {"k": [2, 3], "p": ["a", "b"]}, {"best": np.int64(2)})
    assert again(dataset).identical(dataset) and again(dataset["v"]).identical(dataset["v"])
    assert nx.utils.graphs_equal(again(nx.path_graph(3)), nx.path_graph(3))
    values = {(1, "a"): [Claim("yes", 0.5), hd.Skipped("no"), {3}, range(2), hd.load_model("published").pairs]}
    assert again(values) == values


def test_neither_functions_nor_foreign_classes_are_stored():
    with pytest.raises(AttributeError, match="not stored"):
        again([lambda: 0])[0].fit()
    foreign = json.dumps({"instance": ["hnsc_dist.storage:FileLock", {"mapping": [[], []]}]}).encode()
    with pytest.raises(ValueError, match="no class of hnsc_dist"):
        unpack(dict(zip(PATHS, (foreign, b""), strict=True)))
