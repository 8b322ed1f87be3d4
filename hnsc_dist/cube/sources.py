"""A layer's files, aligned on shared sample and feature axes and ready to be read in blocks of features."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from hnsc_dist.cube.schema import FEATURE_CHUNK, MAX_SAMPLES, Layer
from hnsc_dist.engine import batches
from hnsc_dist.errors import UserError, listing
from hnsc_dist.readers import gdc
from hnsc_dist.readers.features import name_rows
from hnsc_dist.readers.genes import GeneNames
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.matrix import Matrix, matrix_layout, read_matrix
from hnsc_dist.readers.probes import read_probe_map, to_genes
from hnsc_dist.readers.samples import Sample, SampleNames
from hnsc_dist.readers.scales import check_scale
from hnsc_dist.readers.study import MatrixSource


@dataclass(frozen=True)
class Context:
    samples: SampleNames
    genes: GeneNames
    ledger: Ledger
    scratch: Path


@dataclass(frozen=True)
class AlignedLayer:
    samples: pd.DataFrame
    features: list[str]
    read_block: Callable[[slice], np.ndarray]
    """Features by samples, float32, NaN where not assayed."""
    attrs: dict[str, str] = field(default_factory=dict)
    spectrum: pd.DataFrame | None = None
    """Substitutions counted by sample and context."""
    variants: pd.DataFrame | None = None
    """A row a variant, with the columns of `schema.VARIANT_COLUMNS` and names in place of their numbers."""


def require_known_samples(path: Path, identifiers: Sequence[str], names: SampleNames) -> None:
    if not names.count_known(identifiers):
        raise UserError(
            f"{path} shares no patient with the clinical table. It has {listing(identifiers, 3)}; the clinical table "
            f"has {listing(names.patients, 3)}. Use the same identifiers, or give the clinical table "
            "both a 'sample' and a 'patient' column."
        )


def in_cube_order(samples: pd.DataFrame, layer: str) -> pd.DataFrame:
    if len(samples) > MAX_SAMPLES:
        raise UserError(f"{layer} has {len(samples):,} samples; the limit is {MAX_SAMPLES:,}. Split the study.")
    keyed = samples.assign(normal=samples["kind"] == "normal")
    return keyed.sort_values(["cancer", "normal", "sample"]).drop(columns="normal")


def sample_axis(picks: Iterable[dict[Sample, str]], layer: str, ledger: Ledger) -> pd.DataFrame:
    sources: dict[Sample, str] = {}
    for picked in picks:
        repeated = sorted(sample.name for sample in picked.keys() & sources.keys())
        ledger.record(layer, "sample", repeated, "merged", "in several files")
        sources = picked | sources
    table = pd.DataFrame(list(sources)).assign(source_id=list(sources.values()))
    return in_cube_order(table.rename(columns={"name": "sample"}).set_index("sample"), layer)


@dataclass(frozen=True)
class _Placed:
    """Where one file's rows and columns go in the layer; -1 marks a feature that the file lacks."""

    matrix: Matrix
    rows: np.ndarray
    columns: np.ndarray
    places: np.ndarray


def _oriented(matrix: Matrix, names: SampleNames) -> Matrix:
    if names.count_known(matrix.samples) == 0 and names.count_known(matrix.features) > 0:
        matrix = matrix.transposed()
    require_known_samples(matrix.source, matrix.samples, names)
    uses = Counter((names.identify(name).name, name.upper()) for name in matrix.samples if name)
    if repeated := [sample for (sample, _), count in uses.items() if count > 1]:
        raise UserError(f"{matrix.source}: sample '{repeated[0]}' is there twice. Remove or rename one of the two.")
    return matrix


def _merged_block(files: list[_Placed], features: slice, samples: int) -> np.ndarray:
    block = np.full((features.stop - features.start, samples), np.nan, np.float32)
    for number, file in enumerate(files):
        held = np.flatnonzero(file.rows[features] >= 0)
        values = file.matrix.rows(file.rows[features][held]).take(file.columns, axis=1)
        if number == 0 and values.shape == block.shape:
            block = values
        elif held.size:
            cells = np.ix_(held, file.places)
            block[cells] = np.where(np.isnan(block[cells]), values, block[cells])
    return block


def _matrices(layer: str, source: MatrixSource, scale: str, context: Context) -> Iterator[Matrix]:
    if source.sample_sheet:
        sheet = gdc.read_sample_sheet(source.sample_sheet)
        yield gdc.read_samples(source.path, sheet, scale, context.scratch / layer, layer, context.ledger)
        return
    for number, path in enumerate(source.path):
        if gdc.is_one_sample(layout := matrix_layout(path)):
            raise UserError(
                f"{path} holds one sample's counts, and does not name the sample. Add GDC's sample sheet beside the "
                "path in the study file: sample_sheet: gdc_sample_sheet.tsv"
            )
        yield read_matrix(path, layout, context.scratch / f"{layer}.{number}", decimal=source.decimal)


def align_matrices(layer: Layer, source: MatrixSource, context: Context) -> AlignedLayer:
    """Where files overlap, the first value listed wins."""
    scale = getattr(source, "scale", "gistic")
    matrices, picks, named = [], [], []
    probes = read_probe_map(source.probes, context.genes) if source.probes else None
    for matrix in _matrices(layer.name, source, scale, context):
        matrix = _oriented(matrix, context.samples)
        check_scale(matrix, layer.name, scale)
        if probes is not None:
            matrix = to_genes(matrix, probes, layer.name, context.ledger)
        matrices.append(matrix)
        blank = [f"column {place + 2} of {matrix.source.name}" for place, name in enumerate(matrix.samples) if not name]
        context.ledger.record(layer.name, "sample", blank, "dropped", "it has no name")
        picks.append(context.samples.pick_replicates(list(filter(None, matrix.samples)), layer.name, context.ledger))
        named.append(name_rows(matrix, context.genes if layer.axis == "gene" else str, layer.name, context.ledger))
    samples = sample_axis(picks, layer.name, context.ledger)
    features = list(dict.fromkeys(name for rows in named for name in rows))
    files = []
    for matrix, picked, rows in zip(matrices, picks, named, strict=True):
        column_of = {name: column for column, name in enumerate(matrix.samples)}
        places = samples.index.get_indexer([sample.name for sample in picked])
        columns = np.array([column_of[name] for name in picked.values()])[np.argsort(places)]
        files.append(_Placed(matrix, np.array([rows.get(name, -1) for name in features]), columns, np.sort(places)))

    def as_given(block: slice) -> np.ndarray:
        return _merged_block(files, block, len(samples))

    if scale not in ("counts", "linear"):
        return AlignedLayer(samples, features, as_given, {"scale": scale, "source_scale": scale})
    per_unit = np.ones(len(samples), np.float32)
    if scale == "counts":
        blocks = batches(len(features), FEATURE_CHUNK)
        samples["library_size"] = sum(np.nansum(as_given(block), axis=0, dtype=float) for block in blocks)
        empty = samples["library_size"] == 0
        context.ledger.record(layer.name, "sample", samples.index[empty], "dropped", "it has no reads")
        per_unit = (1e6 / samples["library_size"].mask(empty)).to_numpy(np.float32)
    attrs = {"scale": "log2", "source_scale": scale}
    return AlignedLayer(samples, features, lambda block: np.log2(as_given(block) * per_unit + 1), attrs)
