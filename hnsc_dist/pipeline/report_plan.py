"""The steps that follow a run's analyses: figures, comparisons and the report, with what earlier runs left to show."""

from dataclasses import dataclass, field
from functools import cache, cached_property, partial

import pandas as pd

from hnsc_dist.cube.cohort import stored_patients
from hnsc_dist.pipeline import rendering
from hnsc_dist.pipeline.changes import changes
from hnsc_dist.pipeline.comparison import comparable, differ
from hnsc_dist.pipeline.pages import Contents
from hnsc_dist.pipeline.plan import made_by
from hnsc_dist.pipeline.reading import EVERYTHING, PinnedCube
from hnsc_dist.pipeline.records import Job, Kind, Place, Record, Status, Step
from hnsc_dist.pipeline.registry import TITLES
from hnsc_dist.pipeline.report_jobs import ReportJobs, exports_of, in_order, of_kind
from hnsc_dist.pipeline.schedule import Node
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.versions import digest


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

    @cached_property
    def _jobs(self) -> ReportJobs:
        return ReportJobs(self.store, exports_of(self.earlier.values()))

    def _figures(self, needed: list[Record]) -> Job | None:
        return self._jobs.figures(*needed)

    def _comparison(self, place: Place, analyses: list[Record]) -> Job:
        kept = [record for record in of_kind(Kind.ANALYSIS, self.kept(analyses)) if record.place.scope == place.scope]
        return self._jobs.comparison(place, comparable(in_order(analyses + kept), {record.key for record in analyses}))

    def _accounting(self, cancers: list[str], _: list[Record]) -> Job:
        depends_on = {"cube": self.cube.identity, "cancers": cancers, "question": digest(self.cube.question)}
        step = Step(Place(Kind.COHORT), depends_on | made_by(rendering.__name__))
        return Job(step, partial(rendering.account_for_cohort, self.cube, cancers))

    def _portrait(self, place: Place, _: list[Record]) -> Job:
        patients = self.cube.everyone.within(place.scope)
        depends_on = self.cube.digests(patients).of(rendering.PORTRAYED) | {
            "left out": self._left_out.get(place.scope, 0)
        }
        depends_on["question"] = digest(self.cube.question)
        return Job(Step(place, depends_on | made_by(rendering.__name__)), partial(rendering.portray, place, self.cube))

    @cached_property
    def _left_out(self) -> dict[str, int]:
        """No digest covers these patients."""
        everyone = self.cube.everyone
        return stored_patients(everyone.cube)["cancer"].drop(everyone.patients).value_counts().to_dict()

    def _data_of(self, scope: str) -> dict[str, str]:
        """As it is now. Nothing is known of a cancer that the cube lacks, or of which cancers a step pooled."""
        everyone = self.cube.everyone
        return self.cube.digests(everyone.within(scope)).of(EVERYTHING) if scope in everyone.cancers else {}

    def _report(self, records: list[Record]) -> Job:
        analyses = of_kind(Kind.ANALYSIS, records)
        kept = self.kept(analyses)
        self.changes = changes(self.earlier, analyses, self.store)
        data_of = cache(self._data_of)
        contents = Contents(
            name=self.name,
            seed=self.seed,
            titles=TITLES,
            analyses=in_order(analyses + of_kind(Kind.ANALYSIS, kept)),
            earlier={
                record.key: (record.run, differ(record.depends_on, data_of(record.place.scope)))
                for record in of_kind(Kind.ANALYSIS, kept)
            },
            drawn=[record for record in records + kept if record.place.kind != Kind.ANALYSIS],
            changes=self.changes,
            exports=self._jobs.exports,
        )
        return self._jobs.report(contents)

    def nodes(self) -> list[Node]:
        scopes = list(dict.fromkeys(place.scope for place in [*self.places, *self.earlier]))
        cancers = [cancer for cancer in self.cube.everyone.cancers if cancer in scopes]
        nodes = [Node(Place(Kind.COHORT), partial(self._accounting, cancers))]
        for described in (Place(Kind.COHORT, cancer) for cancer in cancers):
            nodes.append(Node(described, partial(self._portrait, described)))
            nodes.append(Node(described._replace(kind=Kind.COHORT_FIGURES), self._figures, [described]))
        nodes += [Node(place._replace(kind=Kind.FIGURES), self._figures, [place]) for place in self.places]
        for scope in scopes:
            comparison = Place(Kind.COMPARISON, scope)
            needs = [place for place in self.places if place.scope == scope]
            nodes.append(Node(comparison, partial(self._comparison, comparison), needs))
        return [*nodes, Node(Place(Kind.REPORT), self._report, self.places + [node.place for node in nodes])]
