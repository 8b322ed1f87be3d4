"""Tests of many columns at once against a grouping or a score."""

import numpy as np
import pandas as pd
from scipy import special

from hnsc_dist.kernels.moments import two_groups
from hnsc_dist.kernels.ranks import row_ranks
from hnsc_dist.stats.enrichment import hypergeometric_tail
from hnsc_dist.stats.fdr import q_values

_MOST_LEVELS = 12
_SIMULATED_TABLES = 2000


def ranks(values: np.ndarray) -> np.ndarray:
    """By column, with the mean rank for ties."""
    return row_ranks(np.atleast_2d(values.T)).T.reshape(values.shape)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """By column, the normal quantiles of the ranks among the values that are there; 0 for a missing one."""
    missing = np.isnan(values)
    ranked = ranks(np.where(missing, np.inf, values))
    scores = special.ndtri((ranked - 0.5) / np.maximum((~missing).sum(axis=0), 1))
    return np.where(missing, 0, scores).astype(np.float32)


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Centered and of length 1, so that a product of two columns is their correlation; 0 for a constant column."""
    centered = values - values.mean(axis=0)
    return centered / np.maximum(np.linalg.norm(centered, axis=0), 1e-12)


def correlation_p(r: np.ndarray, samples: int) -> np.ndarray:
    t = r * np.sqrt((samples - 2) / np.maximum(1 - r**2, 1e-300))
    return 2 * special.stdtr(samples - 2, -np.abs(t))


def spearman(x: pd.DataFrame, y: pd.Series) -> pd.DataFrame:
    rho = unit_columns(ranks(y[x.index].to_numpy())) @ unit_columns(ranks(x.to_numpy()))
    p = correlation_p(rho, len(x))
    return pd.DataFrame({"rho": rho, "p": p, "q": q_values(p)}, x.columns)


def count_test(counts: np.ndarray) -> tuple[str, float]:
    """Chi-square (with Yates's correction for two by two), or an exact test where a cell expects fewer than five."""
    from scipy import stats

    chi2 = stats.chi2_contingency(counts)
    if chi2.expected_freq.min() >= 5:
        return "chi-square", float(chi2.pvalue)
    if counts.shape == (2, 2):
        return "Fisher", float(stats.fisher_exact(counts).pvalue)
    tables = stats.random_table(counts.sum(axis=1), counts.sum(axis=0)).rvs(_SIMULATED_TABLES, random_state=0)
    null = ((tables - chi2.expected_freq) ** 2 / chi2.expected_freq).sum(axis=(1, 2))
    return "simulated exact", float((1 + (null >= chi2.statistic - 1e-9).sum()) / (1 + _SIMULATED_TABLES))


def _kruskal_p(values: np.ndarray, codes: np.ndarray) -> float:
    """H is the share of the ranks' variance that lies between the groups, times n - 1, which also allows for ties."""
    centered, sizes = unit_columns(ranks(values)), np.bincount(codes)
    between = (np.bincount(codes, centered) ** 2 / sizes).sum()
    return float(special.chdtrc(len(sizes) - 1, (len(values) - 1) * between))


def _one_column(column: pd.Series, groups: np.ndarray) -> dict[str, object] | None:
    known = column.notna().to_numpy()
    values, is_text = column.to_numpy()[known], not pd.api.types.is_numeric_dtype(column)
    (places, levels), (codes, names) = pd.factorize(values, sort=True), pd.factorize(groups[known], sort=True)
    if len(levels) < 2 or len(names) < 2 or (is_text and len(levels) > _MOST_LEVELS):
        return None
    if not is_text and len(levels) > 2:
        test, p, shown = "Kruskal-Wallis", _kruskal_p(values.astype(float), codes), "median"
        summaries = [f"{np.median(values[codes == code]):.3g}" for code in range(len(names))]
    else:
        counts = np.bincount(places * len(names) + codes, minlength=len(levels) * len(names)).reshape(len(levels), -1)
        (test, p), shares = count_test(counts), counts / counts.sum(axis=0)
        # The level that tells the groups apart best; of two that do equally, the later, such as "positive".
        spans = np.ptp(shares, axis=1).round(9)
        best = np.flatnonzero(spans == spans.max())[-1]
        shown = f"{levels[best]:g}" if isinstance(levels[best], float) else str(levels[best])
        summaries = [f"{share:.0%}" for share in shares[best]]
    by_group = {f"group {name}": summary for name, summary in zip(names, summaries, strict=True)}
    return {"variable": column.name, "shown": shown, **by_group, "test": test, "p": p}


def compare_columns(table: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """Each column against the groups, by the test that suits it. Text with many levels is passed over."""
    rows = [row for _, column in table.loc[groups.index].items() if (row := _one_column(column, groups.to_numpy()))]
    columns = ["variable", "shown", *(f"group {name}" for name in sorted(groups.unique())), "test", "p"]
    tested = pd.DataFrame(rows, columns=columns)
    return tested.assign(q=q_values(tested["p"])).sort_values("p", kind="stable", ignore_index=True)


def enriched_events(events: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """One-sided Fisher tests of each 0/1 column in each group against the rest, among those assayed for it."""
    given, parts = events.loc[groups.index].to_numpy(np.float32), []
    values, assayed = given == 1, ~np.isnan(given)
    carriers, total = values.sum(axis=0), assayed.sum(axis=0)
    for group in sorted(groups.unique()):
        inside = (groups == group).to_numpy()
        hits, size, p = values[inside].sum(axis=0), assayed[inside].sum(axis=0), np.ones(len(total))
        shares = {"in_group": hits / size.clip(1), "elsewhere": (carriers - hits) / (total - size).clip(1)}
        for drawn, among in np.unique([size, total], axis=1).T:
            alike = (size == drawn) & (total == among)
            p[alike] = hypergeometric_tail(hits[alike], carriers[alike], int(drawn), int(among))
        parts.append(pd.DataFrame({"group": group, "event": events.columns, **shares, "p": p}))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(q=q_values(table["p"])).sort_values("p", kind="stable", ignore_index=True)


def moderated_t(x: pd.DataFrame, inside: np.ndarray) -> pd.DataFrame:
    """One group against the rest, with variances shrunk towards a common prior as in limma (Smyth 2004)."""
    counts, means, squares = two_groups(np.ascontiguousarray(x.to_numpy().T), np.array(inside, bool))
    df = counts[0] + counts[1] - 2
    df[df < 1] = np.nan
    variance = (squares[0] + squares[1]) / df
    prior_df, prior_variance = _variance_prior(variance[variance > 0], df[variance > 0])
    shrunk = (prior_df * prior_variance + df * variance) / (prior_df + df)
    difference = means[0] - means[1]
    t = difference / np.sqrt(shrunk * (1 / counts[0] + 1 / counts[1]))
    p = 2 * special.stdtr(np.minimum(prior_df + df, np.nansum(df)), -np.abs(t))
    return pd.DataFrame({"difference": difference, "t": t, "p": p, "q": q_values(p)}, x.columns)


def _variance_prior(variance: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """Match the mean and variance of the log variances to a scaled F distribution."""
    from scipy.optimize import brentq

    if len(variance) < 3:
        return 1e-9, 1.0
    distinct, counts = np.unique(df, return_counts=True)
    logs = np.log(variance) - special.digamma(df / 2) + np.log(df / 2)
    excess = max(logs.var(ddof=1) - np.average(special.polygamma(1, distinct / 2), weights=counts), 1e-6)
    half = brentq(lambda value: special.polygamma(1, value) - excess, 1e-6, 1e7)
    return 2 * half, float(np.exp(logs.mean() + special.digamma(half) - np.log(half)))
