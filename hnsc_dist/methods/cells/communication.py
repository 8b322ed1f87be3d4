"""Ligand-receptor pairs between groups of cells, by CellPhoneDB's method as LIANA has it.

LIANA finds the pairs and their means. The permutations are made here, as tasks: LIANA keeps all of them in memory.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.engine import batches, map_tasks, random_stream
from hnsc_dist.errors import Unsupported, suggest
from hnsc_dist.methods.cells.expression import Expression
from hnsc_dist.methods.cells.landmarks import draw
from hnsc_dist.methods.cells.scores import MeasuredSets
from hnsc_dist.methods.cells.sums import Sums

MOST_GROUPS, LEAST_CELLS = 30, 5
_LEAST_SHARE = 0.1
_MOST_PERMUTED = 20_000
_PERMUTATIONS_A_TASK = 100
_FROM_LIANA = {
    "ligand_complex": "ligand",
    "receptor_complex": "receptor",
    "source": "source",
    "target": "target",
    "lr_means": "mean",
    # Of a complex, the subunit with the lowest mean.
    "ligand": "ligand_gene",
    "receptor": "receptor_gene",
}


@dataclass(frozen=True)
class Pairs:
    table: pd.DataFrame
    """The `ligand` and `receptor` whose genes are all expressed. A complex joins its subunits by underscores."""
    columns: pd.Series
    """In the matrix, of each of their genes."""


def known_pairs(expression: Expression, resource: str) -> Pairs:
    table = expression.given.tables.get("ligand_receptors")
    if table is None:
        import liana

        if resource.lower() not in (names := liana.rs.show_resources()):
            raise Unsupported(f"LIANA has no resource '{resource}'. {suggest(resource, names)}")
        table = liana.rs.select_resource(resource)
    table = table.drop_duplicates().reset_index(drop=True)
    subunits = (table["ligand"] + "_" + table["receptor"]).str.split("_").explode()
    places = pd.Series(expression.places(subunits), subunits.index)
    whole = (places >= 0).groupby(level=0).all()
    if not whole.any():
        raise Unsupported("the cells express no known pair")
    columns = places[whole].set_axis(subunits[whole])
    return Pairs(table[whole], columns[~columns.index.duplicated()].sort_index())


def largest_groups(labels: pd.Series) -> pd.Index:
    sizes = labels.value_counts(sort=False).sort_index()
    return sizes[sizes >= LEAST_CELLS].nlargest(MOST_GROUPS).index.sort_values()


def _means_by_liana(values: sparse.csr_array, groups: pd.Categorical, pairs: Pairs) -> pd.DataFrame:
    import liana
    from anndata import AnnData

    shares = pd.DataFrame(Sums.of(values, groups.codes, len(groups.categories)).share, columns=pairs.columns.index)
    shown = {
        name: shares[name.split("_")].to_numpy().min(axis=1).max() >= _LEAST_SHARE
        for name in np.unique(pairs.table.to_numpy())
    }
    possible = pairs.table[pairs.table.map(shown.get).all(axis=1)]
    if possible.empty:
        raise Unsupported(f"no ligand and its receptor are each in {_LEAST_SHARE:.0%} of a group's cells")
    cells = pd.DataFrame({"group": groups}, np.arange(len(groups)).astype(str))
    data = AnnData(sparse.csr_matrix(values), cells, pd.DataFrame(index=pairs.columns.index))
    # Its notes on pandas and on empty cells are not the user's concern. Not catch_warnings, which is unsafe in threads.
    warnings.filterwarnings("ignore", module="liana")
    found = liana.mt.cellphonedb(
        data, "group", resource=possible, expr_prop=_LEAST_SHARE, use_raw=False, n_perms=None, inplace=False
    )
    return found[list(_FROM_LIANA)].set_axis(list(_FROM_LIANA.values()), axis=1)


def _pair_means(values: sparse.csr_array, groups: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """`ends` holds the rows source, ligand, target and receptor."""
    means = Sums.of(values, groups, groups.max() + 1).mean
    return (means[ends[0], ends[1]] + means[ends[2], ends[3]]) / 2


def _as_strong(numbers: slice, values: sparse.csr_array, groups: np.ndarray, ends: np.ndarray, seed: int) -> np.ndarray:
    observed, count = _pair_means(values, groups, ends), np.zeros(ends.shape[1], int)
    for number in range(numbers.start, numbers.stop):
        shuffled = random_stream(seed, "communication", number).permutation(groups)
        count += _pair_means(values, shuffled, ends) >= observed
    return count


def _sets_with(table: pd.DataFrame, pairs: Pairs, sets: MeasuredSets) -> pd.Series:
    """The followed sets that hold a gene of each pair."""
    held = {name: set(pairs.columns.index[pairs.columns.isin(sets.members[name])]) for name in sets.followed}
    subunits = table["ligand"] + "_" + table["receptor"]
    names = {
        pair: ", ".join(name for name, genes in held.items() if not genes.isdisjoint(pair.split("_")))
        for pair in subunits.unique()
    }
    return subunits.map(names)


def communicate(
    values: sparse.csr_array, labels: pd.Series, pairs: Pairs, sets: MeasuredSets, permutations: int, seed: int
) -> pd.DataFrame:
    """`values` is cell by the genes of `pairs`. `p` is how often shuffled labels give as high a `mean`."""
    names = largest_groups(labels)
    if len(names) < 2:
        raise Unsupported(f"they need two groups of {LEAST_CELLS} cells")
    rows = np.flatnonzero(labels.isin(names))
    values, groups = values[rows], pd.Categorical(labels.iloc[rows], names)
    table = _means_by_liana(values, groups, pairs)
    axes = {"source": names, "ligand_gene": pairs.columns.index, "target": names, "receptor_gene": pairs.columns.index}
    ends = np.array([axis.get_indexer(table[column]) for column, axis in axes.items()])
    drawn = np.flatnonzero(draw(groups.codes, _MOST_PERMUTED, random_stream(seed, "permuted cells")))
    shared = values[drawn], groups.codes[drawn].astype(np.int64), ends, seed
    counts = map_tasks(_as_strong, batches(permutations, _PERMUTATIONS_A_TASK), *shared, label="Ligands and receptors")
    table.insert(5, "p", (1 + sum(counts)) / (1 + permutations))
    table["gene_sets"] = _sets_with(table, pairs, sets)
    order = ["mean", "ligand", "receptor", "source", "target"]
    return table.sort_values(order, ascending=[False, True, True, True, True], ignore_index=True)
