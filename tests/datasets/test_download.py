"""Downloads from a server on loopback that holds small files in the portals' forms."""

import gzip
import io
import tarfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

import hnsc_dist as hd
from hnsc_dist.datasets.catalogue import CANCERS
from tests.conftest import command, read_tsv

SAMPLES = "TCGA-AA-0001-01\tTCGA-AA-0002-01"
MITAB = ["a", "b", "-", "-", "hgnc:TP53(display_short)", "hgnc:TLR4(display_short)", "-", "-", "-"]
FILES = {
    "_xena_sp": "sample\t_PATIENT\tcancer type abbreviation\tOS\tOS.time\n"
    "TCGA-AA-0001-01\tTCGA-AA-0001\tHNSC\t1\t100\nTCGA-AA-0002-01\tTCGA-AA-0002\tHNSC\t0\t900\n",
    "HNSC_clinicalMatrix": "sampleID\t_PATIENT\tpatient_id\thpv_status_by_p16_testing\tvital_status\tdays_to_death\n"
    "TCGA-AA-0001-01\tTCGA-AA-0001\t0001\tPositive\tDECEASED\t120\n",
    "HiSeqV2.gz": f"sample\t{SAMPLES}\nTP53\t9.5\t8.25\nTLR4\t3\t4\n",
    "by_genes.gz": f"Gene Symbol\t{SAMPLES}\nTP53\t-2\t0\n",
    "HNSC_mc3.txt": "sample\tchr\tstart\tgene\teffect\nTCGA-AA-0002-01\t17\t1\tTP53\tMissense_Mutation\n",
    "hgnc_complete_set.txt": 'hgnc_id\tsymbol\tprev_symbol\nHGNC:1\tTP53\t"P53|LFS1"\n',
    "links.v12.0.txt.gz": "protein1 protein2 combined_score\n9606.ENSP1 9606.ENSP2 900\n",
    "info.v12.0.txt.gz": "#string_protein_id\tpreferred_name\n9606.ENSP1\tP53\n9606.ENSP2\tTLR4\n",
    "h.all.v7.5.1.symbols.gmt": "SET\tnone\tTP53\tTLR4\n",
    "mitab.gz": "\t".join([*MITAB, "taxid:9606(Human)", "taxid:9606(Human)", *"----"]) + "\n",
}


class Portal(BaseHTTPRequestHandler):
    def do_GET(self):
        name = next((name for name in self.server.files if unquote(self.path).endswith(name)), None)
        if name is None:
            self.send_error(403)
            return
        self.server.asked[name] += 1
        body = self.server.files[name]
        body = body if isinstance(body, bytes) else body.encode()
        body = gzip.compress(body) if name.endswith(".gz") else body
        faults = self.server.faults.get(name)
        fault = faults.pop() if faults else None
        sent = body[: len(body) // 2] if fault else body
        self.send_response(503 if fault == "busy" else 200)
        if fault != "no length":
            self.send_header("Content-Length", str(len(sent if fault == "cut at the source" else body)))
        self.end_headers()
        self.wfile.write(sent)

    def log_message(self, *_):
        pass


@pytest.fixture
def portal(monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Portal) as server:
        server.asked, server.faults, server.url = Counter(), {}, f"http://127.0.0.1:{server.server_port}"
        server.files = dict(FILES)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.shutdown()


def test_a_download_is_a_study_that_ingests(portal, tmp_path):
    done = command("download", "hnsc", "--to", tmp_path, "--mirror", portal.url)
    assert done.returncode == 0 and "Going on without" in done.stderr, done.stderr
    assert "CC BY 4.0" in (tmp_path / "study.yaml").read_text()
    cohort = hd.cohort(hd.ingest(tmp_path, tmp_path / "cube"), "HNSC")
    assert cohort.layers == ["expression", "copy_number", "mutations"]
    assert cohort.clinical.iloc[0][["os_days", "hpv"]].tolist() == [100, "positive"]
    for network in ("interactions", "immune_interactions"):
        assert cohort.knowledge(network).to_numpy().tolist() == [["TP53", "TLR4"]]


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("HNSC_mc3.txt", "dropped"),
        ("HNSC_mc3.txt", "no length"),
        ("HiSeqV2.gz", "cut at the source"),
        ("HiSeqV2.gz", "busy"),
    ],
)
def test_a_broken_transfer_is_never_kept_and_a_rerun_fetches_only_the_rest(portal, tmp_path, name, fault):
    portal.faults[name] = [fault] * 5
    with pytest.raises(OSError, match="could not be fetched"):
        hd.download("HNSC", tmp_path, mirror=portal.url)
    assert not (tmp_path / "study.yaml").exists() and not list(tmp_path.rglob(f"*{name}"))
    hd.download("HNSC", tmp_path, mirror=portal.url)
    assert portal.asked.pop(name) == 6 and set(portal.asked.values()) == {1}


def test_an_unknown_cancer_is_refused_before_any_request(portal, tmp_path):
    with pytest.raises(hd.UserError, match="Did you mean 'HNSC'"):
        hd.download("HNSCC", tmp_path, mirror=portal.url)
    assert not portal.asked


def test_knowledge_whose_host_is_down_is_left_out_until_it_is_back(portal, tmp_path):
    portal.faults |= {name: ["busy"] * 4 for name in ("mitab.gz", "info.v12.0.txt.gz")}
    cube = hd.ingest(hd.download("HNSC", tmp_path, mirror=portal.url), tmp_path / "cube")
    assert sorted(cube["knowledge"].children) == ["genes", "pathways"]
    assert "immune_interactions" in hd.download("HNSC", tmp_path, mirror=portal.url).read_text()


@pytest.mark.parametrize("packed", [False, True])
def test_hpv_comes_from_the_atlas_and_nothing_else_does(portal, tmp_path, packed):
    table = (
        b"#Identifier\tSubtype\tAge\nPATIENT_ID\tSUBTYPE\tAGE\nTCGA-AA-0001\tHNSC_HPV-\t5\nTCGA-AA-0002\tHNSC_HPV+\t5\n"
    )
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        member = tarfile.TarInfo("study/data_clinical_patient.txt")
        member.size = len(table)
        tar.addfile(member, io.BytesIO(table))
    portal.files |= {"2018.tar.gz": archive.getvalue()} if packed else {"data_clinical_patient.txt": table}
    clinical = hd.cohort(hd.ingest(hd.download("HNSC", tmp_path, mirror=portal.url), tmp_path / "cube")).clinical
    assert clinical["hpv"].tolist() == ["negative", "positive"] and "age" not in clinical


def xena_files(catalogue):
    """Small files under the names that Xena's catalogue lists, and under no others."""
    rng, files = np.random.default_rng(0), {}
    tumors = {
        cancer: [f"TCGA-{site:02}-{n:04}-{'03' if cancer == 'LAML' else '01'}" for n in range(3)]
        for site, cancer in enumerate(CANCERS)
    }
    for name, count in catalogue.query("XenaHostNames == 'tcgaHub'")[["XenaDatasets", "SampleCount"]].to_numpy():
        cancer = next((cancer for cancer in CANCERS if name.startswith((f"TCGA.{cancer}.", f"mc3/{cancer}_"))), None)
        samples = tumors.get(cancer, []) if count > 5 else ["TCGA-ZZ-9000-11"]
        if "mc3/" in name or name.endswith("mutation_wustl"):
            table = pd.DataFrame({"sample": samples, "gene": "TP53", "effect": "Missense_Mutation"}).set_index("sample")
        else:
            values = rng.integers(*((-2, 3) if "Gistic" in name else (3, 12)), (2, len(samples)))
            table = pd.DataFrame(values, pd.Index(["TP53", "TLR4"], name="sample"), samples)
        if cancer and "clinicalMatrix" not in name:
            files[f"/download/{name}.gz"] = table.to_csv(sep="\t")
    rows = [f"{name}\t{name[:12]}\t{cancer}\t1\t500\n" for cancer, names in tumors.items() for name in names]
    return files | {"_xena_sp": FILES["_xena_sp"].splitlines(True)[0] + "".join(rows)}


def test_all_cancers_of_the_catalogue_make_a_study_that_runs(portal, shared, tmp_path):
    knowledge = {name: text for name, text in FILES.items() if "TCGA" not in text}
    portal.files = xena_files(read_tsv(shared / "data/xena_catalogue.tsv.gz")) | knowledge
    study = hd.download("all", tmp_path, mirror=portal.url)
    assert "UCEC: expression of 381 samples in GAV2" in study.read_text()
    cohort = hd.cohort(hd.ingest(study, tmp_path / "cube"))
    held = cohort.assayed.groupby(cohort.clinical["cancer"]).all().stack()
    assert len(cohort.cancers) == 33 and held.index[~held].tolist() == [("GBM", "mirna")]
    assert not hd.run(tmp_path / "cube", tmp_path / "out", cancers=["GBM", "LAML"]).failed
