"""Two-class naive Bayes with Gaussian features, fitted by EM with hard assignments."""

import numpy as np

from hnsc_dist.kernels.jit import kernel

CONVERGED, NOT_CONVERGED, TOO_FEW = range(3)
_ROUNDS, _TOLERANCE, _SMALLEST_CLASS, _VARIANCE_FLOOR = 200, 1e-4, 3, 1e-3


@kernel
def fit_states(
    by_gene: np.ndarray, genes: np.ndarray, starts: np.ndarray, clamp: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One model for each row of `genes` (rows of `by_gene`) and of `starts` (the tumors active at first).

    Returns the log odds of being active (model, tumor); their constant, linear and squared terms (model, 3, gene);
    and each model's status.
    """
    models, tumors = starts.shape
    log_odds, terms = np.zeros((models, tumors)), np.zeros((models, 3, genes.shape[1]))
    status = np.full(models, NOT_CONVERGED)
    for model in range(models):
        active, odds, before = starts[model].astype(np.float64), log_odds[model], np.full(tumors, -1.0)
        for _ in range(_ROUNDS):
            on = active.sum()
            off = tumors - on
            if min(on, off) < _SMALLEST_CLASS:
                status[model] = TOO_FEW
                break
            odds[:] = 0
            for place, gene in enumerate(genes[model]):
                x = by_gene[gene]
                total, squares, total_on, squares_on = 0.0, 0.0, 0.0, 0.0
                for t in range(tumors):
                    value = np.float64(x[t])
                    total, squares = total + value, squares + value * value
                    total_on, squares_on = total_on + active[t] * value, squares_on + active[t] * value * value
                floor = _VARIANCE_FLOOR * (squares / tumors - (total / tumors) ** 2) + 1e-9
                mean1, mean0 = total_on / on, (total - total_on) / off
                var1, var0 = max(squares_on / on - mean1**2, floor), max((squares - squares_on) / off - mean0**2, floor)
                constant = (np.log(var0 / var1) + mean0**2 / var0 - mean1**2 / var1) / 2 + np.log(
                    on / off
                ) / genes.shape[1]
                linear, squared = mean1 / var1 - mean0 / var0, (1 / var0 - 1 / var1) / 2
                terms[model, 0, place], terms[model, 1, place], terms[model, 2, place] = constant, linear, squared
                for t in range(tumors):
                    odds[t] += constant + x[t] * (linear + squared * x[t])
            probability = 1 / (1 + np.exp(-odds))
            if np.abs(probability - before).max() < _TOLERANCE:
                status[model] = CONVERGED
                break
            before, active = probability, ((odds >= 0) | (starts[model] & clamp)).astype(np.float64)
    return log_odds, terms, status
