"""What differs between conditions: scores, the make-up of the cells, genes, signals and the diversity of clones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.contracts.wording import ALPHA
from hnsc_dist.engine import random_stream
from hnsc_dist.errors import Skipped, Unsupported, attempt
from hnsc_dist.methods.cells.atlas import Atlas
from hnsc_dist.methods.cells.clones import clone_numbers, diversity
from hnsc_dist.methods.cells.communication import largest_groups
from hnsc_dist.methods.cells.contrast import Contrast, p_of_cells, patient_means
from hnsc_dist.methods.cells.expression import Expression
from hnsc_dist.methods.cells.sums import Sums
from hnsc_dist.stats.fdr import q_values

ALL = "all cells"
GENE = "gene"
MAX_CONDITIONS = 6
_LEAST_SHARE = 0.1
_MOST_SUMS = 10**7
_FEATURES_DRAWN = 6


@dataclass(frozen=True)
class Conditions:
    contrasts: list[Contrast]
    tests: pd.DataFrame
    """`q` allows for all tests of its `kind`, and for the number of kinds; so does `q_paper`."""
    strongest: pd.DataFrame
    """For a figure: each patient's `value` in the strongest `test`s, and whether it is `inside` the condition."""
    not_compared: list[str]


@dataclass(frozen=True)
class _Features:
    kind: str
    names: pd.DataFrame
    """`cell_type` and `feature`."""
    values: np.ndarray
    """Slot by feature."""
    p_paper: np.ndarray | float

    @staticmethod
    def of(kind: str, cell_type: Any, feature: Any, *parts: Sums) -> "_Features":
        names = pd.DataFrame({"cell_type": cell_type, "feature": feature})
        return _Features(kind, names, patient_means(parts), p_of_cells(parts))


class _ByType:
    """Sums by slot and cell type. The rare types count only among all cells."""

    def __init__(self, cells: pd.DataFrame, contrast: Contrast) -> None:
        self._slots, slot = contrast.slots, contrast.slot(cells)
        self.types = largest_groups(cells["cell_type"])
        place = self.types.get_indexer(cells["cell_type"]) % (len(self.types) + 1)
        self.groups = np.where(slot >= 0, slot * (len(self.types) + 1) + place, -1)
        self.count = self._slots * (len(self.types) + 1)

    def split(self, sums: Sums) -> Sums:
        """Slot by type by feature, with all cells as the last type."""
        array = sums.array.reshape(self._slots, len(self.types) + 1, -1, 4)
        array[:, -1] = array.sum(axis=1)
        return Sums(array)

    def features(self, kind: str, sums: Sums, names: pd.Index, chosen: np.ndarray | None = None) -> _Features:
        """`sums` is `split`, and `chosen` is type by feature."""
        chosen = np.ones(sums.cells.shape[1:], bool) if chosen is None else chosen
        # A lone type is all cells.
        chosen[0] &= len(self.types) != 1
        types, columns = np.nonzero(chosen)
        return _Features.of(kind, np.array([*self.types, ALL])[types], names[columns], sums[:, types, columns])


def _make_up(cells: pd.DataFrame, contrast: Contrast) -> Iterator[_Features]:
    """Each type's share of all cells, each state's share of those divided into states, and pseudotime."""
    slot = contrast.slot(cells)
    for column in ("cell_type", "state"):
        codes, names = pd.factorize(cells[column].where(cells[column] != ""), sort=True)
        if len(names) > 1:
            members = sparse.eye_array(len(names), format="csr")[codes]
            sums = Sums.of(members, np.where(codes >= 0, slot, -1), contrast.slots)
            yield _Features.of("make-up", names, "share of cells", sums)
    if (timed := cells["pseudotime"].notna()).any():
        sums = Sums.of(cells[["pseudotime"]].fillna(0).to_numpy(), np.where(timed, slot, -1), contrast.slots)
        yield _Features.of("make-up", [ALL], "pseudotime", sums)


def _genes_and_pairs(expression: Expression, atlas: Atlas, by_type: _ByType) -> Iterator[_Features]:
    """Genes that a tenth of a type's cells show, and the pairs that are specific to two types."""
    found = atlas.communication
    pairs = None if isinstance(found, Skipped) else found[found["p"] <= ALPHA]
    genes = np.argsort(-expression.overall.share, kind="stable")[: _MOST_SUMS // by_type.count]
    if pairs is not None:
        genes = np.r_[genes, expression.places([*pairs["ligand_gene"].unique(), *pairs["receptor_gene"].unique()])]
    genes = np.unique(genes)
    sums = by_type.split(expression.sums(by_type.groups, by_type.count, genes))
    yield by_type.features(GENE, sums, expression.genes[genes], sums.pooled().share >= _LEAST_SHARE)
    if pairs is not None and len(pairs):
        ends = [
            sums[:, by_type.types.get_indexer(pairs[group]), np.searchsorted(genes, expression.places(pairs[gene]))]
            for group, gene in (("source", "ligand_gene"), ("target", "receptor_gene"))
        ]
        between, pair = pairs["source"] + " to " + pairs["target"], pairs["ligand"] + "-" + pairs["receptor"]
        yield _Features.of("ligand-receptor pair", between.to_numpy(), pair.to_numpy(), *ends)


def _of_expression(expression: Expression, atlas: Atlas, contrast: Contrast) -> Iterator[_Features]:
    by_type, scores = _ByType(atlas.cells, contrast), atlas.scores.score
    if scores.shape[1]:
        sums = by_type.split(Sums.of(scores.to_numpy(), by_type.groups, by_type.count))
        yield by_type.features("gene set", sums, scores.columns)
    yield from _make_up(atlas.cells, contrast)
    yield from _genes_and_pairs(expression, atlas, by_type)


def _of_receptors(receptors: pd.DataFrame, contrast: Contrast, seed: int) -> _Features:
    slot = pd.Series(contrast.slot(receptors), receptors.index)
    even = diversity(clone_numbers(receptors), slot.where(slot >= 0), random_stream(seed, "cells diversity"))
    values = even["hill_1_even"].reindex(range(contrast.slots)).to_numpy(float)[:, None]
    return _Features("clones", pd.DataFrame({"cell_type": ["T cells"], "feature": "Hill diversity"}), values, np.nan)


def _contrasts(labels: pd.DataFrame) -> tuple[list[Contrast], list[str]]:
    labels = labels[(labels["condition"] != "") & (labels["patient"] != "")]
    names = sorted(labels["condition"].unique(), key=str.casefold)
    if not names:
        raise Unsupported("the cells have no 'condition'")
    if not 2 <= len(names) <= MAX_CONDITIONS:
        raise Unsupported(f"there must be 2 to {MAX_CONDITIONS} conditions, and there are {len(names)}")
    # Of two, the later against the earlier: responder against non-responder, treated against control.
    tried = [attempt(Contrast.of, labels, name) for name in (names if len(names) > 2 else names[1:])]
    reasons = [str(contrast) for contrast in tried if not contrast]
    if len(reasons) == len(tried):
        raise Unsupported(reasons[0])
    return [contrast for contrast in tried if contrast], reasons


def _strongest(tests: pd.DataFrame, values: list[np.ndarray]) -> pd.DataFrame:
    """The best of each kind come first, so that genes do not fill the figure."""
    rank_in_kind = tests.groupby("kind").cumcount()
    parts = []
    for row in tests.loc[rank_in_kind.sort_values(kind="stable").index[:_FEATURES_DRAWN]].itertuples():
        value = values[row.part][:, row.column]
        parts.append(pd.DataFrame({"test": row.Index, "inside": np.arange(len(value)) % 2 == 1, "value": value}))
    return pd.concat(parts, ignore_index=True).dropna()


def compare_conditions(
    expression: Expression | None, atlas: Atlas | None, receptors: pd.DataFrame | None, seed: int
) -> Conditions:
    contrasts, not_compared = _contrasts(atlas.cells if atlas else receptors)
    tables, values = [], list[np.ndarray]()
    for contrast in contrasts:
        found = list(_of_expression(expression, atlas, contrast)) if expression and atlas else []
        found += [] if receptors is None else [_of_receptors(receptors, contrast, seed)]
        for features in found:
            table = features.names.join(contrast.of_patients(features.values)).assign(p_paper=features.p_paper)
            tables.append(table.assign(condition=contrast.condition, kind=features.kind, part=len(values)))
            values.append(features.values)
    tests = pd.concat([table.dropna(subset="p") for table in tables]).rename_axis("column").reset_index()
    if tests.empty:
        raise Unsupported("too few patients have enough cells")
    for p, q in (("p", "q"), ("p_paper", "q_paper")):
        tests[q] = (tests.groupby("kind")[p].transform(q_values) * tests["kind"].nunique()).clip(upper=1)
    tests = tests.sort_values(["q", "p"], ignore_index=True)
    shown = "condition kind cell_type feature patients other_patients mean other_mean auc p q p_paper q_paper"
    return Conditions(contrasts, tests[shown.split()], _strongest(tests, values), not_compared)
