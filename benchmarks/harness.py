"""Timing, peak memory and the report line."""

import multiprocessing
import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SHARED = Path(os.environ.get("HNSC_DIST_SHARED", Path(__file__).parents[2] / "shared"))


def timed(function, *args, repeats=1, **options):
    """The result, and the least wall time of the repeats."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function(*args, **options)
        times.append(time.perf_counter() - started)
    return result, min(times)


def _measure(function, args):
    import hnsc_dist as hd

    with hd.use_engine(workers=1):
        function(*args)
    # Unlike getrusage, this figure is not inherited from the parent.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e9


def peak_gigabytes(function, *args):
    """Peak resident memory of a new process that makes this call. Linux only."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, function, args).result()


def compare(work, ours, peer_name, peer, target, agreement):
    verdict = "met" if peer / ours >= target else "MISSED"
    print(
        f"{work}: {ours:.3g} s; {peer_name} {peer:.3g} s; {peer / ours:.1f}x (target {target}x, "
        f"{verdict}); {agreement}",
        flush=True,
    )
