"""The two failures that a user can act on, what stands in for a skipped result, and the wording that they share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class UserError(ValueError):
    """A mistake in the user's files or arguments. The message names the place and the remedy."""


class Unsupported(UserError):
    """A cohort cannot support an analysis. A run records the reason and goes on."""


@dataclass(frozen=True)
class Skipped:
    """Stands in for a part of a result that the data cannot support. It is false, and prints as its reason."""

    reason: str
    """Without a full stop, so that it can end any sentence."""

    def __bool__(self) -> Literal[False]:
        return False

    def __str__(self) -> str:
        return self.reason


def attempt(step: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T | Skipped:
    """The result of a step, or `Skipped` if it raises `Unsupported`."""
    try:
        return step(*args, **kwargs)
    except Unsupported as reason:
        return Skipped(str(reason).rstrip("."))


def listing(names: Iterable[object], most: int = 5) -> str:
    items = [str(name) for name in names]
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists the choices."""
    by_case = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_case, n=1)
    return f"Did you mean '{by_case[nearest[0]]}'?" if nearest else f"Choose from: {listing(by_case.values(), 40)}."
