"""Silence a library's warnings in one thread. ``warnings.catch_warnings`` would change them for every thread."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_silenced: ContextVar[tuple[type[Warning], ...]] = ContextVar("silenced", default=())


class _CoversWhatIsSilenced(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return type.__subclasscheck__(cls, category) or issubclass(category, _silenced.get())


class _Silenced(Warning, metaclass=_CoversWhatIsSilenced):
    """A filter applies to the subclasses of its category, and this one's are those that the thread has silenced."""


@contextmanager
def silenced(*categories: type[Warning]) -> Iterator[None]:
    warnings.simplefilter("ignore", _Silenced)
    token = _silenced.set(categories)
    try:
        yield
    finally:
        _silenced.reset(token)
