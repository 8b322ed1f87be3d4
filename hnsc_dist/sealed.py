"""Sealed Zarr stores. The root file lists every other file with its checksum, and so names one version of the store.

Every read is checked against the root file that was opened. A new version is first put in a folder inside the store.
Writing its root file is the one step that replaces the old version; its other files then move into place, and until
they have, readers find them where they are.
"""

import asyncio
import hashlib
import json
import os
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import xarray as xr
import zarr
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from hnsc_dist.errors import UserError
from hnsc_dist.storage import Folder, checksum

ROOT = "zarr.json"
_CHECKSUMS = "checksums"
_INCOMING = re.compile(r"\.incoming-[0-9a-f]{16}")
_REPLACES = "replaces.json"
_CHUNK = re.compile(r"(.+)/c(/\d+)*")


class Replaced(OSError):
    """A store was replaced while it was being read."""

    @classmethod
    def at(cls, folder: Folder) -> "Replaced":
        return cls(f"{folder.uri} was replaced while it was being read, and two versions are never mixed")


@dataclass(frozen=True)
class Seal:
    root: bytes
    attrs: dict[str, Any]
    checksums: dict[str, str] | None
    """None in a store of 0.1.0."""

    @classmethod
    def read(cls, folder: Folder) -> "Seal | None":
        if (root := (folder / ROOT).read_if_there()) is None:
            return None
        try:
            attrs = dict(json.loads(root).get("attributes", {}))
        except (ValueError, TypeError, AttributeError):
            raise UserError(
                f"{folder.uri}/{ROOT} is damaged. Copy the store again, or make it anew elsewhere."
            ) from None
        return cls(root, attrs, attrs.pop(_CHECKSUMS, None))

    @cached_property
    def identity(self) -> str:
        return hashlib.sha256(self.root).hexdigest()[:16]

    @property
    def incoming(self) -> str:
        return f".incoming-{self.identity}"

    def require_current(self, folder: Folder) -> None:
        if (folder / ROOT).read_if_there() != self.root:
            raise Replaced.at(folder)

    def present(self, folder: Folder) -> set[str]:
        """The files that a reader can find."""
        return {path.removeprefix(f"{self.incoming}/") for path in folder.files()}

    def inventory(self, folder: Folder) -> dict[str, str | None]:
        """The store's files but the root. In a store of 0.1.0 its metadata tells which they are."""
        if self.checksums is not None:
            return dict(self.checksums)
        nodes = json.loads(self.root)["consolidated_metadata"]["metadata"]
        arrays = {name for name, node in nodes.items() if node["node_type"] == "array"}
        chunks = [path for path in folder.files() if (match := _CHUNK.fullmatch(path)) and match[1] in arrays]
        return dict.fromkeys([*chunks, *(f"{name}/{ROOT}" for name in nodes)])


def seal_zarr(store: Path, *, kind: str, version: int, attrs: dict[str, Any]) -> None:
    """Mark a store as whole. Metadata is consolidated once, here, so that it cannot go stale."""
    folder = Folder(store)
    checksums = {path: (folder / path).checksum() for path in folder.files() if path != ROOT}
    sealed = {**attrs, "format": kind, "format_version": version, _CHECKSUMS: checksums}
    zarr.open_group(store, mode="a").update_attributes(sealed)
    # Not catch_warnings, which is unsafe among threads. A reader that ignores consolidated metadata loses nothing.
    warnings.filterwarnings("ignore", message="Consolidated metadata is currently not part")
    zarr.consolidate_metadata(store)


class _OneVersion(WrapperStore[Any]):
    """Zarr would read a lost chunk as fill values, and a replaced one without a word."""

    def __init__(self, store: Any, folder: Folder, seal: Seal) -> None:
        super().__init__(store)
        self.folder, self.seal = folder, seal

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        if key == ROOT:
            return prototype.buffer.from_bytes(self.seal.root)
        if not _CHUNK.fullmatch(key):
            return await self._store.get(key, prototype, byte_range)
        checksums = self.seal.checksums
        # A chunk that is moving into place may leave the second place just after the look at the first.
        for place in (key, f"{self.seal.incoming}/{key}", key):
            found = await self._store.get(place, prototype, byte_range)
            if found is not None and (checksums is None or checksum(found.to_bytes()) == checksums.get(key)):
                return found
        await asyncio.to_thread(self.seal.require_current, self.folder)
        raise UserError(
            f"{self.folder.uri}: the chunk {key} is missing or damaged. Copy the store again, or make it anew."
        )


def require_seal(folder: Folder, *, kind: str, version: int, remedy: str) -> Seal:
    seal = Seal.read(folder)
    if seal is None or seal.attrs.get("format") != kind:
        raise UserError(f"{folder.uri}: no {kind} is there. {remedy}")
    if seal.attrs["format_version"] > version:
        raise UserError(
            f"{folder.uri} has format version {seal.attrs['format_version']}, and this release reads up to {version}. "
            "Upgrade hnsc-dist."
        )
    return seal


def open_sealed(folder: Folder, seal: Seal) -> xr.DataTree:
    store = (
        LocalStore(folder.path, read_only=True) if folder.is_local else FsspecStore.from_url(folder.uri, read_only=True)
    )
    tree = xr.open_datatree(
        _OneVersion(store, folder, seal),  # type: ignore[arg-type]
        engine="zarr",
        chunks=None,
        decode_times=False,
        decode_timedelta=False,
    )
    tree.attrs.pop(_CHECKSUMS, None)
    return tree


def holds_nothing(folder: Folder) -> bool:
    """Apart from what a killed `install` left."""
    return all(map(_INCOMING.fullmatch, folder.names()))


def _move_into_place(folder: Folder, seal: Seal) -> None:
    """Finish a replacement, which an earlier process may have left half done."""
    incoming = folder / seal.incoming
    if (listed := (incoming / _REPLACES).read_if_there()) is None:
        return
    old, new = json.loads(listed), seal.inventory(folder)

    def is_written_by_us(path: str, found: str) -> bool:
        return found == new.get(path) or (path in old and old[path] in (None, found))

    def move(path: str) -> None:
        found = (folder / path).checksum()
        if found and not is_written_by_us(path, found):
            folder.set_aside(path, found)
        (incoming / path).move_to(folder / path)

    def is_outdated(path: str) -> bool:
        found = (folder / path).checksum()
        return found is not None and is_written_by_us(path, found)

    folder.for_each(move, new.keys() & incoming.files())
    dropped = sorted(old.keys() - new.keys())
    outdated = folder.for_each(is_outdated, dropped)
    folder.remove_files(path for path, remove in zip(dropped, outdated, strict=True) if remove)


def incoming_files(folder: Folder) -> list[str]:
    return [
        f"{name}/{path}" for name in filter(_INCOMING.fullmatch, folder.names()) for path in (folder / name).files()
    ]


def _remove_incoming(folder: Folder) -> None:
    folder.remove_files(incoming_files(folder))
    # On a disk, the files that have moved on leave their folders behind.
    for name in filter(_INCOMING.fullmatch, folder.names() if folder.is_local else ()):
        for emptied, _, _ in os.walk((folder / name).path, topdown=False):
            with suppress(OSError):
                Path(emptied).rmdir()


def install(built: Path, folder: Folder) -> None:
    """Move a sealed store into `folder`, in place of any that is there. Whatever else the folder holds stays."""
    source = Folder(built)
    old, new = Seal.read(folder), Seal.read(source)
    assert new is not None
    if old:
        _move_into_place(folder, old)
    _remove_incoming(folder)
    incoming = folder / new.incoming
    folder.for_each(lambda path: (source / path).move_to(incoming / path), new.inventory(source))
    if not new.inventory(source).keys() <= set(incoming.files()):
        raise OSError(f"{folder.uri}: another process is writing there")
    (incoming / _REPLACES).write_bytes(json.dumps(old.inventory(folder) if old else {}).encode())
    (folder / ROOT).write_bytes(new.root)
    _move_into_place(folder, new)
    _remove_incoming(folder)
