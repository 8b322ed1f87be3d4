"""All that follows from the cells' expression, but for the comparison of conditions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.engine import random_stream
from hnsc_dist.errors import Skipped, Unsupported, attempt
from hnsc_dist.methods.cells.cell_types import find_types
from hnsc_dist.methods.cells.communication import communicate, known_pairs
from hnsc_dist.methods.cells.expression import Expression
from hnsc_dist.methods.cells.landmarks import Landmarks, draw
from hnsc_dist.methods.cells.profiles import Profiles, dots, profiles_of
from hnsc_dist.methods.cells.scores import MeasuredSets, Scorer, Scores, correlations
from hnsc_dist.methods.cells.settings import Settings
from hnsc_dist.methods.cells.states import States, defining_genes, find_states
from hnsc_dist.methods.cells.sums import Sums
from hnsc_dist.methods.cells.trajectory import Trajectory, find_trajectory

MAX_TYPES = 200
_MOST_CORRELATED = 20_000
_GENES_DRAWN = 40


@dataclass(frozen=True)
class Atlas:
    cells: pd.DataFrame
    """Those that are kept, with their labels, `state`, `pseudotime`, and `x` and `y` in an embedding."""
    embedding: str
    clusters: pd.DataFrame | None
    """The evidence for the types, where they were not given."""
    sets: MeasuredSets
    scores: Scores
    correlations: pd.DataFrame
    types: Profiles
    states: States | Skipped
    state_profiles: Profiles | None
    state_genes: pd.DataFrame | None
    """For a dot plot: the genes that tell the states apart best."""
    trajectory: Trajectory | Skipped
    communication: pd.DataFrame | Skipped
    state_communication: pd.DataFrame | Skipped


def _one_pass(
    expression: Expression, scorer: Callable[[sparse.csr_array], np.ndarray], wanted: list[np.ndarray]
) -> tuple[np.ndarray, list[sparse.csr_array]]:
    """Every cell's scores, and its values of each list of genes."""
    scores, held = [], [list[sparse.csr_array]() for _ in wanted]
    union = np.unique(np.concatenate(wanted))
    for _, block in expression.blocks():
        scores.append(scorer(block))
        narrow = block[:, union]
        for blocks, genes in zip(held, wanted, strict=True):
            blocks.append(narrow[:, np.searchsorted(union, genes)])
    return np.concatenate(scores), [sparse.vstack(blocks, format="csr") for blocks in held]


def _sums_by(expression: Expression, cells: pd.DataFrame) -> dict[str, tuple[Sums, pd.Index]]:
    """Group by gene, for the cell types and for the states, from one pass."""
    codes, combinations = pd.factorize(pd.MultiIndex.from_frame(cells[["cell_type", "state"]]))
    sums, found = expression.sums(codes, len(combinations)), {}
    for level, column in enumerate(("cell_type", "state")):
        labels = combinations.get_level_values(level)
        names = labels.unique().difference([""])
        found[column] = Sums(np.array([sums[labels == name].pooled().array for name in names])), names
    return found


def _state_genes(states: States, sums: Sums, names: pd.Index, genes: pd.Index) -> pd.DataFrame:
    means = pd.DataFrame(sums.mean, columns=genes)[states.genes]
    shown = means[means.std().nlargest(_GENES_DRAWN).index]
    return dots(sums, names, genes, shown.idxmax().sort_values(kind="stable").index)


def _of_states(table: pd.DataFrame | Skipped, states: States) -> pd.DataFrame | Skipped:
    """Pairs between two types are in the types' own table."""
    if isinstance(table, Skipped):
        return table
    return table[table[["source", "target"]].isin(set(states.labels)).any(axis=1)]


def chart(
    expression: Expression, sets: MeasuredSets, regulons: pd.DataFrame | None, settings: Settings, seed: int
) -> Atlas:
    def stream(purpose: str) -> np.random.Generator:
        return random_stream(seed, f"cells {purpose}")

    cells = expression.given.cells.join(expression.quality.drop(columns="left_out"))[expression.kept]
    cells, genes, none = cells.reset_index(drop=True), expression.genes, np.empty(0, int)
    if (count := cells["cell_type"].nunique()) > MAX_TYPES:
        raise Unsupported(f"'cell_type' has {count:,} labels; the limit is {MAX_TYPES}. Name the column of types.")
    defining, pairs = (
        attempt(defining_genes, sets, expression, settings),
        attempt(known_pairs, expression, settings.resource),
    )
    wanted = [
        expression.variable_genes(),
        defining[1] if defining else none,
        pairs.columns.to_numpy() if pairs else none,
    ]
    scored, (variable, of_states, of_pairs) = _one_pass(expression, Scorer(sets, expression), wanted)
    scores = Scores(*(pd.DataFrame(scored[..., part], columns=list(sets.members)) for part in (0, 1)))

    clusters, untyped, embedded = None, (cells["cell_type"] == "").all(), "x" in cells
    if untyped or not embedded:
        landmarks = Landmarks.of(variable, cells["cell_type"].to_numpy(), stream("landmarks"))
        if untyped:
            cells["cell_type"], clusters = find_types(expression, landmarks, stream("clusters"))
        if not embedded:
            cells[["x", "y"]] = landmarks.embedding(cells["cell_type"].to_numpy(), stream("embedding"))
    types = cells["cell_type"]

    states: States | Skipped = (
        defining
        if isinstance(defining, Skipped)
        else attempt(find_states, defining[0], genes[defining[1]], of_states, types, settings, stream("states"))
    )
    cells["state"] = states.labels if states else ""
    sums = _sums_by(expression, cells)
    trajectory = attempt(
        find_trajectory, expression, variable, cells, scores.above_background, settings, stream("time")
    )
    cells["pseudotime"] = trajectory.pseudotime if trajectory else np.nan

    def between(labels: pd.Series) -> pd.DataFrame | Skipped:
        if isinstance(pairs, Skipped):
            return pairs
        return attempt(communicate, of_pairs, labels, pairs, sets, settings.permutations, seed)

    drawn = draw(types.to_numpy(), _MOST_CORRELATED, stream("correlations"))
    return Atlas(
        cells=cells,
        embedding="the embedding that came with the cells" if embedded else "t-SNE",
        clusters=clusters,
        sets=sets,
        scores=scores,
        correlations=correlations(scores.above_background[drawn], types[drawn], sets, len(genes)),
        types=profiles_of(*sums["cell_type"], expression, regulons),
        states=states,
        state_profiles=profiles_of(*sums["state"], expression, regulons) if states else None,
        state_genes=_state_genes(states, *sums["state"], genes) if states else None,
        trajectory=trajectory,
        communication=between(types),
        state_communication=_of_states(between(cells["state"].mask(cells["state"] == "", types)), states)
        if states
        else Skipped("there are no states"),
    )
