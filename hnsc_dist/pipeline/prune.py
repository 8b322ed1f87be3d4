"""Remove old runs, and the steps that only they or killed runs left behind."""

import time

from hnsc_dist.errors import UserError
from hnsc_dist.pipeline import runs
from hnsc_dist.pipeline.steps import prefix_of, record_name
from hnsc_dist.storage import Folder, Uri

# What no run names may belong to one that is still going, or that will be resumed.
UNCLAIMED_DAYS = 7


def prune(out: Uri, *, keep: int) -> list[int]:
    """Keep the newest `keep` runs of a folder, and return the numbers of those removed."""
    folder = Folder(out)
    if keep < 1:
        raise UserError(f"keep must be 1 or more, not {keep}.")
    if not (numbers := runs.run_numbers(folder)):
        raise UserError(f"{out} has no finished run. Name the folder that 'hnsc-dist run' wrote.")
    named = {number: set(map(prefix_of, runs.steps_of(runs.read_manifest(folder, number)))) for number in numbers}
    removed, steps = numbers[:-keep], folder / "steps"
    wanted = set[str]().union(*(named[number] for number in numbers[-keep:]))
    old = set[str]().union(*(named[number] for number in removed)) - wanted
    wanted |= set(map(record_name, wanted)) | {runs.MARKER}
    old |= set(map(record_name, old)) - wanted
    for number in removed:
        runs.manifest_file(folder, number).remove()
    # Records go before the files that they name, so no run takes up a step that is half gone.
    for entry in sorted(set(steps.names()) - wanted, key=lambda entry: not entry.endswith(".json")):
        if entry in old or time.time() - (steps / entry).last_written() > UNCLAIMED_DAYS * 86_400:
            (steps / entry).remove()
    return removed
