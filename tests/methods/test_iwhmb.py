import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from sklearn.metrics import adjusted_rand_score
from sklearn.svm import SVR

import hnsc_dist as hd
from hnsc_dist.annotation import tumor_scores
from hnsc_dist.methods.iwhmb.associations import HPV, associations
from hnsc_dist.methods.iwhmb.response import predict_response
from hnsc_dist.readers.spectrum import CONTEXTS
from hnsc_dist.stats.centrality import eigenvector_centrality, path_centralities
from tests.conftest import Simulated, read_tsv


def test_scores_equal_the_authors_package(shared):
    folder = shared / "golden/iwhmb"
    pairs, expression = read_tsv(folder / "mutated.tsv"), read_tsv(folder / "expression.tsv.gz", index_col=0)
    sets = {
        cells[0]: cells[2:] for cells in (line.split("\t") for line in (folder / "sets.gmt").read_text().splitlines())
    }
    burden = hd.iwhmb.scores(
        pd.crosstab(pairs["sample"], pairs["gene"]), sets, read_tsv(folder / "network.tsv"), expression
    )
    for name in ("whmb", "iwhmb"):
        expected = read_tsv(folder / f"expected_{name}.tsv.gz", index_col=0)
        ours = getattr(burden, name).reindex(expected.index, fill_value=0)[expected.columns]
        np.testing.assert_allclose(ours, expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_centralities_equal_networkx(seed):
    graph = nx.gnm_random_graph(40, 30 + 20 * seed, seed=seed)
    graph.remove_nodes_from(list(nx.isolates(graph)))
    adjacency = nx.to_scipy_sparse_array(graph, dtype=float)
    betweenness, closeness = path_centralities(adjacency)
    np.testing.assert_allclose(
        betweenness, list(nx.betweenness_centrality(graph, normalized=False).values()), atol=1e-9
    )
    np.testing.assert_allclose(closeness, [1 / sum(nx.shortest_path_length(graph, node).values()) for node in graph])
    expected = np.array(list(nx.eigenvector_centrality(graph, max_iter=10_000, tol=1e-10).values()))
    np.testing.assert_allclose(eigenvector_centrality(adjacency), expected / expected.max(), atol=1e-5)


@pytest.mark.parametrize(
    ("samples", "predictors", "x_scale", "y_scale"),
    [(200, 20, 1, 1), (60, 10, 3, 0.3), (30, 60, 1, 1), (150, 5, 0.05, 100)],
)
def test_linear_svr_reaches_scikit_learns_objective(samples, predictors, x_scale, y_scale):
    rng = np.random.default_rng(samples)
    x = pd.DataFrame(rng.normal(1, x_scale, (samples, predictors)), [f"s{n}" for n in range(samples)])
    y = y_scale * (x @ rng.normal(0, 0.2, (predictors, 6)) + rng.normal(5, 1, (samples, 6)))
    fit = hd.stats.linear_svr(x, y[::-1])

    def objective(target, coef, intercept):
        return coef @ coef / 2 + (np.abs(target - x @ coef - intercept) - 0.1).clip(0).sum()

    for name, target in y.items():
        exact, ours = SVR(kernel="linear").fit(x, target), fit.sel(target=name)
        best = objective(target, exact.coef_[0], exact.intercept_[0])
        assert objective(target, ours["coef"].to_numpy(), ours["intercept"].item()) <= 1.001 * best


def burden_of(cohort):
    sets = cohort.knowledge("pathways")
    mutated, expression = (cohort.having(name)[name] for name in ("mutations", "expression"))
    return hd.iwhmb.scores(mutated, sets, cohort.knowledge("interactions"), expression)


def test_the_sets_highest_in_hpv_negative_tumors_are_the_papers(hnsc):
    tests = associations(burden_of(hnsc).iwhmb, hnsc, 0).set_index("variable").loc[HPV].nlargest(4, "t")
    expected = {"P53_PATHWAY", "WNT_BETA_CATENIN_SIGNALING", "DNA_REPAIR", "E2F_TARGETS"}
    assert set(tests["score"].str.removeprefix("HALLMARK_")) == expected and (tests["q"] <= 0.05).all()


def test_a_cancer_without_expression_gets_scores_and_subtypes_and_a_reason(pancan):
    result = hd.iwhmb.run(pancan.within("SARC"))
    assert result.scores.shape[1] == 50 and result.patients["group"].nunique() > 1
    assert "tumors with expression" in result.related.reason
    assert result.subtypes.grade == "artifact" and not result.patients["stable"].any()


def test_one_mutation_in_a_small_set_makes_no_subtype(pancan):
    subtypes = hd.iwhmb.run(pancan.within("KIRP")).subtypes
    assert not subtypes.stable and "WNT_BETA_CATENIN" in subtypes.follows


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return Simulated(tmp_path_factory.mktemp("large"), tumors=900, seed=11)


def test_planted_genes_communities_and_bridges_are_recovered_and_confirmed(large):
    first = np.arange(len(large.cohort)) < 700
    others = {"second": large.cohort.select(~first)}
    result = hd.iwhmb.run(large.cohort.select(first), others=others, confirm_in="second", random_sets=19, repeats=1)
    truth = large.truth("related_genes").set_index("gene")["pathway"]
    assert truth.index.isin(result.related.names).mean() > 0.8
    assert result.related.confirmation["passed"] > 3 * result.related.confirmation["by_chance"]
    found = result.programs.communities.genes["community"].filter(truth.index)
    assert len(found) > 60 and adjusted_rand_score(truth[found.index], found) > 0.9
    drivers = result.programs.communities.drivers.drop_duplicates("community").set_index("community")["set"]
    assert (found.map(drivers) == "PATHWAY_" + truth[found.index].astype(str)).mean() > 0.9
    assert large.truth("bridge_genes")["gene"].isin(result.programs.bridges.names).mean() >= 0.8
    assert result.plot("response").axes


def test_null_data_give_no_related_gene_where_the_papers_cut_passes_many(tmp_path):
    result = hd.iwhmb.run(Simulated(tmp_path, tumors=200, genes=1000, null=True).cohort)
    genes = result.related.genes
    assert not genes["related"].any() and genes["by_paper"].sum() > 100
    assert stats.kstest(genes["p"], "uniform").statistic < 0.15


def test_a_set_that_predicts_response_beats_random_sets_and_one_that_does_not_is_near_a_half(large):
    modules, settings = large.truth("immune_modules"), hd.iwhmb.Settings(random_sets=19, repeats=1)
    signatures = modules[modules["module"] == 4].assign(set="unrelated", weight=np.nan)
    bridges = pd.Index(modules["gene"][modules["module"] == 1][:5])
    responses = predict_response({"one": large.cohort}, bridges, signatures, settings, 0)
    row = responses.summary.set_index("layer").loc["expression"]
    assert row["bridge_genes"] > 0.65 and row["random_sets"] < 0.6
    assert abs(responses.table.query("kind == 'published' and layer == 'expression'")["auc"].item() - 0.5) < 0.1


def test_deconvolution_stemness_and_exposures_recover_what_was_mixed():
    rng = np.random.default_rng(0)
    profiles = pd.DataFrame(rng.lognormal(3, 1.5, (120, 4)), [f"G{n}" for n in range(120)])
    shares = pd.DataFrame(rng.dirichlet(np.ones(4), 6))
    expression = np.log2(shares @ profiles.T)
    np.testing.assert_allclose(tumor_scores.cell_fractions(expression, profiles), shares, atol=0.03)
    expected = [stats.spearmanr(row, profiles[0]).statistic for row in expression.to_numpy()]
    np.testing.assert_allclose(tumor_scores.stemness(expression, profiles[0]), expected)
    signatures = pd.DataFrame(rng.dirichlet(np.full(96, 0.2), 4).T, CONTEXTS)
    spectrum = pd.DataFrame(
        [rng.multinomial(5000, mixture) for mixture in shares.to_numpy() @ signatures.T.to_numpy()], columns=CONTEXTS
    )
    np.testing.assert_allclose(tumor_scores.exposures(spectrum, signatures), shares, atol=0.04)


def test_contexts_come_from_the_maf_or_a_genome_and_a_wrong_build_is_refused(tmp_path):
    (tmp_path / "genome.fa").write_text(">chr1\nAACGTT\nAGC\n")
    variants = pd.DataFrame(
        {
            "sample": "a",
            "gene": "G",
            "effect": "Silent",
            "chr": 1,
            "start": [3, 4, 7],
            "reference": [*"CGA"],
            "alt": [*"TAC"],
        }
    )

    def spectrum(**mutations):
        knowledge = {"mutational_signatures": pd.DataFrame({"context": CONTEXTS, "flat": 1.0})}
        study = {"clinical": pd.DataFrame({"patient": ["a"]}), "mutations": mutations, "knowledge": knowledge}
        counts = hd.cohort(hd.ingest(study, tmp_path / "cube")).spectrum().loc["a"]
        return counts[counts > 0].to_dict()

    expected = {"A[C>T]G": 2, "C[T>G]A": 1}
    assert spectrum(path=variants, genome=tmp_path / "genome.fa") == expected
    assert spectrum(path=variants.assign(CONTEXT=["AACGT", "acgtt", "TTAGC"])) == expected
    with pytest.raises(hd.UserError, match="genome build"):
        spectrum(path=variants.assign(start=2), genome=tmp_path / "genome.fa")


@pytest.mark.parametrize("setting", ["confirm_in: secnd", "predictors: [PATHWAY_X]"])
def test_a_mistyped_name_is_an_error_and_not_a_skipped_step(two_cancers, tmp_path, setting):
    with pytest.raises(hd.UserError, match=setting.partition(":")[0]) as raised:
        hd.iwhmb.run(two_cancers.cohort.within("HNSC"), **yaml.safe_load(setting))
    assert not isinstance(raised.value, hd.Unsupported)
    study = shutil.copytree(two_cancers.folder / "study", tmp_path / "study") / "study.yaml"
    study.write_text(
        yaml.safe_dump(yaml.safe_load(study.read_text()) | {"methods": {"iwhmb": yaml.safe_load(setting)}})
    )
    with pytest.raises(hd.UserError, match=setting.partition(":")[0]):
        hd.run(study, tmp_path / "out", methods=["iwhmb"])


def test_a_gene_off_the_panel_is_not_wild_type():
    sets = {name: [f"{name}{number}" for number in range(20)] for name in "ABCD"}
    genes = [gene for name in "ABCD" for gene in sets[name]]
    mutated = pd.DataFrame(0.0, ["exome", "panel", "other panel"], genes)
    mutated[["A0", "B0", "B1"]] = 1.0
    mutated.loc[["panel", "other panel"], sets["A"][5:] + sets["D"][1:]] = np.nan
    burden = hd.iwhmb.scores(mutated, sets)
    assert burden.whmb.loc["exome"].to_dict() == {"A": 1 / 20, "B": 2 / 20, "C": 0}
    assert burden.whmb.loc["panel"].to_dict() == {"A": 1 / 5, "B": 2 / 20, "C": 0}
    assert burden.unscored.tolist() == ["D"]
    # One panel for all leaves no missing value: the other genes are just not there.
    alone = hd.iwhmb.scores(mutated[1:].dropna(axis=1), sets, on_panel=True)
    pd.testing.assert_frame_equal(alone.whmb, burden.whmb[1:])


def test_on_a_real_panel_scores_follow_mutation_count_less_and_carriers_are_no_subtypes(shared, tmp_path):
    study = {"cbioportal": shared / "data/native/cbioportal/hnc_mskcc_2016"}
    study["knowledge"] = {
        "pathways": shared / "data/genesets/hallmark.v7.0.symbols.gmt",
        "interactions": shared / "data/networks/string_v12_score800.tsv.gz",
    }
    result = hd.iwhmb.run(hd.cohort(hd.ingest(study, tmp_path / "cube")))
    count = result.counts["variants"].rank()
    raw, scored = (table.rank().corrwith(count).abs().median() for table in (result.burden.whmb, result.scores))
    assert scored < raw and "gene panels" in result.findings[0].claim
    assert not result.subtypes.evidence["stable"].any()
    assert result.subtypes.evidence["follows"].str.contains("carriers|burden").any()
