"""One file of single cells: an AnnData, a 10x ``.h5``, or a 10x ``matrix.mtx``. The values stay sparse."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.errors import UserError, suggest
from hnsc_dist.readers.cell_files import companions
from hnsc_dist.readers.text import open_text

MAX_CELLS, MAX_GENES = 1_000_000, 100_000
CELLS_A_BLOCK = 2000
RAW = "raw"
_SYMBOL_COLUMNS = ("feature_name", "gene_symbols", "gene_symbol", "gene_name")
_EMBEDDINGS = ("X_umap", "X_tsne")
_GENE_EXPRESSION = "Gene Expression"

Blocks = Callable[[], Iterator[sparse.csr_array]]


@dataclass(frozen=True)
class CellMatrix:
    source: str
    cells: pd.DataFrame
    """The file's own columns, by barcode."""
    features: pd.DataFrame
    """`label`, and whether it `is_gene`, rather than an antibody or a guide."""
    blocks: Blocks
    """Cells by features, some thousand cells at a time."""
    embedding: np.ndarray | None = None


def require_size(source: str, cells: int, genes: int) -> None:
    if cells > MAX_CELLS or genes > MAX_GENES:
        raise UserError(
            f"{source} has {cells:,} cells and {genes:,} features; the limits are {MAX_CELLS:,} and {MAX_GENES:,}. "
            "Give Cell Ranger's filtered matrix rather than the raw one, or a sample of the cells."
        )
    if not cells or not genes:
        raise UserError(f"{source} has {cells:,} cells and {genes:,} features. Check that it was written whole.")


def _in_blocks(values: Any) -> Iterator[sparse.csr_array]:
    by_cell = values.tocsr() if sparse.issparse(values) else values
    for start in range(0, values.shape[0], CELLS_A_BLOCK):
        yield sparse.csr_array(by_cell[start : start + CELLS_A_BLOCK], dtype=np.float32)


def _features(labels: Any, kinds: Any = None) -> pd.DataFrame:
    is_gene = True if kinds is None else np.asarray(kinds, object) == _GENE_EXPRESSION
    return pd.DataFrame({"label": np.asarray(labels, object).astype(str).astype(object), "is_gene": is_gene})


def _features_of_var(var: pd.DataFrame) -> pd.DataFrame:
    """CELLxGENE names its genes by Ensembl ID, and keeps the symbols in a column."""
    symbols = [name for name in _SYMBOL_COLUMNS if name in var and str(var.index[0]).startswith("ENS")]
    return _features(var[symbols[0]] if symbols else var.index, var.get("feature_types"))


def _require_layer(source: str, layer: str | None, layers: list[str]) -> None:
    if (layer or "X") not in layers:
        remedy = suggest(layer or "X", layers) if layers else "It holds no values."
        raise UserError(f"{source} has no matrix '{layer or 'X'}'. Name one as 'layer'. {remedy}")


def of_anndata(data: Any, layer: str | None) -> CellMatrix:
    source = "The AnnData"
    require_size(source, *data.shape)
    matrices = {"X": data.X, **data.layers, RAW: data.layers.get(RAW, data.raw and data.raw.X)}
    _require_layer(source, layer, [name for name, values in matrices.items() if values is not None])
    var = data.raw.var if layer == RAW and RAW not in data.layers else data.var
    embedding = next((np.asarray(data.obsm[name])[:, :2] for name in _EMBEDDINGS if name in data.obsm), None)
    return CellMatrix(source, data.obs, _features_of_var(var), lambda: _in_blocks(matrices[layer or "X"]), embedding)


@contextmanager
def _hdf5(path: Path, kind: str) -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(path) as file:
            yield file
    except (OSError, KeyError, TypeError, AttributeError, StopIteration) as error:
        raise UserError(f"{path} cannot be read as {kind} ({error}). Download or write it again.") from None


def _read_h5ad(path: Path, layer: str | None) -> CellMatrix:
    """Part by part, since even a backed AnnData takes all of its layers into memory."""
    from anndata.io import read_elem, sparse_dataset

    warnings.filterwarnings("ignore", message="Element .* was written without encoding metadata")
    with _hdf5(path, "AnnData") as file:
        places = {"X": "X", RAW: "raw/X"} | {name: f"layers/{name}" for name in file.get("layers", ())}
        _require_layer(str(path), layer, [name for name, place in places.items() if place in file])
        place = places[layer or "X"]
        is_sparse = "shape" in file[place].attrs
        require_size(str(path), *(file[place].attrs["shape"] if is_sparse else file[place].shape))
        cells, var = read_elem(file["obs"]), read_elem(file["raw/var" if place == "raw/X" else "var"])
        drawn = [name for name in _EMBEDDINGS if name in file.get("obsm", ())]
        embedding = np.asarray(read_elem(file["obsm"][drawn[0]]))[:, :2] if drawn else None

    def blocks() -> Iterator[sparse.csr_array]:
        with _hdf5(path, "AnnData") as file:
            values = sparse_dataset(file[place]) if is_sparse else file[place]
            # Stored gene by gene, it would be read whole for every block of cells.
            yield from _in_blocks(values.to_memory() if is_sparse and values.format == "csc" else values)

    return CellMatrix(str(path), cells, _features_of_var(var), blocks, embedding)


def _read_10x_h5(path: Path) -> CellMatrix:
    """Before Cell Ranger 3, the group was named after the genome."""
    kind = "Cell Ranger's matrix"
    with _hdf5(path, kind) as file:
        name = "matrix" if "matrix" in file else next(iter(file))
        group = file[name]
        genes, cells = group["shape"][:]
        require_size(str(path), cells, genes)
        barcodes = group["barcodes"].asstr()[:]
        if name == "matrix":
            features = _features(group["features/name"].asstr()[:], group["features/feature_type"].asstr()[:])
        else:
            features = _features(group["gene_names"].asstr()[:])

    def blocks() -> Iterator[sparse.csr_array]:
        with _hdf5(path, kind) as file:
            parts = tuple(file[name][part][:] for part in ("data", "indices", "indptr"))
        return _in_blocks(sparse.csr_array(parts, shape=(cells, genes)))

    return CellMatrix(str(path), pd.DataFrame(index=barcodes), features, blocks)


def _read_10x_mtx(path: Path) -> CellMatrix:
    from scipy.io import mminfo, mmread

    def read(reader: Callable[[Path], Any]) -> Any:
        try:
            return reader(path)
        except (ValueError, EOFError, OSError) as error:
            raise UserError(f"{path} is damaged or cut short ({error}). Download it again.") from None

    def rows_of(listed: Path) -> pd.DataFrame:
        with open_text(listed) as text:
            return pd.DataFrame([line.strip().split("\t") for line in text if line.strip()])

    genes, cells = read(mminfo)[:2]
    require_size(str(path), cells, genes)
    features, barcodes = map(rows_of, companions(path))
    if (len(features), len(barcodes)) != (genes, cells):
        raise UserError(
            f"{path} has {genes:,} features and {cells:,} cells, but the files beside it list {len(features):,} and "
            f"{len(barcodes):,}. Give the three files of one sample, without headers."
        )
    labeled = _features(features.get(1, features[0]), features.get(2))
    return CellMatrix(str(path), pd.DataFrame(index=barcodes[0]), labeled, lambda: _in_blocks(read(mmread).T))


def read_cell_matrix(path: Path, layer: str | None) -> CellMatrix:
    if path.suffix.lower() == ".h5ad":
        return _read_h5ad(path, layer)
    if path.suffix.lower() == ".h5":
        return _read_10x_h5(path)
    if companions(path):
        return _read_10x_mtx(path)
    raise UserError(f"{path}: single cells are read from .h5ad, from 10x's .h5, or from a 10x folder. Save it as one.")
