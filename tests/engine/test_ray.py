"""On one private Ray, in a process of its own, since Ray reads its settings when it is imported."""

import json
import subprocess
import sys

import pytest

SCRIPT = """
import json, os, sys, time, traceback
from functools import partial

import hnsc_dist as hd
from hnsc_dist.engine import map_tasks, step_queue

def meet(number, folder):
    "Ends only once three tasks have started."
    open(f"{folder}/{number}", "w").close()
    deadline = time.time() + 120
    while len(os.listdir(folder)) < 3 and time.time() < deadline:
        time.sleep(0.02)
    return len(os.listdir(folder))

def step(folder):
    return list(map_tasks(meet, range(3), folder, label=""))

def divide(number):
    return 1 / number

def error_of(work):
    try:
        work()
    except Exception as error:
        return type(error).__name__, str(error), traceback.format_exc()

def through_queue(work):
    with step_queue() as queue:
        queue.add("step", work)
        return dict(queue)["step"]

found = {}
with hd.use_engine(ray="local", workers=3):
    found["met"] = through_queue(partial(step, sys.argv[1]))
    found["error"] = error_of(lambda: through_queue(lambda: list(map_tasks(divide, [1, 0, 2], label=""))))
    from hnsc_dist.engine import ray_tasks
    ray_tasks._versions()["hnsc-dist"] = "0.1.0+other"
    found["refusals"] = [error_of(lambda: through_queue(int)), error_of(lambda: list(map_tasks(abs, [1], label="")))]
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def on_ray(tmp_path_factory):
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, tmp_path_factory.mktemp("meeting")], timeout=400)
    return json.loads(printed.splitlines()[-1])


def test_the_tasks_of_one_step_fill_the_cluster(on_ray):
    assert on_ray["met"] == [3, 3, 3]


def test_an_error_has_the_message_that_it_has_on_threads_and_the_workers_traceback(on_ray):
    kind, message, traceback = on_ray["error"]
    assert (kind, message) == ("ZeroDivisionError", "division by zero") and "in divide" in traceback


def test_a_worker_with_other_code_is_refused(on_ray):
    for kind, message, _ in on_ray["refusals"]:
        assert kind == "OtherCode" and "the driver has 0.1.0+other" in message
