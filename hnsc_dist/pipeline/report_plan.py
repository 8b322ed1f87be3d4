"""The steps that follow a run's analyses: figures, comparisons and the report, with what earlier runs left to show."""

from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version

import pandas as pd

from hnsc_dist.pipeline import rendering
from hnsc_dist.pipeline.changes import changes
from hnsc_dist.pipeline.comparison import comparable, differ
from hnsc_dist.pipeline.plan import made_by
from hnsc_dist.pipeline.reading import EVERYTHING, PinnedCube
from hnsc_dist.pipeline.records import Job, Kind, Place, Record, Status, Step
from hnsc_dist.pipeline.registry import METHODS, TITLES
from hnsc_dist.pipeline.schedule import Node
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.report.sections import section_module
from hnsc_dist.versions import digest


@cache
def _drawn_by(*modules: str) -> dict[str, str]:
    return made_by(rendering.__name__, *modules) | {"matplotlib": version("matplotlib")}


def _in_order(record: Record) -> tuple[bool, str, int]:
    place, methods = record.place, list(METHODS)
    return not place.is_pooled, place.scope, methods.index(place.method) if place.method in methods else len(methods)


def _of_kind(kind: Kind, records: list[Record]) -> list[Record]:
    return [record for record in records if record.place.kind == kind]


@dataclass
class ReportPlan:
    name: str
    seed: int
    cube: PinnedCube
    store: StepStore
    places: list[Place]
    """Of this run's analyses."""
    earlier: dict[Place, Record]
    """The analyses and figures that the folder showed before."""
    changes: pd.DataFrame = field(init=False)
    """Known once the analyses have ended."""

    def kept(self, analyses: list[Record]) -> list[Record]:
        """What the folder goes on showing: all but what these analyses replace. One that failed replaces nothing."""
        replaced = {record.place[1:] for record in analyses if record.status != Status.FAILED}
        failed = {record.place[1:] for record in analyses} - replaced
        return [
            record
            for place, record in self.earlier.items()
            if place[1:] not in replaced and (place[1:] not in failed or record.status == Status.DONE)
        ]

    def _figures(self, analyses: list[Record]) -> Job | None:
        (analysis,) = analyses
        if analysis.status != Status.DONE:
            return None
        depends_on = {"result": analysis.stored} | _drawn_by(section_module(analysis.section))
        step = Step(analysis.place._replace(kind=Kind.FIGURES), depends_on)
        return Job(step, partial(rendering.draw_figures, analysis, self.store))

    def _comparison(self, place: Place, analyses: list[Record]) -> Job:
        kept = [record for record in _of_kind(Kind.ANALYSIS, self.kept(analyses)) if record.place.scope == place.scope]
        compared = comparable(sorted(analyses + kept, key=_in_order), {record.key for record in analyses})
        depends_on = {"results": digest([(record.stored, TITLES.get(record.place.method)) for record in compared])}
        work = partial(rendering.compare, place, compared, TITLES, self.store)
        return Job(Step(place, depends_on | _drawn_by()), work)

    def _cohort(self, cancers: list[str], _: list[Record]) -> Job:
        step = Step(Place(Kind.COHORT), {"cube": self.cube.identity, "cancers": cancers} | made_by(rendering.__name__))
        return Job(step, partial(rendering.describe_cohort, self.cube, cancers))

    def _data_of(self, scope: str) -> dict[str, str]:
        """As it is now. Nothing is known of a cancer that the cube lacks, or of which cancers a step pooled."""
        everyone = self.cube.everyone
        return self.cube.digests(everyone.within(scope)).of(EVERYTHING) if scope in everyone.cancers else {}

    def _report(self, records: list[Record]) -> Job:
        analyses = _of_kind(Kind.ANALYSIS, records)
        kept = self.kept(analyses)
        self.changes = changes(self.earlier, analyses, self.store)
        data_of = cache(self._data_of)
        contents = rendering.Contents(
            name=self.name,
            seed=self.seed,
            titles=TITLES,
            analyses=sorted(analyses + _of_kind(Kind.ANALYSIS, kept), key=_in_order),
            earlier={
                record.key: (record.run, differ(record.depends_on, data_of(record.place.scope)))
                for record in _of_kind(Kind.ANALYSIS, kept)
            },
            drawn=[record for record in records + kept if record.place.kind != Kind.ANALYSIS],
            changes=self.changes,
        )
        steps = [(record.key, record.stored, record.reason) for record in contents.analyses + contents.drawn]
        depends_on = {
            "name": self.name,
            "seed": self.seed,
            "steps": digest([sorted(steps), contents.earlier]),
            "changes": digest(self.changes.to_csv()),
        }
        step = Step(Place(Kind.REPORT), depends_on | _drawn_by())
        return Job(step, partial(rendering.write_report, contents, self.store))

    def nodes(self) -> list[Node]:
        scopes = list(dict.fromkeys(place.scope for place in [*self.places, *self.earlier]))
        cancers = [cancer for cancer in self.cube.everyone.cancers if cancer in scopes]
        nodes = [Node(Place(Kind.COHORT), partial(self._cohort, cancers))]
        nodes += [Node(place._replace(kind=Kind.FIGURES), self._figures, [place]) for place in self.places]
        for scope in scopes:
            comparison = Place(Kind.COMPARISON, scope)
            needs = [place for place in self.places if place.scope == scope]
            nodes.append(Node(comparison, partial(self._comparison, comparison), needs))
        return [*nodes, Node(Place(Kind.REPORT), self._report, self.places + [node.place for node in nodes])]
