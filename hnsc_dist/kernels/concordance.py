"""Sums over pairs of patients, from which every rank measure of a risk score follows."""

import numpy as np

from hnsc_dist.kernels.jit import kernel


@kernel
def pair_sums(risk: np.ndarray, order: np.ndarray, case_weight: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each patient, the weight of its concordant, tied and all pairs, as a case and as a control together.

    Case i is paired with each j whose `order` is above ``after[i]``, and should have the higher risk.
    """
    sums = np.zeros((3, len(risk)))
    concordant, tied, usable = sums[0], sums[1], sums[2]
    for i in np.flatnonzero(case_weight):
        case_risk, weight, limit = risk[i], case_weight[i], after[i]
        higher, equal, total = 0.0, 0.0, 0.0
        for j in range(len(risk)):
            pair = weight if order[j] > limit else 0.0
            wins, ties = pair if case_risk > risk[j] else 0.0, pair if case_risk == risk[j] else 0.0
            concordant[j] += wins
            tied[j] += ties
            usable[j] += pair
            higher, equal, total = higher + wins, equal + ties, total + pair
        concordant[i] += higher
        tied[i] += equal
        usable[i] += total
    return sums
