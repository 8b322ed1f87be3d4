"""Progress bars that appear only for work that lasts, and only where someone is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from time import monotonic

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

_QUIET_SECONDS = 1.0
_changing = Lock()


@cache
def _bars() -> Progress:
    """Steps that overlap share one display."""
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not (console.is_terminal or console.is_jupyter))


@contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar."""
    with _changing:
        bars, started = _bars(), monotonic()
        job = bars.add_task(escape(label), total=total, visible=False)

    def advance(amount: float) -> None:
        with _changing:
            bars.update(job, advance=amount, visible=(lasting := monotonic() - started > _QUIET_SECONDS))
            if lasting and not bars.live.is_started:
                bars.start()

    try:
        yield advance
    finally:
        with _changing:
            bars.remove_task(job)
            if bars.live.is_started and not any(task.visible for task in bars.tasks):
                bars.stop()
