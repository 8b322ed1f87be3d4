"""Whether a division of samples is really there, for every algorithm that makes one. Survival plays no part.

Resampling alone cannot tell: one long cloud is halved in the same place every time. So a division is

- a `CONTINUUM` if it recurs: every cluster of one half of the samples is found again in the other half;
- `DISTINCT` if also, between every two clusters, there lies a valley of low density that is not found in single
  clouds with the samples' own covariance and margins;
- `NOTHING` otherwise.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from hnsc_dist.engine import map_tasks, random_stream
from hnsc_dist.kernels import spectral
from hnsc_dist.kernels.trees import NOT_DRAWN
from hnsc_dist.stats.neighbors import Neighbors, neighbor_count

DISTINCT, CONTINUUM, NOTHING = "distinct", "continuum", "none"
SPLITS = 10
MIN_RECURRENCE = 2 / 3
MIN_VALLEY = 1 / 3
MAX_P = 0.01
MIN_CLUSTER_SHARE, MIN_CLUSTER_SIZE = 0.02, 3
_VALLEY_ERRORS, _BANDWIDTH, _RIDGE = 2, 1 / 8, 0.3
_STEPS = np.linspace(0, 1, 21)
_ELONGATED = 1 / 3
_CLOUDS_A_ROUND, _ROUNDS, _SURELY_BEATEN, _SURELY_NOT = 5, 4, 1e-4, 0.3


def halves(samples: int, seed: int) -> list[np.ndarray]:
    """The two halves of each of `SPLITS` random splits, one after the other."""
    orders = (random_stream(seed, "halves", split).permutation(samples) for split in range(SPLITS))
    return [np.sort(half) for order in orders for half in np.array_split(order, 2)]


def recurrence(points: np.ndarray, half_labels: np.ndarray, k: int) -> float:
    """The least Dice overlap of a half's cluster with one that the other half's centers predict, on average.

    `half_labels` is (half, sample), in the order of `halves`. This is prediction strength (Tibshirani and Walther
    2005), counted in samples and not in pairs.
    """
    members = (half_labels[:, None, :] == np.arange(k, dtype=np.uint8)[:, None]).astype(np.float32)
    sizes = members.sum(axis=2)
    centers = members @ points / np.maximum(sizes, 1)[..., None]
    lengths = np.where(sizes > 0, (centers**2).sum(axis=2), np.inf)
    predicted = (lengths[:, None, :] - 2 * points @ centers.transpose(0, 2, 1)).argmin(axis=2)
    by_other_half = predicted[np.arange(len(predicted)) ^ 1]
    half, sample = np.nonzero(half_labels != NOT_DRAWN)
    cells = (half * k + half_labels[half, sample]) * k + by_other_half[half, sample]
    shared = np.bincount(cells, minlength=len(half_labels) * k * k).reshape(-1, k, k)
    overlap = 2 * shared / np.maximum(sizes[:, :, None] + shared.sum(axis=1, keepdims=True), 1)
    return float(np.minimum(overlap.max(axis=1), overlap.max(axis=2)).min(axis=1).mean())


def discriminants(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fisher's linear discriminants with a ridge on the covariance: the weights (axis, cluster) and constants."""
    members = labels == np.arange(labels.max() + 1)[:, None]
    centers = members / np.maximum(members.sum(axis=1, keepdims=True), 1) @ points
    within = points - centers[labels]
    covariance = within.T @ within / len(points)
    ridge = _RIDGE * np.trace(covariance) / len(covariance) + 1e-9
    weights = np.linalg.solve(covariance + ridge * np.eye(len(covariance)), centers.T)
    return weights, -0.5 * (centers.T * weights).sum(axis=0)


def _dip(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """How far the density on a line falls between two groups: as a share of the lower peak, and in standard errors."""
    start, end = np.sort(one)[len(one) // 2], np.sort(other)[len(other) // 2]
    if start == end:
        return 0.0, 0.0
    along = (np.concatenate([one, other]) - start) / (end - start)
    density = np.exp(-0.5 * ((along - _STEPS[:, None]) / _BANDWIDTH) ** 2).sum(axis=1)
    peak = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    lowest = (density / peak).argmin()
    fall = peak[lowest] - density[lowest]
    # A sum of Gaussian kernels varies as a count does, less by the square root of two.
    return fall / peak[lowest], fall / np.sqrt((peak[lowest] + density[lowest]) / np.sqrt(2))


def valley(points: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The least `_dip` between two clusters, each on the line that parts them best. 1 is empty space."""
    members = [np.flatnonzero(labels == cluster) for cluster in range(labels.max() + 1)]
    if len(members) < 2 or not all(map(len, members)):
        return 0.0, 0.0
    scores = points @ discriminants(points, labels)[0]
    depth, errors = 1.0, np.inf
    for a, b in combinations(range(len(members)), 2):
        line = scores[:, a] - scores[:, b]
        depth, errors = np.minimum((depth, errors), _dip(line[members[a]], line[members[b]]))
        if not depth:
            break
    return float(depth), float(errors)


def _share_leaving(between: np.ndarray) -> float:
    """The normalized cut: the share of a cluster's links that leave it, averaged over the clusters."""
    return float(np.mean(1 - between.diagonal() / np.maximum(between.sum(axis=1), 1e-30)))


def _waist(neighbors: Neighbors, members: np.ndarray, rng: np.random.Generator) -> float:
    """The weight of the links across a cluster's own best cut, if much of its variance is on one axis; else NaN."""
    centered = neighbors.points[members] - neighbors.points[members].mean(axis=0)
    variances = np.linalg.eigvalsh(centered.T @ centered)
    if len(members) < MIN_CLUSTER_SIZE or variances[-1] <= _ELONGATED * variances.sum():
        return np.nan
    graph = neighbors.graph(members, neighbor_count(len(neighbors.points)))
    between = spectral.weight_between(graph, neighbors.split(graph, members, [2], rng)[0])
    return float(np.triu(between, 1).sum())


def _valley_along_bends(neighbors: Neighbors, labels: np.ndarray, between: np.ndarray, seed: int) -> float:
    """How much narrower the boundary of two long clusters is than their own waists; 1 where no two are long.

    A bent gradient seems to have a valley on any straight line, but is as wide at the boundary as elsewhere.
    """
    touching, rng = np.argwhere(np.triu(between, 1) > 0), random_stream(seed, "waists")
    waists = {cluster: _waist(neighbors, np.flatnonzero(labels == cluster), rng) for cluster in np.unique(touching)}
    depth = 1.0
    for a, b in touching:
        if (waist := np.minimum(waists[a], waists[b])) > 0:
            depth = min(depth, max(1 - np.sqrt(between[a, b] / waist), 0.0))
    return depth


def unimodal_margins(points: np.ndarray) -> np.ndarray:
    """Each axis's sorted values with all valleys filled, at the same variance. Its skew, tails and bounds stay.

    Under one mode the gaps between sorted values shrink and then grow, which is Grenander's estimate of the density.
    """
    from scipy.optimize import isotonic_regression

    margins, window = np.sort(points.T.astype(float), axis=1), max(len(points) // 6, 1)
    for values in margins:
        gaps, spread = np.diff(values), values.std()
        mode = (values[window:] - values[:-window]).argmin() + window // 2
        gaps[:mode] = isotonic_regression(gaps[:mode], increasing=False).x
        gaps[mode:] = isotonic_regression(gaps[mode:]).x
        filled = np.r_[0, gaps.cumsum()]
        values[:] = (filled - filled.mean()) * spread / max(filled.std(), 1e-30)
    return margins.T.astype(np.float32)


def _divide_one_cloud(cloud: int, margins: np.ndarray, ks: list[int], apart: np.ndarray, seed: int) -> np.ndarray:
    """For each k, the share of links that cross the division and, if that k is `apart`, its valley's errors."""
    rng, everyone = random_stream(seed, "cloud", cloud), np.arange(len(margins))
    points = np.take_along_axis(margins, rng.integers(len(margins), size=margins.shape), axis=0)
    neighbors = Neighbors.of(points, for_subsets=False)
    graph = neighbors.graph(everyone)
    divisions = neighbors.split(graph, everyone, ks, rng)
    crossing = [_share_leaving(spectral.weight_between(graph, labels)) for labels in divisions]
    errors = [valley(points, labels)[1] if wanted else 0 for labels, wanted in zip(divisions, apart, strict=True)]
    return np.array([crossing, errors])


def _p_above(observed: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """That one more draw would be as large, by Student's t."""
    error = drawn.std(axis=0, ddof=1) * np.sqrt(1 + 1 / len(drawn)) + 1e-9
    return special.stdtr(len(drawn) - 1, (drawn.mean(axis=0) - observed) / error)


def _against_single_clouds(
    points: np.ndarray, table: pd.DataFrame, errors: np.ndarray, recurs: np.ndarray, apart: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """The p-values of each k's crossing links and valley. Clouds are drawn until none that matters is in doubt.

    `points` lie on principal axes, so drawing each axis by itself keeps their covariance.
    """
    if not recurs.any():
        return dict.fromkeys(("crossing_in_one_cloud", "p_crossing", "p_valley"), np.full(len(table), np.nan))
    margins, ks = unimodal_margins(points), table.index.tolist()
    drawn: list[np.ndarray] = []
    for first in range(0, _ROUNDS * _CLOUDS_A_ROUND, _CLOUDS_A_ROUND):
        clouds = range(first, first + _CLOUDS_A_ROUND)
        drawn.extend(map_tasks(_divide_one_cloud, clouds, margins, ks, apart, seed, label="Single clouds"))
        crossing, cloud_errors = np.swapaxes(drawn, 0, 1)
        # Shares of links vary about as counts do, so their square roots are near normal.
        p_crossing = _p_above(-np.sqrt(table["crossing"].to_numpy()), -np.sqrt(crossing))
        p_valley = np.where(apart, _p_above(errors, cloud_errors), np.nan)
        deciding = p_valley[apart] if (p_valley <= MAX_P).any() else np.r_[p_valley[apart], p_crossing[recurs]]
        if not ((deciding > _SURELY_BEATEN) & (deciding < _SURELY_NOT)).any():
            break
    return {"crossing_in_one_cloud": crossing.mean(axis=0), "p_crossing": p_crossing, "p_valley": p_valley}


def judge(neighbors: Neighbors, ks: list[int], labels: np.ndarray, half_labels: np.ndarray, seed: int) -> pd.DataFrame:
    """The evidence and the grade of each k, from its `labels` (k, sample) and `half_labels` (k, half, sample).

    Labels count from 0.
    """
    points = neighbors.points
    graph, rows = neighbors.graph(np.arange(len(points))), []
    for k, division, in_halves in zip(ks, labels, half_labels, strict=True):
        between = spectral.weight_between(graph, division)
        recurring = recurrence(points, in_halves, k)
        depth, errors = valley(points, division)
        if recurring >= MIN_RECURRENCE and depth >= MIN_VALLEY:
            depth = min(depth, _valley_along_bends(neighbors, division, between, seed))
        rows.append((np.bincount(division).min(), recurring, depth, errors, _share_leaving(between)))
    columns = ["smallest", "recurrence", "valley", "errors", "crossing"]
    table = pd.DataFrame(rows, pd.Index(ks, name="k"), columns)
    errors = table.pop("errors").to_numpy()
    recurs = _sizable(table, len(points)) & (table["recurrence"] >= MIN_RECURRENCE)
    apart = recurs & (table["valley"] >= MIN_VALLEY) & (errors >= _VALLEY_ERRORS)
    table = table.assign(**_against_single_clouds(points, table, errors, recurs.to_numpy(), apart.to_numpy(), seed))
    stable = table["p_valley"] <= MAX_P
    return table.assign(grade=np.select([stable, recurs], [DISTINCT, CONTINUUM], NOTHING).astype(object), stable=stable)


def _sizable(evidence: pd.DataFrame, samples: int) -> pd.Series:
    return evidence["smallest"] >= max(MIN_CLUSTER_SIZE, MIN_CLUSTER_SHARE * samples)


def best_k(evidence: pd.DataFrame, samples: int) -> int:
    """The finest distinct division; else the finest that recurs and beats a single cloud; else the most recurrent."""
    beats_one_cloud = (evidence["grade"] == CONTINUUM) & (evidence["p_crossing"] <= MAX_P)
    for supported in (evidence["stable"], beats_one_cloud):
        if supported.any():
            return int(evidence.index[supported][-1])
    ranked = evidence.assign(recurs=evidence["grade"] == CONTINUUM, sizable=_sizable(evidence, samples))
    return int(ranked.sort_values(["recurs", "sizable", "recurrence"], ascending=False, kind="stable").index[0])
