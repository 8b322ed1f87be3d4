"""DepMap's screens as it serves them, summed up for the lines of one lineage and for all others."""

from pathlib import Path

import numpy as np
import pandas as pd

from hnsc_dist.errors import UserError, listing, suggest
from hnsc_dist.readers.features import name_rows
from hnsc_dist.readers.genes import GeneNames
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.matrix import Matrix, read_matrix
from hnsc_dist.readers.matrix_columns import MatrixColumns
from hnsc_dist.readers.study import CellLineSource
from hnsc_dist.readers.table import read_named
from hnsc_dist.readers.text import column_key, find_layout

_LAYER = "cell_lines"
_NEEDED_ABOVE = 0.5
_LEAST_LINES = 3
# Model.csv, and the sample_info.csv of releases before 22Q4.
_MODEL_COLUMNS = {
    "id": ["modelid", "model_id", "depmap_id"],
    "lineage": ["oncotreelineage", "oncotree_lineage", "lineage"],
}
_OTHER_NAMES = {"ccle": ["cclename", "ccle_name"], "stripped": ["strippedcelllinename", "stripped_cell_line_name"]}


def _models(path: Path) -> pd.DataFrame:
    """The `id` and `lineage` of a line, by each of its names."""
    models = read_named(path, _MODEL_COLUMNS, _OTHER_NAMES)
    models = models[models["lineage"] != ""]
    named = pd.concat([models.set_axis(models[column].map(column_key)) for column in ("id", *_OTHER_NAMES)])
    return named[(named.index != "") & ~named.index.duplicated()]


def _screen(path: Path, source: CellLineSource, known: pd.Index, scratch: Path) -> Matrix:
    """Genes by lines. DepMap serves its CRISPR screens with a row a line, and its RNAi screens with a row a gene."""
    layout = find_layout(path)
    columns = MatrixColumns(layout, 0, dict(enumerate(layout.header[1:], 1)), [], [], counts=False)
    if not columns.values:
        raise UserError(f"{path} has one column. Give DepMap's table of lines and genes.")
    matrix = read_matrix(path, columns, scratch, decimal=source.decimal)
    rows, heads = (known.isin(list(map(column_key, names))).sum() for names in (matrix.features, matrix.samples))
    if not rows and not heads:
        raise UserError(
            f"{path} names no line of {source.models[0].name}: it has {listing(matrix.features, 2)} and "
            f"{listing(matrix.samples, 2)}. Give DepMap's Model.csv as 'models'."
        )
    if (source.scale == "effect") != (matrix.low < 0):
        raise UserError(
            f"{path} is declared as '{source.scale}', but its values run from {matrix.low:.2g} to {matrix.high:.2g}. "
            "Gene effects fall below 0 (scale: effect), and probabilities of dependency do not (scale: dependency)."
        )
    return matrix.transposed() if rows > heads else matrix


def _summed(need: np.ndarray, suffix: str) -> dict[str, np.ndarray]:
    screened = (~np.isnan(need)).sum(axis=1)
    return {
        f"lines{suffix}": screened,
        f"needing{suffix}": (need > _NEEDED_ABOVE).sum(axis=1),
        f"need{suffix}": np.nansum(need, axis=1, dtype=float) / screened.clip(1),
    }


def read_cell_lines(source: CellLineSource, resolve: GeneNames, ledger: Ledger, scratch: Path) -> pd.DataFrame:
    """A row for each `cancer` (empty for any) and `gene`.

    It has the `lines` of the `lineage` that were screened, those `needing` the gene, and their mean `need`: the
    dependency, or the effect with its sign turned. The same three follow for the lines `_elsewhere`.
    """
    if len(source.path) > 1:
        raise UserError(f"cell_lines takes one screen, since two are on different scales: {listing(source.path, 2)}.")
    models = pd.concat(map(_models, source.models))
    models = models[~models.index.duplicated()]
    matrix = _screen(source.path[0], source, models.index, scratch / _LAYER)
    lines = models.reindex(list(map(column_key, matrix.samples))).set_axis(matrix.samples)
    unknown = lines["id"].isna().to_numpy()
    repeated = lines["id"].duplicated().to_numpy() & ~unknown
    ledger.record(_LAYER, "sample", lines.index[unknown], "dropped", "the models give no lineage for this line")
    ledger.record(_LAYER, "sample", lines.index[repeated], "dropped", "this line is there twice; the first is kept")
    rows = name_rows(matrix, resolve, _LAYER, ledger, signed=True)
    need = matrix.rows(np.array(list(rows.values())))[:, ~unknown & ~repeated] * (-1 if source.scale == "effect" else 1)
    lineages, tables = lines["lineage"][~unknown & ~repeated], []
    for cancer, name in ({"": source.lineage} if isinstance(source.lineage, str) else source.lineage).items():
        inside = (lineages.map(column_key) == column_key(name)).to_numpy()
        if min(inside.sum(), (~inside).sum()) < _LEAST_LINES:
            counts = lineages.value_counts()
            raise UserError(
                f"{matrix.source.name} has {inside.sum()} lines of the lineage '{name}' and {(~inside).sum()} others, "
                f"and {_LEAST_LINES} of each are needed. {suggest(name, counts.index[counts >= _LEAST_LINES])}"
            )
        labels = {"cancer": cancer, "lineage": lineages[inside].iloc[0], "gene": list(rows)}
        tables.append(pd.DataFrame(labels | _summed(need[:, inside], "") | _summed(need[:, ~inside], "_elsewhere")))
        described = f"{matrix.source.name} ({source.scale}): {inside.sum()} of {len(inside):,} lines are {name}"
        ledger.explain(_LAYER, _LAYER, described)
    return pd.concat(tables, ignore_index=True)
