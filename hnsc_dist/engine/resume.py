"""Finished batches of a step's long loops, kept so that a killed step goes on where it stopped.

A step always makes the same loops in the same order, so a loop is known by its number.
"""

import io
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from time import monotonic
from typing import Any
from zipfile import BadZipFile

import numpy as np

from hnsc_dist.storage import Folder

SECONDS_BETWEEN_SAVES = 10.0


@dataclass(frozen=True)
class Saves:
    folder: Folder
    loops: Iterator[int] = field(default_factory=count)


saves: ContextVar[Saves | None] = ContextVar("saves", default=None)


@contextmanager
def saving_batches(folder: Folder | None) -> Iterator[None]:
    token = saves.set(None if folder is None else Saves(folder))
    try:
        yield
    finally:
        saves.reset(token)


def saved_batches(folder: Folder) -> list[str]:
    return [name for name in folder.files() if re.fullmatch(r"\d+-\d+\.npz", name)]


def forget_batches(folder: Folder) -> None:
    """Another run may be adding to them. What stays is pruned later."""
    parent, _, name = folder.address.rpartition("/")
    with suppress(OSError):
        Folder(parent).remove_files(f"{name}/{file}" for file in saved_batches(folder))


def _packed(results: list[Any]) -> bytes:
    """Each result is a number, an array, or a tuple of them."""
    sizes = [len(result) if isinstance(result, tuple) else 0 for result in results]
    parts = [part for result in results for part in (result if isinstance(result, tuple) else [result])]
    np.savez(packed := io.BytesIO(), np.array(sizes), *parts, allow_pickle=False)
    return packed.getvalue()


def _unpacked(content: bytes) -> list[Any]:
    with np.load(io.BytesIO(content)) as stored:
        parts = (stored[name][()] for name in stored.files)
        return [tuple(next(parts) for _ in range(size)) if size else next(parts) for size in next(parts)]


def resumed(run: Callable[[Sequence[Any]], Generator[Any]], batches: Sequence[Any], kept: Saves) -> Generator[Any]:
    loop, done = next(kept.loops), 0
    while True:
        try:
            results = _unpacked((kept.folder / f"{loop}-{done}.npz").read_bytes())
        except (FileNotFoundError, BadZipFile, ValueError, EOFError):
            break
        yield from results
        done += len(results)
    unsaved, last = [], monotonic()
    with closing(run(batches[done:])) as fresh:
        for result in fresh:
            unsaved.append(result)
            if monotonic() - last >= SECONDS_BETWEEN_SAVES:
                # Another run that finishes this step removes the folder.
                with suppress(FileNotFoundError):
                    (kept.folder / f"{loop}-{done}.npz").write_bytes(_packed(unsaved))
                done, unsaved, last = done + len(unsaved), [], monotonic()
            yield result
