"""Whole runs beside release 0.1.0, which is taken from git: CPU time from the input files to the report, one worker.

BENCHMARK_FOLDER keeps the studies and the release's times, so that the next run measures today's code alone.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

import hnsc_dist as hd
from benchmarks.harness import SHARED, compare, timed

ROOT, RELEASE = Path(__file__).parent.parent, "4aef5f0"
COMMAND = [sys.executable, "-m", "hnsc_dist"]
SIZES = {"one-cancer": {"tumors": 520, "genes": 21_000}, "pan-cancer": {"tumors": 5097, "genes": 21_000, "cancers": 33}}
QUICK_SIZES = {"one-cancer": {"tumors": 200, "genes": 2000}, "pan-cancer": {"tumors": 400, "genes": 2000, "cancers": 4}}
# Six cancers of the simulated pan-cancer study's average size.
SLICE = {"tumors": 927, "genes": 21_000, "cancers": 6}
RELEASED_METHODS = ("tci", "casp", "iwhmb", "autoencoder", "gene_pairs", "combined")
# For the released methods, and for all.
TARGETS = {"luad": (4, 3), "hnsc": (2, 1.5), "pancan": (3, 2), "simulated": (3, 2)}


@contextmanager
def work_folder():
    with tempfile.TemporaryDirectory() as name:
        yield Path(os.environ.get("BENCHMARK_FOLDER", name))


def measured(line, **options):
    """Wall seconds, and the peak memory in GB of all that this process has started. Shared pages count once."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(list(map(str, line)), stdout=subprocess.DEVNULL, **options) as process:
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


def run(code, study, out, *options):
    """CPU seconds and peak GB of a run by the package in the folder `code`."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    line = [*COMMAND, "run", study, "--out", out, "--workers", "1", *options]
    peak = measured(line, cwd=code, stderr=subprocess.DEVNULL)[1]
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, peak


def compile_kernels(code, folder):
    with tempfile.TemporaryDirectory(dir=folder) as name:
        run(code, hd.simulate(Path(name, "study"), tumors=150, genes=600), Path(name, "out"))


def released_run(folder, name, study):
    code, record = folder / RELEASE, folder / f"{name}.json"
    if not code.exists():
        subprocess.run(["git", "archive", "--output", folder / "release.tar", RELEASE], cwd=ROOT, check=True)
        shutil.unpack_archive(folder / "release.tar", code, filter="data")
        compile_kernels(code, folder)
    if not record.exists():
        record.write_text(json.dumps(run(code, study, folder / f"{name}-released")))
    return json.loads(record.read_text())


def study_file(folder, name):
    if name != "simulated":
        return SHARED / f"studies/{name}.yaml"
    made = folder / "simulated/study.yaml"
    return made if made.exists() else hd.simulate(made.parent, **SLICE)


def beside_the_release(folder, name):
    study = study_file(folder, name)
    released, released_peak = released_run(folder, name, study)
    with tempfile.TemporaryDirectory(dir=folder) as out:
        six, peak = run(ROOT, study, out, *(f"--method={method}" for method in RELEASED_METHODS))
        # The second run reuses the first one's steps, and the third does nothing.
        added, again = run(ROOT, study, out)[0], run(ROOT, study, out)[0]
        files = sum(path.is_file() for path in Path(out).rglob("*"))
        opening = timed(hd.open_results, out)[1]
    whole = six + added - again
    compare(f"{name}, six methods", six, "0.1.0", released, TARGETS[name][0], f"{peak:.1f} GB for {released_peak:.1f}")
    note = f"{files:,} files, opened in {opening:.2f} s; unchanged rerun {again:.1f} s ({again / whole:.1%})"
    compare(f"{name}, all methods", whole, "0.1.0", released, TARGETS[name][1], note)


def main(quick):
    print(f"Help: {timed(subprocess.check_output, [*COMMAND, '--help'], repeats=3)[1]:.2f} s")
    with work_folder() as folder:
        compile_kernels(ROOT, folder)
        for name in ["hnsc"] if quick else TARGETS:
            beside_the_release(folder, name)
