"""Gene-set scores of each cell, their means by group, and their correlations.

A `score` is the mean log expression of the set's genes. Cells with more reads score higher in every set, so
`above_background` takes off the mean of genes with like expression: Seurat's module score, with all such genes as its
controls where Seurat draws some.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.methods.cells.expression import Expression
from hnsc_dist.stats.association import ranks, unit_columns
from hnsc_dist.stats.enrichment import MIN_SIZE

MAX_SCORES = 10**8
_MOST_BINS, _LEAST_GENES_A_BIN = 25, 100
_MOST_CORRELATED = 200

Sets = Mapping[str, list[str]]


@dataclass(frozen=True)
class MeasuredSets:
    members: dict[str, np.ndarray]
    """Each set's columns of the matrix."""
    followed: list[str]
    """The user's sets and the communities. The others are pathways to compare them with."""
    coverage: pd.DataFrame

    @staticmethod
    def of(followed: Sets, pathways: Sets, expression: Expression) -> "MeasuredSets":
        sets = {**followed, **{name: genes for name, genes in pathways.items() if name not in followed}}
        places = expression.places([gene for genes in sets.values() for gene in genes])
        by_set = np.split(places, np.cumsum([len(genes) for genes in sets.values()], dtype=int))
        members, rows = {}, []
        for (name, genes), columns in zip(sets.items(), by_set, strict=False):
            measured = np.unique(columns[columns >= 0])
            if len(measured) >= (1 if name in followed else MIN_SIZE):
                members[name] = measured
            rows.append((name, len(set(genes)), len(measured), name in members))
        if sets and not members:
            raise Unsupported(
                f"No gene set has enough of the cells' genes. The sets have {listing(next(iter(sets.values())), 3)}; "
                f"the cells have {listing(expression.genes, 3)}. Use the same identifiers."
            )
        if len(members) * expression.kept.sum() > MAX_SCORES:
            raise Unsupported(f"The cells times the gene sets are past the limit of {MAX_SCORES:,}. Give fewer sets.")
        coverage = pd.DataFrame(rows, columns=["gene_set", "genes", "measured", "used"])
        return MeasuredSets(members, [name for name in followed if name in members], coverage)

    def matrix(self, genes: int) -> sparse.csr_array:
        """Gene by set: 1 for a member."""
        return _membership(list(self.members.values()), genes)


def _membership(groups: list[np.ndarray], genes: int) -> sparse.csr_array:
    rows = np.concatenate([np.empty(0, int), *groups])
    columns = np.repeat(np.arange(len(groups)), np.array([len(group) for group in groups], int))
    ends = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.float32), ends), shape=(genes, len(groups)))


class Scorer:
    """Scores a block of cells by one sparse product, which also gives the means of the bins of like genes."""

    def __init__(self, sets: MeasuredSets, expression: Expression) -> None:
        order = np.argsort(expression.overall.mean, kind="stable")
        order = order[expression.overall.share[order] > 0]
        bins = np.array_split(order, np.clip(len(order) // _LEAST_GENES_A_BIN, 1, _MOST_BINS))
        in_set, in_bin = sets.matrix(len(expression.genes)), _membership(bins, len(expression.genes))
        self._groups = sparse.hstack([in_set, in_bin], format="csr")
        self._sizes = self._groups.sum(axis=0)
        self._bins_of_sets = (in_bin.T @ in_set).toarray() / in_set.sum(axis=0)

    def __call__(self, block: sparse.csr_array) -> np.ndarray:
        """Cell by set by [score, above background]."""
        means = (block @ self._groups).toarray() / self._sizes
        scores, bins = np.split(means, [self._bins_of_sets.shape[1]], axis=1)
        return np.stack([scores, scores - bins @ self._bins_of_sets], axis=-1)


@dataclass(frozen=True)
class Scores:
    score: pd.DataFrame
    above_background: pd.DataFrame
    """Both are cell by set."""

    def by(self, groups: pd.DataFrame) -> pd.DataFrame:
        """Means, with a row for each set and each combination of the columns of `groups`. An empty label is none."""
        keys = [column.where(column != "") for _, column in groups.items()]
        means = {name: scores.groupby(keys).mean().stack(future_stack=True) for name, scores in vars(self).items()}
        table = pd.DataFrame(means).rename_axis([*groups, "gene_set"]).reset_index()
        table = table.merge(groups.value_counts().rename("cells").reset_index())
        return table[["gene_set", *groups, *means, "cells"]]


def correlations(scores: pd.DataFrame, types: pd.Series, sets: MeasuredSets, genes: int) -> pd.DataFrame:
    """Spearman's, over cells, of each followed set with every other; and the same with each type's mean taken off."""
    followed = [name for name in sets.followed[:_MOST_CORRELATED] if name in scores]
    rows, members = scores.columns.get_indexer(followed), sets.matrix(genes)
    ranked = pd.DataFrame(ranks(scores.to_numpy(float)))
    within = ranked - ranked.groupby(types.to_numpy()).transform("mean")
    columns = {}
    for name, values in {"rho": ranked, "rho_within_types": within}.items():
        unit = unit_columns(values.to_numpy())
        columns[name] = (unit[:, rows].T @ unit).ravel()
    columns["shared_genes"] = (members[:, rows].T @ members).toarray().astype(int).ravel()
    pairs = pd.MultiIndex.from_product([followed, scores.columns], names=["gene_set", "pathway"])
    table = pd.DataFrame(columns, pairs).reset_index()
    return table[table["gene_set"] != table["pathway"]].sort_values("rho", ascending=False, kind="stable")
