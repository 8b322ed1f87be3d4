"""What an engine must offer, and the rules that every task runs under."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import cache, wraps
from sys import modules
from threading import Event
from typing import Any, ParamSpec, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from hnsc_dist.engine.resume import saving_batches

T = TypeVar("T")
P = ParamSpec("P")
Task = Callable[..., T]

inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)
abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


class Engine(Protocol):
    description: str
    dask_config: dict[str, Any]
    has_one_worker: bool

    def map(self, task: Task[T], batches: Sequence[Any], shared: tuple[Any, ...], memory: float) -> Generator[T]:
        """Yield ``task(batch, *shared)`` for each batch, in order. A task needs `memory` bytes."""


@cache
def _thread_pools(_modules_loaded: int) -> ThreadpoolController:
    """Finding the native libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


def one_native_thread(user_api: str | None = None) -> AbstractContextManager[Any]:
    return _thread_pools(len(modules)).limit(limits=1, user_api=user_api)


def one_blas_thread(function: Callable[P, T]) -> Callable[P, T]:
    """For work between tasks too: how BLAS rounds depends on its threads, and rounding settles ties in a clustering."""

    @wraps(function)
    def limited(*args: P.args, **options: P.kwargs) -> T:
        with one_native_thread("blas"):
            return function(*args, **options)

    return limited


def run_task(task: Task[T], batch: Any, *shared: Any) -> T:
    token = inside_task.set(True)
    try:
        # OpenMP's limit belongs to the calling thread, so each task sets its own.
        with one_native_thread("openmp"):
            return task(batch, *shared)
    finally:
        inside_task.reset(token)


def stop_if_abandoned() -> None:
    """A thread cannot be killed, so work that is no longer wanted ends itself, between batches."""
    if (stop := abandoned.get()) and stop.is_set():
        raise CancelledError


def one_by_one(task: Task[T], batches: Sequence[Any], shared: tuple[Any, ...]) -> Generator[T]:
    for batch in batches:
        stop_if_abandoned()
        # As on any other engine, the loops within a batch are not saved.
        with saving_batches(None):
            result = task(batch, *shared)
        yield result


def in_order(
    pending: Iterable[Any], *, window: int, wait: Callable[[Any], T], cancel: Callable[[Any], Any]
) -> Generator[T]:
    """Draw from a lazy stream of submissions, with at most `window` unfinished or unread."""
    flying: deque[Any] = deque()
    try:
        for submitted in pending:
            flying.append(submitted)
            if len(flying) >= window:
                yield wait(flying.popleft())
        while flying:
            yield wait(flying.popleft())
    finally:
        for submitted in flying:
            cancel(submitted)
