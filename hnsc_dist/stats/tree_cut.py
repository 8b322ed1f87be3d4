"""Dynamic Tree Cut, hybrid method (Langfelder, Zhang and Horvath 2008)."""

from dataclasses import dataclass, field

import numpy as np

from hnsc_dist.stats.consensus import number_by_size

_CORE_SCATTER = (0.64, 0.73, 0.82, 0.91, 0.95)


@dataclass(eq=False)
class _Branch:
    size: int
    members: list[int] = field(default_factory=list)
    """Of a simple branch, in the order of joining."""
    parts: list["_Branch"] = field(default_factory=list)
    """Of a compound branch: the simple ones that were closed under it."""
    closed_at: float | None = None
    absorbed: bool = False
    merely_small: bool = False


class _Cutter:
    def __init__(self, heights: np.ndarray, distances: np.ndarray, min_size: int, deep_split: int) -> None:
        self.distances, self.min_size = distances, min_size
        self.floor = heights[max(1, round(0.05 * len(heights))) - 1]
        self.cut = self.floor + 0.99 * (heights[-1] - self.floor)
        self.max_scatter = self.floor + _CORE_SCATTER[deep_split] * (self.cut - self.floor)
        self.min_gap = 0.75 * (1 - _CORE_SCATTER[deep_split]) * (self.cut - self.floor)
        self.simple: list[_Branch] = []
        self.loose: dict[int, _Branch] = {}

    def scatter(self, branch: _Branch) -> float:
        base = self.min_size / 2 + 1
        core = np.array(
            branch.members[: int(base + (branch.size - base) ** 0.5)] if branch.size > base else branch.members
        )
        return float(self.distances[core[:, None], core].sum()) / (len(core) * (len(core) - 1))

    def absorb(self, leaves: list[int], into: _Branch) -> _Branch:
        into.size += len(leaves)
        if into.parts:
            self.loose |= dict.fromkeys(leaves, into)
        else:
            into.members += leaves
        return into

    def meet(self, one: _Branch, other: _Branch, height: float) -> _Branch:
        small, large = (one, other) if one.size <= other.size else (other, one)
        for branch, rest in ((small, large), (large, small)):
            if not branch.parts:
                scatter = self.scatter(branch)
                diffuse = scatter > self.max_scatter or height - scatter < self.min_gap
                if diffuse or branch.size < self.min_size or height < self.floor:
                    branch.absorbed, branch.merely_small = True, not diffuse
                    return self.absorb(branch.members, rest)
        one.closed_at = other.closed_at = height
        return _Branch(one.size + other.size, parts=(one.parts or [one]) + (other.parts or [other]))

    def grow(self, tree: np.ndarray) -> None:
        leaves, nodes = len(tree) + 1, []
        for a, b, height in zip(*tree[:, :2].astype(int).T.tolist(), tree[:, 2].tolist(), strict=True):
            if height > self.cut:
                break
            a, b = sorted((a, b))
            if b < leaves:
                self.simple.append(_Branch(2, [a, b]))
                nodes.append(self.simple[-1])
            else:
                nodes.append(
                    self.absorb([a], nodes[b - leaves])
                    if a < leaves
                    else self.meet(nodes[a - leaves], nodes[b - leaves], height)
                )

    def is_cluster(self, branch: _Branch) -> bool:
        if branch.absorbed or branch.size < self.min_size:
            return False
        scatter = self.scatter(branch)
        return scatter < self.max_scatter and (branch.closed_at or self.cut) - scatter > self.min_gap

    def label(self) -> np.ndarray:
        clusters = {branch: number for number, branch in enumerate(filter(self.is_cluster, self.simple))}
        labels = np.zeros(len(self.distances), int)
        if not clusters:
            return labels
        mean_to = np.array([self.distances[branch.members].mean(axis=0) for branch in clusters])
        reach = np.array(
            [max(self.cut, mean_to[n, b.members].max() * b.size / (b.size - 1)) for b, n in clusters.items()]
        )
        for branch, number in clusters.items():
            labels[branch.members] = number + 1
        # A group that failed only for its size moves as one.
        group_of = {leaf: branch for branch in self.simple if branch.merely_small for leaf in branch.members}
        units: dict[object, list[int]] = {}
        for leaf in self.loose:
            units.setdefault(group_of.get(leaf, leaf), []).append(leaf)
        for leaves in units.values():
            if near := [clusters[part] for part in self.loose[leaves[0]].parts if part in clusters]:
                away = mean_to[:, leaves][near].mean(axis=1)
                nearest = near[away.argmin()]
                labels[leaves] = nearest + 1 if away.min() < reach[nearest] else 0
        labels[labels > 0] = number_by_size(labels[labels > 0])
        return labels


def dynamic_tree_cut(tree: np.ndarray, distances: np.ndarray, *, min_size: int = 20, deep_split: int = 1) -> np.ndarray:
    """A label for each leaf of a SciPy linkage `tree`: 1 for the largest branch, 0 for none. `distances` is square."""
    cutter = _Cutter(tree[:, 2], distances, min_size, deep_split)
    cutter.grow(tree)
    return cutter.label()
