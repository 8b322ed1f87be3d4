"""Run methods on a study or a cube, reusing what is finished, and publish the result."""

from collections.abc import Sequence

from hnsc_dist.errors import UserError
from hnsc_dist.pipeline.plan import plan
from hnsc_dist.pipeline.registry import checked_options, choose
from hnsc_dist.pipeline.workspace import Run, Workspace
from hnsc_dist.storage import Uri


def run(
    source: Uri,
    out: Uri,
    *,
    methods: Sequence[str] | None = None,
    cancers: Sequence[str] | None = None,
    protocol: str | None = None,
    seed: int = 0,
) -> Run:
    """Run `methods` (by default all) on `cancers` (by default all) of a study file or a cube, into the folder `out`.

    A step that a cancer cannot support is skipped, and one that fails is recorded; neither ends the run.
    """
    chosen = choose([methods] if isinstance(methods, str) else methods)
    if seed < 0:
        raise UserError(f"The seed must be 0 or more, not {seed}.")
    if protocol not in (None, "default", "paper"):
        raise UserError(f"The protocol must be 'default' or 'paper', not '{protocol}'.")
    work = Workspace("run", source, out, cancers)
    given, overrides = checked_options(work.study["methods"], str(source)), {"protocol": protocol} if protocol else {}
    stages = plan(work.cohort, chosen, {method.name: given.get(method.name, {}) | overrides for method in chosen}, seed)
    for steps in stages:
        work.carry_out(steps)
    return work.publish(seed, {step.method: step.depends_on["settings"] for steps in stages for step in steps})
