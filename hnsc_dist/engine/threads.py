"""The default engine: threads in this process. It opens no port."""

from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from dask.system import CPU_COUNT

from hnsc_dist.engine.base import T, Task, in_order, one_native_thread, run_task


class Threads:
    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or CPU_COUNT
        self.description = f"threads, {self.workers} worker(s)"
        # No scheduler is named, so that a notebook's dask.distributed client takes the reductions.
        self.dask_config: dict[str, Any] = {"num_workers": self.workers}

    def map(self, task: Task[T], batches: Sequence[Any], shared: tuple[Any, ...]) -> Generator[T]:
        with one_native_thread("blas"), ThreadPoolExecutor(self.workers) as pool:
            submitted = (pool.submit(run_task, task, batch, *shared) for batch in batches)
            yield from in_order(submitted, window=4 * self.workers, wait=Future.result, cancel=Future.cancel)
