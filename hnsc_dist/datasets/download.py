"""Fetch TCGA and the public knowledge, and write their study file."""

import gzip
import logging
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import pooch
import requests
import yaml

from hnsc_dist.datasets import catalogue
from hnsc_dist.errors import UserError, suggest
from hnsc_dist.readers.table import read_named
from hnsc_dist.storage import Folder, Uri

log = logging.getLogger(__name__)
RETRIES = 3
_HPV_FILE = "HNSC_hpv.tsv"
_FIRST_LINE = "# Written by 'hnsc-dist download'."


class _NotServed(Exception):
    """Not a ValueError or one of requests' errors, which are the ones that pooch tries again."""


def _check_response(response: requests.Response, **_: Any) -> None:
    # An S3 bucket that may not be listed answers 403 for a key that it lacks.
    if response.status_code in (403, 404):
        raise _NotServed(f"HTTP {response.status_code}")
    if response.status_code != 200:
        return
    if "text/html" in response.headers.get("Content-Type", ""):
        raise _NotServed("the answer is a web page, not data")
    # urllib3 notices a body shorter than its length, or without its last chunk; gzip has a check of its own.
    delimited = "Content-Length" in response.headers or "chunked" in response.headers.get("Transfer-Encoding", "")
    if not delimited and not response.url.endswith(".gz"):
        raise requests.RequestException("the server does not say how long the file is, so it may be cut short")


def _download(url: str, draft: str, owner: pooch.Pooch) -> None:
    """Pooch gives the draft its final name only if this returns."""
    pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=1 << 20, hooks={"response": _check_response})(
        url, draft, owner
    )
    if not Path(draft).stat().st_size:
        raise requests.RequestException("the file is empty")
    if url.endswith(".gz"):
        try:
            with gzip.open(draft) as packed:
                while packed.read(1 << 24):
                    pass
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise requests.RequestException(f"the file is damaged or cut short ({error})") from None


def _fetch(dataset: catalogue.Dataset, folder: Path, mirror: str | None) -> str | None:
    """The file's name; None if it is not needed and cannot be had."""
    urls = {
        unquote(url.rsplit("/", 1)[1]).replace("/", "_"): mirror.rstrip("/") + urlsplit(url).path if mirror else url
        for url in dataset.addresses
    }
    cache = pooch.create(folder, "", registry=dict.fromkeys(urls), urls=urls, retry_if_failed=RETRIES)
    for name in sorted(urls, key=lambda name: not (folder / name).exists()):
        try:
            cache.fetch(name, downloader=_download)
        except _NotServed as error:
            reason = f"{urls[name]}: {error}"
        except requests.RequestException as error:
            reason = f"{urls[name]} could not be fetched: {error}"
            if dataset.is_tcga:
                raise OSError(reason) from None
        else:
            log.info("Have %s", name)
            return name
    if dataset.needed:
        raise UserError(f"{reason}. The file may have moved: use --mirror, or fetch it by hand into {folder / name}.")
    log.warning("Going on without %s", reason)
    return None


def _hpv_calls(served: Path) -> str:
    """Of the atlas's table of patients only the HPV call, since TCGA-CDR is the source for the rest."""
    with tempfile.TemporaryDirectory() as scratch:
        if served.name.endswith(".tar.gz"):
            with tarfile.open(served) as archive:
                for member in archive:
                    if member.isfile() and Path(member.name).name == "data_clinical_patient.txt":
                        archive.extract(member, scratch, filter="data")
                        served = Path(scratch, member.name)
                        break
        table = read_named(served, {"patient": ["patient_id"], "hpv": ["subtype"]})
    return table[table["hpv"].str.contains("HPV")].to_csv(sep="\t", index=False)


def _fetch_hpv(folder: Path, mirror: str | None) -> tuple[catalogue.Dataset, str | None]:
    for dataset in catalogue.HPV_SOURCES:
        if name := _fetch(dataset, folder, mirror):
            try:
                if not (folder / _HPV_FILE).exists():
                    Folder(folder / _HPV_FILE).write_bytes(_hpv_calls(folder / name).encode())
                return dataset, _HPV_FILE
            except (UserError, tarfile.TarError) as error:
                log.warning("Going on without the HPV calls of %s: %s", name, error)
    return catalogue.HPV_SOURCES[0], None


def _study_text(name: str, fetched: Sequence[tuple[catalogue.Dataset, str | None]], elsewhere: list[str]) -> str:
    study: dict[str, Any] = {}
    sources: dict[str, list[str]] = {}
    for dataset, file in fetched:
        # The catalogue's address: a mirror's may hold a password.
        sources.setdefault(dataset.source, []).append(dataset.url + ("" if file else " (not served, so left out)"))
        for key, field in (key.split(".") for key in dataset.keys if file):
            part = study.setdefault(key, {"scale": catalogue.SCALES[key]} if key in catalogue.SCALES else {})
            part.setdefault(field, []).append(f"files/{file}")
    if "path" not in study.get("methylation", {"path": []}):
        del study["methylation"]
    if "proteins" not in study.get("knowledge", {}):
        # STRING's links name proteins, and are of no use without their genes.
        study.get("knowledge", {}).pop("interactions", None)
    notes = [f"{_FIRST_LINE} Check each source's terms before you publish or pass the files on."]
    for source, urls in sources.items():
        notes += [f"# {catalogue.TERMS[source]}", *(f"#   {url}" for url in urls)]
    notes += [f"# {line}" for line in elsewhere]
    return "\n".join(notes) + "\n" + yaml.safe_dump({"name": name, **study}, sort_keys=False)


def download(cancers: str | Sequence[str], to: Uri, *, methylation: bool = False, mirror: str | None = None) -> Path:
    """Fetch TCGA cancers and the public knowledge, and write their study file.

    Files that are there already are kept, so an interrupted call can be repeated. Knowledge whose host is down is left
    out, with a warning.

    Parameters
    ----------
    cancers
        TCGA's codes, or "all".
    to
        A local folder.
    methylation
        Whether to fetch the 450K arrays too, which are large.
    mirror
        An address that replaces every host.

    Returns
    -------
    Path
        The study file.

    Examples
    --------
    >>> import hnsc_dist as hd
    >>> hd.run(hd.download(["HNSC", "LUSC"], "tcga"), "results")  # doctest: +SKIP
    """
    names = [name.upper().removeprefix("TCGA-") for name in ([cancers] if isinstance(cancers, str) else cancers)]
    names = sorted(catalogue.CANCERS if "ALL" in names else set(names))
    for name in set(names) - set(catalogue.CANCERS):
        raise UserError(f"TCGA has no cancer '{name}'. {suggest(name, catalogue.CANCERS)}")
    if not Folder(to).is_local or (mirror and urlsplit(mirror).scheme not in ("http", "https")):
        raise UserError("Download to a local folder, and give a mirror as http://HOST or https://HOST.")
    path = Path(to).expanduser() / "study.yaml"
    if path.exists() and not path.read_bytes().startswith(_FIRST_LINE.encode()):
        raise UserError(f"{path} is there already, and is not from a download. Choose another folder.")
    pooch.get_logger().setLevel(logging.WARNING)
    wanted = catalogue.SHARED + [dataset for name in names for dataset in catalogue.datasets_of(name, methylation)]
    files = path.parent / "files"
    fetched = [(dataset, _fetch(dataset, files, mirror)) for dataset in wanted + [catalogue.PROBE_MAP] * methylation]
    fetched += [_fetch_hpv(files, mirror)] if "HNSC" in names else []
    if elsewhere := [f"  {line}" for line in catalogue.other_platforms(names, methylation)]:
        elsewhere.insert(
            0, "Xena has further platforms, in TCGA.<CANCER>.sampleMap, some of the same tumors. Not fetched:"
        )
        log.info("%s", "\n".join(elsewhere))
    title = "-".join(names).lower() if len(names) < 4 else f"{len(names)}-cancers"
    text = _study_text(f"tcga-{title}", fetched, elsewhere)
    if path.exists() and path.read_text(encoding="utf-8") != text:
        # The user may have added to it.
        numbered = (path.with_name(f"study.{number}.yaml") for number in count(1))
        kept = path.rename(next(name for name in numbered if not name.exists()))
        log.warning("The earlier study file is now %s", kept)
    Folder(path).write_bytes(text.encode())
    return path
