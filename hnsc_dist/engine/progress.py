"""A progress bar that appears only for work that lasts, and only where someone is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

_QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar."""
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not (console.is_terminal or console.is_jupyter))
    job = bar.add_task(escape(label), total=total)
    started = monotonic()

    def advance(amount: float) -> None:
        bar.advance(job, amount)
        if not bar.live.is_started and monotonic() - started > _QUIET_SECONDS:
            bar.start()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
