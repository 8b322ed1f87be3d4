"""A step is redone when something that it reads or runs has changed, and only then."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import hnsc_dist as hd
from hnsc_dist import versions
from hnsc_dist.contracts.method import Need, Reads
from hnsc_dist.pipeline.registry import METHODS
from tests.conftest import ROOT, read_tsv
from tests.pipeline.conftest import computed

TOY = """
import pandas as pd

from hnsc_dist.contracts.method import Method, Reads
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.settings import MethodSettings


class Census(Result):
    method = "toy"

    def __init__(self, cohort):
        self.patients = cohort.patients

    @property
    def findings(self):
        return [Finding(f"The census counts {len(self.patients)} patients.")]

    def tables(self):
        return {"roll_call": pd.DataFrame({"patient": self.patients})}


METHOD = Method("toy", "Census", MethodSettings, lambda cohort, **_: Census(cohort), Reads(layers=()))
"""


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))


def test_a_method_is_one_folder_and_one_line_and_a_caption_redoes_the_report_alone(ran):
    package = shutil.copytree(ROOT / "hnsc_dist", ran.path / "hnsc_dist")
    (package / "methods/toy").mkdir()
    (package / "methods/toy/__init__.py").write_text(TOY)
    edit(package / "methods/__init__.py", "__all__ = [", '__all__ = ["toy", ')

    def run():
        line = [sys.executable, "-m", "hnsc_dist", "run", ran.study, "--out", ran.out, "--cancer", "HNSC"]
        environment = os.environ | {"PYTHONPATH": str(ran.path)}
        subprocess.run([*line, "--method", "toy", "--method", "iwhmb"], cwd=ran.path, env=environment, check=True)
        return {
            step["step"] for step in json.loads((ran.out / "summary.json").read_text())["steps"] if not step["reused"]
        }

    assert run() - {"comparison", "report"} == {"toy", "toy figures"}
    patients = len(read_tsv(ran.out / "tables/HNSC/toy/roll_call.tsv"))
    page = (ran.out / "report/HNSC.html").read_text()
    assert f"The census counts {patients} patients." in page and "Roll call." in page

    edit(package / "report/sections/iwhmb.py", 'Picture("scores", ', 'Picture("scores", "A new caption. " + ')
    assert run() == {"iwhmb figures", "report"}
    assert "A new caption." in (ran.out / "report/HNSC.html").read_text()


def test_a_new_mirna_file_leaves_tci_alone(ran):
    mirna = read_tsv(file := ran.study.with_name("mirna.tsv"), index_col=0)
    (mirna + 1).to_csv(file, sep="\t")
    redone = {step for _, step in computed(ran.run())}
    assert "ingest" in redone and not redone & {"tci", "iwhmb"}


def test_new_knowledge_or_another_library_redoes_a_step(ran, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(versions.library_versions(), "scipy", "0")
        assert set(ran.run(methods=["iwhmb"], dry_run=True)["why"]) == {"changed: libraries"}
    edit(ran.study.with_name("knowledge") / "pathways.gmt", "PATHWAY", "ROUTE")
    assert set(ran.run(methods=["iwhmb"], dry_run=True)["why"]) == {"changed: knowledge.pathways"}


def test_a_step_sees_only_what_it_declares_and_gets_the_results_that_it_needs(ran, monkeypatch):
    seen = {}

    def look(cohort, *, scored, **_):
        tables = [name for name in ("pathways", "interactions") if cohort.knowledge(name) is not None]
        seen.update(layers=cohort.layers, tables=tables, scored=list(scored.scores.index))
        raise hd.Unsupported("It only looks.")

    reads, needs = Reads(layers=("mirna",), knowledge=("pathways",)), {"scored": Need("iwhmb")}
    monkeypatch.setitem(METHODS, "casp", replace(METHODS["casp"], run=look, reads=reads, needs=lambda _: needs))
    assert ran.run(methods=["casp"], cancers=["HNSC"]).failed == []
    patients = read_tsv(ran.out / "tables/HNSC/iwhmb/scores.tsv")["patient"].tolist()
    assert seen == {"layers": ["mirna"], "tables": ["pathways"], "scored": patients}


def test_the_imports_that_a_key_follows_are_those_that_the_linter_finds():
    graph = pytest.importorskip("grimp").build_graph("hnsc_dist", cache_dir=None)
    for module in graph.modules:
        expected = graph.find_modules_directly_imported_by(module) - {"hnsc_dist", "hnsc_dist.methods"}
        assert versions.imports_of(module) - {module} == expected - {module}, module
    reached = versions.reach("hnsc_dist.methods.tci", "hnsc_dist.pipeline.analysis", "hnsc_dist.cube.write")
    assert "hnsc_dist.kernels.simd" in reached and not any(".report" in name or ".casp" in name for name in reached)
