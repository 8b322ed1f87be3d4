"""How a method declares itself. The pipeline, the command and the report know methods only through this."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import distributions
from typing import Generic, TypeVar

from hnsc_dist.contracts.model import Model
from hnsc_dist.contracts.result import Result
from hnsc_dist.contracts.settings import MethodSettings
from hnsc_dist.cube.cohort import Cohort

S = TypeVar("S", bound=MethodSettings)


@dataclass(frozen=True)
class Reads:
    """The parts of a cube that a step may read, where the cube has them. A change to any other leaves the step alone.

    In a run, a step sees no other layer, table or cohort.
    """

    layers: tuple[str, ...] | None = None
    """None for all."""
    knowledge: tuple[str, ...] | None = None
    """None for all."""
    clinical: bool = True
    """Whether it reads more of the clinical table than each patient's cancer."""
    other_cohorts: bool = False
    single_cell: bool = False
    cell_lines: bool = False

    def among_layers(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.layers is None or name in self.layers]

    def among_knowledge(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.knowledge is None or name in self.knowledge]


@dataclass(frozen=True)
class Need:
    """A step that comes first: a method on the same cancer, or its pooled step. A run of one cancer pools nothing."""

    method: str
    pooled: bool = False
    optional: bool = False
    """Whether `run` goes on without it where it was skipped."""
    when: Callable[[Cohort], bool] = lambda cohort: True
    """Whether this cohort has any use for it."""


@dataclass(frozen=True)
class Pooled:
    """A step on all the cancers of a run together. It is called like the method's `run`."""

    run: Callable[..., Result]
    reads: Reads


@dataclass(frozen=True)
class Method(Generic[S]):
    """A method's package holds one of these, as ``METHOD``."""

    name: str
    """That of its folder."""
    title: str
    settings: type[S]
    run: Callable[..., Result]
    """``run(cohort, *, seed, **settings)``, on one cancer."""
    reads: Reads = Reads()
    needs: Callable[[S], Mapping[str, Need]] = lambda settings: {}
    """The steps whose results `run` takes, each under its keyword."""
    pooled: Pooled | None = None
    check: Callable[[Cohort, S], None] = lambda cohort, settings: None
    """Raises `UserError`, before any work starts, where the settings name something that the study lacks."""
    memory: Callable[[Cohort], float] = lambda cohort: 0
    """The bytes that one cancer needs beyond a few copies of its widest layer."""
    effort: int = 1
    """How long a cancer takes, beside the other methods. The longest start first."""
    numbers_groups: bool = False
    """Whether `run` takes `earlier`, the last run's `patients`, so that numbered groups keep their names."""
    model: type[Model] | None = None
    named_models: Mapping[str, Model] = field(default_factory=dict)
    """Models that ``predict`` knows by a name."""
    outside: tuple[str, ...] = ()
    """Its settings that name another cube or study. In a run, `run` gets each as a cohort of all its patients."""
    libraries: tuple[str, ...] = ()
    """Those of an extra that it needs."""

    def installed(self) -> str:
        """The versions of its `libraries`, for a step's key: a step skipped for want of them runs once they come."""
        return "".join(f" {name} {found.version}" for name in self.libraries for found in distributions(name=name))
