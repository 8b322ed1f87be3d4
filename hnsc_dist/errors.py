"""The two failures that a user can act on, and the wording that they share."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake in the user's files or arguments. The message names the place and the remedy."""


class Unsupported(UserError):
    """A cohort cannot support an analysis. A run records the reason and goes on."""


def listing(names: Iterable[object], most: int = 5) -> str:
    items = [str(name) for name in names]
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists the choices."""
    by_case = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_case, n=1)
    return f"Did you mean '{by_case[nearest[0]]}'?" if nearest else f"Choose from: {listing(by_case.values(), 40)}."
