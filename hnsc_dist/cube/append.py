"""A stored cube and a new study's contents, joined."""

from itertools import chain, count

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.cube import schema
from hnsc_dist.cube.cohort import other_cubes, stored_patients
from hnsc_dist.cube.contents import Contents
from hnsc_dist.cube.single_cell import stored_cell_lines, stored_single_cells
from hnsc_dist.cube.sources import AlignedLayer, in_cube_order
from hnsc_dist.cube.variant_table import stored_variants
from hnsc_dist.engine import compute
from hnsc_dist.errors import UserError, listing
from hnsc_dist.frames import to_frame


def _stored_layer(cube: xr.DataTree, layer: schema.Layer) -> AlignedLayer:
    group = cube[layer.name].to_dataset()
    values = group[layer.name]
    columns = ["sample", *values.attrs["sample_columns"]]
    samples = to_frame(group.assign_attrs(columns=columns)).set_index("sample")
    attrs = {key: values.attrs[key] for key in ("scale", "source_scale") if key in values.attrs}
    spectrum = (
        pd.DataFrame(group["spectrum"].to_numpy(), samples.index, group["context"].to_numpy().tolist())
        if "spectrum" in group
        else None
    )
    features = group[layer.axis].to_numpy().tolist()
    variants = stored_variants(cube) if layer.name == "mutations" else None
    return AlignedLayer(samples, features, lambda block: compute(values.data[:, block])[0].T, attrs, spectrum, variants)


def stored_contents(cube: xr.DataTree) -> Contents:
    groups = cube["knowledge"].children if "knowledge" in cube.children else {}
    return Contents(
        stored_patients(cube),
        {name: _stored_layer(cube, schema.layer_named(name)) for name in schema.stored_layers(cube)},
        {name: to_frame(group.to_dataset()) for name, group in groups.items()},
        to_frame(cube["ledger"].to_dataset()),
        {name: stored_contents(other) for name, other in other_cubes(cube).items()},
        stored_single_cells(cube),
        stored_cell_lines(cube),
    )


def _rows_of(layer: AlignedLayer, places: np.ndarray) -> np.ndarray:
    """The features at `places`, read in spans so short that memory stays that of a block."""
    values = np.empty((len(places), len(layer.samples)), np.float32)
    for span in np.unique(places // schema.FEATURE_CHUNK):
        start, in_span = span * schema.FEATURE_CHUNK, places // schema.FEATURE_CHUNK == span
        block = layer.read_block(slice(start, min(start + schema.FEATURE_CHUNK, len(layer.features))))
        values[in_span] = block[places[in_span] - start]
    return values


def _with_distinct_sources(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Two studies may both call their file expression.tsv, and a cube of format 1 names no sources."""
    old, new = (table if "source" in table else table.assign(source="unnamed") for table in (old, new))
    taken = set(old["source"])

    def free(name: str) -> str:
        candidates = chain([name], (f"{name} ({number})" for number in count(2)))
        return next(candidate for candidate in candidates if candidate not in taken)

    return pd.concat([old, new.assign(source=new["source"].map(free))])


def _joined_layer(name: str, old: AlignedLayer, new: AlignedLayer) -> AlignedLayer:
    if old.attrs.get("scale") != new.attrs.get("scale"):
        raise UserError(
            f"The cube's {name} is on the scale '{old.attrs['scale']}', and the new study's on '{new.attrs['scale']}'. "
            "Give it the same scale, or a cube of its own."
        )
    if len(twice := old.samples.index.intersection(new.samples.index)):
        raise UserError(f"The cube already has {name} of {listing(twice, 3)}. Give the new samples other names.")
    samples = in_cube_order(_with_distinct_sources(old.samples, new.samples), name)
    features = pd.Index(dict.fromkeys([*old.features, *new.features]))
    parts = [
        (part, pd.Index(part.features).get_indexer(features), samples.index.get_indexer(part.samples.index))
        for part in (old, new)
    ]

    def read_block(block: slice) -> np.ndarray:
        values = np.full((len(features[block]), len(samples)), np.nan, np.float32)
        if name == "mutations":
            # A gene that a part's files never name is wild type in its exomes.
            values[:, (samples["panel"] == "").to_numpy()] = 0
        for part, places, columns in parts:
            held = np.flatnonzero(places[block] >= 0)
            values[np.ix_(held, columns)] = _rows_of(part, places[block][held])
        return values

    spectra = [part.spectrum for part in (old, new) if part.spectrum is not None]
    spectrum = pd.concat(spectra).reindex(samples.index, fill_value=0) if spectra else None
    attrs = {key: value if value == new.attrs[key] else "mixed" for key, value in old.attrs.items()}
    tables = [part.variants for part in (old, new) if part.variants is not None]
    return AlignedLayer(samples, features.tolist(), read_block, attrs, spectrum, pd.concat(tables) if tables else None)


def joined(old: Contents, new: Contents) -> Contents:
    # A clinical table may list far more patients than were assayed, as TCGA-CDR does.
    def assayed(contents: Contents) -> set[str]:
        return {patient for layer in contents.layers.values() for patient in layer.samples["patient"]}

    if twice := sorted(assayed(old) & assayed(new)):
        raise UserError(
            f"The cube already has the patients {listing(twice, 3)}. To change their data, ingest one study file with "
            "all cohorts; if they are other people, give them other identifiers."
        )
    if (old.single_cell and new.single_cell) or (old.cell_lines is not None and new.cell_lines is not None):
        raise UserError("A cube holds one single_cell and one cell_lines. Remove the key from the study that is added.")
    fresh = new.patients.index.isin(assayed(new)) | ~new.patients.index.isin(old.patients.index)
    patients = pd.concat([old.patients.drop(new.patients.index[fresh], errors="ignore"), new.patients[fresh]])
    layers = {**old.layers, **new.layers}
    for name in old.layers.keys() & new.layers.keys():
        layers[name] = _joined_layer(name, old.layers[name], new.layers[name])
    ledger = pd.concat([old.ledger, new.ledger]).drop_duplicates()
    cells, lines = old.single_cell or new.single_cell, new.cell_lines if old.cell_lines is None else old.cell_lines
    return Contents(patients.sort_index(), layers, new.knowledge, ledger, old.others | new.others, cells, lines)
