"""Finished steps, kept under a key of all that they depend on.

A step's files are one archive, ``<key>-<checksum>.zip``, and it counts as finished once its record, ``<key>.json``,
names that. So a killed or an overlapping run can leave a file that nothing refers to, but never a half-written step.
"""

import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from hnsc_dist.errors import UserError
from hnsc_dist.pipeline.records import Kind, Record, Step
from hnsc_dist.sealed import Seal
from hnsc_dist.storage import Folder, checksum

STEPS = "steps"


class Damaged(UserError):
    """A stored step is gone or cannot be read."""


def zip_bytes(files: Mapping[str, bytes]) -> bytes:
    """The same files give the same bytes."""
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
        for path, content in files.items():
            writer.writestr(zipfile.ZipInfo(path), content)
    return archive.getvalue()


def archive_name(key: str, content: bytes) -> str:
    return f"{key}-{checksum(content)[-8:]}.zip"


class StepStore:
    def __init__(self, out: Folder) -> None:
        self.folder = out / STEPS

    def is_whole(self, record: Record) -> bool:
        """Whether its files are still as it wrote them."""
        if not record.stored:
            return True
        stored = self.folder / record.stored
        if record.place.kind == Kind.INGEST:
            return _is_whole_cube(stored)
        content = stored.read_if_there()
        return content is not None and archive_name(record.key, content) == record.stored

    def has_record(self, step: Step) -> bool:
        return (self.folder / f"{step.key}.json").exists()

    def finished(self, step: Step) -> Record | None:
        try:
            record = Record.model_validate_json((self.folder / f"{step.key}.json").read_if_there() or b"")
        except ValidationError:
            return None
        return record.model_copy(update={"reused": True}) if record.key == step.key and self.is_whole(record) else None

    def store(self, step: Step, files: Mapping[str, bytes]) -> str:
        content = zip_bytes(files)
        (self.folder / (name := archive_name(step.key, content))).write_bytes(content)
        return name

    def finish(self, record: Record) -> None:
        (self.folder / f"{record.key}.json").write_bytes(record.model_dump_json(indent=1).encode())

    def read(self, record: Record, paths: Iterable[str]) -> dict[str, bytes]:
        archive = self.folder / record.stored
        try:
            with archive.open() as file, zipfile.ZipFile(file) as reader:
                return {path: reader.read(path) for path in paths}
        except (FileNotFoundError, IsADirectoryError, zipfile.BadZipFile, KeyError, EOFError):
            step = f"{record.place.name} {record.place.scope}".strip()
            raise Damaged(f"{archive.uri}, the step {step}, is gone or damaged. Run that step again.") from None

    def read_json(self, record: Record, path: str) -> Any:
        return json.loads(self.read(record, [path])[path])

    def batches_of(self, step: Step) -> Folder:
        return self.folder / f"{step.key}-batches"


def _is_whole_cube(cube: Folder) -> bool:
    try:
        seal = Seal.read(cube)
    except UserError:
        return False
    written = seal.checksums if seal and seal.checksums else {}
    return bool(written) and cube.for_each(lambda path: (cube / path).checksum(), written) == list(written.values())
