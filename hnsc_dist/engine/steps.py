"""A queue of steps: the most urgent start as there is room, and each is handed back as it ends."""

import heapq
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, Generic, NamedTuple, TypeVar

from hnsc_dist.engine.base import StepRunner, T
from hnsc_dist.engine.select import current_engine

Name = TypeVar("Name", bound=Hashable)


class _Waiting(NamedTuple):
    rank: tuple[float, int]
    name: Any
    step: Callable[[], Any]
    memory: float


class StepQueue(Generic[Name, T]):
    def __init__(self, runner: StepRunner) -> None:
        self._runner, self._arrivals = runner, count()
        self._waiting: list[_Waiting] = []
        self._started: dict[Any, _Waiting] = {}

    def add(self, name: Name, step: Callable[[], T], *, memory: float = 0, urgency: float = 0) -> None:
        """Steps may be added while the queue is being read."""
        heapq.heappush(self._waiting, _Waiting((-urgency, next(self._arrivals)), name, step, memory))

    def _start_what_fits(self) -> None:
        room = self._runner.room()
        while self._waiting:
            held = sum(step.memory for step in self._started.values())
            fits = len(self._started) < room.steps and held + self._waiting[0].memory <= room.memory
            # One step always starts. That is also what wakes a cluster without workers.
            if self._started and not fits:
                return
            first = heapq.heappop(self._waiting)
            self._started[self._runner.start(first.step)] = first

    def __iter__(self) -> Iterator[tuple[Name, T]]:
        while self._waiting or self._started:
            self._start_what_fits()
            for handle, result in self._runner.wait(list(self._started)).items():
                yield self._started.pop(handle).name, result


@contextmanager
def step_queue() -> Iterator[StepQueue[Any, Any]]:
    with current_engine().step_runner() as runner:
        yield StepQueue(runner)
