"""The calls that statistics and methods make, whichever engine is in use."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import dask
import numpy as np

from hnsc_dist.engine.base import T, Task, inside_task
from hnsc_dist.engine.progress import progress_bar
from hnsc_dist.engine.select import current_engine


def map_tasks(task: Task[T], batches: Sequence[Any], *shared: Any, label: str) -> Iterator[T]:
    """Yield ``task(batch, *shared)`` for each batch, in order. Shared inputs travel once and must not be changed.

    Inside a task the batches run one after another: the outer map already fills the workers.
    """
    if inside_task.get():
        yield from (task(batch, *shared) for batch in batches)
        return
    with progress_bar(label, len(batches)) as advance, closing(current_engine().map(task, batches, shared)) as results:
        for result in results:
            advance(1)
            yield result


def compute(*graphs: Any) -> tuple[Any, ...]:
    """Evaluate lazy arrays together, so that they share their reads."""
    with dask.config.set({"scheduler": "synchronous"} if inside_task.get() else current_engine().dask_config):
        return tuple(dask.compute(*graphs))


def batches(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def random_stream(seed: int, purpose: str, *index: int) -> np.random.Generator:
    """The stream of one resample, fold or permutation. It does not depend on which worker draws from it."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*purpose.encode(), *index)))
