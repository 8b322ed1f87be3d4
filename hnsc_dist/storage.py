"""Folders on a disk or in an object store, written so that a failure leaves what was there before.

Nothing here removes by pattern or by prefix: s3fs would read ``cube[12]`` as two other folders.
"""

import hashlib
import logging
import os
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import BinaryIO, TypeVar, cast
from urllib.parse import quote

import fsspec
import google_crc32c
from filelock import FileLock
from fsspec.implementations.local import LocalFileSystem

from hnsc_dist.errors import UserError

Uri = str | PathLike[str]
T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger(__name__)
SET_ASIDE = "set-aside"
# The name of a file while it is being written.
DRAFT = re.compile(r"\.draft-[0-9a-f]{32}")
_REQUESTS_AT_ONCE = 16
_WAITS_AFTER_CONFLICT = (0.1, 0.2, 0.5, 1, 2, 4)
_LONGEST_NAME = 255
_SCRATCH_PREFIX, _SCRATCH_LOCK, _SCRATCH_MARKER = ".hnsc-dist-", "in-use.lock", "hnsc-dist-scratch"


def is_storage_error(error: BaseException) -> bool:
    """s3fs turns S3's answers into OSError, and passes on botocore's own errors, such as a failed connection."""
    from botocore.exceptions import BotoCoreError

    return isinstance(error, OSError | BotoCoreError)


def _is_conflict(error: OSError) -> bool:
    """S3 answers 409 where two requests meet on one key, and asks for a retry, which s3fs does not make."""
    answer = getattr(error.__cause__, "response", None) or {}
    return bool(answer.get("ResponseMetadata", {}).get("HTTPStatusCode") == 409)


def checksum(content: bytes) -> str:
    """The size and the CRC-32C, which is quick enough to check at every read."""
    return f"{len(content)}-{google_crc32c.value(content):08x}"


def path_segment(name: str) -> str:
    """A user's text as one file, folder or Zarr node name. Distinct texts stay distinct."""
    segment = quote(name, safe=" +()")
    # Zarr reserves these; the file system reserves "." and "..".
    if segment.startswith((".", "__")) or segment == "zarr.json":
        segment = f"%{ord(segment[0]):02X}{segment[1:]}"
    if len(segment) > _LONGEST_NAME:
        # A letter takes up to twelve bytes here.
        return f"{path_segment(name[:16])}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return segment


def _remove_abandoned_scratch(parent: Path) -> None:
    """A scratch folder is locked for as long as its process lives, and is marked only once it is locked."""
    with suppress(OSError):
        for folder in parent.glob(f"{_SCRATCH_PREFIX}*"):
            # The lock's Timeout is an OSError.
            with suppress(OSError):
                if (folder / _SCRATCH_MARKER).exists():
                    with FileLock(folder / _SCRATCH_LOCK, timeout=0):
                        shutil.rmtree(folder)


class Folder:
    """A local path or an ``s3://`` address: a folder, or with ``/`` a file in one."""

    def __init__(self, uri: Uri) -> None:
        self.uri = str(uri).rstrip("/") or "/"
        self.is_local = "://" not in self.uri
        if self.is_local:
            self.fs, self.path = LocalFileSystem(), Path(self.uri).expanduser().absolute().as_posix()
        elif self.uri.startswith("s3://"):
            # Other processes write here too, so a cached listing would lie.
            self.fs, self.path = fsspec.core.url_to_fs(self.uri, use_listings_cache=False)
        else:
            raise UserError(f"{uri}: give a local path or an s3:// address.")

    @property
    def address(self) -> str:
        """The same place, for a process with another working folder."""
        return str(self.path) if self.is_local else self.uri

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.address}/{name}")

    def for_each(self, request: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Many small requests to this storage. They overlap only where each waits on a network."""
        if self.is_local:
            return list(map(request, items))
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(request, items))

    def exists(self) -> bool:
        return bool(self.fs.exists(self.path))

    def names(self) -> list[str]:
        if self.fs.isfile(self.path):
            raise UserError(f"{self.uri} is a file. Give a folder.")
        found = self.fs.ls(self.path, detail=False) if self.exists() else []
        return sorted(entry.rstrip("/").rsplit("/", 1)[-1] for entry in found)

    def files(self) -> list[str]:
        """Every file below, by its relative path."""
        if self.is_local:
            found = [f"{folder}/{name}" for folder, _, names in os.walk(self.path) for name in names]
        else:
            found = self.fs.find(self.path)
        # An S3 console marks a folder with an empty object.
        return sorted(
            path[len(self.path) + 1 :] for path in found if path.startswith(f"{self.path}/") and path[-1] != "/"
        )

    def last_written(self) -> float:
        """Of this file, or the newest below this folder, in seconds since the epoch."""
        found = self.fs.find(self.path, detail=True).values()
        times = (file["mtime"] if self.is_local else file["LastModified"].timestamp() for file in found)
        return max(times, default=0.0)

    def read_bytes(self) -> bytes:
        return bytes(self.fs.cat_file(self.path))

    def open(self) -> BinaryIO:
        """For reading parts of a file."""
        return cast(BinaryIO, self.fs.open(self.path, "rb", block_size=2**16))

    def read_if_there(self) -> bytes | None:
        try:
            return self.read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def checksum(self) -> str | None:
        """None where there is no such file."""
        content = self.read_if_there()
        return None if content is None else checksum(content)

    @contextmanager
    def _draft(self, content: bytes) -> Iterator[Path]:
        draft = Path(self.path).with_name(f".draft-{uuid.uuid4().hex}")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def _put(self, content: bytes, mode: str) -> None:
        for wait in _WAITS_AFTER_CONFLICT:
            try:
                self.fs.pipe_file(self.path, content, mode=mode)
                return
            except OSError as error:
                if not _is_conflict(error):
                    raise
            time.sleep(wait)
        self.fs.pipe_file(self.path, content, mode=mode)

    def write_bytes(self, content: bytes) -> None:
        """A reader sees the old file or the new one, never a part."""
        if not self.is_local:
            self._put(content, "overwrite")
            return
        with self._draft(content) as draft:
            draft.replace(self.path)

    def _create_locally(self, content: bytes) -> None:
        with self._draft(content) as draft:
            try:
                os.link(draft, self.path)
            except OSError:
                # exFAT and many network shares have no hard links. There the file is empty for an instant.
                Path(self.path).touch(exist_ok=False)
                draft.replace(self.path)

    def create(self, content: bytes) -> bool:
        """Write a file unless one is there. Of two writers, one succeeds."""
        try:
            if self.is_local:
                self._create_locally(content)
            else:
                self._put(content, "create")
        except OSError:
            if not self.exists():
                raise
            # A retried request can collide with its own first attempt.
            return self.read_bytes() == content
        return True

    def move_to(self, target: "Folder") -> None:
        """Move this file, over any that is there."""
        if self.is_local and target.is_local:
            Path(target.path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.path, target.path)
            return
        if self.is_local:
            target.write_bytes(self.read_bytes())
        else:
            self.fs.cp_file(self.path, target.path)
        self.fs.rm_file(self.path)

    def set_aside(self, path: str, found: str) -> None:
        """Move a file that is in the way, and whose checksum `found` is none that the product wrote."""
        name = PurePosixPath(path)
        kept = self / f"{SET_ASIDE}/{name.with_stem(f'{name.stem}.{found[-8:]}')}"
        # Another run may have moved it just now.
        with suppress(FileNotFoundError):
            (self / path).move_to(kept)
            log.warning("%s is not as hnsc-dist wrote it. It is kept as %s.", path, kept.uri)

    def remove_files(self, paths: Iterable[str]) -> None:
        """Remove these files, and the folders below this one that they leave empty."""

        def remove(path: str) -> None:
            with suppress(FileNotFoundError, NotADirectoryError):
                self.fs.rm_file(f"{self.path}/{path}")

        self.for_each(remove, paths := list(paths))
        if self.is_local:
            folders = {folder for path in paths for folder in PurePosixPath(path).parents[:-1]}
            for folder in sorted(folders, reverse=True):
                with suppress(OSError):
                    Path(self.path, folder).rmdir()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty local folder that is removed afterwards or, if this process is killed, by the next one here.

        It lies beside this folder, so that a move is a rename.
        """
        above = Path(self.path).resolve().parents if self.is_local else ()
        places = [place for place in above if os.access(place, os.W_OK)] or [Path(tempfile.gettempdir())]
        for place in places:
            _remove_abandoned_scratch(place)
        with (
            tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=places[0]) as name,
            FileLock(Path(name, _SCRATCH_LOCK)),
        ):
            Path(name, _SCRATCH_MARKER).touch()
            Path(name, "files").mkdir()
            yield Path(name, "files")
