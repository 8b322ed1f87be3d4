"""A layer's files, aligned on shared sample and feature axes and ready to be read in blocks of features."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from hnsc_dist.cube.schema import FEATURE_CHUNK, MAX_SAMPLES, Layer
from hnsc_dist.engine import batches
from hnsc_dist.errors import UserError, listing
from hnsc_dist.readers import gdc
from hnsc_dist.readers.clinical import Clinical
from hnsc_dist.readers.features import name_rows
from hnsc_dist.readers.genes import GeneNames, feature_name
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.matrix import Matrix, read_matrix
from hnsc_dist.readers.matrix_columns import find_matrix_columns, matrix_layout
from hnsc_dist.readers.matrix_forms import is_long, read_anndata, read_long
from hnsc_dist.readers.outcome_rows import clinical_rows
from hnsc_dist.readers.probes import read_probe_map, to_genes
from hnsc_dist.readers.samples import Sample, SampleNames, is_barcode
from hnsc_dist.readers.scales import on_scale
from hnsc_dist.readers.study import MatrixSource

# Where numbers name both patients and genes, the axis of samples must match this many times better than the other.
_CLEARLY_BETTER = 5
_CLINICAL = "a clinical column or a copy of an outcome, not a measurement"


@dataclass(frozen=True)
class Context:
    clinical: Clinical
    genes: GeneNames
    ledger: Ledger
    scratch: Path

    @property
    def samples(self) -> SampleNames:
        return self.clinical.samples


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


def may_lack_patients(identifiers: Sequence[str]) -> bool:
    """Of several files, one with one sample or with TCGA's barcodes may have no clinical row and be no mistake."""
    return len(identifiers) == 1 or all(map(is_barcode, identifiers))


def require_known_samples(path: Path, identifiers: Sequence[str], names: SampleNames) -> None:
    if not names.count_known(identifiers):
        raise UserError(
            f"{path} shares no patient with the clinical table. It has {listing(identifiers, 3)}; the clinical table "
            f"has {listing(names.patients, 3)}. Use the same identifiers, or give the clinical table "
            "both a 'sample' and a 'patient' column."
        )


def source_labels(paths: Sequence[Path]) -> dict[Path, str]:
    """Each file's name, with as many of its folders as tell the files apart."""
    for depth in count(1):
        labels = {path: "/".join(path.parts[-depth:]) for path in paths}
        if len(set(labels.values())) == len(labels):
            break
    return labels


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


def _has_samples_in_rows(matrix: Matrix, names: SampleNames, declared: str | None) -> bool:
    if declared and not matrix.samples_in_rows:
        return declared == "rows"
    columns = names.count_known(matrix.samples) / len(matrix.samples)
    # Rows can only rival columns that are mostly known if many of them are known too, which their first show.
    labels = matrix.features[:2000] if columns > 0.5 else matrix.features
    rows = names.count_known(labels) / len(labels)
    if min(rows, columns) * _CLEARLY_BETTER > max(rows, columns):
        raise UserError(
            f"{matrix.source}: both its rows and its columns are named like the clinical table's patients. Say which "
            "are the samples beside the path in the study file: samples: rows, or samples: columns"
        )
    return rows > columns


def _refuse_repeats(matrix: Matrix, names: SampleNames) -> None:
    samples = [(names.identify(name).name, name.upper() if is_barcode(name) else "") for name in matrix.samples if name]
    if repeated := [sample for (sample, _), uses in Counter(samples).items() if uses > 1]:
        raise UserError(f"{matrix.source}: sample '{repeated[0]}' is there twice. Remove or rename one of the two.")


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


def _read_file(path: Path, layer: str, source: MatrixSource, scale: str, context: Context) -> Matrix:
    scratch = Path(tempfile.mkdtemp(dir=context.scratch), layer)
    if path.suffix.lower() == ".h5ad":
        return read_anndata(path, scratch)
    if gdc.is_one_sample(layout := matrix_layout(path)):
        raise UserError(
            f"{path} holds one sample's counts, and does not name the sample. Add GDC's sample sheet beside the "
            "path in the study file: sample_sheet: gdc_sample_sheet.tsv"
        )
    if is_long(layout):
        return read_long(path, layout, scratch, source.decimal)
    columns = find_matrix_columns(path, layout, scale, context.samples)
    context.ledger.record(layer, "column", columns.ignored, "not used", "it holds text or annotation, not values")
    return read_matrix(path, columns, scratch, decimal=source.decimal)


def _matrices(layer: str, source: MatrixSource, scale: str, context: Context) -> Iterator[Matrix]:
    """The files that hold a patient of the clinical table, and those of normals, as features by samples."""
    names, ledger, normals = context.samples, context.ledger, source.normals or []
    if source.sample_sheet:
        sheet = gdc.read_sample_sheet(source.sample_sheet)
        files = [gdc.read_samples(source.path, sheet, scale, context.scratch / layer, layer, ledger)]
    else:
        files = [_read_file(path, layer, source, scale, context) for path in source.path if path not in normals]
    files = [file.transposed() if _has_samples_in_rows(file, names, source.samples) else file for file in files]
    some_known = any(names.count_known(matrix.samples) for matrix in files)
    for matrix in files:
        if some_known and may_lack_patients(matrix.samples) and not names.count_known(matrix.samples):
            reason = f"no sample of {matrix.source.name} has a clinical row"
            ledger.record(layer, "sample", matrix.samples, "dropped", reason)
            continue
        require_known_samples(matrix.source, matrix.samples, names)
        yield matrix
    genes = {feature for matrix in files if normals for feature in matrix.features}
    for path in normals:
        # They need no clinical rows, so the tumors' features show which way round they are.
        matrix = _read_file(path, layer, source, scale, context)
        in_columns = len(genes.intersection(matrix.samples)) > len(genes.intersection(matrix.features))
        yield matrix.transposed() if in_columns else matrix


def align_matrices(layer: Layer, source: MatrixSource, context: Context) -> AlignedLayer:
    """Where files overlap, the first value listed wins."""
    scale, ledger = getattr(source, "scale", "gistic"), context.ledger
    matrices, picks, named = [], [], []
    probes = read_probe_map(source.probes, context.genes) if source.probes else None
    resolve = context.genes if layer.axis == "gene" else feature_name
    for matrix in _matrices(layer.name, source, scale, context):
        _refuse_repeats(matrix, context.samples)
        normals = matrix.source in (source.normals or [])
        shape = "normals" if normals else f"samples in {'rows' if matrix.samples_in_rows else 'columns'}"
        ledger.explain(layer.name, layer.name, f"{matrix.source.name} ({scale}, {shape})")
        clinical = clinical_rows(matrix, context.clinical, by_values=scale != "gistic")
        ledger.record(layer.name, "feature", (matrix.features[row] for row in sorted(clinical)), "dropped", _CLINICAL)
        matrix = on_scale(matrix.without(clinical), layer.name, scale, ledger)
        if probes is not None:
            matrix = to_genes(matrix, probes, layer.name, ledger)
        matrices.append(matrix)
        blank = [f"column {place + 2} of {matrix.source.name}" for place, name in enumerate(matrix.samples) if not name]
        ledger.record(layer.name, "sample", blank, "dropped", "it has no name")
        identifiers = list(filter(None, matrix.samples))
        picks.append(context.samples.pick_replicates(identifiers, layer.name, ledger, normals=normals))
        named.append(name_rows(matrix, resolve, layer.name, ledger, signed=scale in ("gistic", "zscore")))
    samples = sample_axis(picks, layer.name, context.ledger)
    labels = source_labels([matrix.source for matrix in matrices])
    for matrix, picked in reversed(list(zip(matrices, picks, strict=True))):
        samples.loc[[sample.name for sample in picked], "source"] = labels[matrix.source]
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
