"""K-means states on one gene set's genes, and their overlap with the cell types."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.errors import Unsupported, suggest
from hnsc_dist.kernels.kmeans import k_means
from hnsc_dist.methods.cells.cell_types import among_types
from hnsc_dist.methods.cells.expression import MIN_CELLS, Expression
from hnsc_dist.methods.cells.landmarks import draw
from hnsc_dist.methods.cells.scores import MeasuredSets
from hnsc_dist.methods.cells.settings import Settings
from hnsc_dist.stats.consensus import number_by_size

_MOST_GENES, _MOST_FITTED = 100, 20_000
_STARTS = 10


@dataclass(frozen=True)
class States:
    gene_set: str
    genes: pd.Index
    labels: np.ndarray
    """Of each cell; empty for one of another type."""
    overlap: pd.DataFrame
    """By `state` and `cell_type`: their shared `cells`, the `share` of the state that these are, and `jaccard`."""


def defining_genes(sets: MeasuredSets, expression: Expression, settings: Settings) -> tuple[str, np.ndarray]:
    """The set that defines the states, and the most variable of its genes."""
    if settings.states_on is None and not sets.followed:
        raise Unsupported("there is no community or gene set to define them; name a pathway as 'states_on'")
    name = settings.states_on or sets.followed[0]
    if name not in sets.members:
        raise Unsupported(f"states_on names '{name}', which is no measured gene set. {suggest(name, sets.members)}")
    members = sets.members[name]
    return name, np.sort(members[np.argsort(-expression.excess_variance()[members], kind="stable")[:_MOST_GENES]])


def _overlap(labels: np.ndarray, types: pd.Series) -> pd.DataFrame:
    table = pd.DataFrame({"state": labels, "cell_type": types})[labels != ""]
    table = table.value_counts(sort=False).reset_index(name="cells")
    of_state, of_type = (table.groupby(column)["cells"].transform("sum") for column in ("state", "cell_type"))
    return table.assign(share=table["cells"] / of_state, jaccard=table["cells"] / (of_state + of_type - table["cells"]))


def find_states(
    name: str, genes: pd.Index, values: sparse.csr_array, types: pd.Series, settings: Settings, rng: np.random.Generator
) -> States:
    """`values` is cell by `genes`. They are not scaled, which would let a gene of a few cells make a state."""
    chosen = among_types(types, settings.state_types, "state_types")
    if chosen.sum() < MIN_CELLS * settings.states:
        raise Unsupported(f"{settings.states} states need {MIN_CELLS * settings.states} cells")
    points = values[np.flatnonzero(chosen)].toarray()
    fitted = points[draw(types[chosen].to_numpy(), _MOST_FITTED, rng)]
    centers = pd.DataFrame(fitted).groupby(k_means(fitted, settings.states, rng, starts=_STARTS)).mean().to_numpy()
    numbers = number_by_size(((centers**2).sum(axis=1) - 2 * points @ centers.T).argmin(axis=1))
    # Padded, so that their names sort as their numbers do.
    names = np.array([f"state {number:0{len(str(settings.states))}}" for number in range(numbers.max() + 1)], object)
    labels = np.full(len(types), "", object)
    labels[chosen] = names[numbers]
    return States(name, genes, labels, _overlap(labels, types))
