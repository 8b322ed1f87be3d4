"""A Ray cluster that is already running, and an S3 server, both on loopback."""

import os
import subprocess
import sys

import boto3
import pytest
from moto.server import ThreadedMotoServer

import hnsc_dist as hd
from hnsc_dist.engine.ray_cluster import private_environment
from tests.conftest import command, tables_of

ON_A_CLUSTER = """
import os, sys, tempfile, hnsc_dist as hd
from ray.cluster_utils import Cluster

with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
    # Keeps the cluster's address out of the place where other Ray programs look for one.
    os.environ["RAY_TMPDIR"] = folder
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 2, "include_dashboard": False})
    try:
        with hd.use_engine(ray=cluster.address):
            run = hd.run(sys.argv[1], sys.argv[2], methods=["gene_pairs"], cancers=["HNSC"])
        assert run.summary["engine"] == "Ray cluster"
    finally:
        cluster.shutdown()
"""


def test_a_running_cluster_gives_the_same_tables_as_threads(two_cancers, tmp_path):
    cube, environment = two_cancers.folder / "cube", os.environ | private_environment(tmp_path)
    subprocess.run(
        [sys.executable, "-c", ON_A_CLUSTER, cube, tmp_path / "ray"], env=environment, check=True, timeout=240
    )
    hd.run(cube, tmp_path / "threads", methods=["gene_pairs"], cancers=["HNSC"])
    assert "tables/HNSC/evaluation.tsv" in tables_of(tmp_path / "ray")
    assert tables_of(tmp_path / "ray") == tables_of(tmp_path / "threads")


@pytest.fixture
def s3(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    settings = {"ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()), "DEFAULT_REGION": "us-east-1"}
    for name, value in {**settings, "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "not-a-secret"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    client = boto3.client("s3")
    client.create_bucket(Bucket="lab")
    yield client
    server.stop()


def test_a_cube_and_a_run_can_live_in_s3(two_cancers, s3, tmp_path):
    options = ["--method", "gene_pairs", "--cancer", "HNSC"]
    for arguments in (
        ["ingest", two_cancers.study, "s3://lab/cube"],
        ["run", "s3://lab/cube", "--out", "s3://lab/out", *options],
    ):
        done = command(*arguments)
        assert done.returncode == 0, done.stderr
    hd.run(two_cancers.study, tmp_path, methods=["gene_pairs"], cancers=["HNSC"])
    for path, text in tables_of(tmp_path).items():
        assert s3.get_object(Bucket="lab", Key=f"out/{path}")["Body"].read().decode() == text
    assert b"not-a-secret" not in s3.get_object(Bucket="lab", Key="out/summary.json")["Body"].read()


def test_missing_s3_credentials_are_one_message(s3, tmp_path):
    kept = {key: value for key, value in os.environ.items() if "ACCESS_KEY" not in key and key != "AWS_PROFILE"}
    done = command("info", "s3://lab/cube", env=kept | {"HOME": str(tmp_path)})
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "credentials" in done.stderr
