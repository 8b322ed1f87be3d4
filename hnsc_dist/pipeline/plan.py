"""The steps that read the cube, and what each one depends on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import PurePath
from typing import Any

from hnsc_dist import methods
from hnsc_dist.contracts.method import Method, Reads
from hnsc_dist.contracts.model import Model
from hnsc_dist.cube import write
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.question import KEYS, endpoints_in
from hnsc_dist.cube.schema import endpoint_name
from hnsc_dist.errors import UserError
from hnsc_dist.pipeline import analysis
from hnsc_dist.pipeline.reading import PinnedCube
from hnsc_dist.pipeline.records import POOLED, Job, Kind, Output, Place, Record, Status, Step
from hnsc_dist.pipeline.registry import METHODS, PROGNOSTIC
from hnsc_dist.pipeline.schedule import Node
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.versions import code_version, digest, library_versions, reach

# The libraries, and as many copies of the widest layer as the hungriest step holds.
_BASE_BYTES, _COPIES = 5 * 10**8, 10
_MOST_FEATURES_HELD = 60_000
_JAX = "hnsc_dist.kernels.neural"

Outside = Mapping[tuple[str, str], PinnedCube]
"""Further cubes, by the method and the setting that name each."""


@dataclass(frozen=True)
class Planned:
    step: Step
    cancers: list[str]
    memory: float
    urgency: float
    needs: dict[str, Place] = field(default_factory=dict)
    """By keyword of the method's `run`."""
    model: Model | None = None
    """With one, the step predicts."""
    validate: Callable[[Place, PinnedCube, StepStore, list[Record]], Output] | None = None
    """With one, the step tests the models of its `needs`."""
    outside: dict[str, PinnedCube] = field(default_factory=dict)
    """The further cubes that it reads, by the setting that names each."""

    def node(self, cube: PinnedCube, store: StepStore, earlier: Record | None) -> Node:
        def job(needed: list[Record]) -> Job:
            if self.validate:
                # A failure is tried again by the next run, and what was tested without that model must then be too.
                failed = {f"{record.place.name} step": "" for record in needed if record.status == Status.FAILED}
                step = Step(self.step.place, self.step.depends_on | failed)
                return Job(step, partial(self.validate, step.place, cube, store, needed))
            if self.model:
                options = self.step.depends_on["settings"]
                return Job(self.step, partial(analysis.score, self.step.place, cube, self.model, options))
            needs = dict(zip(self.needs, needed, strict=True))
            work = partial(analysis.analyze, self.step, cube, self.cancers, store, needs, earlier, self.outside)
            return Job(self.step, work)

        return Node(self.step.place, job, list(self.needs.values()), self.memory, self.urgency)


def made_by(*modules: str) -> dict[str, str]:
    """A step's dependence on the code that these modules reach."""
    return {"code": code_version(*modules), "libraries": digest(library_versions())}


def _method_code(name: str) -> dict[str, str]:
    code = made_by(f"{methods.__name__}.{name}", analysis.__name__)
    return code | {"libraries": code["libraries"] + METHODS[name].installed()}


def import_first(planned: list[Planned], store: StepStore) -> None:
    """SciPy and xarray look into JAX if it is among the modules, and fail if another thread is still importing it."""
    names = {analysis.step.place.method for analysis in planned if not store.has_record(analysis.step)} & set(METHODS)
    if _JAX in reach(*(f"{methods.__name__}.{name}" for name in names)):
        import_module(_JAX)


def _memory(cohort: Cohort, reads: Reads) -> float:
    widths = (cohort.cube[layer].variables[layer].shape[1] for layer in reads.among_layers(cohort.layers))
    widest = max(widths, default=0)
    largest_cancer = int(cohort.clinical["cancer"].value_counts().max())
    # A pooled step holds calls, of a byte each, and works on the values a cancer at a time.
    return _BASE_BYTES + _COPIES * max(4 * largest_cancer, len(cohort)) * min(widest, _MOST_FEATURES_HELD)


def ingest_step(sources: dict[str, Any]) -> Step:
    described = {key: value for key, value in sources["study"].items() if key not in ("methods", "name", *KEYS)}
    depends_on = {"input files": digest(sources["inputs"]), "study file": digest(described)}
    return Step(Place(Kind.INGEST), depends_on | made_by(write.__name__))


def for_models(cube: PinnedCube, cohort: Cohort) -> dict[str, str]:
    """What a prognostic model depends on beside its own cohort's data: no outcome of a validation cohort."""
    others = cohort.of_same_cancer(cohort.platforms)
    values = {name: cube.values_digest(other) for name, other in others.items()}
    return {"subset": cohort.question.subgroup, "validate_in": digest(values)}


class _Planner:
    def __init__(
        self, cube: PinnedCube, cohort: Cohort, options: Mapping[str, dict[str, Any]], seed: int, outside: Outside
    ) -> None:
        self._outside = outside
        self._outside_digests = {
            named: digest(other.digests(other.everyone).of(analysis.OF_OUTSIDE)) for named, other in outside.items()
        }
        self._cube, self._options, self._seed = cube, options, seed
        self._cohorts = {cancer: cohort.within(cancer) for cancer in cohort.cancers}
        self._pools = len(self._cohorts) > 1
        if self._pools and POOLED in self._cohorts:
            raise UserError(f"'{POOLED}' names the results across cancers. Give that cancer another name.")
        self._cohorts |= {POOLED: cohort} if self._pools else {}
        self._digests = {scope: cube.digests(patients) for scope, patients in self._cohorts.items()}
        self.planned: dict[Place, Planned] = {}

    def add(self, method: Method[Any], scope: str) -> Step:
        """Also the steps that it needs."""
        if (place := Place(Kind.ANALYSIS, scope, method.name)) in self.planned:
            return self.planned[place].step
        cohort, pooled = self._cohorts[scope], method.pooled if self._pools and scope == POOLED else None
        given = self._options[method.name]
        if method.name in PROGNOSTIC and cohort.question.endpoints:
            given = {"endpoints": cohort.question.endpoints} | given
        settings = method.settings.parse(given, where=method.name)
        for endpoint in getattr(settings, "endpoints", []):
            endpoint_name(endpoint, endpoints_in(cohort.clinical))
        needs = {}
        if not pooled:
            method.check(cohort, settings)
            for keyword, need in method.needs(settings).items():
                if (self._pools or not need.pooled) and need.when(cohort):
                    needs[keyword] = self.add(METHODS[need.method], POOLED if need.pooled else scope)
        reads = (pooled or method).reads
        depends_on: dict[str, Any] = self._digests[scope].of(reads) | {"seed": self._seed}
        outside = {key: other for (name, key), other in self._outside.items() if name == method.name}
        # What counts of a further cube is its content, and not where it lies.
        depends_on |= {key: self._outside_digests[method.name, key] for key in outside}
        depends_on["settings"] = settings.model_dump(mode="json") | {key: PurePath(given[key]).name for key in outside}
        if pooled:
            # What is pooled across cancers is no model of survival.
            depends_on = {name: to for name, to in depends_on.items() if name not in ("covariates", "endpoint")}
        elif method.name in PROGNOSTIC:
            depends_on |= for_models(self._cube, cohort)
        depends_on |= _method_code(method.name) | {f"{keyword} step": step.key for keyword, step in needs.items()}
        self.planned[place] = Planned(
            Step(place, depends_on),
            cohort.cancers,
            memory=_memory(cohort, reads) + (0 if pooled else method.memory(cohort)),
            urgency=method.effort * len(cohort),
            needs={keyword: step.place for keyword, step in needs.items()},
            outside=outside,
        )
        return self.planned[place].step


def plan_analyses(
    cube: PinnedCube,
    cohort: Cohort,
    chosen: list[Method[Any]],
    options: Mapping[str, dict[str, Any]],
    seed: int,
    outside: Outside,
) -> list[Planned]:
    planner, cancers = _Planner(cube, cohort, options, seed, outside), cohort.cancers
    for method in chosen:
        if method.pooled and len(cancers) > 1:
            planner.add(method, POOLED)
    for cancer in cancers:
        for method in chosen:
            planner.add(method, cancer)
    return list(planner.planned.values())


def plan_predictions(cube: PinnedCube, cohort: Cohort, model: Model, options: dict[str, Any]) -> list[Planned]:
    common = {"model": digest(model.model_dump()), "settings": options} | _method_code(model.method)
    planned = []
    for cancer in cohort.cancers:
        patients = cohort.within(cancer).with_duplicates()
        step = Step(Place(Kind.ANALYSIS, cancer, model.method), cube.digests(patients).of(Reads()) | common)
        planned.append(Planned(step, [cancer], _memory(patients, Reads()), len(patients), model=model))
    return planned
