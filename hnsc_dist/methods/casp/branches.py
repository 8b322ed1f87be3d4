"""Stage one: Cox-weighted edges, their tree, its branches, and the patients that each branch splits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from hnsc_dist.contracts.privacy import LEAST_IN_MEAN
from hnsc_dist.engine import map_tasks, random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.kernels import trees
from hnsc_dist.kernels.edge_tree import EdgePoints, edge_tree
from hnsc_dist.methods.casp.settings import Settings
from hnsc_dist.stats.consensus import distance_matrix
from hnsc_dist.stats.outcome import RiskSets, risk_sets
from hnsc_dist.stats.screens import screen_features
from hnsc_dist.stats.tree_cut import branch_labels

MAX_EDGES = 30_000
# Besag and Clifford's rule: once this many permutations do as well, more of them cannot make the result significant.
_ENOUGH_EXCEEDANCES = 20


@dataclass(frozen=True)
class Branch:
    coef: float
    p: float
    number: int
    edges: np.ndarray
    clusters: np.ndarray
    """Each patient's cluster of three."""
    positive: np.ndarray
    """Which clusters are network-positive."""


@dataclass(frozen=True)
class StageOne:
    weights: np.ndarray
    """Of each edge's two genes."""
    tree: np.ndarray
    labels: np.ndarray
    branches: list[Branch]
    """The smallest p first."""
    tests: int


def tree_bytes(ends: np.ndarray) -> int:
    """A fit holds a value for each gene and each gene or cluster of edges."""
    genes = len(pd.unique(ends.ravel()))
    return 4 * genes * (genes + len(ends) // 2)


def check_size(edges: int, settings: Settings) -> None:
    if edges > MAX_EDGES:
        raise Unsupported(
            f"CasP takes up to {MAX_EDGES:,} edges, and there are {edges:,}. "
            "Give the interactions among immune genes only."
        )
    if edges < 2 * settings.min_branch:
        raise Unsupported(
            f"Only {edges} immune interactions join two expressed genes; CasP needs {2 * settings.min_branch}."
        )


class Edges(NamedTuple):
    """The training patients' edges, and all about them that does not depend on the outcome."""

    ends: np.ndarray
    z: np.ndarray
    centered: np.ndarray
    """Gene by patient."""
    covariance: np.ndarray

    @staticmethod
    def of(z: np.ndarray, ends: np.ndarray) -> "Edges":
        """An edge is a sum of two genes, so its correlations follow from the genes' own."""
        centered = np.ascontiguousarray((z - z.mean(axis=0)).T, np.float32)
        return Edges(ends, z, centered, centered @ centered.T)


def edge_weights(p: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Each gene's share of an edge is its share of the two log p-values; a half each where both p are 1."""
    logs = -np.log(np.nan_to_num(p, nan=1.0).clip(1e-300))[ends] + 1e-12
    return np.ascontiguousarray(logs / logs.sum(axis=1, keepdims=True), np.float32)


def edge_values(by_gene: np.ndarray, ends: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Patient by edge."""
    return np.asarray(np.einsum("egp,eg->ep", by_gene[ends], weights).T)


def _splits(values: np.ndarray, min_group: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """Three clusters of patients, and the ways to put them in two groups: true for those of higher expression."""
    clusters = trees.cut_tree(trees.agglomerate(distance_matrix(values, squared=True), "ward"), 3)
    sizes = np.bincount(clusters)
    centers = (clusters == np.arange(3)[:, None]) @ values / sizes[:, None]
    if sizes.min() >= min_group:
        may_stand_alone = [0, 1, 2]
    else:
        # The smallest cluster joins its nearest, which leaves the farthest alone.
        from_smallest = ((centers - centers[sizes.argmin()]) ** 2).sum(axis=1)
        may_stand_alone = [int(from_smallest.argmax())]
    levels = centers.sum(axis=1)
    above_average = levels > levels @ sizes / len(values)
    splits = []
    for cluster in may_stand_alone:
        alone = np.arange(3) == cluster
        if min(sizes[alone].sum(), sizes[~alone].sum()) >= LEAST_IN_MEAN:
            splits.append(alone if above_average[cluster] else ~alone)
    return clusters, splits


def stage_one(edges: Edges, sets: RiskSets, settings: Settings) -> StageOne:
    weights = edge_weights(screen_features(edges.z, sets).p, edges.ends)
    points = EdgePoints.of(edges.covariance, edges.ends, weights)
    tree = edge_tree(points)
    labels = branch_labels(tree, points, settings.min_branch, settings.deep_split)
    candidates: list[tuple[int, np.ndarray, np.ndarray, np.ndarray]] = []
    for number in range(1, labels.max() + 1):
        members = np.flatnonzero(labels == number)
        clusters, splits = _splits(
            edge_values(edges.centered, edges.ends[members], weights[members]), settings.min_group
        )
        candidates += [(number, members, clusters, positive) for positive in splits]
    if not candidates:
        return StageOne(weights, tree, labels, [], 0)
    tests = screen_features(np.array([positive[clusters] for *_, clusters, positive in candidates], float).T, sets)
    p, best = np.nan_to_num(tests.p, nan=1.0), dict[int, Branch]()
    for place in np.argsort(p, kind="stable"):
        best.setdefault(candidates[place][0], Branch(tests.coef[place], p[place], *candidates[place]))
    return StageOne(weights, tree, labels, list(best.values()), len(candidates))


def _least_p(run: int, edges: Edges, outcome: pd.DataFrame, settings: Settings, seed: int) -> float:
    order = random_stream(seed, "casp", run).permutation(len(outcome))
    found = stage_one(edges, risk_sets(outcome.iloc[order]), settings).branches
    return found[0].p if found else 1.0


def calibrated_p(
    observed: np.ndarray, z: np.ndarray, ends: np.ndarray, outcome: pd.DataFrame, settings: Settings, seed: int
) -> tuple[np.ndarray, int]:
    """For each raw p, how often the best branch does as well when all of stage one is rerun on permuted survival."""
    null: list[float] = []
    runs, shared = range(settings.permutations), (Edges.of(z, ends), outcome, settings, seed)
    for least in map_tasks(_least_p, runs, *shared, label="CasP permutations", resumable=True, memory=tree_bytes(ends)):
        null.append(least)
        if sum(value <= observed.min() for value in null) >= _ENOUGH_EXCEEDANCES:
            break
    return (1 + (np.array(null) <= observed[:, None]).sum(axis=1)) / (1 + len(null)), len(null)
