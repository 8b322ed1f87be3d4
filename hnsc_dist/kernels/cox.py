"""One-covariate Cox models with Efron ties, for many features at once: a feature is a SIMD lane.

Patients are sorted by decreasing time, so a risk set is a running sum. `deaths` gives, for each time of death, the
first row and the row past the last of those who died then. NaN leaves a patient out of that one feature's model.
"""

from collections.abc import Callable

import numpy as np

from hnsc_dist.kernels.jit import helper, inline, kernel
from hnsc_dist.kernels.simd import bits_of, exp, from_bits

LANES = 64
# The rows of a screen's output.
COEF, SE, RATIO_CHI2, SCORE_CHI2, STATUS, SHARE = range(6)
OK, CONSTANT, MONOTONE, NOT_CONVERGED = range(4)
_ROUNDS = 60
_TOLERANCE = 1e-8


@inline
def _multiply(mantissa: np.ndarray, twos: np.ndarray, lane: int, factor: float) -> None:
    """A running product that cannot overflow, which leaves one logarithm a fit in place of one a death."""
    bits = bits_of(mantissa[lane] * factor)
    twos[lane] += (bits >> 52) - 1023
    mantissa[lane] = from_bits((bits & (2**52 - 1)) | (1023 << 52))


@helper
def _continuous_sums(data: tuple, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Summed over deaths: the log of the risk set's weight, and the feature's weighted mean and variance in it."""
    x, known, deaths = data
    s0, s1, s2 = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
    d0, d1, d2, tied = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
    mean, variance, mantissa, twos = np.zeros(LANES), np.zeros(LANES), np.ones(LANES), np.zeros(LANES, np.int64)
    row = 0
    for group in range(len(deaths)):
        first, last = deaths[group, 0], deaths[group, 1]
        for i in range(row, first):
            for lane in range(LANES):
                weight = exp(beta[lane] * x[i, lane]) * known[i, lane]
                s0[lane] += weight
                s1[lane] += weight * x[i, lane]
                s2[lane] += weight * x[i, lane] * x[i, lane]
        for i in range(first, last):
            carry = 1.0 if i > first else 0.0
            for lane in range(LANES):
                weight = exp(beta[lane] * x[i, lane]) * known[i, lane]
                d0[lane] = carry * d0[lane] + weight
                d1[lane] = carry * d1[lane] + weight * x[i, lane]
                d2[lane] = carry * d2[lane] + weight * x[i, lane] * x[i, lane]
                tied[lane] = carry * tied[lane] + known[i, lane]
        for j in range(last - first):
            for lane in range(LANES):
                # Efron: the j-th of the tied deaths sees what is left of them all.
                left, counts = 1 - j / max(tied[lane], 1.0), j < tied[lane]
                total = s0[lane] + left * d0[lane] if counts else 1.0
                inverse = 1 / total if counts else 0.0
                first_moment = (s1[lane] + left * d1[lane]) * inverse
                mean[lane] += first_moment
                variance[lane] += (s2[lane] + left * d2[lane]) * inverse - first_moment * first_moment
                _multiply(mantissa, twos, lane, total)
        for lane in range(LANES):
            s0[lane] += d0[lane]
            s1[lane] += d1[lane]
            s2[lane] += d2[lane]
        row = last
    return np.log(mantissa) + twos * np.log(2.0), mean, variance


@helper
def _binary_sums(data: tuple, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same sums for a 0/1 feature, which needs only how many of each are at risk at each death."""
    ones, zeros = data
    ratio = np.exp(beta)
    mean, variance, mantissa, twos = np.zeros(LANES), np.zeros(LANES), np.ones(LANES), np.zeros(LANES, np.int64)
    for j in range(len(ones)):
        for lane in range(LANES):
            exposed = ones[j, lane] * ratio[lane]
            total = exposed + zeros[j, lane]
            share = exposed / total
            mean[lane] += share
            variance[lane] += share - share * share
            _multiply(mantissa, twos, lane, total)
    return np.log(mantissa) + twos * np.log(2.0), mean, variance


def _newton(sums: Callable) -> Callable:
    @helper
    def solve(data: tuple, observed: np.ndarray, unbounded: np.ndarray, out: np.ndarray) -> None:
        """The score falls as beta grows, so its sign brackets the root, and a step that overshoots is bisected."""
        beta, low, high = np.zeros(LANES), np.full(LANES, -np.inf), np.full(LANES, np.inf)
        null_log, mean, variance = sums(data, beta)
        log_weight, status = null_log, np.full(LANES, NOT_CONVERGED)
        out[:STATUS] = np.nan
        for lane in range(out.shape[1]):
            if variance[lane] < 1e-9:
                status[lane] = CONSTANT
                continue
            out[SCORE_CHI2, lane] = (observed[lane] - mean[lane]) ** 2 / variance[lane]
            if unbounded[lane]:
                status[lane] = MONOTONE
        for _ in range(_ROUNDS):
            moving = False
            for lane in range(out.shape[1]):
                if status[lane] != NOT_CONVERGED:
                    continue
                step = (observed[lane] - mean[lane]) / abs(variance[lane])
                if abs(step) < _TOLERANCE:
                    status[lane] = OK
                    out[COEF, lane], out[SE, lane] = beta[lane] + step, 1 / np.sqrt(variance[lane])
                    out[RATIO_CHI2, lane] = max(
                        2 * (beta[lane] * observed[lane] - log_weight[lane] + null_log[lane]), 0.0
                    )
                    continue
                # An overflow shows as NaN, and means that beta went too far.
                if step > 0 or (np.isnan(step) and beta[lane] < 0):
                    low[lane] = beta[lane]
                else:
                    high[lane] = beta[lane]
                reach = 2 + abs(beta[lane])
                proposal = beta[lane] + min(max(step, -reach), reach)
                beta[lane] = proposal if low[lane] < proposal < high[lane] else (low[lane] + high[lane]) / 2
                moving = True
            if not moving:
                break
            log_weight, mean, variance = sums(data, beta)
        out[STATUS] = status[: out.shape[1]]

    return solve


_solve_continuous, _solve_binary = _newton(_continuous_sums), _newton(_binary_sums)


@helper
def _standardize(x: np.ndarray, known: np.ndarray) -> np.ndarray:
    """In place, with 0 for a missing value. Returns each lane's standard deviation."""
    count, total, squares, origin = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
    for i in range(len(x)):
        for lane in range(LANES):
            present = abs(x[i, lane]) < np.inf
            # Measured from a value of its own, a constant feature is exactly 0.
            origin[lane] = x[i, lane] if count[lane] == 0 else origin[lane]
            value = x[i, lane] - origin[lane] if present else 0.0
            x[i, lane], known[i, lane] = value, 1.0 if present else 0.0
            count[lane] += known[i, lane]
            total[lane] += value
            squares[lane] += value * value
    mean = total / np.maximum(count, 1)
    spread = np.sqrt(np.maximum(squares / np.maximum(count, 1) - mean * mean, 1e-300))
    inverse = 1 / spread
    for i in range(len(x)):
        for lane in range(LANES):
            x[i, lane] = (x[i, lane] - mean[lane]) * inverse[lane] * known[i, lane]
    return spread


@helper
def _deaths_at_extremes(x: np.ndarray, known: np.ndarray, deaths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The feature's sum over deaths, and whether each death had its risk set's highest value, or each its lowest."""
    highest, lowest = np.full(LANES, -1e300), np.full(LANES, 1e300)
    observed, below_top, above_bottom = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
    row = 0
    for group in range(len(deaths)):
        for i in range(row, deaths[group, 1]):
            for lane in range(LANES):
                value, present = x[i, lane], known[i, lane] > 0
                highest[lane] = value if present & (value > highest[lane]) else highest[lane]
                lowest[lane] = value if present & (value < lowest[lane]) else lowest[lane]
        row = deaths[group, 1]
        for i in range(deaths[group, 0], row):
            for lane in range(LANES):
                observed[lane] += x[i, lane]
                below_top[lane] += (highest[lane] - x[i, lane]) * known[i, lane]
                above_bottom[lane] += (x[i, lane] - lowest[lane]) * known[i, lane]
    return observed, (below_top == 0) | (above_bottom == 0)


@kernel
def screen_features(values: np.ndarray, order: np.ndarray, deaths: np.ndarray) -> np.ndarray:
    """`values` is patient by feature, and `order` lists its rows by decreasing time."""
    out = np.empty((SHARE, values.shape[1]))
    x, known = np.zeros((len(order), LANES)), np.zeros((len(order), LANES))
    for start in range(0, values.shape[1], LANES):
        width = min(LANES, values.shape[1] - start)
        for i in range(len(order)):
            source = values[order[i], start : start + width]
            for lane in range(width):
                x[i, lane] = source[lane]
        spread = _standardize(x, known)
        observed, unbounded = _deaths_at_extremes(x, known, deaths)
        block = out[:, start : start + width]
        _solve_continuous((x, known, deaths), observed, unbounded, block)
        block[COEF] /= spread[:width]
        block[SE] /= spread[:width]
    return out


@helper
def _count_at_risk(
    first_gene: np.ndarray, others: np.ndarray, deaths: np.ndarray, ones: np.ndarray, zeros: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fill Efron's counts of "first gene < other" and its opposite at each death.

    Returns the deaths with a 1, whether the likelihood is monotone, and the share of patients with a 1.
    """
    below, above = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    dead_below, dead_above = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    observed, below_top, above_bottom = np.zeros(LANES), np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    row, death, one, none = 0, 0, np.float32(1), np.float32(0)
    for group in range(len(deaths) + 1):
        first, last = (
            (deaths[group, 0], deaths[group, 1]) if group < len(deaths) else (len(first_gene), len(first_gene))
        )
        for i in range(row, last):
            value, dies, carry = first_gene[i], one if i >= first else none, one if i > first else none
            for lane in range(LANES):
                less, more = one if value < others[i, lane] else none, one if value >= others[i, lane] else none
                below[lane] += less
                above[lane] += more
                dead_below[lane] = carry * dead_below[lane] + dies * less
                dead_above[lane] = carry * dead_above[lane] + dies * more
        for j in range(last - first):
            for lane in range(LANES):
                tied = np.float64(dead_below[lane] + dead_above[lane])
                gone = j / max(tied, 1.0)
                ones[death, lane] = below[lane] - gone * dead_below[lane] if j < tied else 0.0
                zeros[death, lane] = above[lane] - gone * dead_above[lane] if j < tied else 1.0
            death += 1
        if last > first:
            for lane in range(LANES):
                observed[lane] += dead_below[lane]
                below_top[lane] += dead_above[lane] * below[lane]
                above_bottom[lane] += dead_below[lane] * above[lane]
        row = last
    return observed, (below_top == 0) | (above_bottom == 0), below / (below + above)


@kernel
def screen_pairs(by_gene: np.ndarray, panels: np.ndarray, deaths: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Each gene from `start` to `stop` against every later gene.

    `by_gene` is gene by patient; `panels` holds the same values as (block of genes, patient, lane).
    """
    genes, events = len(by_gene), (deaths[:, 1] - deaths[:, 0]).sum()
    out = np.empty((SHARE + 1, (stop - start) * (2 * genes - start - stop - 1) // 2))
    ones, zeros, block = np.empty((events, LANES)), np.empty((events, LANES)), np.empty((SHARE + 1, LANES))
    done = 0
    for gene in range(start, stop):
        for panel in range((gene + 1) // LANES, len(panels)):
            observed, unbounded, block[SHARE] = _count_at_risk(by_gene[gene], panels[panel], deaths, ones, zeros)
            _solve_binary((ones, zeros), observed, unbounded, block)
            for lane in range(max(gene + 1 - panel * LANES, 0), min(genes - panel * LANES, LANES)):
                for field in range(SHARE + 1):
                    out[field, done] = block[field, lane]
                done += 1
    return out
