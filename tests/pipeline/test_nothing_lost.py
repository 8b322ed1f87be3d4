"""A command removes or overwrites only what it wrote, and the folder holds the latest result of everything."""

import errno
import json
import os
import shutil
from dataclasses import replace

import pytest

import hnsc_dist as hd
from hnsc_dist.contracts.model_file import model_bytes
from hnsc_dist.pipeline import runs
from hnsc_dist.pipeline.registry import METHODS
from tests.conftest import read_tsv
from tests.pipeline.conftest import computed, figures_shown, figures_stored, files_of


def runs_of(out):
    return {
        (row["cancer"], row["method"]): row["run"] for row in json.loads((out / "summary.json").read_text())["results"]
    }


def age(folder):
    for file in folder.rglob("*"):
        os.utime(file, (0, 0))


def test_a_run_of_one_method_or_cancer_keeps_the_other_results_even_after_prune(ran):
    before = files_of(ran.out, "tables", "figures")
    ran.run(methods=["tci"])
    ran.run(cancers=["LUSC"], methods=["iwhmb"])
    assert hd.prune(ran.out, keep=1) == [1, 2]
    assert files_of(ran.out, "tables", "figures") == before
    assert runs_of(ran.out).items() >= {("HNSC", "iwhmb"): 1, ("HNSC", "tci"): 2, ("LUSC", "iwhmb"): 3}.items()
    results = hd.open_results(ran.out)
    assert results["HNSC/iwhmb"].attrs["run"] == 1 and len(results["HNSC/iwhmb/patients"]["patient"].to_numpy())
    page = (ran.out / "report.html").read_text()
    assert "From run 1." in page and figures_shown(ran.out) == figures_stored(ran.out)


def test_the_report_says_when_a_kept_result_is_of_other_data(ran):
    ran.lengthen_follow_up("HNSC")
    ran.run(cancers=["LUSC"])
    assert "From run 1, on data that have changed since." in (ran.out / "report.html").read_text()


def test_a_step_that_fails_leaves_the_result_before_it(ran, monkeypatch):
    before = files_of(ran.out, "tables/HNSC/iwhmb", "figures")
    monkeypatch.setitem(METHODS, "iwhmb", replace(METHODS["iwhmb"], run=lambda cohort, **_: 1 / 0))
    assert len(ran.run(seed=1).failed) == 2
    assert files_of(ran.out, "tables/HNSC/iwhmb", "figures") == before and runs_of(ran.out)["HNSC", "iwhmb"] == 1
    assert "Failed. ZeroDivisionError" in (ran.out / "report.html").read_text()


def test_a_run_that_another_overtakes_keeps_the_results_of_both(ran, monkeypatch):
    publish = runs.publish

    def overtaken(*arguments):
        monkeypatch.setattr(runs, "publish", publish)
        ran.run(cancers=["LUSC"], seed=2)
        return publish(*arguments)

    monkeypatch.setattr(runs, "publish", overtaken)
    assert ran.run(cancers=["HNSC"], methods=["tci"]).summary["run"] == 3
    assert runs_of(ran.out).items() >= {("LUSC", "iwhmb"): 2, ("HNSC", "tci"): 3}.items()


def test_a_second_prediction_keeps_the_first(format_1, tmp_path):
    for method in ("gene_pairs", "tci"):
        hd.predict(
            format_1 / "results/models/HNSC" / method,
            format_1 / "cube",
            tmp_path,
            cancers=["LUSC" if method == "tci" else "HNSC"],
        )
    assert len(read_tsv(tmp_path / "tables/HNSC/gene_pairs/patients.tsv")) == 151
    assert runs_of(tmp_path) == {("HNSC", "gene_pairs"): 1, ("LUSC", "tci"): 2}


def test_a_rerun_repairs_damaged_files_and_keeps_what_was_there(ran):
    before = files_of(ran.out, "tables", "figures")
    (ran.out / "tables/HNSC/iwhmb/scores.tsv").write_text("my notes")
    (ran.out / "summary.json").write_text("{")
    (ran.out / "tables/LUSC/iwhmb/patients.tsv").unlink()
    assert computed(ran.run()) == set()
    assert files_of(ran.out, "tables", "figures") == before
    assert sorted(files_of(ran.out, "set-aside").values()) == [b"my notes", b"{"]


def test_a_rerun_redoes_a_damaged_step_and_outlives_a_damaged_manifest(ran):
    before = files_of(ran.out, "tables")
    steps = {(step["cancer"], step["step"]): step for step in ran.run().summary["steps"]}
    archive = ran.out / steps["HNSC", "iwhmb"]["folder"]
    archive.write_bytes(archive.read_bytes().replace(b"P0", b"Q0"))
    next((ran.out / steps["", "ingest"]["folder"]).glob("mutations/mutations/c/0/0")).write_bytes(b"damaged")
    (ran.out / "runs/000002.json").write_text("[]")
    with pytest.raises(hd.UserError, match="is damaged"):
        hd.open_results(ran.out)
    redone = computed(ran.run())
    assert {("", "ingest"), ("HNSC", "iwhmb")} <= redone and ("LUSC", "iwhmb") not in redone
    assert files_of(ran.out, "tables") == before


def test_tables_whose_stored_step_is_gone_stay(ran):
    before = files_of(ran.out, "tables")
    shutil.rmtree(ran.out / "steps")
    ran.run(methods=["tci"])
    assert files_of(ran.out, "tables") == before


@pytest.mark.parametrize("content", ["", '{"format_version": 1, "method": "casp"}', '{"format_version": Infinity}'])
def test_a_damaged_model_is_one_message(tmp_path, content):
    (tmp_path / "model.json").write_text(content)
    with pytest.raises(hd.UserError, match=r"model\.json"):
        hd.load_model(tmp_path)


def test_a_model_whose_numbers_have_changed_is_refused(format_1, tmp_path):
    model = hd.load_model(format_1 / "results/models/HNSC/casp")
    (file := tmp_path / "model.json").write_bytes(model_bytes(model))
    assert hd.load_model(file) == model
    content = json.loads(file.read_text())
    content["centers"].pop()
    file.write_text(json.dumps(content))
    with pytest.raises(hd.UserError, match="damaged or was edited"):
        hd.load_model(file)


def test_a_readme_of_the_users_does_not_make_the_folder_ours(ran):
    (steps := ran.path / "project/steps").mkdir(parents=True)
    (steps / "README.txt").write_text("The steps of my analysis.")
    with pytest.raises(hd.UserError, match="not from hnsc-dist"):
        hd.run(ran.study, steps.parent, methods=["tci"])
    assert (steps / "README.txt").read_text() == "The steps of my analysis."


def test_prune_removes_old_steps_and_nothing_of_the_users(ran):
    first = set((ran.out / "steps").iterdir())
    cube = next(path for path in (ran.out / "steps").iterdir() if (path / "zarr.json").exists())
    mine = ["align.sh", "scripts/plot.R", f"{'a' * 20}.json", f"{'a' * 20}-12345678.zip", f"{cube.name}/notes.txt"]
    of_killed_runs = [
        f".draft-{'b' * 32}",
        f"{'b' * 20}-batches/0-0.npz",
        f"{'b' * 20}-12345678/.incoming-{'b' * 16}/x",
    ]
    for name in mine + of_killed_runs:
        (ran.out / "steps" / name).parent.mkdir(parents=True, exist_ok=True)
        (ran.out / "steps" / name).write_text("mine")
    ran.lengthen_follow_up("LUSC")
    ran.run()
    age(ran.out)
    hd.prune(ran.out, keep=1)
    assert all((ran.out / "steps" / name).read_text() == "mine" for name in mine)
    assert not list((ran.out / "steps").glob("*bbbbbbbb*"))
    assert list(files_of(cube, ".")) == ["notes.txt"] and len(first - set((ran.out / "steps").iterdir())) >= 4
    assert not {step for _, step in computed(ran.run())} - {"report"}


def test_publishing_needs_no_hard_links(ran, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    assert ran.run().summary["run"] == 2 and hd.open_results(ran.out).attrs["run"] == 2


def test_long_names_in_another_script_make_distinct_paths(ran):
    names = {"HNSC": "头颈部鳞状细胞癌" * 5 + "一", "LUSC": "头颈部鳞状细胞癌" * 5 + "二"}
    clinical = read_tsv(file := ran.study.with_name("clinical.tsv")).replace({"cancer": names})
    clinical.assign(**{"备注" * 30: "x"}).to_csv(file, sep="\t", index=False)
    hd.run(ran.study, out := ran.path / "long", methods=["iwhmb"])
    assert len(list(out.glob("tables/*/iwhmb/scores.tsv"))) == 2


def test_simulate_does_not_overwrite_an_edited_file(tmp_path):
    hd.simulate(tmp_path, tumors=20, genes=400)
    hd.simulate(tmp_path, tumors=20, genes=400, seed=1)
    (tmp_path / "clinical.tsv").write_text("mine")
    before = files_of(tmp_path, ".")
    with pytest.raises(hd.UserError, match=r"clinical\.tsv may have been edited"):
        hd.simulate(tmp_path, tumors=20, genes=400)
    assert files_of(tmp_path, ".") == before


@pytest.mark.parametrize("format_version", [1, 2])
def test_a_cube_that_is_replaced_during_a_run_gives_no_result(ran, format_1, monkeypatch, format_version):
    cube, out = ran.path / "cube", ran.path / "mixed"
    if format_version == 1:
        shutil.copytree(format_1 / "cube", cube)
    else:
        hd.ingest(ran.study, cube)
    other, claim = hd.simulate(ran.path / "other", tumors=24, genes=400, cancers=2, seed=1), runs.claim_folder
    # The folder is claimed after the planning, and before the first step.
    monkeypatch.setattr(runs, "claim_folder", lambda folder: (hd.ingest(other, cube), claim(folder)))
    with pytest.raises(OSError, match="was replaced while it was being read"):
        hd.run(cube, out, methods=["iwhmb"], cancers=["LUSC"])
    assert list(files_of(out, ".")) == ["steps/README.txt"]
