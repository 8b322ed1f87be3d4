"""A study's files to a cube. The cube appears whole or not at all."""

import hashlib
import json
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from zarr.codecs import BloscCodec

from hnsc_dist import __version__
from hnsc_dist.cube import schema
from hnsc_dist.cube.sources import AlignedLayer, Context, align_matrices, align_mutations
from hnsc_dist.engine import batches
from hnsc_dist.engine.progress import progress_bar
from hnsc_dist.errors import UserError, listing
from hnsc_dist.frames import text_array, to_dataset
from hnsc_dist.readers.clinical import read_clinical
from hnsc_dist.readers.genes import GeneNames, read_gene_table
from hnsc_dist.readers.knowledge import read_knowledge
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.study import Study
from hnsc_dist.storage import Folder, seal_zarr, zarr_attrs


def _write_group(dataset: xr.Dataset, store: Path, group: str) -> None:
    dataset.to_zarr(store, group=group, mode="a", zarr_format=3, consolidated=False)


def _write_layer(layer: schema.Layer, aligned: AlignedLayer, store: Path) -> dict[str, str]:
    """Returns a digest of each cancer's part, by which a rerun knows what has changed."""
    samples = aligned.samples
    axes = xr.Dataset(coords={"sample": text_array(samples.index), layer.axis: text_array(aligned.features)})
    for name, variable in to_dataset(samples, "sample").items():
        axes[name] = variable.assign_attrs(meaning=schema.SAMPLE_COORDINATES[str(name)])
    _write_group(axes, store, layer.name)
    attrs: dict[str, Any] = {"meaning": layer.meaning, "coordinates": " ".join(samples.columns), **aligned.attrs}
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
    digests = {cancer: hashlib.sha256((genes + samples[own].to_csv()).encode()) for cancer, own in rows.items()}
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


def _require_shared_patients(layers: dict[str, AlignedLayer], study: Study) -> None:
    """Two layers may be of different patients, but one that meets no other is a mistake in the identifiers."""
    patients = {name: set(layer.samples["patient"]) for name, layer in layers.items()}
    joined = {name for pair in combinations(patients, 2) if patients[pair[0]] & patients[pair[1]] for name in pair}
    alone = [name for name in layers if name not in joined]
    if alone and len(layers) > 1:
        raise UserError(
            f"{getattr(study, alone[0]).path[0]}: {alone[0]} shares no patient with "
            f"{listing(name for name in layers if name != alone[0])}. It has {listing(sorted(patients[alone[0]]), 3)}. "
            "Check that the files are of one cohort, or give them separate study files."
        )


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


def write_cube(
    study: Study, target: Folder, sources_used: dict[str, Any], *, before_publishing: Callable[[], None] = lambda: None
) -> None:
    """`sources_used` is the study's `fingerprint`."""
    if target.names() and zarr_attrs(target).get("format") != schema.FORMAT:
        raise UserError(f"{target.uri} holds files that are not a cube. Choose a new or empty folder.")
    ledger = Ledger()
    sources = {name: source for name in schema.LAYERS if (source := getattr(study, name))}
    with target.scratch() as scratch, progress_bar("Ingest", 2 * len(sources) + 1) as advance:
        clinical = read_clinical(study.clinical, study.cancer, ledger)
        gene_table = read_gene_table(study.knowledge.genes) if study.knowledge.genes else None
        context = Context(clinical.samples, GeneNames(gene_table), ledger, scratch)
        knowledge = read_knowledge(study.knowledge, context.genes)
        if gene_table is not None:
            knowledge["genes"] = gene_table
        advance(1)
        layers = {}
        for name, source in sources.items():
            if name == "mutations":
                layers[name] = align_mutations(source, context)
            else:
                layers[name] = align_matrices(schema.LAYERS[name], source, context)
            advance(1)
        _require_shared_patients(layers, study)

        store = scratch / "cube"
        _write_group(_clinical_dataset(clinical.patients), store, "clinical")
        digests = {}
        for name, aligned in layers.items():
            digests[name] = _write_layer(schema.LAYERS[name], aligned, store)
            advance(1)
        for name, table in knowledge.items():
            _write_group(to_dataset(table, "row"), store, f"knowledge/{name}")
        _write_group(to_dataset(ledger.table(), "entry"), store, "ledger")
        seal_zarr(store, kind=schema.FORMAT, version=schema.FORMAT_VERSION, attrs={**sources_used, "digests": digests})
        before_publishing()
        target.replace_with(store)
