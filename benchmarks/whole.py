"""A default run of every method through the command, with two workers: time, memory, and a projection to more cores.

With py-spy installed, also the share of CPU time in the numerical work of the kernels' table. BENCHMARK_FOLDER keeps
the studies and results.
"""

import heapq
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil

import hnsc_dist as hd
from benchmarks.harness import timed

SIZES = {"one-cancer": {"tumors": 520, "genes": 21_000}, "pan-cancer": {"tumors": 5097, "genes": 21_000, "cancers": 33}}
QUICK_SIZES = {"one-cancer": {"tumors": 200, "genes": 2000}, "pan-cancer": {"tumors": 400, "genes": 2000, "cancers": 4}}
# A stack is numerical if it ends inside one of these, and not in an import.
_NUMERICAL = re.compile(
    r"hnsc_dist/(kernels/|stats/(svr|consensus|nmf|screens|penalized)\.py|methods/tci/inference\.py|readers/|cube/write)"
)
COMMAND = [sys.executable, "-m", "hnsc_dist"]


@contextmanager
def work_folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(os.environ.get("BENCHMARK_FOLDER", name))


def measured(line):
    """Wall seconds, and the peak memory in GB of all that this process has started. Shared pages count once."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, line)), stdout=subprocess.DEVNULL) as process:
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(own.memory_full_info().pss for own in psutil.Process().children(recursive=True)))
            with suppress(psutil.TimeoutExpired):
                if process.wait(1):
                    raise RuntimeError(f"{line} failed")
                return time.perf_counter() - started, peak / 1e9


def simulated_cube(folder, size):
    if not (folder / "cube").exists():
        hd.ingest(hd.simulate(folder / "inputs", **size), folder / "cube")
    return folder / "cube"


def tables(out):
    return {path.relative_to(out): path.read_bytes() for path in (out / "tables").rglob("*.tsv")}


def numerical_share(profile):
    stacks = [line.rsplit(" ", 1) for line in profile.read_text().splitlines()]
    inside = sum(int(count) for stack, count in stacks if _NUMERICAL.search(stack) and "<module>" not in stack[200:])
    return inside / sum(int(count) for _, count in stacks)


def makespan(tasks, cores):
    loads = [0.0] * cores
    for task in sorted(tasks, reverse=True):
        heapq.heapreplace(loads, loads[0] + task)
    return max(loads)


def projection(steps, seconds):
    """The pooled step by Amdahl's law; each cancer's steps as tasks of one core; all else stays serial."""
    pooled = steps[(steps["cancer"] == "PANCAN") & (steps["step"] == "tci")].iloc[0]
    tasks = steps["seconds"][~steps["cancer"].isin(["", "PANCAN"])]
    parallel = 2 * (pooled["seconds"] - pooled["serial_seconds"])
    serial = seconds - parallel / 2 - makespan(tasks, 2)
    times = {cores: serial + parallel / cores + makespan(tasks, cores) for cores in (16, 64, 256)}
    listed = ", ".join(f"{own:.0f} s on {cores} cores" for cores, own in times.items())
    return (
        f"serial {serial:.0f} s, longest of {len(tasks)} tasks {tasks.max():.0f} s; projected, not measured: {listed}"
    )


def main(quick):
    print(f"Help: {timed(subprocess.check_output, [*COMMAND, '--help'], repeats=3)[1]:.2f} s")
    with work_folder() as folder:
        for name, size in (QUICK_SIZES if quick else SIZES).items():
            study = hd.simulate(folder / name / "study", **size)
            out, profile = folder / name / "out", folder / name / "profile"
            line = [*COMMAND, "run", study, "--out", out, "--workers", "2"]
            spy = shutil.which("py-spy")
            sampler = (
                [spy, *"record --rate 10 --format raw --nonblocking --output".split(), profile, "--"] if spy else []
            )
            seconds, peak = measured([*sampler, *line])
            steps = pd.DataFrame(json.loads((out / "summary.json").read_text())["steps"])
            share = f", {numerical_share(profile):.0%} numerical" if spy else ""
            again = measured(line)[0]
            print(
                f"{name}: {seconds:.0f} s, {peak:.1f} GB{share}; unchanged rerun {again:.1f} s ({again / seconds:.1%})"
            )
            print(
                f"  {steps['status'].value_counts().to_dict()}, "
                f"{steps.groupby('step')['seconds'].sum().round().to_dict()}"
            )
            if "cancers" in size:
                print(f"  {projection(steps, seconds)}", flush=True)
