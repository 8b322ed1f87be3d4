"""The default engine: one pool of threads in this process, for steps and tasks alike. It opens no port."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import Context
from functools import partial
from threading import Event
from typing import Any

from dask.system import CPU_COUNT
from psutil import virtual_memory

from hnsc_dist.engine.base import ALONE, Room, T, Task, abandoned, blas_limited, inside_step, run_step, run_task
from hnsc_dist.engine.timing import Span

# Long tasks differ most in length, so the queue must not run dry behind one of them.
_TASKS_AHEAD_A_WORKER = 16


def _until(stop: Event, work: Callable[[], T]) -> T:
    abandoned.set(stop)
    return work()


class _Offer:
    """A task in the pool's queue, which its step may take back until a worker starts it."""

    def __init__(self, pool: ThreadPoolExecutor, work: Callable[[], Any], stop: Event) -> None:
        # A canceled future stays in the queue for a while, and must not keep the task's data alive.
        self._work = [work]
        self.future = pool.submit(Context().run, _until, stop, self._run)

    def _run(self) -> Any:
        return self._work.pop()()

    def do_here(self) -> None:
        if self.future.cancel():
            done: Future[Any] = Future()
            # An error waits for its turn, as it would have on another worker.
            try:
                done.set_result(self._run())
            except Exception as error:
                done.set_exception(error)
            self.future = done

    def withdraw(self) -> None:
        if self.future.cancel():
            self._work.clear()
        else:
            wait([self.future])


class _Steps:
    def __init__(self, engine: "Threads") -> None:
        self._engine, self.stop = engine, Event()
        self.futures: set[Future[Any]] = set()

    def room(self) -> Room:
        # One more than can run, so that a worker finds its next step at once.
        return Room(self._engine.workers + 1, self._engine.memory)

    def start(self, step: Callable[[], Any]) -> Future[Any]:
        future = self._engine.pool.submit(Context().run, _until, self.stop, partial(run_step, self._engine, step))
        self.futures.add(future)
        return future

    def wait(self, started: list[Any]) -> dict[Any, Any]:
        self._engine.steps = len(started)
        ended = wait(started, return_when=FIRST_COMPLETED).done
        self.futures -= ended
        return {future: future.result() for future in ended}


class Threads:
    def __init__(self, workers: int | None = None) -> None:
        self.workers, self.memory = workers or CPU_COUNT, virtual_memory().total
        self.description = f"threads, {self.workers} worker(s)"
        self.pool = ThreadPoolExecutor(self.workers)
        self.steps = 0
        """Started and not finished."""

    @property
    def _all_are_busy(self) -> bool:
        """With steps, each of which then does its own tasks: handing them over would only cost time."""
        return inside_step.get() and self.steps >= self.workers

    def dask_config(self, whole: bool = False) -> dict[str, Any]:
        if self._all_are_busy:
            return ALONE
        # No scheduler is named, so that a notebook's dask.distributed client takes the reductions.
        return {"num_workers": self.workers - (self.steps - 1 if inside_step.get() and self.steps else 0)}

    def map(
        self, task: Task[T], batches: Sequence[Any], shared: tuple[Any, ...], memory: float
    ) -> Generator[tuple[T, Span]]:
        fitting = max(1, int(self.memory // max(memory, 1)))
        window = _TASKS_AHEAD_A_WORKER * self.workers if fitting >= self.workers else fitting
        waiting, stop = deque(partial(run_task, task, batch, *shared) for batch in batches), Event()
        offers: deque[_Offer] = deque()
        with blas_limited():
            try:
                while waiting or offers:
                    if self._all_are_busy and not offers:
                        yield waiting.popleft()()
                        continue
                    while waiting and len(offers) < window and (not offers or not self._all_are_busy):
                        offers.append(_Offer(self.pool, waiting.popleft(), stop))
                    # A step holds a worker, so it works on its own tasks until the next in order is done.
                    for offer in offers if inside_step.get() else ():
                        if offers[0].future.done():
                            break
                        offer.do_here()
                    yield offers[0].future.result()
                    offers.popleft()
            finally:
                stop.set()
                for offer in reversed(offers):
                    offer.withdraw()

    @contextmanager
    def step_runner(self) -> Iterator[_Steps]:
        steps = _Steps(self)
        try:
            yield steps
        finally:
            steps.stop.set()
            wait([future for future in steps.futures if not future.cancel()])
            self.steps = 0
