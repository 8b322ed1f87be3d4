"""A two-node Ray cluster and an S3 server, as real processes and sockets on loopback."""

import json
import logging
import os
import random
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import boto3
import psutil
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from tests.conftest import ROOT

SECRET = "not-a-real-secret"
# The test's own requests never fail.
_OBSERVER = "observer"
_BUSY = b"<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>"
_CONFLICT = b"<Error><Code>ConditionalRequestConflict</Code><Message>Retry the request.</Message></Error>"


class S3:
    """Moto's server. A `failing` share of the requests is refused, or carried out and then answered with an error.

    The next `conflicts` writes are answered as S3 does where two meet on one key.
    """

    def __init__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.failing, self.failed, self.conflicts, self._random = 0, 0, 0, random.Random(0)
        self._moto, self._lock = DomainDispatcherApplication(create_backend_app), threading.Lock()
        self.server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server.server_port}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        self.environment = os.environ | self.variables
        self.client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=self.variables["AWS_ENDPOINT_URL"],
            aws_access_key_id=_OBSERVER,
            aws_secret_access_key=SECRET,
        )
        self.client.create_bucket(Bucket="lab")

    def _answer(self, request, start):
        # Moto's own store is not safe among threads.
        with self._lock:
            if self.conflicts and request["REQUEST_METHOD"] == "PUT":
                self.conflicts -= 1
                request["wsgi.input"].read(int(request["CONTENT_LENGTH"]))
                start("409 Conflict", [("Content-Type", "application/xml")])
                return [_CONFLICT]
            if _OBSERVER in request.get("HTTP_AUTHORIZATION", "") or self._random.random() >= self.failing:
                return list(self._moto(request, start))
            self.failed += 1
            if self.failed % 2:
                list(self._moto(request, lambda *_: None))
        start("503 Slow Down", [("Content-Type", "application/xml")])
        return [_BUSY]

    def files(self, prefix, ending=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="lab", Prefix=prefix)
        keys = [file["Key"] for page in pages for file in page.get("Contents", []) if file["Key"].endswith(ending)]
        return {key: self.client.get_object(Bucket="lab", Key=key)["Body"].read() for key in keys}

    def nodes_of_steps(self, out):
        """Those that have finished a step."""
        return {json.loads(record).get("node") for record in self.files(f"{out}/steps/", ".json").values()} - {None}

    def tables(self, out):
        return {key.removeprefix(f"{out}/"): text.decode() for key, text in self.files(f"{out}/tables/").items()}


class LocalCluster:
    def __init__(self, process, environment):
        line = next(line for line in process.stdout if line.startswith("export "))
        self.process, self.environment = process, environment | dict(pair.split("=") for pair in line.split()[1:])

    def submit(self, *arguments):
        """The line of the manual."""
        line = "job submit --runtime-env jobs/runtime_env.yaml --working-dir jobs -- python pan_cancer.py".split()
        return subprocess.Popen(
            [Path(sys.executable).with_name("ray"), *line, *map(str, arguments)],
            cwd=ROOT,
            env=self.environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def worker_node(self):
        raylets = [child for child in psutil.Process(self.process.pid).children() if child.name() == "raylet"]
        return max(raylets, key=psutil.Process.create_time)


@contextmanager
def local_cluster(environment):
    with subprocess.Popen(
        [sys.executable, ROOT / "cluster/local.py"], env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield LocalCluster(process, environment)
        finally:
            process.terminate()
