"""When a step's tasks ran, and how much of the step more workers cannot shorten."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import perf_counter, thread_time
from typing import NamedTuple


class Span(NamedTuple):
    """One task. Its start and end are by its node's clock."""

    started: float
    ended: float
    cpu_seconds: float


class Loop(NamedTuple):
    label: str
    tasks: list[Span]


@dataclass
class Stopwatch:
    loops: list[Loop] = field(default_factory=list)
    lent: float = 0
    """The CPU time that the step's own thread spent on tasks."""
    _wall: float = field(default_factory=perf_counter)
    _cpu: float = field(default_factory=thread_time)

    def read(self) -> dict[str, float]:
        """In the step's own thread. The chain is the serial time, and the longest task of each loop."""
        serial = thread_time() - self._cpu - self.lent
        loops = [[task.cpu_seconds for task in loop.tasks] for loop in self.loops if loop.tasks]
        times = {
            "seconds": perf_counter() - self._wall,
            "serial_seconds": serial,
            "task_seconds": sum(map(sum, loops)),
            "chain_seconds": serial + sum(map(max, loops)),
        }
        return {name: round(value, 3) for name, value in times.items()}


running_watch: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)


@contextmanager
def stopwatch() -> Iterator[Stopwatch]:
    token = running_watch.set(watch := Stopwatch())
    try:
        yield watch
    finally:
        running_watch.reset(token)
