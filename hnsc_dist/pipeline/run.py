"""Run methods on a study or a cube, reusing what is finished, and publish the result."""

import logging
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from time import perf_counter
from typing import Any

import pandas as pd

from hnsc_dist.cube.cohort import Cohort, cohort
from hnsc_dist.cube.store import open_cube
from hnsc_dist.cube.write import fingerprint, write_cube
from hnsc_dist.engine import describe_engine, map_tasks
from hnsc_dist.errors import UserError
from hnsc_dist.pipeline import runs
from hnsc_dist.pipeline.assemble import assemble, findings_table
from hnsc_dist.pipeline.execute import Job, execute
from hnsc_dist.pipeline.plan import ingest_step, plan
from hnsc_dist.pipeline.registry import METHODS, checked_options, choose
from hnsc_dist.pipeline.steps import Record, Step, StepStore, code_version, digest
from hnsc_dist.pipeline.study import study_or_none
from hnsc_dist.readers.study import Study
from hnsc_dist.storage import Folder, Uri

log = logging.getLogger(__name__)
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "xarray", "zarr", "dask", "ray", "scikit-learn", "lifelines")


@dataclass(frozen=True)
class Run:
    summary: dict[str, Any]
    findings: pd.DataFrame

    @property
    def failed(self) -> list[dict[str, Any]]:
        return [step for step in self.summary["steps"] if step["status"] == "failed"]


def _ingested(study: Study, out: Folder, store: StepStore) -> tuple[Folder, Record]:
    started, sources = perf_counter(), fingerprint(study)
    step = ingest_step(sources)
    if record := store.finished(step):
        return store.files_of(record), {**record, "reused": True}
    log.info("Reading the study's files")
    prefix = store.fresh_prefix(step)
    write_cube(study, store.folder / prefix, sources, before_publishing=lambda: runs.claim_folder(out))
    record = store.finish(step, prefix, {"status": "done", "seconds": round(perf_counter() - started, 3)})
    return store.files_of(record), {**record, "reused": False}


def _carry_out(steps: list[Step], selected: Cohort, job: Job, store: StepStore) -> list[Record]:
    records = {step.key: {**record, "reused": True} for step in steps if (record := store.finished(step))}
    pending = [step for step in steps if step.key not in records]
    if len({step.scope for step in pending}) > 1:
        # Cancers run side by side, the largest first so that none is left running alone at the end.
        sizes = selected.clinical["cancer"].value_counts()
        pending.sort(key=lambda step: -sizes[step.scope])
        finished = map_tasks(execute, pending, job, label="Cancers")
    else:
        finished = (execute(step, job) for step in pending)
    for record in finished:
        records[record["key"]] = {**record, "reused": False}
        if record["status"] != "skipped":
            log.info(
                "%s, %s: %s in %.1f s",
                record["scope"],
                METHODS[record["method"]].title,
                record["status"],
                record["seconds"],
            )
    return [records[step.key] for step in steps]


def _assembled(name: str, selected: Cohort, records: list[Record], store: StepStore, seed: int) -> Record:
    depends_on = {
        "name": name,
        "cube": digest(selected.cube.attrs),
        "steps": digest([record["prefix"] for record in records]),
    }
    started, step = perf_counter(), Step("", "report", depends_on)
    if record := store.finished(step):
        return {**record, "reused": True}
    prefix = store.fresh_prefix(step)
    for path, content in assemble(name, selected, records, store, seed).items():
        (store.folder / f"{prefix}/{path}").write_bytes(content)
    return {
        **store.finish(step, prefix, {"status": "done", "seconds": round(perf_counter() - started, 3)}),
        "reused": False,
    }


def _step_summary(record: Record) -> dict[str, Any]:
    summary = {"step": record["method"], "cancer": record["scope"], "folder": f"steps/{record['prefix']}"}
    return summary | {
        key: record[key] for key in ("status", "reason", "seconds", "reused", "depends_on") if key in record
    }


def run(
    source: Uri,
    out: Uri,
    *,
    methods: Sequence[str] | None = None,
    cancers: Sequence[str] | None = None,
    protocol: str | None = None,
    seed: int = 0,
) -> Run:
    """Run `methods` (by default all) on `cancers` (by default all) of a study file or a cube, into the folder `out`.

    A step that a cancer cannot support is skipped, and one that fails is recorded; neither ends the run.
    """
    started, chosen, folder = perf_counter(), choose([methods] if isinstance(methods, str) else methods), Folder(out)
    if seed < 0:
        raise UserError(f"The seed must be 0 or more, not {seed}.")
    runs.check_folder(folder)
    store, study = StepStore(folder), study_or_none(source)
    cube_folder, ingest_record = _ingested(study, folder, store) if study else (Folder(source), None)
    cube = open_cube(cube_folder.address)
    selected = cohort(cube, cancers)
    if not len(selected):
        raise UserError(f"{source}: no patient has a tumor sample. 'hnsc-dist info' on its cube says why.")
    described = study.model_dump() if study else cube.attrs["study"]
    given = checked_options(described["methods"], str(source))
    options = {
        method.name: given.get(method.name, {}) | ({"protocol": protocol} if protocol else {}) for method in chosen
    }
    stages = plan(selected, chosen, options, seed)
    runs.claim_folder(folder)

    records: list[Record] = []
    for steps in stages:
        earlier = [{**record, "blocks": []} for record in records]
        records += _carry_out(
            steps, selected, Job(cube_folder.address, folder.address, selected.cancers, earlier), store
        )
    report = _assembled(described["name"], selected, records, store, seed)

    files = {path: record["prefix"] for record in (*records, report) for path in record["files"]}
    summary = {
        "format_version": runs.RUN_FORMAT_VERSION,
        "study": described["name"],
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(perf_counter() - started, 3),
        "engine": describe_engine(),
        "seed": seed,
        "versions": {"hnsc-dist": code_version(), "python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
        "settings": {step.method: step.depends_on["settings"] for step in stages[1]},
        "inputs": cube.attrs["inputs"],
        "steps": [_step_summary(record) for record in (ingest_record, *records, report) if record],
    }
    manifest = runs.publish(folder, summary, files)
    runs.show_newest(folder)
    return Run(manifest["summary"], findings_table(records))
