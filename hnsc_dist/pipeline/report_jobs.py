"""Each job that draws, with what its key covers. A run and a redrawing share them, and so reuse each other's steps."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from typing import Any

from hnsc_dist.pipeline import pages, rendering
from hnsc_dist.pipeline.files import tsv_bytes
from hnsc_dist.pipeline.plan import made_by
from hnsc_dist.pipeline.records import Job, Kind, Output, Place, Record, Status, Step
from hnsc_dist.pipeline.registry import METHODS, TITLES
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.report.sections import section_module
from hnsc_dist.storage import checksum
from hnsc_dist.versions import digest


@cache
def _drawn_by(*modules: str) -> dict[str, str]:
    return made_by(rendering.__name__, *modules) | {"matplotlib": version("matplotlib")}


def in_order(analyses: Iterable[Record]) -> list[Record]:
    """As the report shows them."""
    order = {name: number for number, name in enumerate(METHODS)}
    return sorted(
        analyses, key=lambda one: (not one.place.is_pooled, one.place.scope, order.get(one.place.method, len(order)))
    )


def of_kind(kind: Kind, records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record.place.kind == kind]


def exports_of(records: Iterable[Record]) -> list[str]:
    """Once asked for, a format is kept up to date, so that no old PDF stands beside a new result."""
    return sorted({ending for record in records for ending in record.depends_on.get("exports", [])})


@dataclass(frozen=True)
class ReportJobs:
    store: StepStore
    exports: list[str]

    def _job(self, place: Place, depends_on: dict[str, Any], work: Callable[..., Output], *arguments: Any) -> Job:
        step = Step(place, depends_on | {"exports": self.exports})
        return Job(step, partial(work, *arguments, self.store, self.exports))

    def figures(self, source: Record) -> Job | None:
        """Of an analysis, or of a cancer's description."""
        if source.status != Status.DONE:
            return None
        if source.place.kind == Kind.COHORT:
            place = source.place._replace(kind=Kind.COHORT_FIGURES)
            return self._job(place, {"result": source.stored} | _drawn_by(), rendering.draw_portrait, source)
        depends_on = {"result": source.stored} | _drawn_by(section_module(source.section))
        return self._job(source.place._replace(kind=Kind.FIGURES), depends_on, rendering.draw_figures, source)

    def comparison(self, place: Place, compared: list[Record]) -> Job:
        depends_on = {"results": digest([(record.stored, TITLES.get(record.place.method)) for record in compared])}
        return self._job(place, depends_on | _drawn_by(), rendering.compare, place, compared, TITLES)

    def report(self, contents: pages.Contents) -> Job:
        steps = [(record.key, record.stored, record.reason) for record in contents.analyses + contents.drawn]
        depends_on = {
            "name": contents.name,
            "seed": contents.seed,
            "steps": digest(sorted(steps)),
            "earlier": contents.earlier,
            "changes": checksum(tsv_bytes(contents.changes)),
            "exports": self.exports,
            "itables": version("itables"),
        }
        step = Step(Place(Kind.REPORT), depends_on | _drawn_by(pages.__name__))
        return Job(step, partial(pages.write_report, contents, self.store))
