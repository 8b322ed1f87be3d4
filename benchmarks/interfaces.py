"""The same default run from a cube through Python, the command, and a job on two Ray nodes of one core each."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from benchmarks.whole import COMMAND, QUICK_SIZES, SIZES, measured, simulated_cube, tables, work_folder

ROOT = Path(__file__).parent.parent
_PYTHON = "import sys, hnsc_dist as hd\nwith hd.use_engine(workers=2): hd.run(*sys.argv[1:])"


@contextmanager
def cluster():
    """The start of a line that submits a job to it."""
    with subprocess.Popen([sys.executable, ROOT / "cluster/local.py"], stdout=subprocess.PIPE, text=True) as process:
        try:
            variables = next(line for line in process.stdout if line.startswith("export ")).split()[1:]
            options = ["--runtime-env", ROOT / "jobs/runtime_env.yaml", "--working-dir", ROOT / "jobs"]
            ray = Path(sys.executable).with_name("ray")
            yield ["env", *variables, ray, "job", "submit", *options, "--", "python", "pan_cancer.py"]
        finally:
            process.terminate()


def as_job(cube, out):
    with cluster() as submit:
        return measured(
            [*submit, cube, "--out", out],
        )


def main(quick):
    with work_folder() as folder:
        for name, size in (QUICK_SIZES if quick else SIZES).items():
            cube, out = simulated_cube(folder / name, size), folder / name
            costs = {
                "python": measured([sys.executable, "-c", _PYTHON, cube, out / "python"]),
                "command": measured([*COMMAND, "run", cube, "--out", out / "command", "--workers", 2]),
                "job": as_job(cube, out / "job"),
            }
            for way, (seconds, peak) in costs.items():
                same = tables(out / way) == tables(out / "command")
                print(f"{name}, {way}: {seconds:.0f} s, {peak:.1f} GB; same tables: {same}", flush=True)
