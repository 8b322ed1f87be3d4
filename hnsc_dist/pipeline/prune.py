"""Remove old runs, and the steps that only they or killed runs left behind. Nothing else is touched."""

import json
import re
import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

from hnsc_dist.engine import saved_batches
from hnsc_dist.errors import UserError
from hnsc_dist.pipeline import format_1, runs
from hnsc_dist.pipeline.runs import Manifest
from hnsc_dist.pipeline.steps import STEPS, archive_name
from hnsc_dist.sealed import ROOT, Seal, incoming_files
from hnsc_dist.storage import DRAFT, Folder, Uri

# What no run names may belong to one that is still going, or that will be resumed.
UNCLAIMED_DAYS = 7
_ENTRY = re.compile(r"(?P<key>[0-9a-f]{20})(?P<ending>\.json|-batches|-[0-9a-f]{8}(\.zip)?)")


def _entries(manifest: Manifest) -> set[str]:
    """What a run needs under ``steps/``."""
    if manifest.version == 1:
        stored = {format_1.prefix_of(step) for step in manifest.summary["steps"]}
        return stored | {f"{prefix.split('-')[0]}.json" for prefix in stored}
    return {name for record in manifest.records for name in (record.stored, f"{record.key}.json")}


def _record(file: Folder, key: str) -> dict[str, Any] | None:
    with suppress(ValueError, TypeError, KeyError):
        if (record := json.loads(file.read_if_there() or b""))["key"] == key:
            return dict(record)
    return None


def _cube_files(cube: Folder) -> list[str]:
    with suppress(UserError):
        if seal := Seal.read(cube):
            written = seal.inventory(cube).items()
            return [ROOT, *(path for path, found in written if found is None or found == (cube / path).checksum())]
    return []


def _written_by_runs(steps: Folder, name: str, listed: list[str]) -> list[str]:
    """The files of an entry that the product can be shown to have written. Format 1's manifests `listed` theirs."""
    match = _ENTRY.fullmatch(name)
    assert match
    entry, key, ending = steps / name, match["key"], match["ending"]
    if ending == ".json":
        return [name] if _record(entry, key) else []
    if ending.endswith(".zip"):
        return [name] if archive_name(key, entry.read_if_there() or b"") == name else []
    if ending == "-batches":
        inside = saved_batches(entry)
    else:
        record = _record(steps / f"{key}.json", key) or {}
        inside = record["files"] if record.get("prefix") == name else _cube_files(entry)
        inside = [*inside, *listed, *incoming_files(entry)]
    return [f"{name}/{path}" for path in set(inside).intersection(entry.files())]


def prune(out: Uri, *, keep: int) -> list[int]:
    """Remove a folder's older runs, and the steps that only they used. The latest result of everything stays.

    Parameters
    ----------
    out
        The folder of `run` or `predict`: a path or an ``s3://`` address.
    keep
        How many of the newest runs stay.

    Returns
    -------
    list of int
        The numbers of the runs removed.

    Examples
    --------
    >>> for _ in range(2):
    ...     _ = hd.run(study, "results", methods=["iwhmb"])
    >>> hd.prune("results", keep=1)
    [1]
    """
    folder = Folder(out)
    if keep < 1:
        raise UserError(f"keep must be 1 or more, not {keep}.")
    if not (numbers := runs.run_numbers(folder)):
        raise UserError(f"{out} has no finished run. Name the folder that 'hnsc-dist run' wrote.")
    kept = [runs.read_manifest(folder, number) for number in numbers[-keep:]]
    older = list(runs.readable_manifests(folder, numbers[:-keep]))
    if kept[-1].version == 1:
        # There an older run can be the only one that names a method's or a cancer's latest result.
        needed = {record.run for record in format_1.latest_analyses(folder).values()}
        kept += [manifest for manifest in older if manifest.number in needed]
        older = [manifest for manifest in older if manifest.number not in needed]
    wanted, old = (set[str]().union(*map(_entries, manifests)) for manifests in (kept, older))
    listed = defaultdict(list)
    for manifest in older:
        for path, prefix in manifest.prefixes.items():
            listed[prefix].append(path)
    steps, cutoff = folder / STEPS, time.time() - UNCLAIMED_DAYS * 86_400
    names = steps.names()
    unwanted = [name for name in names if _ENTRY.fullmatch(name) and name not in wanted]
    files = {
        name: _written_by_runs(steps, name, listed[name])
        for name in unwanted
        if name in old or (steps / name).last_written() < cutoff
    }
    drafts = [name for name in names if DRAFT.fullmatch(name) and (steps / name).last_written() < cutoff]
    steps.remove_files(drafts)
    folder.remove_files(runs.manifest_path(manifest.number) for manifest in older)
    # Records go before the files that they name, so no run takes up a step that is half gone.
    for name in sorted(files, key=lambda name: not name.endswith(".json")):
        steps.remove_files(files[name])
    return [manifest.number for manifest in older]
