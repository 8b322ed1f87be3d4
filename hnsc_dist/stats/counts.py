"""Differential expression of read counts between two groups, in the model of DESeq2 (Love, Huber and Anders 2014).

Size factors, the rule for outliers and the Wald test are that paper's. Dispersions are moment estimates and are not
shrunk, which suits cohorts and not experiments with a few replicates.
"""

import numpy as np
import pandas as pd
from scipy import special

from hnsc_dist.engine import batches
from hnsc_dist.stats.fdr import q_values

_GENES_AT_ONCE = 256
_ROUNDS = 4
# A group without a read would give an infinite ratio.
_LEAST_READS = 0.5
_LEAST_ROBUST_DISPERSION, _OUTLIER_QUANTILE = 0.04, 0.99


def size_factors(counts: np.ndarray) -> np.ndarray:
    """Each sample's median ratio to the genes' geometric means; its total where no gene is seen in all samples."""
    logs = np.log(counts[(counts > 0).all(axis=1)] if (counts > 0).all(axis=1).any() else counts.sum(axis=0)[None] + 1)
    return np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))


def _trimmed_mean(values: np.ndarray, share: float) -> np.ndarray:
    dropped = int(share * values.shape[1])
    return np.sort(values, axis=1)[:, dropped : values.shape[1] - dropped].mean(axis=1, keepdims=True)


def _fit(counts: list[np.ndarray], sizes: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """Each group's expected counts, and each gene's dispersion."""
    dispersion = np.full((len(counts[0]), 1), 0.1, np.float32)
    means = [size * _level(reads, size, np.ones_like(reads)) for reads, size in zip(counts, sizes, strict=True)]
    for _ in range(_ROUNDS):
        excess, scale = np.zeros_like(dispersion), np.zeros_like(dispersion)
        for group, (reads, size) in enumerate(zip(counts, sizes, strict=True)):
            weight = 1 / (1 + dispersion * means[group])
            mean = means[group] = size * _level(reads, size, weight)
            unbiased = (reads - mean) ** 2 * np.float32(len(size) / (len(size) - 1))
            excess += ((unbiased - mean) * weight**2).sum(axis=1, keepdims=True)
            scale += ((mean * weight) ** 2).sum(axis=1, keepdims=True)
        dispersion = (excess / scale).clip(1e-8)
    return means, dispersion


def _level(reads: np.ndarray, size: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return (np.maximum(reads * weight, _LEAST_READS / len(size) * weight).sum(axis=1) / (weight @ size))[:, None]


def _without_outliers(counts: list[np.ndarray], sizes: list[np.ndarray]) -> list[np.ndarray]:
    """A count with too large a Cook's distance is replaced by its gene's trimmed mean."""
    scaled = [reads / size for reads, size in zip(counts, sizes, strict=True)]
    everyone = np.hstack(scaled)
    level = everyone.mean(axis=1, keepdims=True).clip(1e-6)
    spreads = [1.51 * _trimmed_mean((part - _trimmed_mean(part, 1 / 8)) ** 2, 1 / 8) for part in scaled]
    robust = ((np.maximum(*spreads) - level) / level**2).clip(_LEAST_ROBUST_DISPERSION)
    limit, usual = special.fdtri(2, everyone.shape[1] - 2, _OUTLIER_QUANTILE), _trimmed_mean(everyone, 0.2)
    kept = []
    for reads, size, part in zip(counts, sizes, scaled, strict=True):
        mean, leverage = size * part.mean(axis=1, keepdims=True).clip(1e-6), 1 / len(size)
        distance = (reads - mean) ** 2 / (mean + robust * mean**2) * (leverage / (1 - leverage) ** 2 / 2)
        kept.append(np.where(distance > limit, np.floor(usual * size), reads))
    return kept


def _wald(counts: list[np.ndarray], sizes: list[np.ndarray]) -> np.ndarray:
    means, dispersion = _fit(_without_outliers(counts, sizes), sizes)
    change = np.log(means[0][:, 0] / sizes[0][0]) - np.log(means[1][:, 0] / sizes[1][0])
    variance = sum(1 / (mean / (1 + dispersion * mean)).sum(axis=1) for mean in means)
    return np.array([change / np.log(2), change / np.sqrt(variance)], float)


def negative_binomial_test(counts: pd.DataFrame, inside: np.ndarray) -> pd.DataFrame:
    """One group against the rest, from samples by genes. The columns are those of `moderated_t`, in log2 units."""
    by_gene = np.ascontiguousarray(counts.to_numpy(np.float32).T)
    sizes, groups = size_factors(by_gene), (inside, ~inside)
    parts = [
        _wald([by_gene[genes].compress(group, axis=1) for group in groups], [sizes[group] for group in groups])
        for genes in batches(len(by_gene), _GENES_AT_ONCE)
    ]
    difference, t = np.hstack(parts)
    p = 2 * special.stdtr(len(inside) - 2, -np.abs(t))
    return pd.DataFrame({"difference": difference, "t": t, "p": p, "q": q_values(p)}, counts.columns)
