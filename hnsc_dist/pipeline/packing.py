"""A result as JSON and raw arrays, and back, for the steps that come after it.

It is no pickle: reading it calls nothing, and makes only containers and this package's own classes. Only the code that
wrote it reads it, since a step's key covers that code. Functions and the cube are left out.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import reduce
from importlib import import_module
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr
from pydantic import BaseModel
from scipy import sparse

from hnsc_dist.cube.cohort import Cohort

PATHS = ("result.json", "result.bin")
_PLAIN = {type(None), bool, int, float, str}
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class NotStored:
    """Stands for a value that is not data."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"a {self.__dict__.get('_kind')} is not stored with a result, so '{name}' is not there")


def _state(value: Any) -> dict[str, Any]:
    if isinstance(value, Cohort):
        return {"clinical": value.clinical}
    if not is_dataclass(value):
        return dict(vars(value))
    # Tables that it has worked out come along, so that drawing them computes nothing.
    worked_out = {name: kept for name, kept in vars(value).items() if isinstance(kept, pd.DataFrame | pd.Series)}
    return worked_out | {field.name: getattr(value, field.name) for field in fields(value)}


class _Packer:
    """Anything but a plain value or a list becomes ``{kind: parts}``."""

    def __init__(self) -> None:
        self.data = bytearray()

    def __call__(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if type(value) is list:
            return value if set(map(type, value)) <= _PLAIN else list(map(self, value))
        kind, *parts = self._parts(value)
        return {kind: self(parts)}

    def _parts(self, value: Any) -> tuple[Any, ...]:
        if type(value).__module__.startswith("hnsc_dist.") and "<locals>" not in type(value).__qualname__:
            return self._parts_of_ours(value)
        match value:
            case np.generic():
                return "scalar", np.asarray(value)
            case np.ndarray() if value.dtype.kind in "OT":
                return "objects", value.dtype.kind, list(value.shape), value.ravel().tolist()
            case np.ndarray():
                start = len(self.data)
                self.data += value.tobytes()
                return "array", value.dtype.str, list(value.shape), start, len(self.data)
            case pd.DataFrame() | pd.Series() | pd.Index() | pd.api.extensions.ExtensionArray():
                return _parts_of_pandas(value)
            case xr.Dataset():
                return "dataset", dict(value.data_vars.variables), dict(value.coords.variables), value.attrs
            case xr.DataArray():
                return "labeled", value.variable, dict(value.coords.variables), value.name
            case xr.Variable():
                return "variable", value.dims, value.to_numpy(), value.attrs
            case nx.Graph():
                return "graph", value.is_directed(), list(value.nodes(data=True)), list(value.edges(data=True))
            case Mapping():
                return "mapping", list(value), list(value.values())
            case tuple() | set() | frozenset():
                return next(name for name, kind in _COLLECTIONS.items() if isinstance(value, kind)), list(value)
            case range():
                return "range", value.start, value.stop, value.step
        if sparse.issparse(value):
            cells = value.tocoo()
            return "sparse", cells.data, cells.row, cells.col, cells.shape
        if value is pd.NA:
            return ("missing",)
        return "left out", type(value).__name__

    def _parts_of_ours(self, value: Any) -> tuple[Any, ...]:
        name = f"{type(value).__module__}:{type(value).__qualname__}"
        if isinstance(value, Enum):
            return "enum", name, value.value
        if isinstance(value, tuple):
            return "named tuple", name, list(value)
        return "instance", name, _state(value)


def _values(labeled: pd.Series | pd.Index) -> Any:
    return labeled.to_numpy() if isinstance(labeled.dtype, np.dtype) else labeled.array


def _parts_of_pandas(value: Any) -> tuple[Any, ...]:
    match value:
        case pd.DataFrame() if value.dtypes.nunique() == 1 and isinstance(value.dtypes.iloc[0], np.dtype):
            return "matrix", value.to_numpy(), value.index, value.columns, value.attrs
        case pd.DataFrame():
            return "table", [_values(column) for _, column in value.items()], value.index, value.columns, value.attrs
        case pd.Series():
            return "series", _values(value), value.index, value.name
        case pd.MultiIndex():
            return "levels", list(value.levels), list(value.codes), list(value.names)
        case pd.RangeIndex():
            return "counted", value.start, value.stop, value.step, value.name
        case pd.Index():
            return "index", _values(value), value.name
        case pd.Categorical():
            return "categories", value.codes, value.categories, value.ordered
    return "extension", list(value), str(value.dtype)


def _our_class(name: str) -> Any:
    module, _, path = name.partition(":")
    found = reduce(getattr, path.split("."), import_module(module)) if module.startswith("hnsc_dist.") else None
    if not isinstance(found, type) or found.__module__ != module:
        raise ValueError(f"{name} is no class of hnsc_dist")
    return found


def _instance(name: str, state: dict[str, Any]) -> Any:
    kind = _our_class(name)
    if issubclass(kind, BaseModel):
        return kind.model_construct(**state)
    made = object.__new__(kind)
    vars(made).update(state)
    return made


def _objects(kind: str, shape: list[int], cells: list[Any]) -> np.ndarray:
    values = np.fromiter(cells, object, len(cells)).reshape(shape)
    return values.astype(np.dtypes.StringDType()) if kind == "T" else values


def _frame(values: Any, index: pd.Index, columns: pd.Index, attrs: dict[Any, Any]) -> pd.DataFrame:
    table = pd.DataFrame(dict(enumerate(values)) if isinstance(values, list) else values, index)
    table.columns, table.attrs = columns, attrs
    return table


def _graph(directed: bool, nodes: list[Any], edges: list[Any]) -> nx.Graph:
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    return graph


_MAKERS: dict[str, Any] = {
    **_COLLECTIONS,
    "range": range,
    "mapping": lambda keys, values: dict(zip(keys, values, strict=True)),
    "scalar": lambda array: array[()],
    "objects": _objects,
    "sparse": lambda data, rows, columns, shape: sparse.csr_array((data, (rows, columns)), shape),
    "matrix": _frame,
    "table": _frame,
    "series": lambda values, index, name: pd.Series(values, index, values.dtype, name),
    "levels": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "counted": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "index": lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    "categories": pd.Categorical.from_codes,
    "extension": pd.array,
    "missing": lambda: pd.NA,
    "dataset": xr.Dataset,
    "labeled": lambda variable, coords, name: xr.DataArray(variable, coords, name=name),
    "variable": xr.Variable,
    "graph": _graph,
    "enum": lambda name, value: {member.value: member for member in _our_class(name)}[value],
    "named tuple": lambda name, values: tuple.__new__(_our_class(name), values),
    "instance": _instance,
    "left out": NotStored,
}


def pack(value: Any) -> dict[str, bytes]:
    packer = _Packer()
    structure = json.dumps(packer(value), separators=(",", ":")).encode()
    return dict(zip(PATHS, (structure, bytes(packer.data)), strict=True))


def unpack(files: Mapping[str, bytes]) -> Any:
    structure, data = (files[path] for path in PATHS)

    def array(dtype: str, shape: list[int], start: int, end: int) -> np.ndarray:
        return np.frombuffer(bytearray(memoryview(data)[start:end]), dtype).reshape(shape)

    makers = _MAKERS | {"array": array}

    def make(packed: dict[str, list[Any]]) -> Any:
        ((kind, parts),) = packed.items()
        return makers[kind](*parts)

    return json.loads(structure, object_hook=make)
