"""What a file seems to hold, judged by its first rows. Only drafts of study files rest on this."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.readers import gdc
from hnsc_dist.readers.genes import GENE_TABLE_COLUMNS
from hnsc_dist.readers.geo import is_series_matrix
from hnsc_dist.readers.matrix_columns import find_matrix_columns, matrix_layout
from hnsc_dist.readers.matrix_forms import is_long
from hnsc_dist.readers.networks import is_network
from hnsc_dist.readers.portals import FEATURE_COLUMNS, LONG_COLUMNS, VARIANT_COLUMNS
from hnsc_dist.readers.samples import SampleNames
from hnsc_dist.readers.scales import likely_scale
from hnsc_dist.readers.text import column_key, find_layout, open_anndata
from hnsc_dist.readers.vocabulary import is_clinical, is_identifier

_ROWS_SAMPLED = 200
_FEWEST_FEATURES = 20
_SYMBOL = re.compile(r"[A-Z][A-Z\d.-]+")
_NO_LAYER = re.compile("rppa|protein|all_data_by_genes|log2_?cna")
ONE_SAMPLE_EACH = "GDC's files of one sample each"


@dataclass(frozen=True)
class Kind:
    key: str
    """Where a study file would name it, such as "expression" or "knowledge.genes"."""
    scale: str | None = None
    values: str = ""
    """What the scale was judged by."""
    columns: int = 0


def _of_values(path: Path, names: list[str], values: np.ndarray) -> list[Kind]:
    values, file_name = values[np.isfinite(values)], path.name.lower()
    if not values.size or _NO_LAYER.search(file_name):
        return []
    scale, seen = likely_scale(values), f"the first values run from {values.min():g} to {values.max():g}"
    if scale == "gistic":
        # Only 0 and 1: mutations by gene, which say nothing of their effects.
        return [] if np.isin(values, (0, 1)).all() else [Kind("copy_number")]
    if scale == "beta" or "methyl" in file_name or any(re.fullmatch(r"cg\d+", name) for name in names):
        return [Kind("methylation", "beta" if scale == "beta" else "m", seen)]
    mirnas = sum(name.lower().startswith(("hsa-", "hsa.", "mimat")) for name in names)
    return [Kind("mirna" if mirnas > len(names) / 10 or "mirna" in file_name else "expression", scale, seen)]


def _matrix(path: Path) -> list[Kind]:
    layout = matrix_layout(path)
    if is_long(layout):
        places = [place for place, name in enumerate(layout.header) if column_key(name) in LONG_COLUMNS["value"]]
        names = []
    else:
        # Of several measures for each sample, the counts.
        columns = find_matrix_columns(path, layout, "counts", SampleNames({}, {}, {}))
        if len(columns.ignored) > max(2, len(columns.values) / 2):
            # Mostly text: more about the patients, or about genes or probes.
            return [Kind("clinical")] if any(is_identifier(name) and name != "ID" for name in layout.header) else []
        layout, places = columns.layout, [place for place, name in columns.values.items() if not is_clinical(name)]
        names = [row[0] for row in layout.first_rows] + layout.header[:_ROWS_SAMPLED]
    rows = [row for row in layout.first_rows if not is_clinical(row[0])]
    cells = pd.Series(
        [row[place] for row in rows for place in places[:_ROWS_SAMPLED] if place < len(row)], dtype=object
    )
    values = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").to_numpy(float)
    return [replace(kind, columns=len(places)) for kind in _of_values(path, names, values)]


def _anndata(path: Path) -> list[Kind]:
    with open_anndata(path) as data:
        values = data.X[:_ROWS_SAMPLED]
        values = np.asarray(values.toarray() if sparse.issparse(values) else values, float)
        kinds = _of_values(path, data.var_names[:_ROWS_SAMPLED].tolist(), values.ravel())
        return [*kinds, *[Kind("clinical")] * any(map(is_clinical, data.obs.columns))]


def _is_header(cells: list[str]) -> bool:
    return any(is_identifier(name) or column_key(name) in FEATURE_COLUMNS for name in cells)


def kinds_of(path: Path) -> list[Kind]:
    """A GEO series, or a table of outcomes and genes, is of two kinds. A file that is not known is of none."""
    if ".gmt" in path.name.lower():
        return [Kind("knowledge.pathways")]
    if path.suffix.lower() == ".h5ad":
        return _anndata(path)
    if is_series_matrix(path):
        return [Kind("clinical"), *_matrix(path)]
    layout = find_layout(path, is_header=_is_header, spaces=True)
    keys = set(map(column_key, layout.header))
    if keys >= {"file_name", "sample_id"}:
        return [Kind("sample_sheet")]
    if gdc.is_one_sample(layout) and column_key(matrix_layout(path).header[0]) != "hybridization_ref":
        return [Kind("mirna" if "mirna_id" in keys else "expression", "counts", ONE_SAMPLE_EACH)]
    if all(keys.intersection(VARIANT_COLUMNS[name]) for name in ("gene", "effect")):
        return [Kind("mutations")]
    if "symbol" in keys and ("hgnc_id" in keys or keys <= set(GENE_TABLE_COLUMNS)):
        return [Kind("knowledge.genes")]
    if is_network(find_layout(path, known_columns=("official_symbol_interactor_a",), spaces=True)):
        return [Kind("knowledge.interactions")]
    in_header = any(map(is_clinical, layout.header)) or all(map(is_identifier, layout.header))
    in_header &= column_key(layout.header[0]) not in FEATURE_COLUMNS
    fields = layout.header if in_header else [row[0] for row in layout.first_rows]
    clinical = in_header or sum(map(is_clinical, fields)) > 1
    symbols = sum(bool(_SYMBOL.fullmatch(name)) for name in fields)
    if clinical and symbols < max(_FEWEST_FEATURES, len(fields) / 2):
        return [Kind("clinical")]
    return [*[Kind("clinical")] * clinical, *_matrix(path)]
