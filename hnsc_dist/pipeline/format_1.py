"""Runs of format 1, in which a step was a folder, and a run showed only its own steps."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from hnsc_dist.errors import UserError
from hnsc_dist.pipeline import runs
from hnsc_dist.pipeline.files import BLOCKS, RESULTS, RESULTS_FORMAT, Highlights, folder_of, zarr_output
from hnsc_dist.pipeline.records import Claim, Job, Kind, Output, Place, Record, Status, Step, json_bytes
from hnsc_dist.pipeline.runs import Manifest
from hnsc_dist.pipeline.steps import STEPS
from hnsc_dist.report.blocks import Table, table_record
from hnsc_dist.sealed import open_sealed, require_seal
from hnsc_dist.stats.evaluation import CLINICAL, NOTHING
from hnsc_dist.stats.roles import Role
from hnsc_dist.storage import Folder

_NO_ANALYSIS = (Kind.INGEST, Kind.COMPARISON, Kind.REPORT)


def prefix_of(step: dict[str, Any]) -> str:
    """Of a step as a run's summary lists it."""
    return str(step["folder"]).removeprefix(f"{STEPS}/")


def analyses(manifest: Manifest) -> Iterator[Record]:
    for step in manifest.summary["steps"]:
        if step["step"] not in _NO_ANALYSIS and step["status"] != Status.FAILED:
            yield Record(
                place=Place(Kind.ANALYSIS, step["cancer"], step["step"]),
                key=prefix_of(step).split("-")[0],
                depends_on=step["depends_on"],
                status=step["status"],
                reason=step.get("reason", ""),
                stored=prefix_of(step) if step["status"] == Status.DONE else "",
                run=manifest.number,
            )


def latest_analyses(out: Folder) -> dict[Place, Record]:
    """Also those that a later run of other methods or cancers no longer showed."""
    manifests = runs.readable_manifests(out, runs.run_numbers(out))
    return {record.place: record for old in manifests if old.version == 1 for record in analyses(old)}


def stored_groups(out: Folder, record: Record) -> dict[str, xr.Dataset]:
    folder = out / f"{STEPS}/{record.stored}/{RESULTS}"
    seal = require_seal(folder, kind=RESULTS_FORMAT, version=1, remedy="Run the study again.")
    groups = open_sealed(folder, seal)[folder_of(record.place)].children
    return {name: group.to_dataset() for name, group in groups.items()}


def _details(out: Folder, record: Record) -> dict[str, Any]:
    with suppress(ValueError):
        return dict(json.loads((out / f"{STEPS}/{record.key}.json").read_if_there() or b""))
    return {}


def _files(out: Folder, record: Record, *tops: str) -> dict[str, bytes]:
    step = out / f"{STEPS}/{record.stored}"
    return {path: (step / path).read_bytes() for path in step.files() if path.startswith(tops)}


def _role(model: str, method: str) -> Role:
    """Format 1 spelled it into the model's name."""
    if model in (CLINICAL, NOTHING):
        return Role.BASELINE
    if model.startswith(f"{method}: "):
        return Role.VARIANT
    if model.endswith(f" + {CLINICAL}"):
        return Role.WITH_CLINIC
    return Role.MODEL if model == method else Role.RIVAL


def _analysis(out: Folder, record: Record) -> Output:
    details, groups = _details(out, record), {}
    # The tables and the model are worth keeping even without their Zarr store.
    with suppress(UserError):
        groups = {name: group.load() for name, group in stored_groups(out, record).items()}
    zarr = zarr_output(groups, record.place)
    evaluation = [row | {"role": _role(row["model"], record.place.method)} for row in details.get("evaluation", [])]
    highlights = Highlights(evaluation, details.get("groups", {}), details.get("drivers", []))
    findings = [Claim(**finding) for finding in details.get("findings", [])]
    published = _files(out, record, "tables/", "models/") | zarr.published
    return Output(published, zarr.private | highlights.files(), findings)


def _in_todays_form(block: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept only a table's first rows, and those as text."""
    if block["type"] != "table":
        return block
    rest = f" {block['hidden']:,} more rows are under tables/." if block["hidden"] else ""
    return table_record(Table(block["caption"] + rest, pd.DataFrame(block["rows"], columns=block["columns"])))


def _figures(out: Folder, record: Record) -> Output:
    figures = _files(out, record, "figures/")
    blocks = _details(out, record).get("blocks", [])
    whole = [block for block in blocks if block["type"] != "picture" or block["file"] in figures]
    return Output(figures, {BLOCKS: json_bytes(list(map(_in_todays_form, whole)))})


def migration(out: Folder, record: Record) -> list[Job]:
    """The jobs that store a finished analysis, and its figures, in today's format. Its folder is left as it is."""
    depends_on = record.depends_on | {"format 1": record.stored}
    return [
        Job(Step(record.place, depends_on), partial(_analysis, out, record)),
        Job(Step(record.place._replace(kind=Kind.FIGURES), depends_on), partial(_figures, out, record)),
    ]
