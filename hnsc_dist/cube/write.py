"""A study's files to a cube. The cube appears whole or not at all."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from zarr.codecs import BloscCodec

from hnsc_dist import __version__
from hnsc_dist.cube import schema
from hnsc_dist.cube.append import joined, stored_contents
from hnsc_dist.cube.cohort import all_patients
from hnsc_dist.cube.contents import Contents, read_contents
from hnsc_dist.cube.duplicates import find_duplicates
from hnsc_dist.cube.question import Question
from hnsc_dist.cube.single_cell import CELL_LINES, single_cell_groups, write_matrix
from hnsc_dist.cube.sources import AlignedLayer
from hnsc_dist.cube.store import open_cube
from hnsc_dist.cube.variant_table import numbered_variants, variant_dataset
from hnsc_dist.engine import batches
from hnsc_dist.engine.progress import progress_bar
from hnsc_dist.errors import UserError
from hnsc_dist.frames import text_array, to_dataset
from hnsc_dist.readers.study import Study
from hnsc_dist.sealed import Seal, holds_nothing, install, seal_zarr
from hnsc_dist.storage import Folder, path_segment


def _write_group(dataset: xr.Dataset, store: Path, group: str) -> None:
    dataset.to_zarr(store, group=group, mode="a", zarr_format=3, consolidated=False, write_empty_chunks=True)


def _write_layer(layer: schema.Layer, aligned: AlignedLayer, store: Path) -> dict[str, str]:
    """Returns a digest of each cancer's part, by which a rerun knows what has changed."""
    samples = aligned.samples
    if not len(aligned.features):
        raise UserError(f"{layer.name}: no row has a usable name. Check the first column of its file.")
    axes = xr.Dataset(coords={"sample": text_array(samples.index), layer.axis: text_array(aligned.features)})
    for name, variable in to_dataset(samples, "sample").items():
        axes[name] = variable.assign_attrs(meaning=schema.SAMPLE_COORDINATES[str(name)])
    if aligned.spectrum is not None:
        axes["spectrum"] = (("sample", "context"), aligned.spectrum.to_numpy(), {"meaning": "substitutions"})
        axes = axes.assign_coords(context=text_array(aligned.spectrum.columns))
    _write_group(axes, store, layer.name)
    attrs: dict[str, Any] = {"meaning": layer.meaning, "coordinates": " ".join(samples.columns), **aligned.attrs}
    attrs["sample_columns"] = list(samples.columns)
    whole_numbers = layer.dtype == "int8"
    if whole_numbers:
        # xarray reads this value as NaN.
        attrs["_FillValue"] = schema.NOT_ASSAYED_INT
    array = zarr.create_array(
        store,
        name=f"{layer.name}/{layer.name}",
        shape=(len(samples), len(aligned.features)),
        chunks=(min(schema.SAMPLE_CHUNK, len(samples)), min(schema.FEATURE_CHUNK, len(aligned.features))),
        dtype=layer.dtype,
        fill_value=schema.NOT_ASSAYED_INT if whole_numbers else np.nan,
        compressors=BloscCodec(cname="lz4", clevel=5, shuffle="shuffle"),
        dimension_names=("sample", layer.axis),
        attributes=attrs,
        # Every chunk is stored, so that a lost one can be told from an empty one.
        config={"write_empty_chunks": True},
    )
    rows = {cancer: slice(at[0], at[-1] + 1) for cancer, at in samples.groupby("cancer").indices.items()}
    genes = "\n".join([*aligned.attrs.values(), *aligned.features])
    described = samples if aligned.spectrum is None else samples.join(aligned.spectrum)
    digests = {cancer: hashlib.sha256((genes + described[span].to_csv()).encode()) for cancer, span in rows.items()}
    if aligned.variants is not None:
        variants = numbered_variants(aligned.variants, samples.index, aligned.features)
        _write_group(variant_dataset(variants), store, schema.VARIANTS)
        for cancer, span in rows.items():
            in_cancer = variants[variants["sample"].between(span.start, span.stop - 1)]
            # Counted from the cancer's first row, which another cancer's new samples move.
            digests[cancer].update(in_cancer.assign(sample=in_cancer["sample"] - span.start).to_numpy().tobytes())
    for features in batches(len(aligned.features), schema.FEATURE_CHUNK):
        block = aligned.read_block(features)
        block = np.ascontiguousarray((_as_calls(block, aligned, features) if whole_numbers else block).T)
        array[:, features] = block
        for cancer, digest in digests.items():
            digest.update(block[rows[cancer]].data)
    return {cancer: digest.hexdigest() for cancer, digest in digests.items()}


def _as_calls(block: np.ndarray, aligned: AlignedLayer, features: slice) -> np.ndarray:
    block = np.where(np.isnan(block), schema.NOT_ASSAYED_INT, block)
    calls = block.astype(np.int8)
    if (calls != block).any():
        row, column = np.argwhere(calls != block)[0]
        raise UserError(
            f"copy_number, gene {aligned.features[features][row]}, sample {aligned.samples.index[column]}: "
            f"{block[row, column]:g} is not a GISTIC call. Give the whole numbers from -2 to 2."
        )
    return calls


def _clinical_dataset(patients: pd.DataFrame) -> xr.Dataset:
    dataset = to_dataset(patients, "patient").assign_coords(patient=text_array(patients.index))
    for name in schema.CLINICAL.keys() & set(patients):
        dataset[name].attrs["meaning"] = schema.CLINICAL[name]
    return dataset


def fingerprint(study: Study) -> dict[str, Any]:
    """All that a cube's contents depend on, free of machine paths."""
    inputs = []
    for key, path in study.files():
        with path.open("rb") as file:
            inputs.append({"key": key, "file": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()})
    described = json.loads(json.dumps(study.model_dump(), default=lambda value: getattr(value, "name", str(value))))
    return {"study": described, "inputs": inputs, "written_by": __version__}


def _write_contents(contents: Contents, store: Path, advance: Callable[[float], None]) -> dict[str, dict[str, str]]:
    _write_group(_clinical_dataset(contents.patients), store, "clinical")
    digests = {}
    for name, aligned in contents.layers.items():
        digests[name] = _write_layer(schema.layer_named(name), aligned, store)
        advance(0.5 / len(contents.layers))
    for name, table in contents.knowledge.items():
        _write_group(to_dataset(table, "row"), store, f"knowledge/{name}")
    if contents.single_cell:
        for group, dataset in single_cell_groups(contents.single_cell).items():
            _write_group(dataset, store, group)
        write_matrix(contents.single_cell, store)
    if contents.cell_lines is not None:
        _write_group(to_dataset(contents.cell_lines, "row"), store, CELL_LINES)
    _write_group(to_dataset(find_duplicates(contents), "entry"), store, schema.DUPLICATES)
    _write_group(to_dataset(contents.ledger, "entry"), store, "ledger")
    for name, other in contents.others.items():
        group = f"{schema.OTHER_COHORTS}/{path_segment(name)}"
        _write_group(xr.Dataset(attrs={"name": name}), store, group)
        _write_contents(replace(other, knowledge={}), store / group, lambda _: None)
    return digests


def _require_usable(store: Path) -> None:
    """Open the new cube as a run would, before it replaces anything."""
    try:
        everyone = all_patients(open_cube(store))
    except UserError as error:
        problem = str(error).removeprefix(f"{store}: ").split(". ")[0]
        raise UserError(f"The study's files give a cube that does not open ({problem}), so none was written.") from None
    everyone.asked(Question.of_study(everyone.cube.attrs["study"]))


def write_cube(
    study: Study,
    target: Folder,
    sources_used: dict[str, Any],
    *,
    add: bool = False,
    before_publishing: Callable[[], None] = lambda: None,
) -> None:
    """`sources_used` is the study's `fingerprint`. With `add`, the cube that is there keeps what it holds."""
    if not holds_nothing(target) and not ((seal := Seal.read(target)) and seal.attrs.get("format") == schema.FORMAT):
        raise UserError(f"{target.uri} holds files that are not a cube. Choose a new or empty folder.")
    with target.scratch() as scratch, progress_bar("Ingest", 1) as advance:
        if add:
            old = stored_contents(cube := open_cube(target.address))
            contents = joined(old, read_contents(study, scratch, advance, old.knowledge))
            inputs = cube.attrs["inputs"] + [new for new in sources_used["inputs"] if new not in cube.attrs["inputs"]]
            sources_used = sources_used | {"study": cube.attrs["study"], "inputs": inputs}
        else:
            contents = read_contents(study, scratch, advance)
        digests = _write_contents(contents, store := scratch / "cube", advance)
        seal_zarr(store, kind=schema.FORMAT, version=schema.FORMAT_VERSION, attrs={**sources_used, "digests": digests})
        _require_usable(store)
        before_publishing()
        install(store, target)
