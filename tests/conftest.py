import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

import hnsc_dist as hd

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("HNSC_DIST_SHARED", ROOT.parent / "shared"))
# Without credentials of its own, botocore would ask the cloud metadata address for some.
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "RAY_USAGE_STATS_ENABLED": "0"}
# Tests run side by side, and so do the commands that they start.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def read_tsv(path, **options):
    return pd.read_csv(path, sep="\t", **options)


def r_answer(name, **options):
    return read_tsv(ROOT / "tests/r" / f"{name}.tsv", **options)


def tables_of(out):
    return {path.relative_to(out).as_posix(): path.read_text() for path in sorted((out / "tables").rglob("*.tsv"))}


def command(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "hnsc_dist", *map(str, arguments)], capture_output=True, text=True, **options
    )


class Simulated:
    def __init__(self, folder, **options):
        self.folder = folder
        self.study = hd.simulate(folder / "study", **options)
        self.cube = hd.ingest(self.study, folder / "cube")
        self.cohort = hd.cohort(self.cube)

    def truth(self, name):
        return read_tsv(self.folder / "study/truth" / f"{name}.tsv")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real data are not here: set HNSC_DIST_SHARED to their folder")
    return SHARED


@pytest.fixture(scope="session")
def real_study(shared, tmp_path_factory, worker_id):
    """A study's cohort. Of the processes that run the tests, the first to ask ingests it for all."""
    own = tmp_path_factory.getbasetemp()
    folder = own if worker_id == "master" else own.parent

    def cohort(name):
        with FileLock(folder / f"{name}.lock"):
            if not (cube := folder / f"{name}.zarr").exists():
                hd.ingest(shared / f"studies/{name}.yaml", cube)
        return hd.cohort(hd.open_cube(cube))

    return cohort


@pytest.fixture(scope="session")
def hnsc(real_study):
    return real_study("hnsc")


@pytest.fixture(scope="session")
def pancan(real_study):
    return real_study("pancan")


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    return Simulated(tmp_path_factory.mktemp("planted"))


@pytest.fixture(scope="session")
def two_cancers(tmp_path_factory):
    """Small enough to run many times."""
    return Simulated(tmp_path_factory.mktemp("two"), tumors=160, genes=400, cancers=2, seed=3)


@pytest.fixture
def ingest_files(tmp_path):
    """Ingest a study given as text: its YAML, and each file by name, with two underscores for a dot."""

    def ingest(study, **files):
        for name, content in files.items():
            (tmp_path / name.replace("__", ".")).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        (tmp_path / "study.yaml").write_text(study)
        return hd.ingest(tmp_path / "study.yaml", tmp_path / "cube")

    return ingest


@pytest.fixture(scope="session")
def format_1(tmp_path_factory):
    """The `cube`, `results` and `scores.tsv` that release 0.1.0 wrote. Copy them before you change them."""
    folder = tmp_path_factory.mktemp("format_1")
    with tarfile.open(ROOT / "tests/format_1/written.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
