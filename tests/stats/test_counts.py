import numpy as np
import pandas as pd

from benchmarks.counts import pydeseq2
from hnsc_dist.stats.counts import negative_binomial_test

INSIDE = np.arange(80) < 30


def simulated(genes, changed):
    rng = np.random.default_rng(0)
    fold = np.where((np.arange(genes) < changed) & INSIDE[:, None], 3, 1)
    mean = rng.lognormal(4, 2, genes) * rng.uniform(0.5, 2, (80, 1)) * fold
    return pd.DataFrame(rng.negative_binomial(4, 4 / (4 + mean))).rename(index=str, columns=str)


def test_changes_and_statistics_agree_with_pydeseq2_also_where_one_count_is_wild():
    counts = simulated(200, 20)
    counts.iloc[3, 50:55] = 300 * (counts.iloc[:, 50:55].max() + 1)
    ours, theirs = negative_binomial_test(counts, INSIDE), pydeseq2(counts, INSIDE)
    seen = counts.mean() > 2
    np.testing.assert_allclose(ours["difference"][seen], theirs["difference"][seen], atol=0.05)
    assert np.corrcoef(ours["t"], theirs["stat"])[0, 1] > 0.99


def test_null_genes_pass_at_the_stated_rate():
    assert 0.035 < (negative_binomial_test(simulated(4000, 0), INSIDE)["p"] < 0.05).mean() < 0.065
