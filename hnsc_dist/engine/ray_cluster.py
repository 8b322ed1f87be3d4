"""Start a private Ray that talks to loopback only, or join a cluster."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dask.system import CPU_COUNT

from hnsc_dist.engine.base import Engine
from hnsc_dist.environment import variables
from hnsc_dist.errors import UserError

_PRIVATE_SETTINGS = {
    # Despite its name this acts on Linux: services bind loopback, and Ray probes no route for its own address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AUTH_MODE": "token",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
}
# Ray reads its token once a process, so every private cluster of this process must share one.
_TOKEN = secrets.token_hex(32)


def _home() -> Path:
    """Unlike ``Path.home``, no error for a user ID that has neither HOME nor a passwd entry."""
    return Path(os.path.expanduser("~"))  # noqa: PTH111


def private_environment(home: Path) -> dict[str, str]:
    """Fill `home` and return the variables for a Ray head that asks no outside address for anything."""
    # Without this file the head asks the cloud metadata addresses where it runs, even with usage stats off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    for name in (".aws", ".cache"):
        if (_home() / name).exists():
            (home / name).symlink_to(_home() / name)
    bypass = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1,localhost"]))
    return {
        **_PRIVATE_SETTINGS,
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_AUTH_TOKEN": _TOKEN,
        "no_proxy": bypass,
        "NO_PROXY": bypass,
    }


@contextmanager
def private_ray(workers: int | None) -> Iterator[Engine]:
    workers = workers or CPU_COUNT
    with ExitStack() as stack:
        # Socket paths are limited to about 100 bytes, which a deep TMPDIR would exceed.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)))
        real_home = str(_home())
        stack.enter_context(variables(private_environment(home)))
        import ray
        from ray._private import ray_constants

        from hnsc_dist.engine.ray_tasks import RayTasks

        if ray.is_initialized():
            raise UserError("Ray is already running in this process. Use ray='auto' to run on it.")
        # Ray reads the loopback setting on import, which the user's own code may have done already.
        stack.callback(setattr, ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER)
        ray_constants.ENABLE_RAY_CLUSTER = False
        stack.callback(ray.shutdown)
        ray.init(
            address="local",
            num_cpus=workers,
            num_gpus=0,
            include_dashboard=False,
            logging_level=logging.ERROR,
            _temp_dir=str(home),
        )
        # Ray's processes keep the private home. Here "~" must not name a folder that is about to be deleted.
        os.environ["HOME"] = real_home
        yield RayTasks(f"private Ray, {workers} worker(s)", None)


@contextmanager
def joined_ray(address: str, workers: int | None) -> Iterator[Engine]:
    import ray

    from hnsc_dist.engine.ray_tasks import RayTasks

    with ExitStack() as stack:
        if not ray.is_initialized():
            try:
                ray.init(address=address, logging_level=logging.ERROR)
            except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
                raise UserError(
                    f"Cannot join a Ray cluster at '{address}': {str(error).splitlines()[0]} "
                    "Check the address and RAY_AUTH_TOKEN, or use '--ray local'."
                ) from None
            stack.callback(ray.shutdown)
        yield RayTasks("Ray cluster", workers)
