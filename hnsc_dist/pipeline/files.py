"""The files that a result becomes: TSV tables, a Zarr store, figures and a model."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from zarr.storage import MemoryStore

from hnsc_dist.contracts.result import Result
from hnsc_dist.frames import text_array, to_dataset, to_frame
from hnsc_dist.report.page import record_blocks
from hnsc_dist.storage import Folder, open_sealed_zarr, path_segment, seal_zarr

RESULTS = "results.zarr"
RESULTS_FORMAT = "hnsc-dist results"
RESULTS_VERSION = 1
_FORMULA = r"^(?=[=@\t\r]|[+-](?![\d.]*$))"


def _inert(cells: pd.Series) -> pd.Series:
    """An apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype.kind in "biuf":
        return cells
    return cells.astype(object).where(cells.notna(), "").astype(str).str.replace(_FORMULA, "'", regex=True)


def tsv_bytes(table: pd.DataFrame) -> bytes:
    safe = pd.DataFrame(
        {place: _inert(column) for place, (_, column) in enumerate(table.reset_index(drop=True).items())}
    )
    header = _inert(pd.Series(table.columns, dtype=object)).tolist()
    return safe.to_csv(sep="\t", index=False, header=header, float_format="%.8g", lineterminator="\n").encode()


def json_bytes(content: Any) -> bytes:
    return json.dumps(content, indent=1, allow_nan=False).encode() + b"\n"


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _storable(dataset: xr.Dataset) -> xr.Dataset:
    text = {name: (v.dims, text_array(v.to_numpy())) for name, v in dataset.coords.items() if v.dtype.kind in "OU"}
    return dataset.assign_coords(text)


def _zarr_files(tree: xr.DataTree) -> dict[str, bytes]:
    """Built in memory: on a disk, Zarr hands each of hundreds of tiny files to a thread, at three times the cost."""
    store = MemoryStore(buffers := dict[str, Any]())
    tree.to_zarr(store, zarr_format=3, consolidated=False, write_empty_chunks=True)
    seal_zarr(store, kind=RESULTS_FORMAT, version=RESULTS_VERSION, attrs={})
    return {path: buffer.to_bytes() for path, buffer in buffers.items()}


def write_result(result: Result, scope: str, folder: Path) -> dict[str, Any]:
    """Write a result's files as they will lie in the run's folder, and return what the report needs of it."""
    from hnsc_dist.report.sections import blocks_of

    place, tables = f"{path_segment(scope)}/{result.method}", result.tables()
    for name, table in tables.items():
        _write(folder / f"tables/{place}/{name}.tsv", tsv_bytes(table))
    for name, content in result.files().items():
        _write(folder / f"tables/{place}/{name}", content)
    groups = {name: to_dataset(table, "row") for name, table in tables.items()}
    groups |= {name: _storable(dataset) for name, dataset in result.arrays().items()}
    tree = xr.DataTree.from_dict({f"{place}/{name}": dataset for name, dataset in groups.items()})
    for path, content in _zarr_files(tree).items():
        _write(folder / RESULTS / path, content)

    if model := result.saved_model():
        model.save(folder / "models" / place)

    def save_figure(name: str, svg: bytes) -> str:
        _write(folder / (path := f"figures/{place}/{name}.svg"), svg)
        return path

    findings = [
        {
            key: None if isinstance(value, float) and math.isnan(value) else value
            for key, value in asdict(finding).items()
        }
        for finding in result.findings
    ]
    evaluation = json.loads(tables["evaluation"].to_json(orient="records")) if "evaluation" in tables else []
    patients = tables.get("patients", pd.DataFrame()).reindex(columns=["patient", "group"]).dropna()
    return {
        "findings": findings,
        "evaluation": evaluation,
        "groups": {patient: str(group) for patient, group in patients.to_numpy() if group != ""},
        "drivers": tables["drivers"]["driver"].tolist() if "drivers" in tables else [],
        "blocks": record_blocks(blocks_of(result), save_figure),
    }


def open_step_results(step: Folder) -> xr.DataTree:
    remedy = "Run the study again."
    return open_sealed_zarr(step / RESULTS, kind=RESULTS_FORMAT, version=RESULTS_VERSION, remedy=remedy)


def read_tables(step: Folder, scope: str, method: str, names: list[str] | None = None) -> dict[str, pd.DataFrame]:
    groups = open_step_results(step)[f"{path_segment(scope)}/{method}"].children
    return {name: to_frame(groups[name].to_dataset()) for name in names or groups if "columns" in groups[name].attrs}
