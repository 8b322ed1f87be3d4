"""The numbered runs of a folder.

A run exists once its manifest, ``runs/<number>.json``, does: one create-only write, after every file that it names.
The manifest lists the latest result of everything, whichever run made it.
"""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from hnsc_dist.errors import UserError, listing
from hnsc_dist.pipeline.files import RESULTS
from hnsc_dist.pipeline.records import Record, json_bytes
from hnsc_dist.pipeline.steps import STEPS, Damaged
from hnsc_dist.storage import Folder

log = logging.getLogger(__name__)
RUN_FORMAT_VERSION = 2
SUMMARY = "summary.json"
_MARKER, _MARKER_TEXT = f"{STEPS}/README.txt", b"The steps that this folder's hnsc-dist runs are made of.\n"
_OUR_NAMES = {STEPS, "runs", "tables", "figures", "models", RESULTS, "report.html", "report", "changes.tsv", SUMMARY}


@dataclass(frozen=True)
class Manifest:
    version: int
    summary: dict[str, Any]
    records: list[Record]
    """Of every step that the folder shows. None in format 1."""
    prefixes: dict[str, str] = field(default_factory=dict)
    """In format 1, for each file that the folder shows, the folder under ``steps/`` that holds it."""

    @property
    def number(self) -> int:
        return int(self.summary["run"])


def run_numbers(out: Folder) -> list[int]:
    return sorted(int(name[:-5]) for name in (out / "runs").names() if re.fullmatch(r"\d{6}\.json", name))


def manifest_path(number: int) -> str:
    return f"runs/{number:06}.json"


def read_manifest(out: Folder, number: int) -> Manifest:
    file = out / manifest_path(number)
    try:
        content = json.loads(file.read_bytes())
        if (version := content["format_version"]) <= RUN_FORMAT_VERSION:
            summary = content["summary"]
            if summary["run"] != number or not {"command", "steps"} <= summary.keys():
                raise KeyError
            if version == 1:
                return Manifest(version, summary, [], content["files"])
            return Manifest(version, summary, [Record.model_validate(record) for record in content["records"]])
    except (ValueError, KeyError, TypeError, FileNotFoundError):
        raise Damaged(f"{file.uri} is damaged, or is not from hnsc-dist. Restore it, or remove it.") from None
    raise UserError(f"{out.uri} was written by a newer release of hnsc-dist. Upgrade to read it.")


def readable_manifests(out: Folder, numbers: list[int]) -> Iterator[Manifest]:
    for number in numbers:
        try:
            yield read_manifest(out, number)
        except Damaged:
            log.debug("Run %d of %s cannot be read", number, out.uri)


def newest_manifest(out: Folder) -> Manifest | None:
    """The newest that can be read."""
    return next(readable_manifests(out, run_numbers(out)[::-1]), None)


def check_folder(out: Folder, command: str) -> None:
    taken = _OUR_NAMES.intersection(out.names())
    # A first run makes this folder a moment before the marker in it, and may be killed in between.
    if STEPS in taken and all(name.startswith(".") for name in (out / STEPS).names()):
        taken.remove(STEPS)
    newest = newest_manifest(out)
    if taken and not newest and (out / _MARKER).read_if_there() != _MARKER_TEXT:
        raise UserError(f"{out.uri} already has {listing(sorted(taken))}, not from hnsc-dist. Choose another folder.")
    if newest and (other := newest.summary["command"]) != command:
        raise UserError(f"{out.uri} holds the results of 'hnsc-dist {other}'. Choose another folder.")


def claim_folder(out: Folder) -> None:
    if not (out / _MARKER).exists():
        (out / _MARKER).write_bytes(_MARKER_TEXT)


def publish(out: Folder, summary: dict[str, Any], records: list[Record]) -> Manifest | None:
    """None if another run has taken the summary's number."""
    content = {
        "format_version": RUN_FORMAT_VERSION,
        "summary": summary,
        "records": [record.model_dump(mode="json", exclude_defaults=True) for record in records],
    }
    created = (out / manifest_path(summary["run"])).create(json_bytes(content))
    return Manifest(RUN_FORMAT_VERSION, summary, records) if created else None
