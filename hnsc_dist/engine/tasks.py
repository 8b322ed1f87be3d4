"""The calls that statistics and methods make, whichever engine is in use."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, nullcontext
from contextvars import copy_context
from threading import Event
from typing import Any

import dask
import numpy as np

from hnsc_dist.engine.base import T, Task, abandoned, inside_task, one_by_one, one_native_thread, stop_if_abandoned
from hnsc_dist.engine.progress import progress_bar
from hnsc_dist.engine.resume import resumed, saves
from hnsc_dist.engine.select import current_engine


def map_tasks(
    task: Task[T], batches: Sequence[Any], *shared: Any, label: str, resumable: bool = False, memory: float = 0
) -> Iterator[T]:
    """Yield ``task(batch, *shared)`` for each batch, in order. Shared inputs travel once and must not be changed.

    Inside a task the batches run one after another: the outer map already fills the workers. `resumable` results, which
    must be arrays or tuples of them, are saved as a run's step goes. `memory` is the bytes that a task needs.
    """
    nested = inside_task.get()

    def run(remaining: Sequence[Any]) -> Generator[T]:
        if nested:
            return one_by_one(task, remaining, shared)
        return current_engine().map(task, remaining, shared, memory + sum(map(_size, shared)))

    results = resumed(run, batches, kept) if resumable and (kept := saves.get()) else run(batches)
    with closing(results), nullcontext(lambda _: None) if nested else progress_bar(label, len(batches)) as advance:
        for result in results:
            stop_if_abandoned()
            advance(1)
            yield result


def overlapped(step: Callable[[Any], T], jobs: Sequence[Any]) -> Iterator[T]:
    """Yield ``step(job)`` as each ends. Two run at once in this process: one's tasks fill the other's serial parts."""
    if len(jobs) < 2 or current_engine().has_one_worker:
        yield from map(step, jobs)
        return
    pool, stop = ThreadPoolExecutor(2), Event()

    def run(job: Any) -> T:
        abandoned.set(stop)
        return step(job)

    # BLAS's limit is global, so the step that ends first would otherwise lift it for the other.
    with one_native_thread("blas"):
        try:
            for done in as_completed([pool.submit(copy_context().run, run, job) for job in jobs]):
                yield done.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _size(value: Any) -> int:
    """A task is taken to need a working copy of each shared array."""
    return value.nbytes if isinstance(value, np.ndarray) else 0


def compute(*graphs: Any, whole: bool = False) -> tuple[Any, ...]:
    """Evaluate lazy arrays together, so that they share their reads.

    Values that this process needs `whole` it reads for itself: through Ray they would travel twice.
    """
    config = {"scheduler": "synchronous"} if inside_task.get() else current_engine().dask_config
    if whole and callable(config.get("scheduler")):
        config = {"scheduler": "threads"}
    # As arguments: Dask's own settings are global, and tasks in two threads would restore each other's.
    return tuple(dask.compute(*graphs, **config))


def batches(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def random_stream(seed: int, purpose: str, *index: int) -> np.random.Generator:
    """The stream of one resample, fold or permutation. It does not depend on which worker draws from it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*purpose.encode(), *index)))
