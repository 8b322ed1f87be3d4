import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

import hnsc_dist as hd
from hnsc_dist.methods.casp import branches
from tests.conftest import Simulated, r_answer

QUICK = {"repeats": 1, "permutations": 39, "resamples": 50}


@pytest.fixture(scope="module")
def result(planted):
    return hd.casp.run(planted.cohort, **QUICK)


def test_tree_cuts_equal_dynamictreecuts():
    for _, case in r_answer("tree_cut").groupby("case"):
        first, distances = case.iloc[0], pdist(case.filter(like="X"))
        options = {"min_size": first["min_size"], "deep_split": first["deep_split"]}
        labels = hd.stats.dynamic_tree_cut(linkage(distances, first["linkage"]), squareform(distances), **options)
        assert adjusted_rand_score(labels, case["label"]) == 1 and ((labels == 0) == (case["label"] == 0)).all()


@pytest.mark.parametrize("restart", [0.05, 0.5, 0.7])
def test_propagation_equals_the_closed_form_and_pagerank(restart):
    rng = np.random.default_rng(0)
    graph = nx.disjoint_union(nx.barabasi_albert_graph(60, 3, seed=1), nx.path_graph(4))
    nx.set_edge_attributes(graph, {edge: rng.uniform(0.2, 2) for edge in graph.edges}, "weight")
    graph.add_node(64)
    seeds = pd.DataFrame(rng.random((40, 66)) < 0.1)
    adjacency = nx.to_numpy_array(graph)
    steps = adjacency / adjacency.sum(axis=1, keepdims=True).clip(1e-9)
    expected = restart * seeds.iloc[:, :65].to_numpy() @ np.linalg.inv(np.eye(65) - (1 - restart) * steps)
    np.testing.assert_allclose(hd.stats.propagate(seeds, graph, restart=restart), expected, atol=1e-6)
    walk = hd.stats.propagate(pd.DataFrame({5: [1.0]}), graph, restart=restart).iloc[0]
    np.testing.assert_allclose(
        walk, list(nx.pagerank(graph, 1 - restart, {5: 1}, max_iter=2000, tol=1e-12).values()), atol=1e-6
    )


def test_a_linker_joins_two_parts_and_is_not_the_hub():
    edges = pd.DataFrame(
        [("A", "hub"), ("B", "hub"), ("C", "hub"), ("D", "hub"), ("A", "link"), ("link", "B"), ("B", "A2"), ("A2", "B")]
    )
    assert dict(hd.stats.Network.of(edges).linked(["A", "B", "A2"]).nodes(data="linker")) == {
        "A": False,
        "A2": False,
        "B": False,
        "link": True,
    }


def test_edge_weights_follow_the_papers_formula_at_its_limits():
    weights = branches.edge_weights(np.array([0.001, 0.1, 1, 1, 0]), np.array([[0, 1], [2, 3], [2, 4]]))
    np.testing.assert_allclose(weights, [[0.75, 0.25], [0.5, 0.5], [0, 1]], atol=1e-6)


def test_too_many_edges_are_refused_with_the_limit():
    with pytest.raises(hd.Unsupported, match="up to 30,000 edges"):
        branches.check_size(149_000, hd.casp.Settings())


def test_planted_branches_and_subnetworks_are_recovered(planted, result):
    module = result.edges["gene_a"].map(planted.truth("immune_modules").set_index("gene")["module"]).dropna()
    assert adjusted_rand_score(module, result.edges["branch"][module.index]) >= 0.8
    patients = result.patients.merge(planted.truth("patients"), on="patient", suffixes=("", "_true"))
    assert adjusted_rand_score(patients["group"], patients["immune_module_1"]) >= 0.8
    assert result.branches["p"][0] <= 0.05 and result.branches["hazard_ratio"][0] < 0.6
    for _, group in patients[patients["subnetwork"] != ""].groupby("group"):
        assert adjusted_rand_score(group["subnetwork"], group["subnetwork_true"]) >= 0.8
    graph = nx.read_graphml(io.BytesIO(result.files()["subnetwork_negative_1.graphml"]))
    assert (
        planted.truth("subnetworks")
        .groupby("subnetwork")["gene"]
        .agg(lambda genes: genes.isin(list(graph)).sum())
        .max()
        >= 12
    )


def test_a_saved_model_gives_the_runs_groups(planted, result, tmp_path):
    result.model.save(tmp_path)
    predicted = hd.load_model(tmp_path).predict(planted.cohort).patients
    assert (predicted["group"] == result.patients["group"]).mean() > 0.97


def test_on_null_survival_the_valid_p_is_larger_and_the_permutations_stop_early(tmp_path):
    cohorts = (Simulated(tmp_path, tumors=120, genes=1000, seed=seed, null=True).cohort for seed in range(4))
    results = [hd.casp.run(cohort, repeats=1, min_mutations=10_000) for cohort in cohorts]
    assert all(found.branches["p"][0] > found.branches["p_paper"][0] for found in results)
    assert np.median([found.permutations for found in results]) < 100
