"""The method `cells`: against scanpy, LIANA, decoupler and SciPy, planted cells, shuffled conditions and real data."""

import shutil
import subprocess
import sys
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from sklearn.metrics import adjusted_rand_score

import hnsc_dist as hd
from hnsc_dist.cube.single_cell import given_single_cells
from hnsc_dist.methods.cells import analysis, landmarks
from hnsc_dist.methods.cells.conditions import compare_conditions
from hnsc_dist.methods.cells.contrast import Contrast, p_of_cells, patient_means
from hnsc_dist.methods.cells.expression import quality_control
from hnsc_dist.methods.cells.sums import Sums
from hnsc_dist.pipeline.files import tsv_bytes
from tests.conftest import Simulated, read_tsv

pytest.importorskip("liana", reason="the extra 'cells' is not installed")

LABELS = {"cell_type": "cell_type", "patient": "patient", "condition": "response"}
PATH = {"root": "tumor", "trajectory_types": ["tumor", "fibroblast"]}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Simulated(tmp_path_factory.mktemp("cells"), tumors=40, genes=400, cells=1200)


@pytest.fixture(scope="module")
def sets(study):
    related, immune = study.truth("related_genes"), study.truth("immune_modules")
    return {
        "program": related["gene"][related["pathway"] == 1].tolist(),
        "response": immune["gene"][immune["module"] == 2].tolist(),
    }


@pytest.fixture(scope="module")
def result(study, sets):
    return hd.cells.run(study.cohort, gene_sets=sets, states=3, **PATH)


@pytest.fixture
def data(study):
    """With an embedding of its own, which spares a t-SNE."""
    cells = anndata.read_h5ad(study.folder / "study/cells.h5ad")
    cells.obsm["X_umap"] = np.zeros((len(cells), 2))
    return cells


@pytest.fixture
def logged(data, result):
    kept = data[result.cells["cell"]].to_df()
    return np.log1p(kept.div(kept.sum(axis=1), axis=0) * 1e4)


def test_cells_leave_the_simulated_tumors_as_they_were(study, tmp_path):
    plain = hd.simulate(tmp_path / "plain", tumors=40, genes=400).parent
    for name in ("clinical.tsv", "expression.tsv", "mutations.maf", "knowledge/interactions.tsv"):
        assert (plain / name).read_bytes() == (study.study.parent / name).read_bytes()


def test_quality_control_accounts_for_every_cell(study, result, data):
    truth, dropped = study.truth("cells"), result.left_out.query("kind == 'cell'")
    assert set(dropped["name"]) == set(truth["barcode"][truth["damaged"]])
    assert len(result.cells) + len(dropped) == result.tables()["quality"]["cells"].sum() == len(truth)
    data.var_names = [f"MT-{name}" if place < 80 else name for place, name in enumerate(data.var_names)]
    share = data.to_df().iloc[:, :80].sum(axis=1) / data.to_df().sum(axis=1)
    limit = float(share.median()) + 1e-6
    expression = quality_control(
        given_single_cells(data, {})[0], hd.cells.Settings(min_genes=1, max_mitochondrial=limit)
    )
    np.testing.assert_array_equal(expression.kept, share <= limit)


def test_a_score_is_the_mean_log_expression_and_is_highest_where_it_was_planted(result, logged, sets):
    expected = logged[sets["program"]].mean(axis=1)
    np.testing.assert_allclose(result.cell_scores["program"], expected, rtol=1e-4, atol=1e-6)
    by_type = result.scores.query("gene_set == 'program'").set_index("cell_type")
    np.testing.assert_allclose(by_type["score"], expected.groupby(result.cells["cell_type"].to_numpy()).mean(), 1e-4)
    assert by_type["above_background"].idxmax() == "fibroblast"
    row = result.tables()["correlations"].iloc[0]
    above = result.atlas.scores.above_background
    assert row["rho"] == pytest.approx(stats.spearmanr(above[row["gene_set"]], above[row["pathway"]]).statistic)


def test_markers_and_regulons_are_those_planted(study, result, logged):
    import decoupler

    tables, programs, types = result.tables(), study.truth("cell_programs"), result.cells["cell_type"].to_numpy()
    best = tables["type_markers"].groupby("cell_type").head(3)
    assert len(best.merge(programs)) == len(best) == 15
    row = best.iloc[0]
    inside, values = types == row["cell_type"], logged[row["gene"]]
    assert row["t"] == pytest.approx(stats.ttest_ind(values[inside], values[~inside], equal_var=False).statistic, 1e-4)
    leading = tables["type_regulons"].groupby("cell_type").head(1)
    edges = study.cohort.knowledge("regulons").set_axis(["regulator", "gene"], axis=1)
    assert set(leading.merge(edges).merge(programs)["cell_type"]) == set(types)
    shown = logged.loc[:, (logged > 0).mean() >= 0.01]
    means, net = shown.groupby(types).mean(), edges.set_axis(["source", "target"], axis=1).assign(weight=1.0)
    z, (regulators, _, weights) = (
        (means - means.mean()) / shown.std(),
        decoupler.pp.adjmat(shown.columns, net[net["target"].isin(shown)]),
    )
    first = leading.iloc[0]
    fit = stats.linregress(weights[:, list(regulators).index(first["regulator"])], z.loc[first["cell_type"]])
    assert first["activity"] == pytest.approx(fit.slope / fit.stderr, 1e-3)


def test_a_state_holds_the_type_that_expresses_its_genes(result):
    overlap, cells = result.tables()["states"], result.cells
    best = overlap.loc[overlap["jaccard"].idxmax()]
    state, kind = cells["state"] == best["state"], cells["cell_type"] == best["cell_type"]
    assert best["cell_type"] == "fibroblast" and best["jaccard"] == (state & kind).sum() / (state | kind).sum() > 0.5


def test_pseudotime_follows_the_planted_stage(study, result):
    cells = result.cells.merge(study.truth("cells")[["barcode", "stage"]], left_on="cell", right_on="barcode")
    assert cells["pseudotime"].notna().equals(cells["stage"] >= 0)
    assert cells["pseudotime"].corr(cells["stage"], method="spearman") > 0.75
    assert result.tables()["trajectory_scores"]["gene_set"][0] == "program"


def test_types_and_pseudotime_are_found_for_all_cells_from_some(study, data, tmp_path, monkeypatch):
    monkeypatch.setattr(landmarks, "_LANDMARKS", 400)
    programs, truth = study.truth("cell_programs"), study.truth("cells").set_index("barcode")
    lines = ("\t".join([name, "", *genes]) + "\n" for name, genes in programs.groupby("cell_type")["gene"])
    (tmp_path / "markers.gmt").write_text("".join(lines))
    before = data.X.copy()
    cells = hd.cells.run(data, markers=tmp_path / "markers.gmt", patient="patient", **PATH).cells.set_index("cell")
    assert (cells["cell_type"] == truth["cell_type"][cells.index]).mean() > 0.85 and (before != data.X).nnz == 0
    assert cells["pseudotime"].corr(truth["stage"], method="spearman") > 0.7


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_pairs_equal_lianas_and_the_planted_ones_lead(study, result, logged):
    import liana

    ours = result.tables()["communication"]
    reference = anndata.AnnData(logged.astype("float32"), result.cells.set_index("cell")[["cell_type"]])
    known = read_tsv(study.folder / "study/ligand_receptors.tsv")
    theirs = liana.mt.cellphonedb(reference, "cell_type", resource=known, use_raw=False, n_perms=200, inplace=False)
    both = ours.merge(theirs, on=["ligand", "receptor", "source", "target"])
    assert len(both) == len(ours) == len(theirs)
    np.testing.assert_allclose(both["mean"], both["lr_means"], rtol=1e-4)
    assert (both["p"] - both["cellphone_pvals"]).abs().mean() < 0.03
    planted = ours.drop_duplicates(["ligand", "receptor"]).merge(study.truth("ligand_receptors"))
    assert len(planted) == 5 and (planted["p"] < 0.002).all()
    assert planted.set_index("source")["gene_sets"].to_dict()["fibroblast"] == "program"


def test_hill_diversity_is_that_of_the_clones_sizes(tmp_path):
    sizes = np.array([4, 2, 1, 1])
    rows = (f"cell{cell},{'ACGT'[clone]},True" for cell, clone in enumerate(np.repeat(range(4), sizes)))
    (tmp_path / "S1.csv").write_text("\n".join(["barcode,cdr3_nt,productive", *rows]))
    found = hd.cells.run(None, tcr=tmp_path / "S1.csv")
    row = found.tables()["clones"].iloc[0]
    assert row[["sample", "cells", "clones"]].tolist() == ["S1", 8, 4] and found.plot("clones").axes
    assert (row["hill_1"], row["hill_2"]) == pytest.approx((np.exp(stats.entropy(sizes)), 64 / 22))


def test_the_planted_response_is_found_in_t_cells_and_their_clones(result):
    found = result.tables()["conditions"].query("q <= 0.05 and kind != 'ligand-receptor pair'")
    assert {("T cell", "response"), ("T cells", "Hill diversity")} <= set(
        zip(found["cell_type"], found["feature"], strict=True)
    )
    assert not found["cell_type"].isin(["tumor", "fibroblast", "macrophage", "B cell"]).any()


def test_shuffled_conditions_give_findings_only_with_the_cell_as_the_unit(data, result):
    expression, cells = quality_control(given_single_cells(data, {})[0], hd.cells.Settings()), result.atlas.cells
    patients, rng, smallest = cells["patient"].unique(), np.random.default_rng(0), []
    for _ in range(20):
        # Three responders on each side, so that the planted difference cancels.
        chosen = [*rng.permutation(patients[::2])[:3], *rng.permutation(patients[1::2])[:3]]
        atlas = replace(result.atlas, cells=cells.assign(condition=np.where(cells["patient"].isin(chosen), "a", "b")))
        smallest.append(compare_conditions(expression, atlas, None, 0).tests[["q", "q_paper"]].min())
    by_patient, by_cell = (np.array(smallest) <= 0.05).mean(axis=0)
    assert by_patient <= 0.1 and by_cell >= 0.8


@pytest.mark.parametrize("paired", [False, True])
def test_both_tests_equal_scipys(paired):
    rng = np.random.default_rng(1)
    labels = pd.DataFrame({"patient": np.repeat(list("abcdefgh"), 30)})
    inside = np.arange(240) % 2 == 1 if paired else np.arange(240) >= 120
    labels["condition"], values = np.where(inside, "yes", "no"), rng.normal(inside * 0.3)[:, None]
    contrast = Contrast.of(labels, "yes")
    sums = [Sums.of(values, contrast.slot(labels), contrast.slots)]
    means = pd.Series(values[:, 0]).groupby([labels["condition"], labels["patient"]]).mean()
    row = contrast.of_patients(patient_means(sums)).iloc[0]
    expected = (stats.ttest_rel if paired else stats.ttest_ind)(means["yes"], means["no"])
    assert contrast.paired == paired and row["p"] == pytest.approx(expected.pvalue, 1e-4)
    assert row["auc"] == stats.mannwhitneyu(means["yes"], means["no"]).statistic / len(means["yes"]) / len(means["no"])
    welch = stats.ttest_ind(values[inside], values[~inside], equal_var=False)
    assert p_of_cells(sums) == pytest.approx(welch.pvalue, 1e-4)


def test_what_cannot_be_done_is_said_and_the_rest_goes_on(data, sets):
    two = data[data.obs["patient"].isin(["donor01", "donor02"])]
    found = hd.cells.run(two, gene_sets=sets, root="nowhere", state_types=["tumour"], **LABELS)
    for reason in ("3 patients a side", "the root 'nowhere'", "Did you mean 'tumor'", "no known pair"):
        assert reason in repr(found)
    assert len(found.scores) == 10
    with pytest.raises(hd.Unsupported, match="Use the same identifiers"):
        hd.cells.run(two, gene_sets={"other": ["ENSG01"]})


def test_a_run_follows_the_cells_and_the_extra_in_its_key(study, sets, result, tmp_path, monkeypatch):
    """Without mutations IWHMB is skipped, and the cells go on."""
    folder, out = shutil.copytree(study.study.parent, tmp_path / "study"), tmp_path / "out"
    keys = yaml.safe_load(study.study.read_text())
    keys = {key: keys[key] for key in ("clinical", "copy_number", "single_cell", "knowledge")}
    keys["methods"] = {"cells": {"gene_sets": sets, "states": 3, **PATH}}
    (folder / "study.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
    with monkeypatch.context() as without:
        without.setattr(analysis, "find_spec", lambda name: None)
        without.setattr("hnsc_dist.contracts.method.distributions", lambda name: [])
        run = hd.run(folder, out, methods=["cells"])
    assert not run.failed and run.findings["claim"].str.endswith("pip install 'hnsc-dist[cells]'").any()

    assert not hd.run(folder, out, methods=["cells"]).failed
    stored = {file.stem: file.read_bytes() for file in (out / "tables/HNSC/cells").glob("*.tsv")}
    assert stored == {name: tsv_bytes(table) for name, table in result.tables().items()}
    drawn = {file.stem for file in (out / "figures/HNSC/cells").iterdir()}
    assert drawn >= {"embedding", "markers", "states", "trajectory", "communication", "clones", "conditions"}

    ligand = study.truth("ligand_receptors")["ligand"][0]
    assert "it is a ligand for" in repr(hd.explain(out, gene=ligand))

    changed = anndata.read_h5ad(folder / "cells.h5ad")
    changed.X.data[0] += 1
    changed.write_h5ad(folder / "cells.h5ad")
    again = hd.run(folder, out, methods=["cells"], dry_run=True)
    assert again[["method", "why"]].to_numpy().tolist() == [["cells", "changed: single cells"]]


def test_adding_patients_to_a_cube_keeps_its_cells(study, result, tmp_path):
    cube = shutil.copytree(study.folder / "cube", tmp_path / "cube")
    added = hd.ingest({"cancer": "LUAD", "clinical": pd.DataFrame({"patient": ["new"], "age": [60]})}, cube, add=True)
    for name in ("single_cell/matrix", "single_cell/receptors", "cell_lines"):
        assert added[name].to_dataset().equals(study.cube[name].to_dataset())


def test_a_study_without_cells_loads_none_of_their_libraries(study, tmp_path):
    script = """
import sys, hnsc_dist as hd
run = hd.run({"clinical": sys.argv[1]}, sys.argv[2], methods=["cells"])
print(run.findings["claim"].tolist(), sorted({"scanpy", "liana", "decoupler", "anndata"} & set(sys.modules)))
"""
    paths = study.study.with_name("clinical.tsv"), tmp_path / "out"
    done = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert done.stdout.strip() == """["Skipped. The study has no 'single_cell'."] []""", done.stderr


def test_known_facts_of_ovarian_tumors(shared):
    lines = (shared / "data/genesets/hallmark.v7.0.symbols.gmt").read_text().splitlines()
    emt = next(line for line in lines if "MESENCHYMAL" in line).split("\t")[2:]
    path = shared / "data/single_cell/qian2020_ovarian.h5ad"
    found = hd.cells.run(path, gene_sets={"EMT": emt}, cell_type="cell_type", permutations=20)
    scores = found.scores.set_index("cell_type")["score"].nlargest(2)
    assert scores.round(3).astype(float).to_dict() == pytest.approx({"Fibroblast": 0.667, "Endothelial": 0.341})
    strongest = found.tables()["communication"].groupby(["ligand", "receptor"])[["source", "target", "mean"]].first()
    assert strongest.loc["CCL5", "CCR1"].tolist() == ["T_cell", "Macrophage", pytest.approx(1.3224, abs=1e-4)]
    assert strongest.loc["CXCL12", "CXCR4"].tolist() == ["Fibroblast", "T_cell", pytest.approx(1.3797, abs=1e-4)]
    unlabeled = hd.cells.run(path, permutations=20).cells["cell_type"]
    assert adjusted_rand_score(found.cells["cell_type"], unlabeled) > 0.7


def test_known_facts_of_t_cells(shared):
    data = anndata.read_h5ad(shared / "data/single_cell/sadefeldman2018_melanoma_tcells.h5ad")
    data.obsm["X_umap"] = np.zeros((len(data), 2))
    contigs = shared / "data/tcr/corvino2024_hnscc/S1_filtered_contig_annotations.csv.gz"
    options = {"gene_sets": {"memory": ["TCF7"]}, "root": "Naive T Cells", "tcr": contigs, "permutations": 20}
    tables = hd.cells.run(data, **options, **LABELS).tables()
    assert tables["conditions"].query("feature == 'memory' and cell_type == 'all cells'")["auc"].item() == 0.8
    assert tables["trajectory_genes"].set_index("gene")["rho"]["HAVCR2"] >= 0.5
    clones = tables["clones"].iloc[0]
    assert clones["sample":"hill_2"].tolist() == pytest.approx(["S1", 2545, 1716, 1159.81, 450.51], abs=0.005)
