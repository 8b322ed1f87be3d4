"""What a driver looks like in expression, and how well that tells carriers whose alteration was hidden from the fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hnsc_dist.contracts.privacy import LEAST_IN_MEAN
from hnsc_dist.engine import random_stream
from hnsc_dist.methods.tci.activation import MIN_TARGETS
from hnsc_dist.methods.tci.profiles import Profiles, orthonormal, without
from hnsc_dist.methods.tci.targets import Contrast
from hnsc_dist.settings import StrictModel

_MOST_GENES = 50
_FOLDS = 5
# Added to the targets' covariance. Without any, noise would decide; with much, one program that many share would.
_RIDGE = 1.0
_EM_ROUNDS = 200


class Signature(StrictModel):
    """``offset + weights . z`` is the log of how much likelier a tumor's z-scores are with the driver than without."""

    genes: list[str]
    weights: list[float]
    offset: float
    active_unaltered: float = 0
    """The share of unaltered tumors that look like carriers; 0 where that is not to be believed."""

    def log_ratio(self, z: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.offset + z[self.genes].to_numpy(float) @ self.weights)

    def chance_active(self, z: pd.DataFrame, altered: np.ndarray) -> np.ndarray:
        """Before its expression is seen, an altered tumor is as likely active as not."""
        return expit(self.log_ratio(z) + np.where(altered, 0, logit(self.active_unaltered)))


@dataclass(frozen=True)
class Fitted:
    signature: Signature
    held_out: np.ndarray
    """Each tumor's score from a signature whose genes and weights were chosen without it."""


def _discriminant(values: np.ndarray, carriers: np.ndarray) -> tuple[np.ndarray, float]:
    """Ridge weights and an offset, for a score with mean 0 and deviation 1 among the unaltered."""
    with_it, without_it = values[carriers].mean(axis=0), values[~carriers].mean(axis=0)
    centered = values - np.where(carriers[:, None], with_it, without_it)
    covariance = centered.T @ centered / len(values) + _RIDGE * np.eye(values.shape[1])
    weights = np.linalg.solve(covariance, with_it - without_it)
    weights /= max((values[~carriers] @ weights).std(), 1e-9)
    return weights, float(-without_it @ weights)


def _held_out_scores(profiles: Profiles, z: np.ndarray, contrast: Contrast, size: int, seed: int) -> np.ndarray:
    carriers, scores = contrast.carriers, np.zeros(len(z))
    dealt = np.lexsort((random_stream(seed, "tci signatures").random(len(z)), carriers))
    folds = np.argsort(dealt) % _FOLDS
    residuals = np.zeros((_FOLDS, len(z)), np.float32)
    for fold in range(_FOLDS):
        seen = folds != fold
        residuals[fold, seen] = without(carriers[seen].astype(np.float32), orthonormal(profiles.confounders[seen]))
    for fold, strength in enumerate(np.abs(residuals @ profiles.scores) * contrast.eligible):
        values, seen = z[:, np.argpartition(-strength, size - 1)[:size]].astype(float), folds != fold
        weights, offset = _discriminant(values[seen], carriers[seen])
        scores[~seen] = values[~seen] @ weights + offset
    return scores


def _mixture(scores: np.ndarray, carriers: np.ndarray) -> tuple[float, float, float]:
    """Log likelihood ratio (slope, intercept), and the share of unaltered tumors that belong with the carriers.

    The carriers fix where the active class lies, so the EM cannot drift to a milder version of it.
    """
    active_mean, rest = scores[carriers].mean(), scores[~carriers]
    active = np.full(len(rest), 0.01)
    for _ in range(_EM_ROUNDS):
        share, idle_mean = np.clip(active.mean(), 1e-4, 0.5), np.average(rest, weights=1 - active + 1e-9)
        squares = active @ (rest - active_mean) ** 2 + (1 - active) @ (rest - idle_mean) ** 2
        variance = max((squares + scores[carriers].var() * carriers.sum()) / len(scores), 1e-6)
        slope = max(active_mean - idle_mean, 0) / variance
        intercept = -slope * (active_mean + idle_mean) / 2
        active = expit(slope * rest + intercept + logit(share))
    return float(slope), float(intercept), float(share)


def fit_signature(
    profiles: Profiles, z: pd.DataFrame, contrast: Contrast, targets: pd.Series, seed: int
) -> Fitted | None:
    """`z` has the genes of `profiles`, and `targets` come strongest first. None with too few of them, or of tumors."""
    carriers, genes = contrast.carriers, targets[:_MOST_GENES].tolist()
    if len(genes) < MIN_TARGETS or min(carriers.sum(), (~carriers).sum()) < LEAST_IN_MEAN:
        return None
    held_out = _held_out_scores(profiles, z.to_numpy(), contrast, len(genes), seed)
    slope, intercept, share = _mixture(held_out, carriers)
    weights, offset = _discriminant(z[genes].to_numpy(float), carriers)
    signature = Signature(
        genes=genes, weights=(slope * weights).tolist(), offset=slope * offset + intercept, active_unaltered=share
    )
    return Fitted(signature, held_out)


def driven(codes: pd.DataFrame, signatures: dict[str, Signature], z: pd.DataFrame) -> pd.DataFrame:
    """Patient by driver: it is altered there, and its signature, if it has one, does not speak against it."""
    drives = codes > 0
    for driver, signature in signatures.items():
        drives[driver] &= signature.log_ratio(z) >= 0
    return drives
