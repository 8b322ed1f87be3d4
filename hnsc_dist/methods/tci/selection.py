"""Signs that a gene's variants were selected, from the variants alone: expression plays no part.

A passenger gene has one background rate, which its silent, missense and truncating variants all follow, and it is hit
where tumors have many variants. A driver has further protein-altering variants, which depend far less on burden, and
its missense variants may pile up at a few residues. For a class c of variant, gene g is hit in tumor t at the rate

    background[g] * slack[g, c] * burden[t, c] ** power[g]  +  excess[g, c] * sqrt(burden[t])

The Bayes factor for "some excess" against "none" sums every unknown over a grid. No gene length is needed: the silent
variants, and which tumors are hit, tell the background.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, gammaln, logit, logsumexp

PRIOR_SELECTED = 0.01
_LEAST_CARRIERS = 3
# Frameshifts are a class apart, because tumors that lack mismatch repair have far more than their share.
_CLASSES = {
    "silent": "silent",
    "missense": "missense",
    "in-frame": "missense",
    "other": "missense",
    "nonsense": "nonsense",
    "splice": "nonsense",
    "frameshift": "frameshift",
}
_TRUNCATING = ("nonsense", "frameshift")
# How far, on the log scale, a passenger's rate in a class strays from its background: codons and repeats differ.
_SLACK = {"silent": 0.2, "missense": 0.25, "nonsense": 0.3, "frameshift": 0.5}
_SLACK_TAILS = 30
_LOG_BACKGROUND = np.arange(-3.5, 5.6, 0.3)
# Mutagens favor different parts of the genome, so a passenger need not follow burden in exact proportion.
_POWERS, _POWER_PRIOR = np.array([0.75, 1.0, 1.15]), np.array([0.2, 0.65, 0.15])
_EXCESS = np.append(0, np.geomspace(0.01, 1.3, 13))
_EXCESS_PRIOR = _EXCESS[1:] ** -0.75 / (_EXCESS[1:] ** -0.75).sum()
_EXCESS_POWER = 0.5
# The number of residues over which missense variants spread, in effect.
_PASSENGER_SITES, _PASSENGER_SITE_PRIOR = np.array([100.0, 300, 1000, 3000]), np.array([0.15, 0.4, 0.3, 0.15])
_DRIVER_SITES = np.array([0.3, 1, 3, 10, 30, 100])
# A tumor's mix of classes is drawn towards the cohort's, as if by this many more variants.
_TYPICAL_VARIANTS = 20
_LARGEST_RATE = 30
# The product of two such small numbers still fits in single precision.
_LEAST_LOG = -40


def _scaled_to_top(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Likelihoods as shares of the largest along the last axis, and the log of that largest."""
    top = logs.max(axis=-1, keepdims=True)
    return np.exp(np.maximum(logs - top, _LEAST_LOG)), top


def _class_likelihood(hits: sparse.csr_array, counts: np.ndarray, burden: np.ndarray, kind: str) -> np.ndarray:
    """Log likelihood (gene, excess, power, background) of which tumors have a variant of one class in each gene.

    `counts` is each tumor's variants of that class, per gene of the genome, and `burden` its variants of all classes.
    """
    background = counts[:, None] ** _POWERS
    background *= counts.sum() / background.sum(axis=0)
    excess = {"silent": _EXCESS[:1], "missense": _EXCESS}.get(kind, _EXCESS / len(_TRUNCATING))
    exposure = burden**_EXCESS_POWER / np.mean(burden**_EXCESS_POWER)
    rate = background[:, None, :, None] * np.exp(_LOG_BACKGROUND) + np.outer(exposure, excess)[:, :, None, None]
    rate = rate.clip(max=_LARGEST_RATE).reshape(len(burden), -1)
    # A tumor is hit with the chance 1 - exp(-rate).
    logs = hits @ np.log(np.expm1(rate)).astype(np.float32) - rate.sum(axis=0).astype(np.float32)
    logs = logs.reshape(-1, len(_LOG_BACKGROUND))

    distance = (_LOG_BACKGROUND[:, None] - _LOG_BACKGROUND) / _SLACK[kind]
    slack = (1 + distance**2 / _SLACK_TAILS) ** (-(_SLACK_TAILS + 1) / 2)
    scaled, top = _scaled_to_top(logs)
    smoothed = scaled @ (slack / slack.sum(axis=0)).clip(min=np.exp(_LEAST_LOG)).astype(np.float32)
    return (np.log(smoothed) + top).reshape(hits.shape[0], len(excess), len(_POWERS), -1)


def _background_prior(variants_a_gene: np.ndarray) -> np.ndarray:
    """Log-normal, as wide as the genes' counts are beyond Poisson noise, and never narrower than their lengths."""
    mean = variants_a_gene.mean()
    variance = max(np.log1p(max(variants_a_gene.var() - mean, 0) / mean**2), 0.6)
    logs = -((_LOG_BACKGROUND + variance / 2) ** 2) / (2 * variance)
    return np.log(_POWER_PRIOR)[:, None] + logs - logsumexp(logs)


def _excess_factors(variants: pd.DataFrame, tested: np.ndarray) -> np.ndarray:
    """Log Bayes factors (gene, missense excess, truncating excess) against no excess."""
    shape = (variants["gene"].max() + 1, variants["tumor"].max() + 1)
    burden = np.bincount(variants["tumor"]).astype(float)
    empty = np.zeros((len(tested), len(_EXCESS), len(_POWERS), len(_LOG_BACKGROUND)), np.float32)
    missense, truncating = empty + _background_prior(np.bincount(variants["gene"])).astype(np.float32), empty
    for kind, rows in variants.groupby("kind"):
        hits = sparse.csr_array((np.ones(len(rows), bool), (rows["gene"], rows["tumor"])), shape=shape)[tested]
        in_class = np.bincount(rows["tumor"], minlength=shape[1]) + _TYPICAL_VARIANTS * len(rows) / len(variants)
        counts = burden * in_class / (burden + _TYPICAL_VARIANTS) / shape[0]
        logs = _class_likelihood(hits.astype(np.float32), counts, burden, kind)
        if kind in _TRUNCATING:
            truncating += logs
        else:
            missense += logs
    # The sum over power and background, for every pair of excesses, is one matrix product a gene.
    left, left_top = _scaled_to_top(missense.reshape(len(tested), len(_EXCESS), -1))
    right, right_top = _scaled_to_top(truncating.reshape(len(tested), len(_EXCESS), -1))
    joint = np.log(left @ right.mT) + left_top + right_top.mT
    return joint - joint[:, :1, :1]


def _hotspot_factors(missense: pd.DataFrame, tested: np.ndarray) -> np.ndarray:
    """Log Bayes factor for few sites against many, by the Ewens formula for the number of distinct ones."""
    hits = missense["gene"].value_counts().reindex(tested, fill_value=0).to_numpy()[:, None]
    distinct = missense.groupby("gene")["site"].nunique().reindex(tested, fill_value=0).to_numpy()[:, None]

    def likelihood(sites: np.ndarray) -> np.ndarray:
        return distinct * np.log(sites) + gammaln(sites) - gammaln(sites + hits)

    clustered = logsumexp(likelihood(_DRIVER_SITES), axis=1, b=1 / len(_DRIVER_SITES))
    return clustered - logsumexp(likelihood(_PASSENGER_SITES), axis=1, b=_PASSENGER_SITE_PRIOR)


def _placed_missense(variants: pd.DataFrame) -> pd.DataFrame:
    """One a tumor and gene. Without a residue, three neighboring bases stand for one."""
    missense = variants[variants["effect"].isin(["missense", "in-frame"])]
    site = missense["residue"].where(missense["residue"] > 0, -(missense["position"] // 3))
    return missense.assign(site=site)[site != 0].drop_duplicates(["patient", "gene"])


def _log_factors(variants: pd.DataFrame) -> pd.Series:
    """For tumors that were all sequenced alike."""
    gene, names = pd.factorize(variants["gene"])
    variants = variants.assign(gene=gene, tumor=pd.factorize(variants["patient"])[0])
    carriers = variants[variants["kind"] != "silent"].groupby("gene")["tumor"].nunique()
    tested = carriers.index[carriers >= _LEAST_CARRIERS].to_numpy()
    if not len(tested):
        return pd.Series(dtype=float)
    excess, hotspots = _excess_factors(variants, tested), _hotspot_factors(_placed_missense(variants), tested)

    def with_hotspots(share: float) -> np.ndarray:
        return np.logaddexp(hotspots + np.log(share), np.log(1 - share))

    # Like an oncogene, like a suppressor that is truncated, and like one that any change disables.
    patterns = [
        logsumexp(excess[:, 1:, 0], axis=1, b=_EXCESS_PRIOR) + with_hotspots(0.8),
        logsumexp(excess[:, 0, 1:], axis=1, b=_EXCESS_PRIOR),
        logsumexp(excess[:, 1:, 1:], axis=(1, 2), b=np.outer(_EXCESS_PRIOR, _EXCESS_PRIOR)) + with_hotspots(0.3),
    ]
    return pd.Series(logsumexp(patterns, axis=0, b=1 / len(patterns)), pd.Index(names[tested], dtype=object))


def log_selection(variants: pd.DataFrame, assays: pd.Series) -> pd.Series:
    """By gene, the log Bayes factor for selection. `assays` labels the patients who were sequenced alike."""
    coding = variants.assign(kind=variants["effect"].astype(object).map(_CLASSES)).dropna(subset="kind")
    parts = [_log_factors(alike) for _, alike in coding.groupby(assays[coding["patient"]].to_numpy())]
    return pd.concat(parts, axis=1).sum(axis=1) if parts else pd.Series(dtype=float)


def chance_selected(log_factors: pd.Series) -> pd.Series:
    return expit(log_factors + logit(PRIOR_SELECTED))


def variant_counts(variants: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
    """What a reader can check: each gene's variants by class, and its most mutated site."""
    classes_known = (variants["effect"] != "other").any()
    variants = variants[variants["gene"].isin(genes)].astype({"gene": object, "effect": object})
    kinds = variants["effect"].map(_CLASSES).replace(dict.fromkeys(_TRUNCATING, "truncating"))
    table = pd.crosstab(variants["gene"], kinds).reindex(index=genes, columns=["missense", "truncating", "silent"])
    sites = _placed_missense(variants).value_counts(["gene", "site"]).reset_index()
    top = sites[sites["count"] > 1].drop_duplicates("gene").set_index("gene")
    table["at_hotspot"] = top["count"]
    names = top["site"].map(lambda site: f"residue {site}" if site > 0 else f"position {-3 * site:,}")
    # A cube that knows only which genes are mutated has nothing to count.
    table = table.fillna(0) if classes_known else table * np.nan
    return table.assign(hotspot=names.reindex(genes, fill_value="")).rename_axis(columns=None)
