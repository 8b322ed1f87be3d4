"""Steps, tasks and Dask graphs on a Ray cluster that this process has joined.

A step is a Ray task that submits further ones, and Ray lends out its CPU while it waits for them. How many it may have
in flight changes as steps end and nodes join, so the driver posts that number in Ray's key-value store.
"""

import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from contextvars import Context
from functools import cache, partial
from time import monotonic
from typing import Any, Generic

import ray
from botocore.exceptions import BotoCoreError
from ray.exceptions import RayError, RayTaskError
from ray.experimental import internal_kv

from hnsc_dist.engine.base import (
    ALONE,
    OtherCode,
    Room,
    T,
    Task,
    blas_limited,
    inside_step,
    run_step,
    run_task,
    stop_if_abandoned,
)
from hnsc_dist.engine.timing import Span
from hnsc_dist.versions import code_version, library_versions

# Ray reruns a task whose worker or node is lost; here also one whose storage failed. Spot nodes go often.
_RETRIES: dict[str, Any] = {"max_retries": 5, "retry_exceptions": [OSError, BotoCoreError]}
_SECONDS_BETWEEN_LOOKS = 0.25
# Results wait for those before them. This bounds the memory that they take, and the work that an early stop wastes.
_WINDOWS_AHEAD = 4
# A step that waits keeps its memory. If Ray reserved that, the tasks that it waits for might never fit. So only tasks
# reserve memory, and the driver starts no more steps than fill this share of the cluster's.
_SHARE_FOR_STEPS = 0.75


@cache
def _versions() -> dict[str, str]:
    return {"hnsc-dist": code_version(), **library_versions()}


def _require_same(versions: dict[str, str]) -> None:
    for name, wanted in versions.items():
        if (found := _versions().get(name)) != wanted:
            raise OtherCode(
                f"A Ray worker has {name} {found}, and the driver has {wanted}. Install the same on every node."
            )


def _task(versions: dict[str, str], task: Task[T], batch: Any, *shared: Any) -> tuple[T, Span]:
    _require_same(versions)
    with blas_limited():
        return run_task(task, batch, *shared)


def _step(versions: dict[str, str], step: Callable[[], T], description: str, board: str) -> T:
    _require_same(versions)
    return Context().run(run_step, RayTasks(description, None, board), step)


# Not as decorators, so that the functions travel by name, and it is the worker's code that answers for itself.
_remote_task: Any = ray.remote(num_cpus=1, **_RETRIES)(_task)
_remote_step: Any = ray.remote(num_cpus=1, scheduling_strategy="SPREAD", **_RETRIES)(_step)


def _result(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except RayTaskError as error:
        # Ray folds the worker's traceback into the message. As a note, it leaves the message what it is on threads.
        cause = error.cause
        cause.add_note(f"On a Ray worker:\n{error}")
    except RayError as error:
        raise OSError(f"The Ray cluster lost a task too often: {str(error).splitlines()[0]}") from None
    # Outside the handler, or Ray's error would be its context, and that cannot travel on from a step.
    raise cause


class _Recent(Generic[T]):
    """An answer of the cluster's, asked for again only when it is old."""

    def __init__(self, ask: Callable[[], T]) -> None:
        self._ask, self._asked = ask, -float("inf")

    def __call__(self) -> T:
        if monotonic() - self._asked > _SECONDS_BETWEEN_LOOKS:
            self._answer, self._asked = self._ask(), monotonic()
        return self._answer


def _working_nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]


class _Steps:
    def __init__(self, engine: "RayTasks") -> None:
        self._engine, self.board, self._posted = engine, f"hnsc-dist-{uuid.uuid4().hex}", -1
        self.unfinished: set[Any] = set()

    def room(self) -> Room:
        memory = sum(node.get("memory", 0) for node in self._engine.nodes())
        # More steps than cores: an autoscaler adds nodes only while some are waiting.
        return Room(self._engine.workers or 2 * self._engine.cpus, _SHARE_FOR_STEPS * memory)

    def start(self, step: Callable[[], Any]) -> Any:
        reference = _remote_step.remote(_versions(), step, self._engine.description, self.board)
        self.unfinished.add(reference)
        return reference

    def _window(self, steps: int) -> int:
        """0 where every worker has a step, which then does its own tasks: handing them over would only cost time."""
        if self._engine.workers:
            share = self._engine.workers // steps
            return share if share > 1 else 0
        return 0 if steps >= max(self._engine.cpus, 2) else 2 * self._engine.cpus

    def wait(self, started: list[Any]) -> dict[Any, Any]:
        if (window := self._window(len(started))) != self._posted:
            internal_kv._internal_kv_put(self.board, str(window))
            self._posted = window
        ended = ray.wait(started, timeout=_SECONDS_BETWEEN_LOOKS)[0]
        self.unfinished.difference_update(ended)
        return {reference: _result(reference) for reference in ended}


class RayTasks:
    def __init__(self, description: str, workers: int | None, board: str = "") -> None:
        """`workers` limits what runs at once. Inside a step, `board` is where the driver posts the step's window."""
        self.description, self.workers = description, workers
        self.nodes = _Recent(_working_nodes)
        self._posted_window = _Recent(partial(internal_kv._internal_kv_get, board))

    @property
    def cpus(self) -> int:
        return int(sum(node["CPU"] for node in self.nodes()))

    def _window(self) -> int:
        """How many tasks of one loop may be unfinished."""
        if inside_step.get():
            return int(self._posted_window() or 0)
        return self.workers or 2 * max(1, self.cpus)

    def dask_config(self, whole: bool = False) -> dict[str, Any]:
        if inside_step.get() and (whole or not self._window()):
            return ALONE
        if whole:
            # Through Ray they would travel twice.
            return {"scheduler": "threads"}
        from ray.util.dask import ray_dask_get

        return {"scheduler": ray_dask_get}

    def _submitter(self, task: Task[T], shared: tuple[Any, ...], memory: float) -> Callable[[Any], Any]:
        stored = [ray.put(value) for value in shared]
        # A task that asks for more than any node has would wait for ever.
        largest = max((node.get("memory", 0) for node in self.nodes()), default=0)
        sized = _remote_task.options(memory=int(min(memory, largest)))
        return lambda batch: sized.remote(_versions(), task, batch, *stored)

    def map(
        self, task: Task[T], batches: Sequence[Any], shared: tuple[Any, ...], memory: float
    ) -> Generator[tuple[T, Span]]:
        submitter, waiting = cache(lambda: self._submitter(task, shared, memory)), deque(batches)
        unread: deque[Any] = deque()
        unfinished: list[Any] = []
        try:
            while waiting or unread:
                window = self._window()
                if inside_step.get() and not unread and (not window or len(waiting) == 1):
                    yield run_task(task, waiting.popleft(), *shared)
                    continue
                while waiting and len(unfinished) < window and len(unread) < _WINDOWS_AHEAD * window:
                    unread.append(submitter()(waiting.popleft()))
                    unfinished.append(unread[-1])
                if unread[0] in unfinished:
                    unfinished = ray.wait(unfinished, timeout=_SECONDS_BETWEEN_LOOKS)[1]
                    stop_if_abandoned()
                else:
                    yield _result(unread.popleft())
        finally:
            for reference in unfinished:
                ray.cancel(reference)

    @contextmanager
    def step_runner(self) -> Iterator[_Steps]:
        steps = _Steps(self)
        try:
            yield steps
        finally:
            for reference in steps.unfinished:
                ray.cancel(reference)
            internal_kv._internal_kv_del(steps.board)
