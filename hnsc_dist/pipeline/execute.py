"""Carry out one step, in this process or on a worker, which then reads and writes for itself."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from time import perf_counter, thread_time
from typing import Any

from hnsc_dist.contracts.model import Model
from hnsc_dist.contracts.result import Result
from hnsc_dist.cube.cohort import Cohort, cohort
from hnsc_dist.cube.store import open_cube
from hnsc_dist.engine import Cancelled, saving_batches, this_node
from hnsc_dist.errors import Unsupported, UserError
from hnsc_dist.pipeline.files import read_tables, write_result
from hnsc_dist.pipeline.plan import POOLED
from hnsc_dist.pipeline.registry import METHODS
from hnsc_dist.pipeline.steps import Record, Step, StepStore
from hnsc_dist.storage import Folder, is_storage_error

log = logging.getLogger(__name__)
# The libraries, and as many copies of a cancer's widest layer as the hungriest step holds.
_BASE_BYTES, _COPIES = 10**9, 10
_MOST_FEATURES_HELD = 60_000


@dataclass(frozen=True)
class Job:
    """Addresses rather than data, so that it is small to send. With a model, the step predicts."""

    step: Step
    cube: str
    out: str
    cancers: list[str]
    pooled: Record | None
    names_from: str | None
    """The folder of the last run's same step, whose groups lend their names."""
    model: Model | None = None


def step_memory(one_cancer: Cohort) -> float:
    widest = max((one_cancer.cube[layer][layer].shape[1] for layer in one_cancer.layers), default=0)
    return _BASE_BYTES + _COPIES * 4 * len(one_cancer) * min(widest, _MOST_FEATURES_HELD)


def _analyze(job: Job, store: StepStore) -> Result:
    step, method, cube = job.step, METHODS[job.step.method], open_cube(job.cube)
    if job.model is not None:
        return job.model.predict(cohort(cube, step.scope))
    settings = step.depends_on["settings"]
    options: dict[str, Any] = {"seed": step.depends_on["seed"], **settings}
    if method.pooled and step.scope == POOLED and step.scope not in job.cancers:
        return method.pooled.run(cohort(cube, job.cancers), **options)
    if job.pooled:
        if job.pooled["status"] != "done":
            skipped = job.pooled["status"] == "skipped"
            raise Unsupported(job.pooled["reason"]) if skipped else RuntimeError("the pooled step failed")
        tables = read_tables(store.files_of(job.pooled), POOLED, step.method)
        package = import_module(f"hnsc_dist.methods.{method.name}")
        options["pooled"] = package.Discovery.from_tables(tables, method.settings(**settings))
    if method.numbers_groups and job.names_from:
        # Where the earlier files are gone, the groups are numbered afresh.
        with suppress(UserError):
            earlier = read_tables(Folder(job.out) / job.names_from, step.scope, step.method, ["patients"])
            options["earlier"] = earlier["patients"]
    return method.run(cohort(cube, step.scope), **options)


def execute(job: Job) -> Record:
    step, started, store = job.step, perf_counter(), StepStore(Folder(job.out))
    prefix, busy = store.fresh_prefix(step), thread_time()
    with store.folder.scratch(prefix) as scratch:
        try:
            with saving_batches(store.batches_of(step)):
                result = _analyze(job, store)
            content = {"status": "done", **write_result(result, step.scope, scratch)}
            (store.folder / prefix).receive(scratch)
        except Unsupported as reason:
            content = {"status": "skipped", "reason": str(reason)}
        except Exception as error:
            # Storage that is full or away would fail every other step too.
            if is_storage_error(error) or isinstance(error, Cancelled):
                raise
            log.debug("%s of %s failed", step.method, step.scope, exc_info=True)
            content = {"status": "failed", "reason": f"{type(error).__name__}: {error}"}
    # The time of this thread alone is the part of the step that more workers cannot shorten.
    times = {"seconds": round(perf_counter() - started, 3), "serial_seconds": round(thread_time() - busy, 3)}
    return store.finish(step, prefix, {**content, **times, "node": this_node()})
