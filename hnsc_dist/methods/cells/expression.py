"""The cells that pass quality control, and their log-normalized values. The whole matrix is never in memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.cube.single_cell import SingleCells
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.cells.settings import Settings
from hnsc_dist.methods.cells.sums import Block, Sums

MIN_CELLS = 10
_COUNTS_A_CELL = 10_000
_USUAL_MIN_GENES, _OF_A_SMALL_MATRIX = 200, 0.02
_VARIABLE_GENES = 2000
_GENES_OF_LIKE_MEAN = 201


@dataclass(frozen=True)
class Expression:
    given: SingleCells
    quality: pd.DataFrame
    """For every cell given: its `genes`, `counts`, `mitochondrial` share, and why it is `left_out`, if it is."""
    overall: Sums
    """By gene, over the cells that are kept."""

    @property
    def genes(self) -> pd.Index:
        return self.given.genes

    @property
    def kept(self) -> np.ndarray:
        return np.asarray(self.quality["left_out"] == "")

    def blocks(self, genes: np.ndarray | None = None) -> Iterator[Block]:
        """The kept cells, by all genes or by these."""
        kept, read, done = self.kept, 0, 0
        for given in self.given.blocks():
            block = _normalized(given, kept[read : read + given.shape[0]], self.given.scale)
            yield slice(done, done + block.shape[0]), block if genes is None else block[:, genes]
            read, done = read + given.shape[0], done + block.shape[0]

    def sums(self, groups: np.ndarray, count: int, genes: np.ndarray | None = None) -> Sums:
        return Sums.of_blocks(self.blocks(genes), groups, count, len(self.genes if genes is None else genes))

    def of_cells(self, chosen: np.ndarray) -> sparse.csr_array:
        """`chosen` is true or false for each kept cell."""
        return sparse.vstack([block[np.flatnonzero(chosen[rows])] for rows, block in self.blocks()], format="csr")

    def places(self, names: pd.Series | list[str]) -> np.ndarray:
        """The column of each gene, in any letter case; -1 for one that is absent or that no cell shows."""
        shown = pd.Series(np.arange(len(self.genes)), self.genes.str.upper())[self.overall.share > 0]
        wanted = [name.strip().upper() for name in names]
        return shown[~shown.index.duplicated()].reindex(wanted, fill_value=-1).to_numpy()

    def excess_variance(self) -> np.ndarray:
        """Each gene's variance above the median of genes with a like mean."""
        order = np.argsort(self.overall.mean, kind="stable")
        variance = pd.Series(self.overall.variance[order], order)
        usual = variance.rolling(_GENES_OF_LIKE_MEAN, center=True, min_periods=1).median()
        return (variance - usual).sort_index().to_numpy()

    def variable_genes(self) -> np.ndarray:
        if (self.overall.variance > 0).sum() < 2:
            raise Unsupported("Fewer than two genes vary between the cells. Check that the matrix holds expression.")
        order = np.argsort(-self.excess_variance(), kind="stable")
        return np.sort(order[self.overall.variance[order] > 0][:_VARIABLE_GENES])


def _normalized(block: sparse.csr_array, kept: np.ndarray, scale: str) -> sparse.csr_array:
    """Counts become log(1 + counts per 10,000). Logarithms stay as they were given."""
    block = block if kept.all() else block[np.flatnonzero(kept)]
    if scale == "log":
        return block
    values = np.repeat(_COUNTS_A_CELL / block.sum(axis=1), np.diff(block.indptr))
    values *= block.data
    return sparse.csr_array((np.log1p(values, out=values), block.indices, block.indptr), shape=block.shape)


def _quality(block: sparse.csr_array, mitochondrial: np.ndarray, scale: str, settings: Settings) -> pd.DataFrame:
    shown = sparse.csr_array((block.data > 0, block.indices, block.indptr), shape=block.shape)
    table = pd.DataFrame({"genes": shown.sum(axis=1), "counts": np.nan, "mitochondrial": np.nan})
    if scale != "log":
        table["counts"] = block.sum(axis=1)
        table["mitochondrial"] = (block @ mitochondrial) / table["counts"]
    least = settings.min_genes or max(1, min(_USUAL_MIN_GENES, round(_OF_A_SMALL_MATRIX * block.shape[1])))
    most = settings.max_mitochondrial
    reasons = {
        f"fewer than {least} genes detected": table["genes"] < least,
        f"over {most:.0%} of its counts are mitochondrial": table["mitochondrial"] > most,
    }
    return table.assign(left_out=np.select(list(reasons.values()), list(reasons), "").astype(object))


def quality_control(given: SingleCells, settings: Settings) -> Expression:
    mitochondrial = np.asarray(given.genes.str.upper().str.startswith("MT-"), np.float32)
    tables, overall = [], np.zeros((len(given.genes), 4))
    for block in given.blocks():
        tables.append(table := _quality(block, mitochondrial, given.scale, settings))
        values = _normalized(block, np.asarray(table["left_out"] == ""), given.scale)
        overall += Sums.of(values, np.zeros(values.shape[0]), 1).array[0]
    expression = Expression(given, pd.concat(tables, ignore_index=True), Sums(overall))
    if (kept := expression.kept.sum()) < MIN_CELLS:
        reasons = expression.quality["left_out"][~expression.kept].value_counts()
        why = "".join(f" In {count:,}: {reason}." for reason, count in reasons.items())
        raise Unsupported(f"{kept} cells pass quality control, and {MIN_CELLS} are needed.{why}")
    return expression
