"""Which engine is in use."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache

import dask

from hnsc_dist.engine.base import Engine, chosen_engine
from hnsc_dist.engine.ray_cluster import joined_ray, private_ray
from hnsc_dist.engine.threads import Threads
from hnsc_dist.errors import UserError

_until_exit = ExitStack()


def _open(ray: str | None, workers: int | None) -> AbstractContextManager[Engine]:
    if workers is not None and workers < 1:
        raise UserError(f"workers must be 1 or more, not {workers}.")
    if ray == "local":
        return private_ray(workers)
    # Ray's job server sets this variable for the job's entry point.
    if ray is not None or "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ:
        return joined_ray(ray or "auto", workers)
    return nullcontext(Threads(workers))


@contextmanager
def use_engine(*, ray: str | None = None, workers: int | None = None) -> Iterator[None]:
    """Run the tasks and Dask graphs of a ``with`` block on one engine. Results are the same on all of them.

    Parameters
    ----------
    ray
        ``"local"`` starts a private Ray on loopback; ``"auto"`` or an address joins a cluster.
        The default is threads or, inside a Ray job, that job's cluster.
    workers
        Tasks that run at once. The default is every core.

    Returns
    -------
    context manager
        A private Ray is shut down when the block ends.

    Examples
    --------
    >>> with hd.use_engine(workers=1):
    ...     screen = hd.stats.cox_screen(x, outcome["time"], outcome["event"])
    """
    with _open(ray, workers) as engine, dask.config.set(engine.dask_config()):
        token = chosen_engine.set(engine)
        try:
            yield
        finally:
            chosen_engine.reset(token)


@cache
def _default_engine() -> Engine:
    return _until_exit.enter_context(_open(None, None))


def current_engine() -> Engine:
    return chosen_engine.get() or _default_engine()


def describe_engine() -> str:
    return current_engine().description


def this_node() -> str:
    """The start of the ID of the Ray node that this process is on; empty without Ray."""
    ray = sys.modules.get("ray")
    return str(ray.get_runtime_context().get_node_id())[:8] if ray and ray.is_initialized() else ""
