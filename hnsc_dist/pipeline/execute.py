"""Carry out one step, in this process or on a worker, which then reads and writes for itself."""

import logging
from dataclasses import dataclass
from time import perf_counter

from hnsc_dist.cube.cohort import cohort
from hnsc_dist.cube.store import open_cube
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.base import Result
from hnsc_dist.methods.models import Model
from hnsc_dist.pipeline.files import read_tables, write_result
from hnsc_dist.pipeline.plan import POOLED
from hnsc_dist.pipeline.registry import METHODS
from hnsc_dist.pipeline.steps import Record, Step, StepStore
from hnsc_dist.storage import Folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """Addresses rather than data, so that it is small to send. With a model, its steps predict."""

    cube: str
    out: str
    cancers: list[str]
    earlier: list[Record]
    model: Model | None = None


def _analyze(step: Step, job: Job, store: StepStore) -> Result:
    package, cube = METHODS[step.method].package, open_cube(job.cube)
    if job.model is not None:
        return job.model.predict(cohort(cube, step.scope))
    options = {"seed": step.depends_on["seed"], **step.depends_on["settings"]}
    if step.scope == POOLED and step.scope not in job.cancers:
        return package.discover(cohort(cube, job.cancers), **options)
    for record in job.earlier:
        if record["key"] == step.depends_on.get("pooled step"):
            if record["status"] != "done":
                raise (
                    Unsupported(record["reason"])
                    if record["status"] == "skipped"
                    else RuntimeError("the pooled step failed")
                )
            tables = read_tables(store.files_of(record), POOLED, step.method)
            options["pooled"] = package.Discovery.from_tables(tables, package.Settings(**step.depends_on["settings"]))
    return package.run(cohort(cube, step.scope), **options)


def execute(step: Step, job: Job) -> Record:
    started, store = perf_counter(), StepStore(Folder(job.out))
    prefix = store.fresh_prefix(step)
    with store.folder.scratch() as scratch:
        try:
            content = {"status": "done", **write_result(_analyze(step, job, store), step.scope, scratch)}
            (store.folder / prefix).receive(scratch)
        except Unsupported as reason:
            content = {"status": "skipped", "reason": str(reason)}
        except OSError:
            # Storage that is full or away would fail every other step too.
            raise
        except Exception as error:
            log.debug("%s of %s failed", step.method, step.scope, exc_info=True)
            content = {"status": "failed", "reason": f"{type(error).__name__}: {error}"}
    return store.finish(step, prefix, {**content, "seconds": round(perf_counter() - started, 3)})
