"""Ingest replaces a cube, and nothing else, and only with one that is whole."""

import signal
import subprocess
import sys

import pytest
import s3fs

import hnsc_dist as hd
from hnsc_dist.storage import Folder
from tests.servers import S3

KILLED = """
import os, sys
from hnsc_dist.storage import Folder

with Folder(sys.argv[1]).scratch():
    os.kill(os.getpid(), 9)
"""


def study(tmp_path, value, gene="TP53", layer="expression"):
    (tmp_path / "clinical.csv").write_text("patient,os_days,os_event\nP1,100,1\nP2,200,0\n")
    (tmp_path / "values.tsv").write_text(f"gene\tP1\tP2\n{gene}\t{value}\t2\n")
    (tmp_path / "study.yaml").write_text(f"clinical: clinical.csv\n{layer}: {{path: values.tsv, scale: log2}}\n")
    return tmp_path / "study.yaml"


def first_value(cube):
    return float(hd.cohort(hd.open_cube(cube)).expression[0, 0])


@pytest.fixture(scope="module")
def s3():
    server = S3()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.variables.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        yield server
    s3fs.S3FileSystem.clear_instance_cache()
    server.server.shutdown()


def test_other_files_in_a_cubes_folder_stay(tmp_path):
    hd.ingest(study(tmp_path, 1, layer="mirna"), cube := tmp_path / "cube")
    mine = [cube / "results/drivers.tsv", cube / "clinical/notes.txt"]
    for file in mine:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    hd.ingest(study(tmp_path, 3), cube)
    assert [file.read_text() for file in mine] == ["mine", "mine"] and first_value(cube) == 3
    assert not (cube / "mirna").exists() and not list(tmp_path.rglob(".*"))


def test_a_damaged_chunk_is_an_error_and_ingest_repairs_it(tmp_path):
    hd.ingest(study(tmp_path, 1), cube := tmp_path / "cube")
    (cube / "expression/expression/c/0/0").write_bytes(b"edited")
    with pytest.raises(hd.UserError, match="missing or damaged"):
        first_value(cube)
    hd.ingest(study(tmp_path, 1), cube)
    assert first_value(cube) == 1
    assert [file.read_bytes() for file in (cube / "set-aside").rglob("0.*")] == [b"edited"]


def test_an_ingest_that_gives_no_usable_cube_leaves_the_old_one(tmp_path):
    hd.ingest(study(tmp_path, 1), tmp_path / "cube")
    with pytest.raises(hd.UserError):
        hd.ingest(study(tmp_path, 3, gene="NA"), tmp_path / "cube")
    assert first_value(tmp_path / "cube") == 1


@pytest.mark.parametrize(("stop_at", "expected"), [("/.incoming-", 1), ("/cube/expression/", 3)])
def test_a_cube_is_whole_wherever_its_replacement_stops(tmp_path, monkeypatch, stop_at, expected):
    hd.ingest(study(tmp_path, 1), cube := tmp_path / "cube")
    move = Folder.move_to

    def failing(file, target):
        if stop_at in target.path and target.path.endswith("expression/expression/c/0/0"):
            raise OSError("The disk is away")
        move(file, target)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="away"):
        patch.setattr(Folder, "move_to", failing)
        hd.ingest(study(tmp_path, 3), cube)
    assert first_value(cube) == expected
    hd.ingest(study(tmp_path, 5), cube)
    assert first_value(cube) == 5 and not list(cube.glob(".*")) and not (cube / "set-aside").exists()


def test_the_scratch_folder_of_a_killed_process_is_removed_and_one_in_use_is_not(tmp_path):
    (tmp_path / ".hnsc-dist-mine").mkdir()
    with Folder(tmp_path / "cube").scratch() as in_use:
        assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "cube"]).returncode == -signal.SIGKILL
        assert len(list(tmp_path.glob(".hnsc-dist-*"))) == 3
        hd.ingest(study(tmp_path, 1), tmp_path / "cube")
        assert in_use.exists()
    assert [path.name for path in tmp_path.glob(".hnsc-dist-*")] == [".hnsc-dist-mine"]


def test_an_address_in_s3_is_no_pattern(s3, tmp_path):
    for key in ("cube1/data", "cube2/data"):
        s3.client.put_object(Bucket="lab", Key=key, Body=b"mine")
    hd.ingest(study(tmp_path, 1), "s3://lab/cube[12]")
    assert s3.files("cube1/") | s3.files("cube2/") == {"cube1/data": b"mine", "cube2/data": b"mine"}
    assert first_value("s3://lab/cube[12]") == 1


def test_a_cube_may_fill_a_bucket_and_a_reader_never_mixes_two_versions(s3, tmp_path):
    s3.client.create_bucket(Bucket="empty")
    opened = hd.cohort(hd.ingest(study(tmp_path, 1), "s3://empty"))
    hd.ingest(study(tmp_path, 3), "s3://empty")
    assert first_value("s3://empty") == 3
    with pytest.raises(OSError, match="was replaced"):
        opened.expression.to_numpy()


def test_a_conflict_in_s3_is_tried_again(s3):
    s3.conflicts = 2
    assert Folder("s3://lab/runs/1").create(b"first") and s3.conflicts == 0
    assert not Folder("s3://lab/runs/1").create(b"second")
