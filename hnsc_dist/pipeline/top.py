"""The files at the top of a folder: a copy of its newest run, for people and for other programs.

A file there is overwritten or removed only if it is, byte for byte, one that a run published. Any other that is in the
way is set aside, so a damaged table is repaired and an edited one is not lost.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from hnsc_dist.engine import map_tasks
from hnsc_dist.pipeline import runs
from hnsc_dist.pipeline.records import Record, json_bytes
from hnsc_dist.pipeline.runs import SUMMARY, Manifest
from hnsc_dist.pipeline.steps import STEPS, StepStore
from hnsc_dist.storage import Folder, checksum

_STEPS_A_TASK = 8
Written = dict[str, set[str | None]]


def _written(out: Folder, manifests: Iterable[Manifest], only: Collection[str] | None = None) -> Written:
    """By path, the checksums of what these runs published."""
    written: Written = defaultdict(set)
    for manifest in manifests:
        written[SUMMARY].add(checksum(json_bytes(manifest.summary)))
        for record in manifest.records:
            for path, found in record.files.items():
                written[path].add(found)
        # Format 1 kept no checksums, but its steps hold the files themselves.
        copies = {path: prefix for path, prefix in manifest.prefixes.items() if only is None or path in only}
        stored = (out / f"{STEPS}/{prefix}/{path}" for path, prefix in copies.items())
        for path, of_copy in zip(copies, out.for_each(Folder.checksum, stored), strict=True):
            written[path].add(of_copy)
    return written


def _checksums(out: Folder, paths: Collection[str]) -> dict[str, str | None]:
    return dict(zip(paths, out.for_each(lambda path: (out / path).checksum(), paths), strict=True))


def _copy_out(records: list[Record], address: str, written: Written) -> dict[str, str]:
    """Returns the checksums of the files that are in the way."""
    out = Folder(address)
    blocked: dict[str, str] = {}
    for record in records:
        found = _checksums(out, record.files)
        outdated = {path: there for path, there in found.items() if there != record.files[path]}
        blocked |= {path: there for path, there in outdated.items() if there and there not in written.get(path, ())}
        if free := outdated.keys() - blocked:
            contents = StepStore(out).read(record, free)
            out.for_each(lambda file: (out / file[0]).write_bytes(file[1]), contents.items())
    return blocked


def _show(out: Folder, manifest: Manifest, since: int) -> None:
    """The top holds files of the runs from `since` on."""
    numbers = [number for number in runs.run_numbers(out) if number >= since]
    written = _written(out, runs.readable_manifests(out, numbers))
    records = [record for record in manifest.records if record.files and record.stored]
    shares = [records[start : start + _STEPS_A_TASK] for start in range(0, len(records), _STEPS_A_TASK)]
    blocked: dict[str, str] = {}
    for found in map_tasks(_copy_out, shares, out.address, written, label="Publishing"):
        blocked |= found
    if (summary := (out / SUMMARY).checksum()) and summary not in written[SUMMARY]:
        blocked[SUMMARY] = summary
    if blocked:
        # They may be from a run that has ended meanwhile, or from one that ended long ago.
        by_any_run = _written(out, runs.readable_manifests(out, runs.run_numbers(out)), blocked)
        for path, there in blocked.items():
            if there not in by_any_run[path]:
                out.set_aside(path, there)
        in_the_way = [record for record in records if blocked.keys() & record.files]
        _copy_out(in_the_way, out.address, {path: {there} for path, there in blocked.items()})
    strays = written.keys() - {path for record in manifest.records for path in record.files} - {SUMMARY}
    out.remove_files(path for path, there in _checksums(out, strays).items() if there and there in written[path])
    (out / SUMMARY).write_bytes(json_bytes(manifest.summary))


def _shown_run(out: Folder) -> int:
    """The summary is copied last, so the copy of the run that it names was whole."""
    with suppress(ValueError, KeyError, TypeError):
        return int(json.loads((out / SUMMARY).read_if_there() or b"")["run"])
    return 0


def show(out: Folder, manifest: Manifest) -> None:
    """If another run is published meanwhile, start over with that one."""
    since = min(_shown_run(out), manifest.number)
    while True:
        _show(out, manifest, since)
        later = [number for number in runs.run_numbers(out) if number > manifest.number]
        if not (newer := next(runs.readable_manifests(out, later[::-1]), None)):
            return
        manifest, since = newer, manifest.number
