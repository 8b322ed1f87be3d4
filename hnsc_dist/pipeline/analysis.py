"""The work of the steps that read the cube for a method: an analysis, or a prediction."""

from contextlib import ExitStack, suppress
from typing import Any

from hnsc_dist.contracts.method import Reads
from hnsc_dist.contracts.model import Model
from hnsc_dist.errors import Unsupported
from hnsc_dist.frames import to_frame
from hnsc_dist.pipeline.files import result_output, stored_groups, stored_result
from hnsc_dist.pipeline.reading import PinnedCube
from hnsc_dist.pipeline.records import Output, Place, Record, Status, Step
from hnsc_dist.pipeline.registry import METHODS
from hnsc_dist.pipeline.steps import Damaged, StepStore

OF_OUTSIDE = Reads(knowledge=())
"""What a step sees of a further cube that its settings name."""


def _needed_result(store: StepStore, record: Record) -> Any:
    if record.status == Status.SKIPPED:
        raise Unsupported(record.reason)
    if record.status == Status.FAILED:
        raise RuntimeError(f"it needs {record.place.name} of {record.place.scope}, which failed")
    return stored_result(store, record)


def analyze(
    step: Step,
    cube: PinnedCube,
    cancers: list[str],
    store: StepStore,
    needs: dict[str, Record],
    earlier: Record | None,
    outside: dict[str, PinnedCube],
) -> Output:
    """`needs` and `outside` are by keyword of the method's `run`.

    `earlier` is the last result here, whose groups lend their names.
    """
    method = METHODS[step.place.method]
    # A step on several cancers is the pooled one.
    part = method.pooled if method.pooled and len(cancers) > 1 else method
    options = {"seed": step.depends_on["seed"], **step.depends_on["settings"]}
    declared = method.needs(method.settings.model_construct(**step.depends_on["settings"]))
    for keyword, record in needs.items():
        if not (record.status == Status.SKIPPED and declared[keyword].optional):
            options[keyword] = _needed_result(store, record)
    if part is method and method.numbers_groups and earlier and earlier.stored:
        # Where the earlier files are gone, the groups are numbered afresh.
        with suppress(Damaged, KeyError):
            options["earlier"] = to_frame(stored_groups(store, earlier)["patients"])
    with cube.reading(cancers, part.reads) as cohort, ExitStack() as stack:
        for keyword, other in outside.items():
            options[keyword] = stack.enter_context(other.reading(other.everyone.cancers, OF_OUTSIDE))
        return result_output(part.run(cohort, **options), step.place)


def score(place: Place, cube: PinnedCube, model: Model, options: dict[str, Any]) -> Output:
    with cube.reading([place.scope], Reads()) as cohort:
        return result_output(model.predict(cohort, **options), place)
