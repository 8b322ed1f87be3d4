"""Today's commands on the folders that release 0.1.0 wrote."""

import json
import shutil

import hnsc_dist as hd
from tests.pipeline.conftest import figures_shown, figures_stored, files_of


def test_a_run_keeps_every_result_of_the_folder_and_prune_then_frees_the_old_steps(format_1, tmp_path):
    out = shutil.copytree(format_1 / "results", tmp_path / "out")
    kept = ["tables/HNSC/casp", "tables/HNSC/tci", "tables/PANCAN/tci", "models", "figures/HNSC/gene_pairs"]
    before, stored = files_of(out, *kept), hd.open_results(format_1 / "results")["HNSC"]
    (out / "results.zarr/notes.txt").write_text("mine")
    run = hd.run(format_1 / "cube", out, methods=["iwhmb"], cancers=["LUSC"])
    assert run.failed == [] and hd.prune(out, keep=1) == [1, 2]
    assert files_of(out, *kept) == before and hd.open_results(out)["HNSC"].equals(stored)
    assert {path.suffix for path in (out / "steps").iterdir()} == {".json", ".zip", ".txt"}
    assert [path for path in files_of(out, "results.zarr") if not path.endswith(".zip")] == ["results.zarr/notes.txt"]
    assert not (out / "set-aside").exists() and "combined" in (out / "tables/HNSC/evaluation.tsv").read_text()
    assert figures_shown(out) == figures_stored(out)


def test_prune_keeps_a_run_that_alone_has_some_result(format_1, tmp_path):
    out = shutil.copytree(format_1 / "results", tmp_path / "out")
    # As if the run of one method had come last.
    manifest = json.loads((out / "runs/000001.json").read_text())
    manifest["summary"]["run"] = 3
    (out / "runs/000003.json").write_text(json.dumps(manifest))
    assert hd.prune(out, keep=1) == [1]
    assert len(hd.open_results(out, run=2)["HNSC/casp/branches"]["p"].to_numpy())


def test_ingest_replaces_the_cube_and_nothing_else(format_1, tmp_path):
    cube = shutil.copytree(format_1 / "cube", tmp_path / "cube")
    (cube / "mirna/notes.txt").write_text("mine")
    study = hd.simulate(tmp_path / "study", tumors=20, genes=400)
    study.write_text("clinical: clinical.tsv\nexpression: {path: expression.tsv, scale: log2}\n")
    assert hd.cohort(hd.ingest(study, cube)).layers == ["expression"]
    hd.ingest(study, tmp_path / "fresh")
    assert files_of(cube, ".").keys() - files_of(tmp_path / "fresh", ".").keys() == {"mirna/notes.txt"}
