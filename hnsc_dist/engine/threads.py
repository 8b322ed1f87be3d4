"""The default engine: threads in this process. It opens no port."""

from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event, Semaphore
from typing import Any

from dask.system import CPU_COUNT
from psutil import virtual_memory

from hnsc_dist.engine.base import T, Task, abandoned, in_order, one_native_thread, run_task


class Threads:
    def __init__(self, workers: int | None = None) -> None:
        self.workers = workers or CPU_COUNT
        self.has_one_worker, self._free_workers = self.workers == 1, Semaphore(self.workers)
        self.description = f"threads, {self.workers} worker(s)"
        # No scheduler is named, so that a notebook's dask.distributed client takes the reductions.
        self.dask_config: dict[str, Any] = {"num_workers": self.workers}

    def _run(self, task: Task[T], batch: Any, shared: tuple[Any, ...]) -> T:
        """Maps that overlap share the workers."""
        with self._free_workers:
            return run_task(task, batch, *shared)

    def map(self, task: Task[T], batches: Sequence[Any], shared: tuple[Any, ...], memory: float) -> Generator[T]:
        workers, stop = int(min(self.workers, max(1, virtual_memory().total // max(memory, 1)))), Event()
        with (
            one_native_thread("blas"),
            ThreadPoolExecutor(workers, initializer=abandoned.set, initargs=(stop,)) as pool,
        ):
            submitted = (pool.submit(self._run, task, batch, shared) for batch in batches)
            try:
                # Long tasks differ most in length, so the queue must not run dry behind one of them.
                yield from in_order(submitted, window=16 * workers, wait=Future.result, cancel=Future.cancel)
            finally:
                stop.set()
