"""Whatever goes wrong on the way, the tables are those of an undisturbed run on threads."""

import json
import os
import random
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import hnsc_dist as hd
from hnsc_dist.engine import map_tasks, resume, saving_batches
from hnsc_dist.storage import Folder
from tests.conftest import command, tables_of
from tests.servers import S3, SECRET, local_cluster

# The full drill takes every method and kills ten whole runs, which is too long for every commit.
FULL = bool(os.environ.get("HNSC_DIST_FULL_DRILL"))
METHODS = [] if FULL else ["--method", "tci", "--method", "gene_pairs"]
FEWER = "{gene_pairs: {repeats: 1, folds: 2, endpoints: [os]}, tci: {isa_runs: 5, resamples: 20}}"
KILLS = 10 if FULL else 3


class Undisturbed:
    def __init__(self, folder):
        self.study = hd.simulate(folder / "study", tumors=150, genes=400, cancers=2, seed=3)
        self.study.write_text(f"{self.study.read_text()}methods: {FEWER}\n")
        hd.ingest(self.study, folder / "cube")
        self.cube, started = folder / "cube", time.monotonic()
        assert command("run", self.cube, "--out", folder / "out", *METHODS).returncode == 0
        self.seconds, self.tables = time.monotonic() - started, tables_of(folder / "out")

    def start(self, out, *options):
        line = [sys.executable, "-m", "hnsc_dist", "run", self.cube, "--out", out, *METHODS, *options]
        return subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return Undisturbed(tmp_path_factory.mktemp("undisturbed"))


@pytest.fixture(scope="module")
def s3(undisturbed):
    server = S3()
    done = command("ingest", undisturbed.study, "s3://lab/cube", env=server.environment)
    assert done.returncode == 0, done.stderr
    yield server
    server.server.shutdown()


def wait_until(condition, every=0.05):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(every)


def test_a_job_uses_both_nodes_and_outlives_one_of_them_and_a_failing_s3(undisturbed, s3):
    with local_cluster(s3.environment) as cluster:
        s3.failing, node = 0.02, cluster.worker_node()
        job = cluster.submit("s3://lab/cube", "--out", "s3://lab/job", *METHODS)
        wait_until(lambda: len(s3.nodes_of_steps("job")) == 2, every=1)
        wait_until(lambda: any(re.search("ray::_(step|task)", " ".join(child.cmdline())) for child in node.children()))
        for process in [*node.children(recursive=True), node]:
            process.kill()
        log, s3.failing = job.communicate(timeout=900)[0], 0
    assert job.returncode == 0 and s3.failed > 10, log
    assert s3.tables("job") == undisturbed.tables
    written = [log.encode(), *s3.files("job/", (".json", ".html")).values()]
    assert not any(SECRET.encode() in content for content in written)


def test_missing_s3_credentials_are_one_message(s3, tmp_path):
    kept = {key: value for key, value in s3.environment.items() if "ACCESS_KEY" not in key and key != "AWS_PROFILE"}
    done = command("info", "s3://lab/cube", env=kept | {"HOME": str(tmp_path)})
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "credentials" in done.stderr


def test_a_driver_that_is_stopped_or_killed_at_random_moments_resumes(undisturbed, tmp_path):
    rng, driver = random.Random(0), undisturbed.start(tmp_path / "0")
    next(line for line in driver.stderr if "PANCAN" in line)
    driver.send_signal(signal.SIGINT)
    assert "Traceback" not in driver.communicate(timeout=30)[1] and driver.returncode == 130
    for number in range(KILLS):
        # In the full drill each kill has a folder of its own, so that the moments cover a whole run.
        out = tmp_path / str(number * FULL)
        driver = undisturbed.start(out)
        time.sleep(rng.uniform(0.1, 1 if FULL else 0.4) * undisturbed.seconds)
        driver.kill()
        driver.communicate()
        if FULL or number == KILLS - 1:
            records = [json.loads(file.read_text()) for file in out.glob("steps/*.json")]
            finished = {
                record["place"][1] + record["place"][2] for record in records if record["place"][0] == "analysis"
            }
            assert undisturbed.start(out).wait() == 0 and tables_of(out) == undisturbed.tables
            steps = json.loads((out / "summary.json").read_text())["steps"]
            assert finished <= {step["cancer"] + step["step"] for step in steps if step["reused"]}
            # The first folder has at least the step that Ctrl-C waited for.
            assert finished or out.name != "0"


def test_two_runs_at_once_both_finish_whole(undisturbed, tmp_path):
    drivers = [undisturbed.start(tmp_path, "--workers", "1") for _ in range(2)]
    assert [driver.wait() for driver in drivers] == [0, 0]
    assert tables_of(tmp_path) == undisturbed.tables
    assert hd.open_results(tmp_path, run=1)["HNSC"].equals(hd.open_results(tmp_path, run=2)["HNSC"])


def test_a_full_disk_is_one_message_and_the_run_goes_on_once_it_is_freed(undisturbed, tmp_path):
    (tmp_path / "disk").mkdir()
    mount = "mount -t tmpfs -o size=1500k none disk"
    if subprocess.run(f"unshare --mount {mount}", shell=True, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("a small disk can be mounted only by root")
    run = f'"$0" -m hnsc_dist run "$1" --out disk/out {" ".join(METHODS)}'
    script = f"{mount}; {run} 2>first; echo $? >code; mount -o remount,size=500m disk; {run} && cp -r disk/out ."
    subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, sys.executable, undisturbed.cube], cwd=tmp_path, check=True
    )
    first = (tmp_path / "first").read_text()
    assert (tmp_path / "code").read_text() == "1\n" and "No space left" in first and "Traceback" not in first
    assert tables_of(tmp_path / "out") == undisturbed.tables


def test_a_long_loop_goes_on_from_its_saved_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(resume, "SECONDS_BETWEEN_SAVES", 0)
    computed = []

    def square(number, stop_at):
        if number == stop_at:
            raise KeyboardInterrupt
        computed.append(number)
        return np.array([number**2]), float(number)

    def step(stop_at):
        with saving_batches(Folder(tmp_path)), hd.use_engine(workers=1):
            return [
                list(map_tasks(square, loop, stop_at, label="", resumable=True)) for loop in (range(3), range(3, 8))
            ]

    with pytest.raises(KeyboardInterrupt):
        step(6)
    computed.clear()
    assert [(array.item(), number) for loop in step(None) for array, number in loop] == [(n**2, n) for n in range(8)]
    assert computed == [6, 7]
