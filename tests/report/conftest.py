import json
import re
import shutil

import pytest

import hnsc_dist as hd
from tests.conftest import read_tsv
from tests.report.chromium import chromium

MARKUP = {"LUSC": "L<img src=x onerror=alert(1)>#?", "GENE": "=G<b>", "PATHWAY": "</script><i>P"}


@pytest.fixture(scope="session")
def reported(tmp_path_factory):
    """The results of two cancers, in which a cancer, the genes and the pathways are named with markup."""
    folder = tmp_path_factory.mktemp("reported")
    study = hd.simulate(folder / "study", tumors=210, genes=400, seed=3)
    clinical = read_tsv(study.with_name("clinical.tsv"))
    clinical["cancer"] = clinical["patient"].str[1:].astype(int).le(140).map({True: "HNSC", False: "LUSC"})
    clinical.to_csv(study.with_name("clinical.tsv"), sep="\t", index=False)
    for file in study.parent.rglob("*.*"):
        file.write_text(re.sub("|".join(MARKUP), lambda match: MARKUP[match[0]], file.read_text()))
    study.write_text(study.read_text() + "methods: {gene_pairs: {endpoints: [os], repeats: 2}}\n")
    with hd.use_engine(workers=1):
        assert hd.run(study, folder / "out", methods=["subtypes", "gene_pairs"]).failed == []
        assert hd.run(study, folder / "out", methods=["tci"], cancers=["HNSC"]).failed == []
    return folder / "out"


@pytest.fixture
def copied(reported, tmp_path):
    return shutil.copytree(reported, tmp_path / "out")


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def open(self, page, width=1280):
        self.driver.set_window_size(width, 900)
        self.driver.get("about:blank")
        self.requests()
        self.driver.get(page.as_uri())

    def requests(self):
        """The addresses asked for since the last call."""
        messages = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        return [one["params"]["request"]["url"] for one in messages if one["method"] == "Network.requestWillBeSent"]

    def all(self, selector, within=None):
        return (within or self.driver).find_elements("css selector", selector)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not on the PATH")
    with chromium(folder := tmp_path_factory.mktemp("browser")) as driver:
        yield Browser(driver, folder / "downloads")
