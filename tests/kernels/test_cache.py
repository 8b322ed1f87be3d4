import os
import shutil
import subprocess
import sys

from tests.conftest import ROOT

KERNEL = """
from hnsc_dist.kernels.jit import kernel
from hnsc_dist.kernels.simd import exp

@kernel
def growth(x):
    return exp(x)
"""
CALL = "from hnsc_dist.kernels.growth import growth; print(round(growth(0.0)))"
NO_ACCOUNT = "import pwd; pwd.getpwuid = lambda uid: {}[uid]; "


def call(folder, before="", **variables):
    kept = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ}
    return subprocess.check_output([sys.executable, "-c", before + CALL], cwd=folder, env=kept | variables, text=True)


def copy_with_kernel(folder):
    kernels = shutil.copytree(ROOT / "hnsc_dist", folder / "hnsc_dist", ignore=lambda *_: ["__pycache__"]) / "kernels"
    (kernels / "growth.py").write_text(KERNEL)
    return kernels


def test_a_change_to_a_helper_compiles_its_kernels_anew(tmp_path):
    helpers = copy_with_kernel(tmp_path) / "simd.py"
    assert call(tmp_path) == "1\n" and list(helpers.parent.glob("__pycache__/growth*.nbi"))
    helpers.write_text(helpers.read_text().replace("return series * ", "return 2 * series * "))
    assert call(tmp_path) == "2\n"


def test_kernels_run_without_an_account_or_a_writable_cache(tmp_path):
    # Files where the folders should be stop even root.
    blocked = copy_with_kernel(tmp_path) / "__pycache__"
    blocked.touch()
    assert call(tmp_path, NO_ACCOUNT, HOME=str(blocked)) == "1\n"
