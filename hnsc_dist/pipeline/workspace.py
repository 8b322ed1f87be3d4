"""An output folder while a command works in it: the cube, the steps carried out so far, and their publication."""

import logging
import platform
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from time import perf_counter
from typing import Any

import pandas as pd

from hnsc_dist.contracts.model import Model
from hnsc_dist.cube.cohort import Cohort, cohort
from hnsc_dist.cube.store import open_cube
from hnsc_dist.cube.write import fingerprint, write_cube
from hnsc_dist.engine import describe_engine, map_tasks, overlapped
from hnsc_dist.errors import UserError
from hnsc_dist.pipeline import runs
from hnsc_dist.pipeline.assemble import assemble, findings_table
from hnsc_dist.pipeline.changes import changes
from hnsc_dist.pipeline.comparison import compare, comparison_step
from hnsc_dist.pipeline.execute import Job, execute, step_memory
from hnsc_dist.pipeline.plan import ingest_step
from hnsc_dist.pipeline.registry import METHODS
from hnsc_dist.pipeline.steps import BLANK, Record, Step, StepStore, code_version, digest, prefix_of
from hnsc_dist.pipeline.study import source_name, study_or_none
from hnsc_dist.readers.study import Study
from hnsc_dist.readers.study_file import StudySource
from hnsc_dist.storage import Folder, Uri

log = logging.getLogger(__name__)
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "jax", "xarray", "zarr", "dask", "ray", "scikit-learn", "lifelines")


@dataclass(frozen=True)
class Run:
    summary: dict[str, Any]
    findings: pd.DataFrame
    changes: pd.DataFrame
    """What moved since the folder's last run."""

    @property
    def failed(self) -> list[dict[str, Any]]:
        return [step for step in self.summary["steps"] if step["status"] == "failed"]

    def _repr_html_(self) -> str:
        return str(self.findings.to_html(index=False, na_rep=""))


def _step_summary(record: Record) -> dict[str, Any]:
    summary = {"step": record["method"], "cancer": record["scope"], "folder": f"steps/{record['prefix']}"}
    kept = ("status", "reason", "seconds", "serial_seconds", "node", "reused", "depends_on")
    return summary | {key: record[key] for key in kept if key in record}


class Workspace:
    cohort: Cohort
    study: dict[str, Any]

    def __init__(self, command: str, out: Uri) -> None:
        self._started, self._command, self.out = perf_counter(), command, Folder(out)
        runs.check_folder(self.out, command)
        self.store, self._last = StepStore(self.out), runs.read_manifest(self.out)
        self.records: list[Record] = []
        self._ingest: list[Record] = []

    def ingested(self, study: Study, elsewhere: Folder | None) -> Folder:
        """The study's cube. A new one is written `elsewhere`, if that is given."""
        started, sources = perf_counter(), fingerprint(study)
        step = ingest_step(sources)
        if not (record := self.store.finished(step)):
            log.info("Reading the study's files")
            if elsewhere:
                write_cube(study, elsewhere, sources)
                return elsewhere
            prefix = self.store.fresh_prefix(step)
            write_cube(
                study, self.store.folder / prefix, sources, before_publishing=lambda: runs.claim_folder(self.out)
            )
            record = self.store.finish(step, prefix, {"status": "done", "seconds": round(perf_counter() - started, 3)})
        self._ingest = [record]
        return self.store.files_of(record)

    def select(self, cube: Folder, cancers: Sequence[str] | None) -> None:
        self._cube, self.cohort = cube, cohort(open_cube(cube.address), cancers)

    def earlier_step(self, step: Step) -> dict[str, Any] | None:
        """As the folder's last run summarizes it."""
        return next(
            (own for own in runs.steps_of(self._last) if (own["cancer"], own["step"]) == (step.scope, step.method)),
            None,
        )

    def _job(self, step: Step, model: Model | None) -> Job:
        pooled = next((own for own in self.records if own["key"] == step.depends_on.get("pooled step")), None)
        earlier = self.earlier_step(step)
        names_from = earlier["folder"] if earlier and earlier["status"] == "done" else None
        return Job(step, self._cube.address, self.out.address, self.cohort.cancers, pooled, names_from, model)

    def carry_out(self, steps: list[Step], model: Model | None = None) -> None:
        runs.claim_folder(self.out)
        records = self.store.all_finished(steps)
        jobs = [self._job(step, model) for step in steps if step.key not in records]
        if len({job.step.scope for job in jobs}) > 1:
            # Cancers run side by side, the longest steps first, so that none is left to run alone.
            sizes = self.cohort.clinical["cancer"].value_counts()
            jobs.sort(key=lambda job: (METHODS[job.step.method].effort, sizes[job.step.scope]), reverse=True)
            memory = step_memory(self.cohort.within(max((job.step.scope for job in jobs), key=sizes.get)))
            finished = map_tasks(execute, jobs, label="Cancers", memory=memory)
        else:
            finished = overlapped(execute, jobs)
        for record in finished:
            records[record["key"]] = record
            if record["status"] != "skipped":
                title = METHODS[record["method"]].title
                log.info("%s, %s: %s in %.1f s", record["scope"], title, record["status"], record["seconds"])
        self.records += [records[step.key] for step in steps]

    def _comparisons(self) -> list[Record]:
        scopes = dict.fromkeys(record["scope"] for record in self.records)
        groups = [[{**own, "blocks": []} for own in self.records if own["scope"] == scope] for scope in scopes]
        steps = [comparison_step(scope, own) for scope, own in zip(scopes, groups, strict=True)]
        records = self.store.all_finished(steps)
        jobs = [job for job in zip(steps, groups, strict=True) if job[0].key not in records]
        records |= {record["key"]: record for record in map_tasks(compare, jobs, self.out.address, label="Comparisons")}
        return [records[step.key] for step in steps]

    def _changes(self) -> pd.DataFrame:
        same, earlier = {record["prefix"]: record for record in self.records}, []
        for step in (step for step in runs.steps_of(self._last) if step["step"] in METHODS):
            # A failed step has no record.
            bare = {**BLANK, "scope": step["cancer"], "method": step["step"], "status": step["status"]}
            earlier.append(same.get(prefix_of(step)) or bare | (self.store.record(prefix_of(step)) or {}))
        return changes(earlier, self.records)

    def _report(self, comparisons: list[Record], changed: pd.DataFrame, seed: int) -> Record:
        depends_on = {
            "name": self.study["name"],
            "cube": digest(self.cohort.cube.attrs),
            "steps": digest([record["prefix"] for record in comparisons]),
            "changes": digest(changed.to_csv()),
        }
        started, step = perf_counter(), Step("", "report", depends_on)
        if record := self.store.finished(step):
            return record
        prefix = self.store.fresh_prefix(step)
        files = assemble(self.study["name"], self.cohort, self.records, comparisons, changed, self.store, seed)
        for path, content in files.items():
            (self.store.folder / f"{prefix}/{path}").write_bytes(content)
        return self.store.finish(step, prefix, {"status": "done", "seconds": round(perf_counter() - started, 3)})

    def publish(self, seed: int, settings: dict[str, Any]) -> Run:
        comparisons, changed = self._comparisons(), self._changes()
        records = [*self.records, *comparisons, self._report(comparisons, changed, seed)]
        if gone := self.store.lost(records):
            raise OSError(f"{self.out.uri}: the step {gone[0]} was removed during this run")
        versions = {"hnsc-dist": code_version(), "python": platform.python_version()}
        summary = {
            "format_version": runs.RUN_FORMAT_VERSION,
            "command": self._command,
            "study": self.study["name"],
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": round(perf_counter() - self._started, 3),
            "engine": describe_engine(),
            "seed": seed,
            "versions": versions | {name: version(name) for name in _LIBRARIES},
            "settings": settings,
            "inputs": self.cohort.cube.attrs["inputs"],
            "steps": [_step_summary(record) for record in (*self._ingest, *records)],
        }
        manifest = runs.publish(
            self.out, summary, {path: record["prefix"] for record in records for path in record["files"]}
        )
        runs.show_newest(self.out)
        return Run(manifest["summary"], findings_table(self.records), changed)


@contextmanager
def workspace(
    command: str, source: StudySource, out: Uri, cancers: Sequence[str] | None, *, read_only: bool = False
) -> Iterator[Workspace]:
    work = Workspace(command, out)
    with ExitStack() as stack:
        elsewhere = Folder(stack.enter_context(tempfile.TemporaryDirectory())) / "cube" if read_only else None
        with study_or_none(source) as study:
            work.select(work.ingested(study, elsewhere) if study else Folder(str(source)), cancers)
        if not len(work.cohort):
            raise UserError(
                f"{source_name(source)}: no patient has a tumor sample. 'hnsc-dist info' on its cube says why."
            )
        work.study = study.model_dump() if study else work.cohort.cube.attrs["study"]
        yield work
