import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from functools import partial

import pytest
from threadpoolctl import threadpool_limits

import hnsc_dist as hd
from hnsc_dist.engine import map_tasks, random_stream, step_queue, stopwatch

LISTENERS = """
import json, os, sys, psutil, ray, hnsc_dist as hd
from hnsc_dist.engine import compute, map_tasks
import dask.array as da

with hd.use_engine(ray="local", workers=1):
    assert os.path.expanduser("~") == os.path.dirname(sys.argv[1])
    assert list(map_tasks(pow, [2, 3], 2, label="")) == [4, 9]
    assert compute(da.ones(6, chunks=2).sum()) == (6,)
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listening = [c.laddr.ip for p in family for c in p.net_connections("tcp") if c.status == "LISTEN"]
    json.dump(listening, open(sys.argv[1], "w"))
"""


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_results_come_in_order_and_nested_maps_stay_in_their_task():
    def outer(number):
        return number, set(map_tasks(lambda _: threading.get_ident(), range(5), label="")) == {threading.get_ident()}

    with hd.use_engine(workers=2):
        assert list(map_tasks(outer, range(30), label="")) == [(number, True) for number in range(30)]


def test_an_error_stops_the_tasks_that_wait():
    started = []
    with hd.use_engine(workers=1), pytest.raises(ZeroDivisionError):
        list(map_tasks(lambda number: started.append(number) or 1 / number, range(1000), label=""))
    assert len(started) < 100


def test_steps_and_their_tasks_share_the_workers_and_an_error_ends_them():
    running, counts = [], []

    def task(_):
        running.append(1)
        counts.append(len(running))
        time.sleep(0.002)
        running.pop()

    def step(tasks):
        return 1 / tasks and len(list(map_tasks(task, range(tasks), label="")))

    def work_through(*sizes):
        with hd.use_engine(workers=4), step_queue() as queue:
            for size in sizes:
                queue.add(size, partial(step, size))
            return dict(queue)

    assert work_through(140, 130) == {140: 140, 130: 130} and max(counts) == 4
    assert len(work_through(*range(10, 20))) == 10 and max(counts) == 4
    with pytest.raises(ZeroDivisionError):
        work_through(100_000, 0)
    assert len(counts) < 10_000


def test_steps_are_taken_as_they_end_and_start_by_urgency_as_memory_allows():
    second_is_taken, started = threading.Event(), []
    with hd.use_engine(workers=2), step_queue() as queue:
        queue.add("slow", partial(second_is_taken.wait, 30))
        queue.add("quick", lambda: True)
        for name, result in queue:
            second_is_taken.set()
            started.append((name, result))
        assert started == [("quick", True), ("slow", True)]
        for urgency in (1, 3, 2):
            queue.add(urgency, lambda: (time.time(), time.sleep(0.01), time.time()), memory=1e15, urgency=urgency)
        spans = dict(queue)
    assert spans[3][-1] <= spans[2][0] and spans[2][-1] <= spans[1][0]


def test_a_steps_chain_is_its_serial_time_and_the_longest_task_of_each_loop():
    def work(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            pass

    def step():
        with stopwatch() as watch:
            work(0.05)
            list(map_tasks(work, [0.1, 0.05, 0.05], label=""))
            return watch.read()

    with hd.use_engine(workers=1), step_queue() as queue:
        queue.add("step", step)
        times = dict(queue)["step"]
    assert times["task_seconds"] == pytest.approx(0.2, abs=0.02) and 0.05 <= times["serial_seconds"] < 0.2
    assert times["chain_seconds"] - times["serial_seconds"] == pytest.approx(0.1, abs=0.02)


def test_streams_depend_on_seed_purpose_and_index():
    draws = [random_stream(*key).random() for key in [(0, "a", 0), (0, "a", 1), (0, "b", 0), (1, "a", 0), (0, "a", 0)]]
    assert len(set(draws)) == 4 and draws[0] == draws[-1]


def test_private_ray_listens_on_loopback_and_asks_no_outside_address(tmp_path):
    """Ray runs with none of its settings given, in a namespace that no packet can leave, and every call is traced."""
    isolate = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    if not all(map(shutil.which, ("unshare", "ip", "strace"))) or subprocess.run([*isolate, "true"]).returncode:
        pytest.skip("needs strace, ip and permission to make a network namespace")
    bare = {key: value for key, value in os.environ.items() if not key.startswith(("RAY_", "AWS_"))}
    trace = ["strace", "-f", "--seccomp-bpf", "-o", tmp_path / "trace", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    script = [sys.executable, "-c", LISTENERS, tmp_path / "listeners"]
    subprocess.run([*isolate, *trace, *script], env=bare | {"HOME": str(tmp_path)}, check=True, timeout=240)

    listeners = json.loads((tmp_path / "listeners").read_text())
    assert listeners and all(map(is_loopback, listeners))
    calls = re.findall(r'port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', (tmp_path / "trace").read_text())
    # Port 53 would be a name look-up through a local resolver.
    assert calls and [call for call in calls if not is_loopback(call[1]) or call[0] == "53"] == []


def test_results_do_not_depend_on_the_threads_that_blas_has(tmp_path):
    cohort, tables = hd.cohort(hd.ingest(hd.simulate(tmp_path, tumors=200, genes=2000), tmp_path / "cube")), []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            tables.append(hd.tci.run(cohort, permutations=19, isa_runs=5).tables()["subtyping_groups"])
    assert tables[0].equals(tables[1])
