"""Folders on a disk or in an object store, written so that a failure leaves what was there before."""

import json
import os
import re
import shutil
import tempfile
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import fsspec
import xarray as xr
import zarr
from fsspec.implementations.local import LocalFileSystem
from zarr.storage import FsspecStore, LocalStore, MemoryStore, WrapperStore

from hnsc_dist.errors import UserError

Uri = str | PathLike[str]
_REQUESTS_AT_ONCE = 16
T = TypeVar("T")
R = TypeVar("R")


def is_storage_error(error: BaseException) -> bool:
    """s3fs turns S3's answers into OSError, and passes on botocore's own errors, such as a failed connection."""
    from botocore.exceptions import BotoCoreError

    return isinstance(error, OSError | BotoCoreError)


def path_segment(name: str) -> str:
    """A user's text as one file, folder or Zarr node name. Distinct texts stay distinct."""
    segment = quote(name, safe=" +()")
    # Zarr reserves these; the file system reserves "." and "..".
    if segment.startswith((".", "__")) or segment == "zarr.json":
        return f"%{ord(segment[0]):02X}{segment[1:]}"
    return segment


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
        return sorted(path[len(self.path) + 1 :] for path in found)

    def last_written(self) -> float:
        """Of this file, or the newest below this folder, in seconds since the epoch."""
        found = self.fs.find(self.path, detail=True).values()
        return max((own["mtime"] if self.is_local else own["LastModified"].timestamp() for own in found), default=0.0)

    def read_bytes(self) -> bytes:
        return bytes(self.fs.cat_file(self.path))

    @contextmanager
    def _draft(self, content: bytes) -> Iterator[Path]:
        draft = Path(self.path).with_name(f".{uuid.uuid4().hex}")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content)
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def write_bytes(self, content: bytes) -> None:
        """A reader sees the old file or the new one, never a part."""
        if not self.is_local:
            self.fs.pipe_file(self.path, content)
            return
        with self._draft(content) as draft:
            draft.replace(self.path)

    def create(self, content: bytes) -> bool:
        """Write a file unless one is there. Of two writers, one succeeds."""
        try:
            if self.is_local:
                with self._draft(content) as draft:
                    os.link(draft, self.path)
            else:
                self.fs.pipe_file(self.path, content, mode="create")
        except OSError:
            if not self.exists():
                raise
            # A retried request can collide with its own first attempt.
            return self.read_bytes() == content
        return True

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm(self.path, recursive=True)

    def remove_files(self, paths: Iterable[str]) -> None:
        for path in paths:
            with suppress(FileNotFoundError):
                self.fs.rm_file(f"{self.path}/{path}")
            if self.is_local:
                with suppress(OSError):
                    os.removedirs(Path(self.path, path).parent)

    @contextmanager
    def scratch(self, inside: str = "") -> Iterator[Path]:
        """A local folder that is removed afterwards. It shares this folder's disk, so that a move is a rename.

        It lies beside this folder or, given a name `inside` it, beside that.
        """
        near = next(p for p in Path(self.path, inside).resolve().parents if p.is_dir()) if self.is_local else None
        with tempfile.TemporaryDirectory(prefix=".hnsc-dist-", dir=near) as name:
            yield Path(name)

    def replace_with(self, built: Path) -> None:
        """Put a finished Zarr store, built in `scratch`, here."""
        if not self.is_local:
            self.remove_files(["zarr.json"])
            self.remove()
            self.receive(built)
            return
        target = Path(self.path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():
            target.rename(built.with_name(built.name + ".replaced"))
        built.rename(target)

    def receive(self, built: Path) -> None:
        """Move a local folder's contents here. Object stores cannot rename, so a store's root file goes last."""
        if self.is_local:
            Path(self.path).mkdir(parents=True, exist_ok=True)
            for entry in built.iterdir():
                shutil.move(entry, Path(self.path, entry.name))
            return
        paths = Folder(built).files()
        for batch in ([path for path in paths if path != "zarr.json"], [path for path in paths if path == "zarr.json"]):
            if batch:
                self.fs.put([f"{built}/{path}" for path in batch], [f"{self.path}/{path}" for path in batch])


def seal_zarr(store: Path | MemoryStore, *, kind: str, version: int, attrs: dict[str, Any]) -> None:
    """Mark a store as whole. Metadata is consolidated once, here, so that it cannot go stale."""
    zarr.open_group(store, mode="a").update_attributes({**attrs, "format": kind, "format_version": version})
    # Not catch_warnings, which is unsafe among threads. A reader that ignores consolidated metadata loses nothing.
    warnings.filterwarnings("ignore", message="Consolidated metadata is currently not part")
    zarr.consolidate_metadata(store)


def zarr_attrs(folder: Folder) -> dict[str, Any]:
    """The root attributes of a store; empty where there is none."""
    if not (folder / "zarr.json").exists():
        return {}
    return dict(json.loads((folder / "zarr.json").read_bytes()).get("attributes", {}))


class _WithoutGaps(WrapperStore[Any]):
    """Zarr reads a lost chunk as fill values. These stores hold every chunk, so here it is an error."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        found = await self._store.get(key, prototype, byte_range)
        if found is None and re.search(r"/c(/\d+)+$", key):
            raise UserError(f"{self._store}: the chunk {key} is missing. Copy the store again, or make it anew.")
        return found


def open_sealed_zarr(folder: Folder, *, kind: str, version: int, remedy: str) -> xr.DataTree:
    attrs = zarr_attrs(folder)
    if attrs.get("format") != kind:
        raise UserError(f"{folder.uri}: no {kind} is there. {remedy}")
    if attrs["format_version"] > version:
        raise UserError(
            f"{folder.uri} has format version {attrs['format_version']}, and this release reads up to {version}. "
            "Upgrade hnsc-dist."
        )
    store = (
        LocalStore(folder.path, read_only=True) if folder.is_local else FsspecStore.from_url(folder.uri, read_only=True)
    )
    return xr.open_datatree(
        _WithoutGaps(store),  # type: ignore[arg-type]
        engine="zarr",
        chunks=None,
        decode_times=False,
        decode_timedelta=False,
    )
