"""A result's tables and arrays as one zipped Zarr v3 store, which any Zarr reader opens.

A run has some ten thousand columns, and the Zarr library takes milliseconds to write or open each. Here each is one
chunk, so its files are written directly, and an outline of them lets a whole run open without touching any.
"""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from numcodecs import VLenUTF8, Zstd
from xarray.backends import BackendArray
from xarray.core import indexing

from hnsc_dist.pipeline.steps import zip_bytes

_TEXT = "string"
_ZSTD = Zstd(level=1)
Outline = dict[str, dict[str, Any]]


def _node(kind: str, attrs: Mapping[Any, Any], **metadata: Any) -> bytes:
    return json.dumps({"zarr_format": 3, "node_type": kind, "attributes": attrs, **metadata}).encode()


def _chunk_path(path: str, ndim: int) -> str:
    return f"{path}/c" + "/0" * ndim


def _plain(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(attrs, default=lambda value: value.tolist())))


def _array_files(path: str, values: np.ndarray, about: dict[str, Any]) -> dict[str, bytes]:
    is_text = about["dtype"] == _TEXT
    layout = {"name": "vlen-utf8"} if is_text else {"name": "bytes", "configuration": {"endian": "little"}}
    metadata = _node(
        "array",
        about["attrs"],
        shape=about["shape"],
        data_type=about["dtype"],
        chunk_grid={"name": "regular", "configuration": {"chunk_shape": [max(size, 1) for size in values.shape]}},
        chunk_key_encoding={"name": "default", "configuration": {"separator": "/"}},
        fill_value="" if is_text else values.dtype.type(0).item(),
        codecs=[{"configuration": {}} | layout, {"name": "zstd", "configuration": {"level": 1, "checksum": False}}],
        dimension_names=about["dims"],
    )
    files = {f"{path}/zarr.json": metadata}
    if values.size:
        cells = VLenUTF8().encode(values.astype(object).ravel()) if is_text else values.tobytes()
        files[_chunk_path(path, values.ndim)] = _ZSTD.encode(cells)
    return files


def write_groups(groups: Mapping[str, xr.Dataset], attrs: dict[str, Any]) -> tuple[bytes, Outline]:
    files, outline = {"zarr.json": _node("group", attrs)}, {}
    for name, dataset in groups.items():
        variables = {}
        for label, variable in dataset.variables.items():
            values = variable.to_numpy()
            variables[str(label)] = about = {
                "dims": list(variable.dims),
                "shape": list(values.shape),
                "dtype": values.dtype.name if values.dtype.kind in "biuf" else _TEXT,
                "attrs": _plain(variable.attrs),
            }
            files |= _array_files(f"{name}/{label}", values, about)
        described = _plain(dataset.attrs)
        outline[name] = {"attrs": described, "coords": list(dataset.coords), "variables": variables}
        # This is where xarray looks for the coordinates that are no dimension's.
        if others := " ".join(str(label) for label in dataset.coords if label not in dataset.dims):
            described = described | {"coordinates": others}
        files[f"{name}/zarr.json"] = _node("group", described)
    return zip_bytes(files), outline


class _Chunk(BackendArray):
    def __init__(self, store: Callable[[], zipfile.ZipFile], path: str, shape: list[int], dtype: str) -> None:
        self._store, self._path, self.shape = store, path, tuple(shape)
        self.dtype = np.dtypes.StringDType() if dtype == _TEXT else np.dtype(dtype)

    def _values(self) -> np.ndarray:
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        cells = _ZSTD.decode(self._store().read(_chunk_path(self._path, len(self.shape))))
        is_text = self.dtype.kind == "T"
        values = VLenUTF8().decode(cells) if is_text else np.frombuffer(cells, self.dtype)
        return np.asarray(values.astype(self.dtype).reshape(self.shape))

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, lambda part: self._values()[(*part, ...)])


def open_groups(outline: Outline, read: Callable[[], bytes]) -> dict[str, xr.Dataset]:
    """`read` gives the store. It is called only for labels, or once a value is asked for."""
    store, groups = _Store(read), {}
    for name, group in outline.items():
        variables = {}
        for label, about in group["variables"].items():
            lazy = indexing.LazilyIndexedArray(_Chunk(store, f"{name}/{label}", about["shape"], about["dtype"]))
            variables[label] = xr.Variable(tuple(about["dims"]), lazy, about["attrs"], fastpath=True)
        coords = {label: variables.pop(label).load() for label in group["coords"]}
        groups[name] = xr.Dataset(variables, coords, group["attrs"])
    return groups


class _Store:
    """Opened at first use. A copy, as for another process, opens it again."""

    def __init__(self, read: Callable[[], bytes]) -> None:
        self._read = read
        self._opened = cache(lambda: zipfile.ZipFile(io.BytesIO(read())))

    def __call__(self) -> zipfile.ZipFile:
        return self._opened()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Store, (self._read,)
