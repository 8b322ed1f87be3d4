"""Run the tutorial as it is printed. With --pictures, also draw its pictures again, which needs Chromium."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import hnsc_dist as hd
from tests.conftest import ROOT
from tests.report.chromium import chromium

PICTURES = ROOT / "docs/pictures"
FIGURES = {"oncoplot": "HNSC/oncoplot", "accuracy": "HNSC/accuracy", "validation": "HNSC/validation/validation"}


def follow(folder):
    for language, text in re.findall(r"```(sh|yaml)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL):
        if language == "yaml":
            (folder / "study.yaml").write_text(text)
        else:
            subprocess.run(["sh", "-ec", text], cwd=folder, check=True)
    for promised in ("tables/HNSC/validation.tsv", "figures/HNSC/oncoplot.pdf", "report/methods.txt"):
        assert (folder / "results" / promised).exists(), promised


def first_screen(page, picture):
    with tempfile.TemporaryDirectory() as profile, chromium(Path(profile)) as driver:
        size = {"width": 1280, "height": 2000, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        driver.get(page.as_uri())
        bottom = driver.execute_script("return document.getElementById('summary').getBoundingClientRect().bottom")
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size | {"height": int(bottom) + 16})
        driver.save_screenshot(picture)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        follow(Path(name))
        if "--pictures" in sys.argv:
            first_screen(Path(name, "results/report.html"), PICTURES / "first-screen.png")
            for picture, figure in FIGURES.items():
                hd.plot(Path(name, "results"), figure).savefig(PICTURES / f"{picture}.png", dpi=120)
