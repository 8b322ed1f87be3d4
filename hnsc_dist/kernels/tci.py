"""TCI's scores and posteriors, for one block of DEGs at a time.

The score of an SGA for a DEG does not depend on the tumor, so a block needs one table of scores. Counts are sums of
tumor rows with the DEGs in SIMD lanes, and every gamma function is a look-up in a table of log factorials.
"""

from typing import NamedTuple

import numpy as np

from hnsc_dist.kernels.jit import helper, inline, kernel
from hnsc_dist.kernels.simd import bits_of, exp, from_bits

LANES = 128
A0 = -1
_LN2 = float(np.log(2))
_UNDERFLOW = 1e-250


class Sgas(NamedTuple):
    """The tumor-by-SGA matrix in both sparse orders, with the priors over causes."""

    carrier_start: np.ndarray
    carriers: np.ndarray
    altered_start: np.ndarray
    altered: np.ndarray
    log_weight: np.ndarray
    population_a0: float
    """Log prior of A0 as a global driver, on the scale of `log_weight`."""
    tumor_a0: np.ndarray
    """Prior weight of A0 in each tumor, on the scale of ``exp(log_weight)``."""
    log_factorial: np.ndarray
    filter_a0: bool


@inline
def _log_beta(log_factorial: np.ndarray, ones: int, zeros: int) -> float:
    """ln B(ones + 1, zeros + 1). Unsigned indices spare the check for negative ones."""
    return log_factorial[np.uint64(ones)] + log_factorial[np.uint64(zeros)] - log_factorial[np.uint64(ones + zeros + 1)]


@inline
def _with_cause(log_factorial: np.ndarray, hits: int, tumors: int) -> float:
    return _LN2 + _log_beta(log_factorial, hits + 1, tumors - hits)


@inline
def _without_cause(log_factorial: np.ndarray, hits: int, tumors: int) -> float:
    return _LN2 + _log_beta(log_factorial, hits, tumors - hits + 1)


@inline
def _two_groups(log_factorial: np.ndarray, both: int, carriers: int, hits: int, tumors: int) -> float:
    return _with_cause(log_factorial, both, carriers) + _without_cause(log_factorial, hits - both, tumors - carriers)


@inline
def _raises_rate(both: int, carriers: int, hits: int, tumors: int) -> bool:
    """The direction filter, cross-multiplied so that it is exact."""
    return (2 + both) * (3 + tumors - carriers) > (1 + hits - both) * (3 + carriers)


@inline
def _a0_score(sgas: Sgas, hits: int, tumors: int) -> float:
    if sgas.filter_a0 and 2 * hits <= tumors:
        return -np.inf
    return _log_beta(sgas.log_factorial, hits, tumors - hits)


@inline
def _sum_rows(block: np.ndarray, rows: np.ndarray, total: np.ndarray) -> None:
    width = len(total)
    total[:] = 0
    fours = len(rows) // 4 * 4
    for r in range(0, fours, 4):
        a, b, c, d = block[rows[r]], block[rows[r + 1]], block[rows[r + 2]], block[rows[r + 3]]
        for lane in range(width):
            total[lane] += np.uint8(a[lane] + b[lane] + c[lane] + d[lane])
    for r in range(fours, len(rows)):
        a = block[rows[r]]
        for lane in range(width):
            total[lane] += a[lane]


@kernel
def count_both(sgas: Sgas, block: np.ndarray, both: np.ndarray) -> None:
    """Fill `both` (SGA, lane) with the number of tumors that have the SGA and the DEG."""
    start, carriers = sgas.carrier_start, sgas.carriers
    for h in range(len(both)):
        _sum_rows(block, carriers[start[h] : start[h + 1]], both[h])


@kernel
def global_drivers(sgas: Sgas, both: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """The best single cause of each DEG."""
    tumors, table = len(sgas.tumor_a0), sgas.log_factorial
    best = np.array([sgas.population_a0 + _a0_score(sgas, count, tumors) for count in hits])
    drivers = np.full(len(hits), A0)
    for h in range(len(both)):
        carriers, prior, row = sgas.carrier_start[h + 1] - sgas.carrier_start[h], sgas.log_weight[h], both[h]
        for lane in range(len(hits)):
            count = np.int64(row[lane])
            score = _two_groups(table, count, carriers, hits[lane], tumors)
            admissible = _raises_rate(count, carriers, hits[lane], tumors)
            if (prior + score > best[lane]) & admissible:
                best[lane], drivers[lane] = prior + score, h
    return drivers


@kernel
def edge_scores(
    sgas: Sgas, block: np.ndarray, both: np.ndarray, hits: np.ndarray, drivers: np.ndarray, scores: np.ndarray
) -> None:
    """Fill `scores` (lane, SGA) with log weight plus log marginal likelihood; minus infinity where inadmissible."""
    tumors, table, start = len(block), sgas.log_factorial, sgas.carrier_start
    # Left half: the tumor has the DEG's global driver. Right half: it has the DEG as well.
    driven = np.zeros((tumors, 2 * LANES), np.uint8)
    totals = np.zeros(2 * LANES, np.int64)
    everyone = np.arange(tumors).astype(sgas.carriers.dtype)
    for lane, g in enumerate(drivers):
        for t in everyone if g == A0 else sgas.carriers[start[g] : start[g + 1]]:
            driven[t, lane], driven[t, LANES + lane] = 1, block[t, lane]
            totals[lane] += 1
            totals[LANES + lane] += block[t, lane]
    shared = np.empty(driven.shape[1], np.uint16)
    barred = np.array([-np.inf, 0.0])
    for h in range(len(both)):
        carriers, prior, row = start[h + 1] - start[h], sgas.log_weight[h], both[h]
        _sum_rows(driven, sgas.carriers[start[h] : start[h + 1]], shared)
        for lane in range(len(hits)):
            count = np.int64(row[lane])
            others, other_hits = totals[lane] - shared[lane], totals[LANES + lane] - shared[LANES + lane]
            score = _two_groups(table, count, carriers, hits[lane] - other_hits, tumors - others)
            score += prior + _with_cause(table, other_hits, others)
            # A look-up, because a branch here would be mispredicted half of the time.
            scores[lane, h] = score + barred[np.uint64(_raises_rate(count, carriers, hits[lane], tumors))]


@inline
def _tagged(weight: float, h: int, mask: int) -> int:
    """A weight with its SGA in the lowest bits, so that one maximum finds both; the lowest SGA wins a tie.

    It moves the weight by under 1e-10 of itself for up to 262,144 SGAs.
    """
    return (bits_of(weight) | mask) - h


@inline
def _top_cause(tagged: np.ndarray, altered: np.ndarray, a0: float, mask: int) -> tuple[int, float, float]:
    total, best = a0, 0
    for j in range(len(altered)):
        value = tagged[altered[j]]
        total += from_bits(value)
        best = max(best, value)
    if a0 >= from_bits(best):
        return A0, a0, total
    return mask - (best & mask), from_bits(best), total


@helper
def _largest(values: np.ndarray) -> float:
    top = -np.inf
    for value in values:
        top = value if value > top else top
    return top


@kernel
def top_causes(
    sgas: Sgas, block: np.ndarray, hits: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tumor, top cause and its posterior for every DEG event, in order of lane and then of tumor."""
    tumors, candidates = len(block), scores.shape[1]
    start, all_altered, tumor_a0 = sgas.altered_start, sgas.altered, sgas.tumor_a0
    events = hits.sum()
    tumor, cause, posterior = np.empty(events + 1, np.int32), np.empty(events, np.int32), np.empty(events)
    mask = 1
    while mask < candidates:
        mask = 2 * mask + 1
    tagged, rescaled = np.empty(candidates, np.int64), np.empty(candidates, np.int64)
    last = 0
    for lane in range(len(hits)):
        first = last
        for t in range(tumors):
            tumor[last] = t
            last += block[t, lane]
        score, a0_score = scores[lane], _a0_score(sgas, hits[lane], tumors)
        shift = max(a0_score, _largest(score), -1e300)
        for h in range(candidates):
            tagged[h] = _tagged(exp(score[h] - shift), h, mask)
        a0 = np.exp(a0_score - shift)
        for event in range(first, last):
            t = tumor[event]
            altered = all_altered[start[t] : start[t + 1]]
            top, weight, total = _top_cause(tagged, altered, tumor_a0[t] * a0, mask)
            if total < _UNDERFLOW:
                # This tumor lacks the cohort's strong causes: weigh its own against the best of them.
                best = max(a0_score, _largest(score[altered]))
                if best == -np.inf:
                    top, weight, total = A0, 1.0, 1.0
                else:
                    for h in altered:
                        rescaled[h] = _tagged(exp(score[h] - best), h, mask)
                    top, weight, total = _top_cause(rescaled, altered, tumor_a0[t] * np.exp(a0_score - best), mask)
            cause[event], posterior[event] = top, weight / total
    return tumor[:events], cause, posterior


@inline
def _log_bayes_factor(sgas: Sgas, h: int, both: int, hits: int) -> float:
    """For "the SGA raises the rate of the DEG" against A0 alone; minus infinity where it lowers the rate."""
    tumors, table = len(sgas.tumor_a0), sgas.log_factorial
    carriers = sgas.carrier_start[h + 1] - sgas.carrier_start[h]
    if not _raises_rate(both, carriers, hits, tumors):
        return -np.inf
    return _two_groups(table, both, carriers, hits, tumors) - _log_beta(table, hits, tumors - hits)


@kernel
def log_bayes_factors(sgas: Sgas, both: np.ndarray, hits: np.ndarray) -> np.ndarray:
    factors = np.empty((len(both), len(hits)), np.float32)
    for h in range(len(both)):
        for lane in range(len(hits)):
            factors[h, lane] = _log_bayes_factor(sgas, h, np.int64(both[h, lane]), hits[lane])
    return factors
