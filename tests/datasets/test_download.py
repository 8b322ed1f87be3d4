"""Downloads from a server on loopback that holds small files in the portals' forms."""

import gzip
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import hnsc_dist as hd
from tests.conftest import command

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
        name = next((name for name in FILES if self.path.endswith(name)), None)
        if name is None:
            self.send_error(403)
            return
        self.server.asked[name] += 1
        body = gzip.compress(FILES[name].encode()) if name.endswith(".gz") else FILES[name].encode()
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
