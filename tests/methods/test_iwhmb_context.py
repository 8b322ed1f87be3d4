"""IWHMB's genes in pathway networks, in other cohorts, in Cox models and in cell lines."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import stats

import hnsc_dist as hd
from hnsc_dist.contracts import layers
from hnsc_dist.kernels.bayes_net import hill_climb
from hnsc_dist.methods.iwhmb.bridge_survival import bridge_survival
from hnsc_dist.methods.iwhmb.communities import Communities
from hnsc_dist.methods.iwhmb.dependency import against_matched, find_dependency
from hnsc_dist.methods.iwhmb.pathway_networks import pathway_networks
from hnsc_dist.methods.iwhmb.preservation import preservation
from hnsc_dist.report.figures import gene_context
from hnsc_dist.report.figures.style import as_file
from tests.conftest import Simulated


def bic(x, edges):
    total = 0
    for child, parents in enumerate(edges.T):
        design = np.c_[np.ones(len(x)), x[:, parents]]
        residual = x[:, child] - design @ np.linalg.lstsq(design, x[:, child])[0]
        total -= (len(x) * np.log(residual.var()) + parents.sum() * np.log(len(x))) / 2
    return total


@pytest.mark.parametrize("seed", range(8))
def test_hill_climbing_ends_where_no_move_gains_by_least_squares(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(150, 7)) @ (np.eye(7) + rng.normal(size=(7, 7)) * (rng.random((7, 7)) < 0.3))
    edges = hill_climb(np.corrcoef(x.T), len(x))
    assert edges.any() and nx.is_directed_acyclic_graph(nx.DiGraph(edges))
    for parent, child in nx.complete_graph(7, nx.DiGraph).edges:
        moved = edges.copy()
        moved[parent, child], moved[child, parent] = not edges[parent, child], False
        assert not nx.is_directed_acyclic_graph(nx.DiGraph(moved)) or bic(x, moved) < bic(x, edges) + 1e-6


def test_a_chain_is_supported_without_its_shortcut_or_a_direction():
    rng = np.random.default_rng(0)
    z = pd.DataFrame(rng.normal(size=(400, 6)), columns=list("ABCDEF"))
    z["B"] += z["A"]
    z["C"] += z["B"]
    z["F"] = 0.0
    enriched = pd.DataFrame({"set": ["pathway"], "q": 0.01, "overlap": 6, "genes": "A,B,C,D,E,F"})
    with hd.use_engine(workers=2):
        edges = pathway_networks(z, enriched, hd.iwhmb.Settings(), 0)
    supported = edges[edges["support"] >= 0.5]
    assert set(supported["gene_a"] + supported["gene_b"]) == {"AB", "BC"}
    assert supported["from_a"].between(0.1, 0.9).all()
    assert b"pathway" in as_file(lambda: gene_context.pathway_networks({"pathway": supported}))
    with pytest.raises(hd.Unsupported, match="no pathway is rich"):
        pathway_networks(z, enriched.assign(q=0.5), hd.iwhmb.Settings(), 0)


@pytest.fixture(scope="module")
def screened(tmp_path_factory):
    return Simulated(tmp_path_factory.mktemp("screened"), tumors=150, genes=400, cells=100)


def related_sets(study):
    return {
        f"community {number}": pd.Index(genes)
        for number, genes in study.truth("related_genes").groupby("pathway")["gene"]
    }


def test_cox_models_in_each_layer_equal_lifelines(screened):
    cohort, genes = screened.cohort, pd.Index(screened.truth("drivers")["driver"])
    z = layers.standardized(layers.load(cohort, "expression", genes))
    fits = bridge_survival(cohort, genes, z)
    assert set(fits["layer"]) == {"expression", "copy_number", "mutations"}
    for row in fits.groupby("layer").head(1).itertuples():
        values = (z if row.layer == "expression" else cohort[row.layer].to_pandas())[row.gene]
        model = CoxPHFitter().fit(cohort.outcome().join(values), "time", "event")
        expected = model.summary[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]].iloc[0]
        np.testing.assert_allclose([row.hazard_ratio, row.low, row.high], expected, rtol=1e-3)
    assert b"Copy number" in as_file(lambda: gene_context.hazards_by_layer(fits, 0.05))


def test_a_planted_community_holds_in_other_patients_and_a_random_one_does_not(screened):
    first, second = (screened.cohort.select(np.arange(150) % 2 == half) for half in (0, 1))
    genes, planted = first.features("expression"), screened.truth("immune_modules").query("module == 1")["gene"]
    labels = pd.Series(1, planted).combine_first(pd.Series(2, genes[5::40]))
    communities = Communities(labels.to_frame("community"), None, pd.DataFrame(columns=[1, 2]), None)
    related = SimpleNamespace(genes=pd.DataFrame(index=genes), names=labels.index)
    table = preservation(first, {"second": second}, communities, related, 0).query("cohort == 'second'")
    assert (table["q"] <= 0.05).tolist() == [True, False]
    here, there = (half.expression.to_pandas()[planted] for half in (first, second))
    pairs = np.triu_indices(len(planted), 1)
    here_r, there_r = (values.corr().to_numpy()[pairs] for values in (here, there))
    expected = [(there.std() / there.mean()).median(), there_r.mean(), np.corrcoef(here_r, there_r)[0, 1]]
    np.testing.assert_allclose(table[["cv", "mean_r", "stability"]].iloc[0], expected, atol=1e-3)


def test_the_lineage_needs_what_was_planted_and_nothing_else(screened):
    found = find_dependency(screened.cohort, related_sets(screened), screened.cohort.features("expression"), 0.05, 0)
    assert set(found.genes["gene"][:2]) == set(screened.truth("selective_genes")["gene"])
    assert found.sets.query("q_excess <= 0.05")["gene_set"].tolist() == ["community 2"]
    row = found.genes.iloc[3]
    needing = np.rint([row["in_lineage"] * 20, row["elsewhere"] * 100])
    assert row["p"] == pytest.approx(stats.fisher_exact([needing, [20, 100] - needing], "greater").pvalue)
    assert b"matched random" in as_file(lambda: gene_context.dependency(found.genes, found.sets, found.lineage))


def test_a_set_that_is_needed_only_as_its_stratum_is_has_no_finding():
    rng, strata = np.random.default_rng(0), np.repeat([0, 1], 200)
    need = (strata + rng.normal(size=400))[:, None]
    members = (rng.random((200, 400)) < 0.1) & (strata == 1)
    matched, unmatched = (against_matched(need, members, groups, rng)[2] <= 0.05 for groups in (strata, 0 * strata))
    assert matched.mean() <= 0.1 and unmatched.mean() > 0.5


def test_tp63_and_egfr_are_the_most_selective_for_head_and_neck_lines(shared, tmp_path):
    folder = shared / "data/cell_lines"
    screen = {"path": folder / "crispr_22Q1_classes.tsv.gz", "models": folder / "Model.24Q2.csv.gz"}
    study = {"clinical": pd.DataFrame({"patient": ["one"], "age": [60]})}
    cube = hd.ingest(
        study | {"cell_lines": screen | {"scale": "dependency", "lineage": "Head and Neck"}}, tmp_path / "c"
    )
    best = find_dependency(hd.cohort(cube), {}, pd.Index([]), 0.05, 0).genes.set_index("gene").head(2)
    assert best[["in_lineage", "elsewhere"]].round(2).T.to_dict("list") == {"TP63": [0.49, 0.04], "EGFR": [0.56, 0.13]}
