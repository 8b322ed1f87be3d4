"""Run methods on a study or a cube, reusing what is finished, and publish the result; or only say what would run."""

from collections.abc import Sequence
from typing import Literal, overload

import pandas as pd

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import UserError
from hnsc_dist.pipeline.plan import plan_analyses
from hnsc_dist.pipeline.plan_validation import plan_validations
from hnsc_dist.pipeline.records import Record, Status, Step
from hnsc_dist.pipeline.registry import METHODS, checked_options, choose
from hnsc_dist.pipeline.study import source_name
from hnsc_dist.pipeline.workspace import Run, Workspace, workspace
from hnsc_dist.readers.study_file import StudySource
from hnsc_dist.storage import Uri


def _why(step: Step, earlier: Record | None) -> str:
    if earlier is None:
        return "not in the last run"
    before, now = earlier.depends_on, step.depends_on
    if before.get("libraries") is None:
        return "it is from an earlier release"
    if changed := [name for name in now | before if before.get(name) != now.get(name)]:
        return f"changed: {', '.join(changed)}"
    return "it failed last time" if earlier.status == Status.FAILED else "its files are gone or damaged"


def _to_compute(steps: list[Step], work: Workspace) -> pd.DataFrame:
    shown, finished = work.shown(), work.out.for_each(work.store.finished, steps)
    rows = [
        (step.place.scope, step.place.method, _why(step, shown.get(step.place)))
        for step, record in zip(steps, finished, strict=True)
        if record is None
    ]
    return pd.DataFrame(rows, columns=["cancer", "method", "why"])


@overload
def run(
    source: StudySource | Cohort,
    out: Uri,
    *,
    methods: Sequence[str] | None = ...,
    cancers: Sequence[str] | None = ...,
    protocol: str | None = ...,
    seed: int = ...,
    dry_run: Literal[False] = ...,
) -> Run: ...


@overload
def run(
    source: StudySource | Cohort,
    out: Uri,
    *,
    methods: Sequence[str] | None = ...,
    cancers: Sequence[str] | None = ...,
    protocol: str | None = ...,
    seed: int = ...,
    dry_run: Literal[True],
) -> pd.DataFrame: ...


def run(
    source: StudySource | Cohort,
    out: Uri,
    *,
    methods: Sequence[str] | None = None,
    cancers: Sequence[str] | None = None,
    protocol: str | None = None,
    seed: int = 0,
    dry_run: bool = False,
) -> Run | pd.DataFrame:
    """Run methods on a study or a cube, and write their tables, models and report.

    Finished steps are reused, and what the folder shows of other methods and cancers stays. A step that a cancer cannot
    support is skipped, and one that fails is recorded; neither ends the run.

    Parameters
    ----------
    source
        A study file, a cBioPortal folder or archive, a mapping with a study file's keys, a cube's address, or a
        cohort.
    out
        The folder to write: a path or an ``s3://`` address.
    methods, cancers
        By default all.
    protocol
        ``"paper"`` gives each paper's exact settings.
    seed
        Of every random draw.
    dry_run
        Write nothing, and return a table of the analyses that would be computed, and why.

    Returns
    -------
    Run
        With `findings`, `changes` since the last run, the `failed` steps, and the `summary`.

    Examples
    --------
    >>> hd.run(study, "results", methods=["iwhmb"]).failed
    []
    """
    chosen = choose([methods] if isinstance(methods, str) else methods)
    if seed < 0:
        raise UserError(f"The seed must be 0 or more, not {seed}.")
    if protocol not in (None, "default", "paper"):
        raise UserError(f"The protocol must be 'default' or 'paper', not '{protocol}'.")
    with workspace("run", source, out, cancers, read_only=dry_run) as work:
        given = checked_options(work.study["methods"], source_name(source))
        options = {name: given.get(name, {}) | ({"protocol": protocol} if protocol else {}) for name in METHODS}
        outside = {
            (method.name, key): work.outside(key, named)
            for method in chosen
            for key in method.outside
            if (named := options[method.name].get(key))
        }
        planned = plan_analyses(work.cube, work.cohort, chosen, options, seed, outside)
        settings = {analysis.step.place.method: analysis.step.depends_on["settings"] for analysis in planned}
        planned += plan_validations(work.cube, work.cohort, planned, work.shown())
        if dry_run:
            return _to_compute([analysis.step for analysis in planned], work)
        return work.run(planned, seed, settings)
