"""The files that a result becomes: TSV tables, a Zarr store and a model, and what later steps need of it."""

import json
from dataclasses import asdict, dataclass, field
from functools import partial
from math import isnan
from typing import Any

import pandas as pd
import xarray as xr

from hnsc_dist.contracts.model import MODEL_FILE
from hnsc_dist.contracts.model_file import model_bytes
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.frames import to_dataset
from hnsc_dist.pipeline import packing
from hnsc_dist.pipeline.records import Claim, Output, Place, Record, json_bytes
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.pipeline.zipped_zarr import open_groups, write_groups
from hnsc_dist.storage import path_segment

RESULTS = "results.zarr"
RESULTS_FORMAT = "hnsc-dist results"
RESULTS_VERSION = 2
BLOCKS, CUBE = "blocks.json", "cube.json"
_OUTLINE = "outline.json"
_HIGHLIGHTS = "highlights.json"
_FORMULA = r"^(?=[=@\t\r]|[+-](?![\d.]*$))"


@dataclass(frozen=True)
class Highlights:
    """The little of a result that is compared between methods, and between runs."""

    evaluation: list[dict[str, Any]] = field(default_factory=list)
    groups: dict[str, str] = field(default_factory=dict)
    drivers: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, tables: dict[str, pd.DataFrame]) -> "Highlights":
        patients = tables.get("patients", pd.DataFrame()).reindex(columns=["patient", "group"]).dropna()
        return cls(
            evaluation=json.loads(tables["evaluation"].to_json(orient="records")) if "evaluation" in tables else [],
            groups={patient: str(group) for patient, group in patients.to_numpy() if group != ""},
            drivers=tables["drivers"]["driver"].tolist() if "drivers" in tables else [],
        )

    @classmethod
    def read(cls, store: StepStore, record: Record) -> "Highlights":
        return cls(**store.read_json(record, _HIGHLIGHTS)) if record.stored else cls()

    def files(self) -> dict[str, bytes]:
        return {_HIGHLIGHTS: json_bytes(asdict(self))}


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


def folder_of(place: Place) -> str:
    """Under ``tables/``, ``figures/`` and ``models/``."""
    return f"{path_segment(place.scope)}/{place.method}".rstrip("/")


def _store_path(place: Place) -> str:
    return f"{RESULTS}/{folder_of(place)}.zip"


def zarr_output(groups: dict[str, xr.Dataset], place: Place) -> Output:
    store, outline = write_groups(groups, {"format": RESULTS_FORMAT, "format_version": RESULTS_VERSION})
    return Output({_store_path(place): store}, {_OUTLINE: json.dumps(outline).encode()})


def _zipped_store(store: StepStore, record: Record) -> bytes:
    path = _store_path(record.place)
    return store.read(record, [path])[path]


def stored_groups(store: StepStore, record: Record) -> dict[str, xr.Dataset]:
    """A result's tables and arrays, by name."""
    return open_groups(store.read_json(record, _OUTLINE), partial(_zipped_store, store, record))


def stored_result(store: StepStore, record: Record) -> Result:
    result: Result = packing.unpack(store.read(record, packing.PATHS))
    return result


def _claim(finding: Finding) -> Claim:
    return Claim(finding.claim, *(None if isnan(p) else float(p) for p in (finding.p, finding.p_paper)))


def result_output(result: Result, place: Place) -> Output:
    folder, tables, findings = folder_of(place), result.tables(), result.findings
    published = {f"tables/{folder}/{name}.tsv": tsv_bytes(table) for name, table in tables.items()}
    published |= {f"tables/{folder}/{name}": content for name, content in result.files().items()}
    if model := result.saved_model():
        published[f"models/{folder}/{MODEL_FILE}"] = model_bytes(model)
    zarr = zarr_output({name: to_dataset(table, "row") for name, table in tables.items()} | result.arrays(), place)
    private = zarr.private | Highlights.of(tables).files() | packing.pack(result)
    return Output(published | zarr.published, private, list(map(_claim, findings)), result.section)
