"""Tasks and Dask graphs on a Ray cluster that this process has joined."""

from collections.abc import Generator, Sequence
from typing import Any

import ray
from botocore.exceptions import BotoCoreError
from ray.exceptions import RayError, RayTaskError
from ray.util.dask import ray_dask_get

from hnsc_dist.engine.base import T, Task, in_order, one_native_thread, run_task, stop_if_abandoned
from hnsc_dist.errors import UserError

# Ray reruns a task whose worker or node is lost; here also one whose storage failed. Spot nodes go often.
_RETRIES: dict[str, Any] = {"max_retries": 5, "retry_exceptions": [OSError, BotoCoreError]}


@ray.remote(num_cpus=1, **_RETRIES)
def _remote_task(task: Task[T], batch: Any, *shared: Any) -> T:
    with one_native_thread("blas"):
        return run_task(task, batch, *shared)


def _result(reference: Any) -> Any:
    try:
        # Ctrl-C reaches the main thread only, and a step in another must end before Ray is shut down.
        while not ray.wait([reference], timeout=0.2)[0]:
            stop_if_abandoned()
        return ray.get(reference)
    except RayTaskError as error:
        # Ray folds the worker's traceback into the message, which a user's mistake must not carry.
        if isinstance(error.cause, UserError | OSError):
            raise error.cause from None
        raise
    except RayError as error:
        raise OSError(f"The Ray cluster lost a task too often: {str(error).splitlines()[0]}") from None


class RayTasks:
    def __init__(self, description: str, workers: int | None) -> None:
        self.description = description
        self.workers = workers
        self.has_one_worker = (workers or ray.cluster_resources().get("CPU")) == 1
        self.dask_config: dict[str, Any] = {"scheduler": ray_dask_get}

    def map(self, task: Task[T], batches: Sequence[Any], shared: tuple[Any, ...], memory: float) -> Generator[T]:
        stored = [ray.put(value) for value in shared]
        # More tasks than cores: an autoscaler adds nodes only while tasks are waiting.
        window = self.workers or 16 * max(2, int(ray.cluster_resources().get("CPU", 0)))
        # A task that asks for more than any node has would wait for ever.
        largest = max(node["Resources"].get("memory", 0) for node in ray.nodes() if node["Alive"])
        sized = _remote_task.options(memory=int(min(memory, largest)))
        submitted = (sized.remote(task, batch, *stored) for batch in batches)
        yield from in_order(submitted, window=window, wait=_result, cancel=ray.cancel)
