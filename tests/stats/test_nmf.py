import numpy as np
import pandas as pd
from sklearn.decomposition import NMF

from hnsc_dist.stats import nmf
from hnsc_dist.stats.consensus import subsets


def test_stacked_nmf_reaches_scikit_learns_loss():
    rng = np.random.default_rng(0)
    x = rng.gamma(0.3, size=(40, 3)) @ rng.gamma(0.3, size=(3, 1500)) + rng.exponential(size=(40, 1500))
    x, drawn = x.astype(np.float32), subsets(40, 4, 0.9, 0)[:4]
    for rows, w, h in zip(drawn, *nmf.fit_subsets(3, slice(0, 4), x, drawn, 0), strict=True):
        assert rows.sum() == 36 and not w[:, ~rows].any() and min(w.min(), h.min()) >= 0
        assert np.linalg.norm((x - w.T @ h)[rows]) < 1.001 * NMF(3, max_iter=2000).fit(x[rows]).reconstruction_err_


def test_quantile_normalization():
    found = nmf.quantile_normalize(pd.DataFrame([[5.0, 2, 3], [4, 4, 1]]))
    assert found.to_numpy().tolist() == [[4.5, 1.5, 3.5], [3.5, 3.5, 1.5]]
