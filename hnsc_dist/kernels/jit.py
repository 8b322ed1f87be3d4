"""How kernels are compiled: serial, without the GIL, and cached on disk."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from filelock import FileLock

from hnsc_dist.versions import source_digest

P = ParamSpec("P")
R = TypeVar("R")

# Sums may be reordered into SIMD lanes. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call."""
    return cast(Callable[P, R], numba.njit(**_OPTIONS)(function))


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """A helper that must become part of its caller's loop for that loop to vectorize."""
    return cast(Callable[P, R], numba.njit(forceinline=True, **_OPTIONS)(function))


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A function that Python calls, with positional arguments."""
    return _callable(function, _OPTIONS)


def exact_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A kernel whose arithmetic is done in the order written."""
    return _callable(function, _OPTIONS | {"fastmath": False})


def _cache_on_disk(compiled: Any, module: str) -> Path | None:
    """Returns the cache's folder; None where Numba finds none to write in, so that each process compiles."""
    try:
        compiled.enable_caching()
    except RuntimeError:
        return None
    # Numba stamps a kernel with its own file alone, though the helpers that it imports are compiled into it.
    index = compiled._cache._cache_file
    index._source_stamp = (index._source_stamp, source_digest(module))
    return Path(compiled.stats.cache_path)


def _callable(function: Callable[P, R], options: dict[str, Any]) -> Callable[P, R]:
    compiled = numba.njit(**options)(function)
    cache = _cache_on_disk(compiled, function.__module__)
    compile_unlocked = compiled.compile

    def compile_locked(types: Any) -> Any:
        # Numba's disk cache is not safe for processes that fill it at once, as Ray's workers would.
        with FileLock(cache / "compiling.lock", mode=0o666) if cache else nullcontext():
            return compile_unlocked(types)

    # Numba calls this when it meets new types of arguments.
    compiled.compile = compile_locked

    @wraps(function)
    def call(*args: Any) -> R:
        return cast(R, compiled(*args))

    return cast(Callable[P, R], call)
