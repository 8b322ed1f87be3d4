"""Bridge hub genes: those that a random walk reaches both from a community and from its immune correlates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.engine import random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.iwhmb.communities import MIN_COMMUNITY, Communities
from hnsc_dist.methods.iwhmb.settings import Settings
from hnsc_dist.stats.association import spearman
from hnsc_dist.stats.enrichment import over_representation
from hnsc_dist.stats.fdr import q_values
from hnsc_dist.stats.networks import Network, propagate

RESTART = 0.7
_LEAST_IMMUNE_R, _MOST_IMMUNE_GENES = 0.3, 200
_LARGEST_SHARE = 0.05
# A gene's p is a product of two shares, so its floor, 1 in a million, is low enough for a genome-wide FDR.
_RANDOM_SEED_SETS = 999
_GENES_OF_LIKE_DEGREE = 50


@dataclass(frozen=True)
class Bridges:
    community: int
    immune: pd.Index
    overlap: pd.DataFrame
    """By gene of both top lists: its two ranks, `degree`, `p`, `q`, and whether it is a `bridge`."""
    overlap_by_chance: float
    driver_sets: pd.DataFrame

    @property
    def names(self) -> pd.Index:
        return self.overlap.index[self.overlap["bridge"]]


def _immune_correlates(immune: pd.DataFrame, communities: Communities, number: int, fdr: float) -> pd.Index:
    tests = spearman(immune.drop(columns=communities.members(number), errors="ignore"), communities.modules[number])
    strength = tests["rho"].abs()[tests["q"] <= fdr]
    return strength[strength >= _LEAST_IMMUNE_R].sort_values(ascending=False, kind="stable").index


def _walks(seeds: pd.Index, network: Network, rng: np.random.Generator) -> np.ndarray:
    """Scores from the seeds, then from random sets with the same degrees. A set's own genes score 0."""
    nodes = len(network.nodes)
    bins = np.empty(nodes, int)
    by_degree = np.lexsort((rng.random(nodes), network.degree))
    bins[by_degree] = np.arange(nodes) * max(1, nodes // _GENES_OF_LIKE_DEGREE) // nodes
    start = np.zeros((1 + _RANDOM_SEED_SETS, nodes), bool)
    start[0] = network.nodes.isin(seeds)
    for number in np.unique(bins[start[0]]):
        alike = bins == number
        start[1:, alike] = rng.permuted(np.tile(start[0, alike], (_RANDOM_SEED_SETS, 1)), axis=1)
    scores = propagate(pd.DataFrame(start, columns=network.nodes), network, restart=RESTART, tolerance=1e-6)
    return np.where(start, 0, scores.to_numpy(np.float32) / np.float32(start[0].sum()))


def find_bridges(
    communities: Communities, immune: pd.DataFrame, network: Network, sets: pd.DataFrame, settings: Settings, seed: int
) -> Bridges:
    """`immune` is the expression of the immune genes in the network."""
    numbers = [number for number in communities.modules if settings.community in (None, number)]
    if not numbers:
        raise Unsupported(f"there is no community {settings.community}")
    correlates = {number: _immune_correlates(immune, communities, number, settings.fdr) for number in numbers}
    number = max(correlates, key=lambda community: len(correlates[community]))
    if len(partners := correlates[number][:_MOST_IMMUNE_GENES]) < MIN_COMMUNITY:
        raise Unsupported(f"no community goes with {MIN_COMMUNITY} immune genes (|r| of {_LEAST_IMMUNE_R} or more)")
    rng, top = random_stream(seed, "bridges"), min(settings.top, int(_LARGEST_SHARE * len(network.nodes)) + 1)
    walks = [_walks(seeds, network, rng) for seeds in (communities.members(number), partners)]
    listed = [(walk >= np.partition(walk, -top, axis=1)[:, [-top]]) & (walk > 0) for walk in walks]
    weaker = np.minimum(walks[0][0], walks[1][0])
    p = (walks[0] >= weaker).mean(axis=0) * (walks[1] >= weaker).mean(axis=0)
    ranks = [pd.Series(-walk[0]).rank(method="min").to_numpy(int) for walk in walks]
    columns = {"rank_from_community": ranks[0], "rank_from_immune": ranks[1], "degree": network.degree, "p": p}
    both = listed[0] & listed[1]
    overlap = pd.DataFrame(columns | {"q": q_values(p)}, network.nodes.rename("gene"))[both[0]].sort_values(
        "p", kind="stable"
    )
    overlap["bridge"] = (overlap["q"] <= settings.fdr) | (not settings.check_bridges)
    enriched = over_representation(overlap.index[overlap["bridge"]], sets, background=network.nodes)
    driving = communities.drivers.query("community == @number and q <= @settings.fdr")[["set", "partial_r"]]
    driver_sets = driving.merge(enriched[enriched["q"] <= settings.fdr][["set", "overlap", "expected", "q", "genes"]])
    return Bridges(number, partners, overlap, float(both[1:].sum(axis=1).mean()), driver_sets)
