"""The calls that statistics and methods make, whichever engine is in use."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import dask
import numpy as np
import pandas as pd

from hnsc_dist.engine.base import ALONE, T, Task, inside_task, stop_if_abandoned
from hnsc_dist.engine.progress import progress_bar
from hnsc_dist.engine.resume import resumed, saves
from hnsc_dist.engine.select import current_engine
from hnsc_dist.engine.timing import Loop, running_watch


def map_tasks(
    task: Task[T], batches: Sequence[Any], *shared: Any, label: str, resumable: bool = False, memory: float = 0
) -> Iterator[T]:
    """Yield ``task(batch, *shared)`` for each batch, in order. Shared inputs travel once and must not be changed.

    Inside a task the batches run one after another: the outer map already fills the workers. `resumable` results, which
    must be arrays or tuples of them, are saved as a run's step goes. `memory` is the bytes that a task needs, beyond a
    working copy of the shared inputs.
    """
    if inside_task.get():
        for batch in batches:
            stop_if_abandoned()
            yield task(batch, *shared)
        return
    loop = Loop(label, [])
    if watch := running_watch.get():
        watch.loops.append(loop)

    def run(remaining: Sequence[Any]) -> Generator[T]:
        with closing(current_engine().map(task, remaining, shared, memory + _size(shared))) as timed:
            for result, span in timed:
                loop.tasks.append(span)
                yield result

    results = resumed(run, batches, kept) if resumable and (kept := saves.get()) else run(batches)
    with closing(results), progress_bar(label, len(batches)) as advance:
        for result in results:
            stop_if_abandoned()
            advance(1)
            yield result


def _size(value: Any) -> int:
    """The bytes of the arrays and tables in it."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, pd.DataFrame):
        return 8 * value.size
    if isinstance(value, partial):
        return _size(value.args)
    if is_dataclass(value) and not isinstance(value, type):
        return _size(tuple(getattr(value, field.name) for field in fields(value)))
    if isinstance(value, dict):
        return _size(tuple(value.values()))
    return sum(map(_size, value)) if isinstance(value, tuple) else 0


def compute(*graphs: Any, whole: bool = False) -> tuple[Any, ...]:
    """Evaluate lazy arrays together, so that they share their reads. Values that it needs `whole`, a process reads."""
    config = ALONE if inside_task.get() else current_engine().dask_config(whole)
    # As arguments: Dask's own settings are global, and tasks in two threads would restore each other's.
    return tuple(dask.compute(*graphs, **config))


def batches(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def random_stream(seed: int, purpose: str, *index: int) -> np.random.Generator:
    """The stream of one resample, fold or permutation. It does not depend on which worker draws from it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*purpose.encode(), *index)))
