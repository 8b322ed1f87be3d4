import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import xarray as xr
from zarr.storage import ZipStore

import hnsc_dist as hd
from hnsc_dist.pipeline.registry import METHODS
from tests.conftest import command, read_tsv, tables_of
from tests.pipeline.conftest import figures_shown, figures_stored

TCI = {"methods": ["tci"]}


def reused(run):
    return {(step["cancer"], step["step"]): step["reused"] for step in run.summary["steps"]}


@pytest.fixture
def study(two_cancers, tmp_path):
    return shutil.copytree(two_cancers.folder / "study", tmp_path / "study") / "study.yaml"


def test_the_demo_writes_the_promised_folder(tmp_path):
    done = command("demo", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "stable subtypes" in done.stdout and "Warning" not in done.stderr
    summary = json.loads((tmp_path / "summary.json").read_text())
    # The simulation brings no signatures of a user's.
    assert {step["step"] for step in summary["steps"] if step["status"] != "done"} <= {"signatures"}
    assert all(len(entry["sha256"]) == 64 for entry in summary["inputs"]) and str(tmp_path) not in json.dumps(summary)
    drivers = read_tsv(tmp_path / "tables/HNSC/tci/drivers.tsv")
    assert {"driver", "locus_genes", "q", "altered", "calls", "call_rate"} <= set(drivers)
    assert list(read_tsv(tmp_path / "tables/HNSC/findings.tsv")) == ["method", "claim", "p", "p_paper"]
    results = hd.open_results(tmp_path)
    assert results["HNSC/tci/drivers"]["driver"].to_numpy().tolist() == drivers["driver"].tolist()
    plain = xr.open_datatree(ZipStore(tmp_path / "results.zarr/HNSC/tci.zip"), engine="zarr", consolidated=False)
    assert "consensus" in plain.children and plain.children.keys() == results["HNSC/tci"].children.keys()
    assert all(
        group.to_dataset().identical(results[f"HNSC/tci/{name}"].to_dataset()) for name, group in plain.children.items()
    )
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) < 700
    page = (tmp_path / "report.html").read_text()
    assert figures_shown(tmp_path) == figures_stored(tmp_path) and page.count("<img") >= 3
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_a_rerun_recomputes_only_what_changed(study, tmp_path):
    out = tmp_path / "out"
    hd.run(study, out, **TCI)
    before = tables_of(out)
    assert all(reused(hd.run(study, out, **TCI)).values()) and tables_of(out) == before

    clinical = read_tsv(study.parent / "clinical.tsv")
    clinical.loc[clinical["cancer"] == "LUSC", "os_days"] += 1
    clinical.to_csv(study.parent / "clinical.tsv", sep="\t", index=False)
    files = sorted(out.rglob("*"))
    changed = [[cancer, "tci", "changed: clinical data"] for cancer in ("PANCAN", "LUSC")]
    assert hd.run(study, out, dry_run=True, **TCI).to_numpy().tolist() == changed
    assert sorted(out.rglob("*")) == files
    steps = reused(hd.run(study, out, **TCI))
    assert steps["HNSC", "tci"] and not steps["LUSC", "tci"]

    before, stored = tables_of(out), len(list((out / "steps").iterdir()))
    assert hd.prune(out, keep=1) == [1, 2] and len(list((out / "steps").iterdir())) < stored
    assert reused(hd.run(study, out, **TCI))["HNSC", "tci"] and tables_of(out) == before


def test_subtypes_keep_their_names_and_the_run_says_what_moved(planted, tmp_path):
    folder = shutil.copytree(planted.study.parent, tmp_path / "study")

    def groups(out):
        run = hd.run(folder, tmp_path / out, **TCI)
        return run, read_tsv(tmp_path / out / "tables/HNSC/tci/patients.tsv", index_col="patient")["group"]

    _, before = groups("out")
    # Without these, the largest subtype is no longer the largest.
    gone, clinical = before.index[before == 1][:70], read_tsv(folder / "clinical.tsv")
    clinical[~clinical["patient"].isin(gone)].to_csv(folder / "clinical.tsv", sep="\t", index=False)
    run, after = groups("out")
    assert after.value_counts().idxmax() != 1 and (after == before[after.index]).mean() > 0.97
    assert set(run.changes.query("change == 'patient left'")["name"]) == set(gone)
    assert "What changed since the last run" in (tmp_path / "out/report.html").read_text()


def test_a_failed_cancer_does_not_end_the_run_and_is_tried_again(study, tmp_path, monkeypatch):
    def run_or_fail(cohort, **options):
        return hd.tci.run(cohort, **options) if "HNSC" in cohort.cancers else 1 / 0

    monkeypatch.setitem(METHODS, "tci", replace(hd.tci.METHOD, run=run_or_fail))
    run = hd.run(study, tmp_path / "out", **TCI)
    assert [(step["cancer"], step["reason"]) for step in run.failed] == [
        ("LUSC", "ZeroDivisionError: division by zero")
    ]
    assert (tmp_path / "out/tables/HNSC/tci/patients.tsv").exists()
    monkeypatch.undo()
    assert hd.run(study, tmp_path / "out", **TCI).failed == []


def test_a_method_that_the_data_cannot_support_is_skipped_with_the_reason(study, tmp_path):
    study.write_text("clinical: clinical.tsv\nmirna: {path: mirna.tsv, scale: log2}\n")
    run = hd.run(study, tmp_path / "out", **TCI)
    assert run.failed == [] and "Skipped. TCI needs 30 tumors" in (tmp_path / "out/report.html").read_text()


def test_users_text_stays_text(study, tmp_path):
    names = {
        "HNSC": "../<script>x</script>",
        "LUSC": "..",
        "P001": "=1+1",
        "GENE": "$_{<b>G",
        "PATHWAY": "=<script>../",
    }
    for file in study.parent.rglob("*.*"):
        file.write_text(re.sub("|".join(names), lambda match: names[match[0]], file.read_text()))
    out = tmp_path / "deep/out"
    assert hd.run(study, out, methods=["tci", "iwhmb"]).failed == []
    assert "\t'=<script>../_1\t" in next(out.glob("tables/*/iwhmb/scores.tsv")).read_text()
    assert [path.name for path in out.parent.iterdir()] == ["out"]
    for page in [out / "report.html", *out.glob("report/*.html")]:
        assert not re.search("<script>|<b>G", page.read_text())
    patients = read_tsv(out / "tables/%2E.%2F%3Cscript%3Ex%3C%2Fscript%3E/tci/patients.tsv")
    assert "'=1+1" in patients["patient"].tolist()


def test_a_folder_with_other_results_is_not_overwritten(study, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(hd.UserError, match="not from hnsc-dist"):
        hd.run(study, tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "gone.yaml", "--out", "out"], "gone.yaml: no such file"),
        (["run", "gone.yaml", "--out", "out", "--method", "tic"], "unknown method 'tic'"),
        (["info", "."], "no hnsc-dist cube is there"),
        (["simulate", "out", "--cancers", "40"], "cancers must be from 1 to 33"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line(tmp_path, arguments, message):
    done = command(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and message in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_info_shows_patients_and_what_was_left_out(two_cancers):
    shown = command("info", two_cancers.folder / "cube").stdout
    assert re.search(r"HNSC +151 ", shown) and "normal tissue, kept as a reference" in shown


def test_importing_the_package_and_its_command_loads_no_heavy_library():
    script = "import sys, hnsc_dist.cli.main; print({'numpy', 'pandas', 'numba', 'ray'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_simulation_is_repeatable_and_has_a_long_tail_of_mutation_counts(planted, tmp_path):
    again = hd.simulate(tmp_path).parent
    assert all((again / file.name).read_bytes() == file.read_bytes() for file in planted.study.parent.glob("*.*"))
    counts = read_tsv(again / "mutations.maf")["Tumor_Sample_Barcode"].value_counts()
    assert counts.max() > 4 * counts.median()
