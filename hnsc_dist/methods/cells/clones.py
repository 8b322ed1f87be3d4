"""T-cell clones: their sizes, and Hill's diversity.

With shares p of the clones, order 1 is exp(-sum p log p) and order 2 is 1 / sum p^2: the number of equally large clones
that would be as diverse. Both grow with the number of cells, so groups are compared at an equal number.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import entr

LEAST_CELLS = 20
_DRAWS = 20


@dataclass(frozen=True)
class Clones:
    samples: pd.DataFrame
    groups: pd.DataFrame
    """The same for each `group`, `by` state, cell type and condition."""
    sizes: pd.DataFrame


def _hill_1(sizes: np.ndarray) -> float:
    return float(np.exp(entr(sizes / sizes.sum()).sum()))


def diversity(clones: pd.Series, groups: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """By group. `hill_1_even` is among as many cells as the smallest group of at least `LEAST_CELLS` has."""
    by_group = {name: np.unique(members, return_counts=True)[1] for name, members in clones.groupby(groups)}
    even = min((sizes.sum() for sizes in by_group.values() if sizes.sum() >= LEAST_CELLS), default=LEAST_CELLS)
    rows = []
    for sizes in by_group.values():
        cells = sizes.sum()
        at_even = np.nan
        if cells >= even:
            drawn = rng.multivariate_hypergeometric(sizes, even, _DRAWS, method="count")
            at_even = float(np.mean(list(map(_hill_1, drawn))))
        expanded = sizes[sizes > 1].sum() / cells
        rows.append((cells, len(sizes), _hill_1(sizes), cells**2 / (sizes**2).sum(), at_even, expanded, sizes.max()))
    columns = ["cells", "clones", "hill_1", "hill_2", "hill_1_even", "share_expanded", "largest"]
    return pd.DataFrame(rows, pd.Index(list(by_group), name=groups.name), columns)


def clone_numbers(receptors: pd.DataFrame) -> pd.Series:
    """Like receptors in two patients are two clones."""
    owner = receptors["patient"].where(receptors["patient"] != "", receptors["sample"])
    return receptors.groupby([owner, receptors["clone"]]).ngroup()


def find_clones(receptors: pd.DataFrame, rng: np.random.Generator) -> Clones:
    """`receptors` has a row a cell, with its `clone`, and labels that are empty where unknown."""
    clones, tables = clone_numbers(receptors), {}
    for by in ("state", "cell_type", "condition"):
        tables[by] = diversity(clones, receptors[by].where(receptors[by] != "").rename("group"), rng)
    sizes = receptors.value_counts(["sample", "clone"], sort=False).reset_index(name="cells")
    sizes["share"] = sizes["cells"] / sizes.groupby("sample")["cells"].transform("sum")
    known = {by: table for by, table in tables.items() if len(table)}
    return Clones(
        samples=diversity(receptors["clone"], receptors["sample"], rng).reset_index(),
        groups=pd.concat(known or tables, names=["by"]).reset_index(),
        sizes=sizes.sort_values(["sample", "cells"], ascending=[True, False], ignore_index=True),
    )
