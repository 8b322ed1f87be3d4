import re
import shutil

import pytest

import hnsc_dist as hd
from tests.conftest import read_tsv

METHODS = ["tci", "iwhmb"]


class Folder:
    """A study of two small cancers, and the folder of one run on it."""

    def __init__(self, path):
        self.path, self.study, self.out = path, path / "study/study.yaml", path / "out"

    def run(self, source=None, **options):
        with hd.use_engine(workers=1):
            return hd.run(source or self.study, self.out, **{"methods": METHODS} | options)

    def lengthen_follow_up(self, cancer):
        clinical = read_tsv(file := self.study.with_name("clinical.tsv"))
        clinical.loc[clinical["cancer"] == cancer, "os_days"] += 1
        clinical.to_csv(file, sep="\t", index=False)


def computed(run):
    return {(step["cancer"], step["step"]) for step in run.summary["steps"] if not step["reused"]}


def files_of(folder, *tops):
    files = (file for top in tops for file in (folder / top).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def figures_shown(out):
    pages = "".join(page.read_text() for page in [out / "report.html", *out.glob("report/*.html")])
    return set(re.findall('<span class="file">(.*?)</span>', pages))


def figures_stored(out):
    return {path.relative_to(out).as_posix() for path in out.glob("figures/**/*.svg")}


@pytest.fixture(scope="session")
def _first_run(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("first"))
    hd.simulate(folder.study.parent, tumors=24, genes=400, cancers=2)
    folder.run()
    return folder


@pytest.fixture
def ran(_first_run, tmp_path):
    return Folder(shutil.copytree(_first_run.path, tmp_path / "ran"))
