"""Gene-set tests and scores. Gene sets are a mapping from name to genes, or a table of `set` and `gene`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse, special

from hnsc_dist.engine import batches
from hnsc_dist.errors import Unsupported
from hnsc_dist.kernels.ranks import row_ranks
from hnsc_dist.stats.fdr import q_values
from hnsc_dist.stats.inputs import Table, as_frame, require_finite

GeneSets: TypeAlias = Mapping[str, Iterable[str]] | pd.DataFrame
MIN_SIZE, MAX_SIZE = 5, 500


def as_table(sets: GeneSets) -> pd.DataFrame:
    if isinstance(sets, pd.DataFrame):
        return sets
    return pd.DataFrame([(name, gene) for name, genes in sets.items() for gene in genes], columns=["set", "gene"])


@dataclass(frozen=True)
class Membership:
    """Gene sets restricted to the measured genes."""

    sets: pd.Index
    genes: pd.Index
    matrix: sparse.csr_array

    @staticmethod
    def of(sets: GeneSets, genes: Iterable[str], largest: float = MAX_SIZE) -> "Membership":
        sets, index = as_table(sets), pd.Index(genes).unique()
        columns = index.get_indexer(sets["gene"])
        rows, names = pd.factorize(sets["set"][columns >= 0])
        matrix = sparse.csr_array(
            (np.ones(len(rows), bool), (rows, columns[columns >= 0])), shape=(len(names), len(index))
        )
        return Membership(names, index, matrix.astype(float))._of_usable_size(largest)

    def _of_usable_size(self, largest: float) -> "Membership":
        kept = (self.sizes >= MIN_SIZE) & (self.sizes <= largest)
        return Membership(self.sets[kept], self.genes, self.matrix[kept])

    def among(self, genes: Iterable[str]) -> "Membership":
        """The same sets, for other measured genes."""
        index, members = pd.Index(genes).unique(), self.matrix.tocoo()
        columns = index.get_indexer(self.genes)[members.col]
        cells = members.row[columns >= 0], columns[columns >= 0]
        matrix = sparse.csr_array((np.ones(len(cells[0])), cells), shape=(len(self.sets), len(index)))
        return Membership(self.sets, index, matrix)._of_usable_size(MAX_SIZE)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.matrix.indptr)

    def members(self, row: int) -> np.ndarray:
        return self.matrix.indices[self.matrix.indptr[row] : self.matrix.indptr[row + 1]]

    def as_lists(self) -> dict[str, list[str]]:
        if not len(self.sets):
            raise Unsupported("No gene set has enough of the measured genes. Check that both use the same identifiers.")
        return {name: self.genes[self.members(row)].tolist() for row, name in enumerate(self.sets)}

    def over_representation(self, genes: Iterable[str], most: int | None = None) -> pd.DataFrame:
        chosen = self.genes.isin(list(genes))
        overlap, drawn = (self.matrix @ chosen).astype(int), int(chosen.sum())
        p = hypergeometric_tail(overlap, self.sizes, drawn, len(self.genes))
        expected = self.sizes * drawn / max(len(self.genes), 1)
        table = pd.DataFrame(
            {"set": self.sets, "size": self.sizes, "overlap": overlap, "expected": expected, "p": p, "q": q_values(p)}
        )
        table = table[overlap > 0].sort_values("p", kind="stable").iloc[:most]
        names, members = self.genes.to_numpy(), map(self.members, table.index)
        table["genes"] = [",".join(names[of_set[chosen[of_set]]]) for of_set in members]
        return table.reset_index(drop=True)


def hypergeometric_tail(hits: np.ndarray, marked: np.ndarray, drawn: int, total: int) -> np.ndarray:
    """P(at least `hits`), by one table of tails for each distinct size. SciPy's takes a loop over every set."""

    def log_choose(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
        return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(np.maximum(n - k + 1, 0))

    sizes, place = np.unique(marked, return_inverse=True)
    k = np.arange(min(sizes.max(initial=0), drawn) + 1)
    mass = np.exp(
        log_choose(sizes[:, None], k) + log_choose(total - sizes[:, None], drawn - k) - log_choose(total, drawn)
    )
    return np.minimum(mass[:, ::-1].cumsum(axis=1)[:, ::-1][place, hits], 1)


def over_representation(genes: Iterable[str], sets: GeneSets, *, background: Iterable[str]) -> pd.DataFrame:
    """Test which gene sets a list of genes is rich in, by one-sided hypergeometric tests.

    Sets of 5 to 500 background genes are tested and count towards `q`; those with any overlap are returned.

    Parameters
    ----------
    genes
        The chosen genes.
    sets
        A mapping from name to genes, or a table of `set` and `gene`.
    background
        The genes that could have been chosen, never the whole genome.

    Returns
    -------
    DataFrame
        By `set`, the smallest p first: `size`, `overlap`, `expected`, `p`, `q` and the `genes` shared.

    Examples
    --------
    >>> sets = {"first": x.columns[:20], "last": x.columns[-20:]}
    >>> found = hd.stats.over_representation(x.columns[:10], sets, background=x.columns)
    >>> found[["set", "overlap"]].to_numpy().tolist()
    [['first', 10]]
    """
    return Membership.of(sets, background).over_representation(genes)


def gsea(ranking: pd.Series, sets: GeneSets, *, permutations: int = 1000, seed: int = 0) -> pd.DataFrame:
    """Ranked GSEA by gseapy. It permutes genes, so co-expressed sets get p-values that are too small.

    Parameters
    ----------
    ranking
        A score for each gene, such as a t statistic.
    sets
        A mapping from name to genes, or a table of `set` and `gene`.
    permutations
        Of the genes.
    seed
        Draws the permutations.

    Returns
    -------
    DataFrame
        By `set`: `es`, `nes`, `p`, `q` and `leading_edge`.

    Examples
    --------
    >>> ranking = x.mean()
    >>> hd.stats.gsea(ranking, {"highest": ranking.nlargest(20).index}, permutations=100)["es"].round(2).tolist()
    [1.0]
    """
    import gseapy

    ranking = ranking.dropna().sort_values(ascending=False)
    lists = Membership.of(sets, ranking.index).as_lists()
    found = gseapy.prerank(
        ranking, lists, permutation_num=permutations, min_size=1, max_size=len(ranking), seed=seed, threads=1
    ).res2d
    columns = {
        "Term": "set",
        "ES": "es",
        "NES": "nes",
        "NOM p-val": "p",
        "FDR q-val": "q",
        "Lead_genes": "leading_edge",
    }
    return found[list(columns)].rename(columns=columns).infer_objects()


def ssgsea(x: Table, sets: GeneSets, *, normalize: bool = True) -> pd.DataFrame:
    """Score gene sets in each sample, as GSVA's ssGSEA.

    The sum of the walk has a closed form in the ranks, so all sets take two sparse products.

    Parameters
    ----------
    x
        Samples by genes, with no missing value.
    sets
        A mapping from name to genes, or a table of `set` and `gene`.
    normalize
        Divide by the range of all scores, which ties them to the cohort.

    Returns
    -------
    DataFrame
        Sample by set, for the sets with five or more measured genes.

    Examples
    --------
    >>> hd.stats.ssgsea(x, {"first": x.columns[:20]}).shape
    (150, 1)
    """
    frame = as_frame(x)
    require_finite(frame)
    genes = frame.shape[1]
    members = Membership.of(sets, frame.columns, largest=genes - 1)
    scores = np.empty((len(frame), len(members.sets)))
    for rows in batches(len(frame), 128):
        ranks = np.floor(row_ranks(frame.to_numpy()[rows]))
        # How many steps of the walk a gene has been part of; of tied genes, the earlier column comes first.
        steps = row_ranks(ranks * genes - np.arange(genes))
        weights = np.sqrt(np.sqrt(ranks))
        outside = (genes * (genes + 1) / 2 - steps @ members.matrix.T) / (genes - members.sizes)
        scores[rows] = (weights * steps) @ members.matrix.T / (weights @ members.matrix.T) - outside
    if normalize and scores.size > 1:
        scores /= np.ptp(scores)
    return pd.DataFrame(scores, frame.index, members.sets)


def gsva(x: Table, sets: GeneSets) -> pd.DataFrame:
    """Score gene sets in each sample by gseapy's GSVA, with the Gaussian kernel for log values.

    Parameters
    ----------
    x
        Samples by genes, with no missing value. Constant genes are left out.
    sets
        A mapping from name to genes, or a table of `set` and `gene`.

    Returns
    -------
    DataFrame
        Sample by set, for the sets with 5 to 500 measured genes.

    Examples
    --------
    >>> hd.stats.gsva(x.iloc[:30], {"first": x.columns[:20]}).shape
    (30, 1)
    """
    import gseapy

    frame = as_frame(x)
    require_finite(frame)
    frame = frame.loc[:, frame.max() > frame.min()]
    lists = Membership.of(sets, frame.columns).as_lists()
    numbered = frame.astype(float).set_axis([f"s{row}" for row in range(len(frame))])
    found = gseapy.gsva(numbered.T, lists, min_size=1, max_size=frame.shape[1], threads=1).res2d
    scores = found.pivot(index="Name", columns="Term", values="ES").loc[numbered.index, list(lists)]
    return scores.astype(float).set_axis(frame.index).rename_axis(columns=None)
