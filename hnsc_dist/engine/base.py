"""What an engine must offer, and the rules that every task runs under.

Work has two sizes. A step is long, and makes loops of tasks. A task is short, and runs any loop of its own in place.
Both take their turn on the same workers.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from sys import modules
from threading import Event, Lock
from time import thread_time, time
from typing import Any, NamedTuple, ParamSpec, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from hnsc_dist.engine.resume import saving_batches
from hnsc_dist.engine.timing import Span, running_watch
from hnsc_dist.errors import UserError

T = TypeVar("T")
P = ParamSpec("P")
Task = Callable[..., T]
ALONE = {"scheduler": "synchronous"}


class OtherCode(UserError):
    """A worker has other code or libraries than the process that gave it work."""


class Room(NamedTuple):
    """For steps that are started and not finished."""

    steps: int
    memory: float


class StepRunner(Protocol):
    def room(self) -> Room: ...

    def start(self, step: Callable[[], Any]) -> Any:
        """Returns a handle."""

    def wait(self, started: list[Any]) -> dict[Any, Any]:
        """The results of those of all unfinished steps that end next, by handle. It may return none."""


class Engine(Protocol):
    description: str

    def dask_config(self, whole: bool = False) -> dict[str, Any]:
        """`whole` is for values that the caller needs in its own memory."""

    def map(
        self, task: Task[T], batches: Sequence[Any], shared: tuple[Any, ...], memory: float
    ) -> Generator[tuple[T, Span]]:
        """Yield `run_task` of each batch, in order. A task needs `memory` bytes."""

    def step_runner(self) -> AbstractContextManager[StepRunner]:
        """Leaving it ends the steps that are unfinished."""


chosen_engine: ContextVar[Engine | None] = ContextVar("engine", default=None)
inside_step: ContextVar[bool] = ContextVar("inside_step", default=False)
inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)
abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


@cache
def _thread_pools(_modules_loaded: int) -> ThreadpoolController:
    """Finding the native libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


def _one_native_thread(user_api: str) -> AbstractContextManager[Any]:
    return _thread_pools(len(modules)).select(user_api=user_api).limit(limits=1)


class _BlasLimit:
    """BLAS's limit is one for the whole process, so it is lifted only when its last holder leaves."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limits = Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            # Each time, since another BLAS may have been loaded since.
            self._limits.enter_context(_one_native_thread("blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


blas_limited = _BlasLimit()


def one_blas_thread(function: Callable[P, T]) -> Callable[P, T]:
    """For work between tasks too: how BLAS rounds depends on its threads, and rounding settles ties in a clustering."""

    @wraps(function)
    def limited(*args: P.args, **options: P.kwargs) -> T:
        with blas_limited():
            return function(*args, **options)

    return limited


def run_step(engine: Engine, step: Callable[[], T]) -> T:
    """To be called in a context of its own."""
    chosen_engine.set(engine)
    inside_step.set(True)
    with blas_limited(), _one_native_thread("openmp"):
        return step()


def run_task(task: Task[T], batch: Any, *shared: Any) -> tuple[T, Span]:
    token, started, busy = inside_task.set(True), time(), thread_time()
    try:
        # OpenMP's limit belongs to the calling thread, so each task sets its own.
        with _one_native_thread("openmp"), saving_batches(None):
            result = task(batch, *shared)
    finally:
        inside_task.reset(token)
    span = Span(started, time(), thread_time() - busy)
    if watch := running_watch.get():
        watch.lent += span.cpu_seconds
    return result, span


def stop_if_abandoned() -> None:
    """A thread cannot be killed, so work that is no longer wanted ends itself, between batches."""
    if (stop := abandoned.get()) and stop.is_set():
        raise CancelledError
