"""Carry out one step, unless it is finished already. The worker that does so reads and writes for itself."""

import json
import traceback
from typing import Any

from hnsc_dist.engine import Cancelled, OtherCode, forget_batches, saving_batches, stopwatch, this_node
from hnsc_dist.errors import Unsupported
from hnsc_dist.pipeline.records import Job, Record, Status
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.sealed import Replaced
from hnsc_dist.storage import Folder, checksum, is_storage_error

TASKS = "tasks.json"


def _outcome(job: Job, store: StepStore, loops: list[Any]) -> dict[str, Any]:
    batches = store.batches_of(job.step)
    try:
        with saving_batches(batches):
            output = job.work()
    except Unsupported as why:
        return {"status": Status.SKIPPED, "reason": str(why)}
    except Replaced:
        forget_batches(batches)
        raise
    except Exception as error:
        # These would fail every other step too.
        if is_storage_error(error) or isinstance(error, Cancelled | OtherCode):
            raise
        reason = f"{type(error).__name__}: {error}"
        return {"status": Status.FAILED, "reason": reason, "traceback": traceback.format_exc()}
    return {
        "status": Status.DONE,
        "stored": store.store(job.step, output.published | output.private | {TASKS: json.dumps(loops).encode()}),
        "files": {path: checksum(content) for path, content in output.published.items()},
        "findings": output.findings,
        "section": output.section,
    }


def execute(job: Job, out: str) -> Record:
    step, store = job.step, StepStore(Folder(out))
    if finished := store.finished(step):
        return finished
    with stopwatch() as watch:
        outcome = _outcome(job, store, watch.loops)
    record = Record(
        place=step.place, key=step.key, depends_on=step.depends_on, times=watch.read(), node=this_node(), **outcome
    )
    # A failure may be passing, so it is tried again next time.
    if record.status != Status.FAILED:
        store.finish(record)
        forget_batches(store.batches_of(step))
    return record
