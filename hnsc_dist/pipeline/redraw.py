"""Draw a folder's figures and report again, from its stored results alone."""

import io
import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from time import perf_counter

import pandas as pd

from hnsc_dist.errors import UserError, listing
from hnsc_dist.pipeline import runs, top
from hnsc_dist.pipeline.changes import COLUMNS
from hnsc_dist.pipeline.comparison import comparable
from hnsc_dist.pipeline.pages import CHANGES, Contents
from hnsc_dist.pipeline.plotting import check_width
from hnsc_dist.pipeline.records import Job, Kind, Place, Record, Status
from hnsc_dist.pipeline.registry import TITLES
from hnsc_dist.pipeline.report_jobs import ReportJobs, exports_of, in_order, of_kind
from hnsc_dist.pipeline.schedule import Node, carry_out
from hnsc_dist.pipeline.shown import Shown
from hnsc_dist.storage import Uri

log = logging.getLogger(__name__)
FORMATS = ("svg", "pdf", "png")


@dataclass(frozen=True)
class _Redrawing:
    shown: Shown
    jobs: ReportJobs

    def _carry_out(self, jobs: list[Job]) -> dict[Place, Record]:
        nodes = [Node(job.step.place, lambda _, job=job: job) for job in jobs]  # type: ignore[misc]
        return carry_out(nodes, self.shown.folder, {})

    def _drawing_jobs(self) -> list[Job]:
        records = self.shown.records.values()
        analyses = in_order(of_kind(Kind.ANALYSIS, records))
        # A result that was converted from format 1 has no section, and only the figures that it came with.
        sources = [record for record in analyses if record.section]
        sources += [record for record in of_kind(Kind.COHORT, records) if record.place.scope]
        jobs = [job for source in sources if (job := self.jobs.figures(source))]
        for scope in dict.fromkeys(record.place.scope for record in analyses):
            compared = comparable([record for record in analyses if record.place.scope == scope], set())
            jobs.append(self.jobs.comparison(Place(Kind.COMPARISON, scope), compared))
        return jobs

    def _changes(self, report: Record | None) -> pd.DataFrame:
        if not (report and report.stored and self.shown.store.is_whole(report)):
            return pd.DataFrame(columns=COLUMNS)
        content = self.shown.store.read(report, [CHANGES])[CHANGES]
        return pd.read_csv(io.BytesIO(content), sep="\t", dtype=str, keep_default_na=False)

    def records(self) -> dict[Place, Record]:
        """All that the folder is to show. Where figures cannot be drawn again, those from before stay."""
        records, summary = dict(self.shown.records), self.shown.manifest.summary
        before = records.pop(Place(Kind.REPORT), None)
        for place, record in self._carry_out(self._drawing_jobs()).items():
            if record.status == Status.DONE:
                records[place] = record
            else:
                log.warning("The %s of %s could not be drawn again. %s", place.name, place.scope, record.reason)
        contents = Contents(
            name=summary["study"],
            seed=summary["seed"],
            titles=TITLES,
            analyses=in_order(of_kind(Kind.ANALYSIS, records.values())),
            earlier=before.depends_on.get("earlier", {}) if before else {},
            drawn=[record for place, record in records.items() if place.kind not in (Kind.INGEST, Kind.ANALYSIS)],
            changes=self._changes(before),
            exports=self.jobs.exports,
        )
        (report,) = self._carry_out([self.jobs.report(contents)]).values()
        if report.status != Status.DONE:
            raise UserError(f"{self.shown.folder.uri}: no report can be drawn ({report.reason}). Run the study again.")
        return records | {report.place: report}


def _ending(file_format: str, width: float | None) -> set[str]:
    check_width(width)
    if (name := file_format.lower().lstrip(".")) not in FORMATS:
        raise UserError(f"There is no format '{file_format}'. Choose from: {listing(FORMATS)}.")
    return {f"{width:g}mm.{name}" if width else name} - {"svg"}


def redraw(out: Uri, *, format: str = "svg", width: float | None = None) -> list[str]:
    """Draw a folder's report and figures again from its stored results. No analysis is run, and no input is read.

    Parameters
    ----------
    out
        The folder of `run` or `predict`: a path or an ``s3://`` address.
    format
        ``"pdf"`` or ``"png"`` puts such a file beside each SVG. Later runs keep those up to date.
    width
        In millimeters, such as 85 or 180: lay out every figure at this width, as ``NAME.85mm.pdf``.

    Returns
    -------
    list of str
        The sentences of the report's first screen.

    Examples
    --------
    >>> _ = hd.run(study, "results", methods=["iwhmb"])
    >>> hd.redraw("results", format="pdf")[0]
    'Data: 150 patients with HNSC, ...'
    """
    started, asked = perf_counter(), _ending(format, width)
    while True:
        shown = Shown(out)
        shown.require_drawable()
        exports = sorted(asked.union(exports_of(shown.records.values())))
        records = _Redrawing(shown, ReportJobs(shown.store, exports)).records()
        manifest: runs.Manifest | None = shown.manifest
        if {record.stored for record in records.values()} != {record.stored for record in shown.records.values()}:
            steps = [
                record.model_copy(update={"reused": record.reused or record is shown.records.get(place)})
                for place, record in records.items()
            ]
            summary = shown.manifest.summary | {
                "run": shown.manifest.number + 1,
                "finished": datetime.now(UTC).isoformat(timespec="seconds"),
                "seconds": round(perf_counter() - started, 3),
                "steps": [record.summary() for record in steps],
            }
            manifest = runs.publish(shown.folder, summary, steps)
        # Where a run came first, its results are drawn instead.
        if manifest:
            top.show(shown.folder, manifest)
            return [finding.claim for finding in records[Place(Kind.REPORT)].findings]
