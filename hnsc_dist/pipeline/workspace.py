"""An output folder while a command works in it: the cube, what the folder shows so far, and the new run."""

import logging
import platform
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from time import perf_counter
from typing import Any

import pandas as pd

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.question import Question
from hnsc_dist.cube.understood import understood
from hnsc_dist.cube.write import fingerprint, write_cube
from hnsc_dist.engine import describe_engine, map_tasks
from hnsc_dist.errors import UserError
from hnsc_dist.pipeline import format_1, runs, top
from hnsc_dist.pipeline.execute import execute
from hnsc_dist.pipeline.plan import Planned, import_first, ingest_step
from hnsc_dist.pipeline.plan_validation import still_valid
from hnsc_dist.pipeline.reading import PinnedCube
from hnsc_dist.pipeline.records import Kind, Place, Record, Status
from hnsc_dist.pipeline.rendering import findings_table
from hnsc_dist.pipeline.report_plan import ReportPlan
from hnsc_dist.pipeline.schedule import carry_out
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.pipeline.study import pinned_cohort, source_name, study_or_none
from hnsc_dist.readers.study import Study
from hnsc_dist.readers.study_file import StudySource
from hnsc_dist.storage import Folder, Uri
from hnsc_dist.versions import code_version, library_versions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    summary: dict[str, Any]
    findings: pd.DataFrame
    changes: pd.DataFrame
    """What moved since the folder's last run."""

    @property
    def failed(self) -> list[dict[str, Any]]:
        return [step for step in self.summary["steps"] if step["status"] == Status.FAILED]

    def _repr_html_(self) -> str:
        return str(self.findings.to_html(index=False, na_rep=""))


class Workspace:
    cube: PinnedCube
    cohort: Cohort
    study: dict[str, Any]

    def __init__(self, command: str, out: Uri, elsewhere: Folder | None = None) -> None:
        """New cubes are written `elsewhere`, if that is given."""
        self._elsewhere = elsewhere
        self._started, self._command, self.out = perf_counter(), command, Folder(out)
        runs.check_folder(self.out, command)
        self.store = StepStore(self.out)
        self._ingest: list[Record] = []

    def ingested(self, study: Study, setting: str = "") -> Folder:
        """The study's cube. `setting` is the one that names it, if it is not the run's own study."""
        started, sources = perf_counter(), fingerprint(study)
        step = ingest_step(sources)
        if not (record := self.store.finished(step)):
            log.info("Reading the study's files")
            if self._elsewhere:
                write_cube(study, cube := self._elsewhere / step.key, sources)
                return cube
            name = f"{step.key}-{uuid.uuid4().hex[:8]}"
            write_cube(study, self.store.folder / name, sources, before_publishing=lambda: runs.claim_folder(self.out))
            record = Record(
                place=step.place,
                key=step.key,
                depends_on=step.depends_on,
                status=Status.DONE,
                stored=name,
                times={"seconds": round(perf_counter() - started, 3)},
            )
            self.store.finish(record)
        self._ingest.append(record.model_copy(update={"place": step.place._replace(method=setting)}))
        return self.store.folder / record.stored

    def outside(self, setting: str, source: str) -> PinnedCube:
        """All the patients of the further cube or study that a method's setting names."""
        try:
            with study_or_none(source) as study:
                return PinnedCube.at(self.ingested(study, setting) if study else Folder(source), Question())
        except UserError as error:
            raise UserError(f"{setting}: {error}") from None

    def shown(self) -> dict[Place, Record]:
        """The analyses and figures that the folder shows."""
        newest = runs.newest_manifest(self.out)
        if newest is None:
            return {}
        if newest.version == 1:
            return format_1.latest_analyses(self.out)
        kinds = (Kind.ANALYSIS, Kind.FIGURES)
        return {record.place: record for record in newest.records if record.place.kind in kinds}

    def _earlier(self, planned: list[Planned]) -> dict[Place, Record]:
        """What the folder shows, in today's format. A step that is damaged keeps its files at the top, and no more."""
        shown = still_valid(self.shown(), planned)
        old = [record for record in shown.values() if record.stored and not record.stored.endswith(".zip")]
        jobs = [job for record in old for job in format_1.migration(self.out, record)]
        for record in map_tasks(execute, jobs, self.out.address, label="Upgrading the folder"):
            if record.status != Status.DONE:
                raise UserError(f"{self.out.uri}: an earlier run cannot be read ({record.reason}). Use a new folder.")
            run = shown[record.place._replace(kind=Kind.ANALYSIS)].run
            shown[record.place] = record.model_copy(update={"run": run})
        # A step that is planned again is checked when its turn comes.
        again = {(step.step.place[1:], step.step.key) for step in planned}
        others = [
            record
            for place, record in shown.items()
            if (place[1:], shown[place._replace(kind=Kind.ANALYSIS)].key) not in again
        ]
        for record, whole in zip(others, map_tasks(self.store.is_whole, others, label="Earlier steps"), strict=True):
            if not whole:
                log.warning("The stored step %s of %s is gone or damaged.", record.place.name, record.place.scope)
                shown[record.place] = record.model_copy(update={"stored": ""})
        return shown

    def _summary(self, number: int, seed: int, settings: dict[str, Any], steps: list[Record]) -> dict[str, Any]:
        versions = {"hnsc-dist": code_version(), "python": platform.python_version(), "ray": version("ray")}
        return {
            "run": number,
            "format_version": runs.RUN_FORMAT_VERSION,
            "command": self._command,
            "study": self.study["name"],
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": round(perf_counter() - self._started, 3),
            "engine": describe_engine(),
            "seed": seed,
            "question": self.cohort.question.model_dump(mode="json", exclude={"patients"}),
            "versions": versions | library_versions(),
            "settings": settings,
            "inputs": self.cohort.cube.attrs["inputs"],
            "steps": [record.summary() for record in steps],
        }

    def _require_stored(self, records: list[Record]) -> None:
        """The folder may have been pruned during the run."""
        if gone := {record.stored for record in records} - {"", *self.store.folder.names()}:
            raise OSError(f"{self.out.uri}: the step {min(gone)} was removed during this run")

    def run(
        self,
        planned: list[Planned],
        seed: int,
        settings: dict[str, Any],
        check: Callable[[list[Record]], None] = lambda analyses: None,
    ) -> Run:
        """Carry out the analyses and their report, and publish them, unless `check` raises."""
        runs.claim_folder(self.out)
        import_first(planned, self.store)
        done: dict[Place, Record] = {}
        while True:
            number = max(runs.run_numbers(self.out), default=0) + 1
            earlier, places = self._earlier(planned), [step.step.place for step in planned]
            report = ReportPlan(self.study["name"], seed, self.cube, self.store, places, earlier)
            graph = [step.node(self.cube, self.store, earlier.get(step.step.place)) for step in planned]
            done = carry_out(graph + report.nodes(), self.out, done)
            analyses = [done[place] for place in places]
            check(analyses)
            steps = [record.model_copy(update={"run": number}) for record in (*self._ingest, *done.values())]
            # Of a failed step and the result before it, the folder shows the result.
            shown = list({record.place: record for record in steps + report.kept(analyses)}.values())
            self._require_stored(shown)
            results = [
                {"cancer": place.scope, "method": place.method, "status": str(record.status), "run": record.run}
                for record in shown
                if (place := record.place).kind == Kind.ANALYSIS
            ]
            summary = self._summary(number, seed, settings, steps) | {"results": results}
            # Where another run came first, its results join this one's report.
            if manifest := runs.publish(self.out, summary, shown):
                top.show(self.out, manifest)
                return Run(summary, findings_table(analyses), report.changes)


@contextmanager
def workspace(
    command: str, source: StudySource | Cohort, out: Uri, cancers: Sequence[str] | None, *, read_only: bool = False
) -> Iterator[Workspace]:
    with ExitStack() as stack:
        elsewhere = Folder(stack.enter_context(tempfile.TemporaryDirectory())) if read_only else None
        work = Workspace(command, out, elsewhere)
        if isinstance(source, Cohort):
            study, work.cube, cancers = None, pinned_cohort(source), cancers or source.cancers
        else:
            with study_or_none(source) as study:
                # The cube that is reused here may have been written for another question.
                question = Question.of_study(study.model_dump()) if study else None
                work.cube = PinnedCube.at(work.ingested(study) if study else Folder(str(source)), question)
        work.cohort = work.cube.everyone.of_cancers(cancers) if cancers else work.cube.everyone
        if not len(work.cohort):
            raise UserError(
                f"{source_name(source)}: no patient has a tumor sample. 'hnsc-dist info' on its cube says why."
            )
        log.info("%s\n", understood(work.cohort.cube))
        if subgroup := work.cohort.question.subgroup:
            log.info("The subset (%s) has %s of the patients.\n", subgroup, f"{len(work.cube.everyone):,}")
        work.study = study.model_dump() if study else work.cohort.cube.attrs["study"]
        yield work
