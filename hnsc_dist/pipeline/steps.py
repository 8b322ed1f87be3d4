"""Finished steps, kept under a key of all that they depend on.

A step writes under a fresh prefix, and counts as finished once its record names that prefix. So a killed or an
overlapping run can leave files that nothing refers to, but never a half-written step.
"""

import hashlib
import json
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import hnsc_dist
from hnsc_dist.pipeline.files import json_bytes
from hnsc_dist.storage import Folder

Record = dict[str, Any]
BLANK: Record = {"findings": [], "evaluation": [], "blocks": [], "groups": {}, "drivers": []}


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()[:20]


@cache
def code_version() -> str:
    """The release, and a digest of the source, which also changes between releases."""
    root = Path(hnsc_dist.__file__).parent
    files = (path for pattern in ("*.py", "*.html") for path in root.rglob(pattern))
    sources = {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in files}
    return f"{hnsc_dist.__version__}+{digest(sources)[:10]}"


@dataclass(frozen=True)
class Step:
    scope: str
    method: str
    depends_on: dict[str, Any]

    @cached_property
    def key(self) -> str:
        return digest([self.scope, self.method, self.depends_on])


def record_name(key_or_prefix: str) -> str:
    return f"{key_or_prefix.split('-')[0]}.json"


def prefix_of(summarized: dict[str, Any]) -> str:
    """Of a step as a run's summary lists it."""
    return str(summarized["folder"]).removeprefix("steps/")


class StepStore:
    def __init__(self, out: Folder) -> None:
        self.folder = out / "steps"

    def record(self, key_or_prefix: str) -> Record | None:
        try:
            return dict(json.loads((self.folder / record_name(key_or_prefix)).read_bytes()))
        except FileNotFoundError:
            return None

    def finished(self, step: Step) -> Record | None:
        if not (record := self.record(step.key)):
            return None
        # A user may have cleared files away by hand.
        whole = not record["files"] or set(record["files"]) <= set(self.files_of(record).files())
        return {**record, "reused": True} if whole else None

    def all_finished(self, steps: list[Step]) -> dict[str, Record]:
        return {record["key"]: record for record in self.folder.for_each(self.finished, steps) if record}

    def lost(self, records: list[Record]) -> list[str]:
        """The steps whose files have gone since, as when the folder is pruned during a run."""
        present = set(self.folder.names())
        return [record["prefix"] for record in records if record["files"] and record["prefix"] not in present]

    def batches_of(self, step: Step) -> Folder:
        return self.folder / f"{step.key}-batches"

    def fresh_prefix(self, step: Step) -> str:
        return f"{step.key}-{uuid.uuid4().hex[:8]}"

    def files_of(self, record: Record) -> Folder:
        return self.folder / record["prefix"]

    def finish(self, step: Step, prefix: str, content: Record) -> Record:
        record = {"scope": step.scope, "method": step.method, "key": step.key, "depends_on": step.depends_on}
        record |= {**BLANK, "prefix": prefix, "files": (self.folder / prefix).files(), **content}
        # A failure may be passing, so it is tried again next time.
        if record["status"] != "failed":
            (self.folder / record_name(step.key)).write_bytes(json_bytes(record))
            # Another run may be adding to them. What stays is pruned later.
            with suppress(OSError):
                self.batches_of(step).remove()
        return {**record, "reused": False}
