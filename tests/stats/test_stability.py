import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hnsc_dist as hd
from benchmarks.clouds import KINDS, cloud
from hnsc_dist.contracts.wording import groups_sentence
from hnsc_dist.stats import stability
from hnsc_dist.stats.association import normal_scores
from hnsc_dist.stats.subtypes import Lookalike, find_subtypes

NO_OUTCOME = pd.DataFrame({"time": [], "event": []}).astype({"event": bool})


def graded(x, ks=range(2, 5)):
    return hd.stats.consensus_cluster(x, ks, resamples=20)


def test_single_clouds_are_seldom_stable():
    rng = np.random.default_rng(0)
    stable = [graded(cloud(kind, tumors, rng)).attrs["stable"] for kind in KINDS for tumors in (50, 50, 120, 400)]
    assert np.mean(stable) <= 0.1


def test_the_three_grades():
    rng = np.random.default_rng(1)
    noise, direction = rng.normal(size=(200, 40)), rng.normal(size=40)
    assert graded(noise).attrs["grade"] == "none"
    assert graded(noise + np.outer(rng.uniform(0, 4, 200), direction)).attrs["grade"] == "continuum"
    assert graded(noise + np.outer(rng.random(200) < 0.15, 1.5 * direction)).attrs["grade"] == "distinct"


def test_groups_within_groups_are_chosen_and_the_coarser_k_is_named():
    rng, fine = np.random.default_rng(2), np.arange(160) % 4
    x = 2 * rng.normal(size=(2, 50))[fine // 2] + rng.normal(size=(4, 50))[fine] + rng.normal(size=(160, 50))
    found = find_subtypes(pd.DataFrame(x), NO_OUTCOME, resamples=20)
    assert found.k == 4 and found.stable and "distinct groups at k = 2" in groups_sentence(found, "x")

    def finest_is_a_batch(groups):
        return Lookalike("the batch", explains_away=True) if groups.nunique() > 2 else None

    found = find_subtypes(pd.DataFrame(x), NO_OUTCOME, resamples=20, explain=finest_is_a_batch)
    assert found.k == 2 and found.evidence.set_index("k").loc[4, ["grade", "stable"]].tolist() == ["artifact", False]


def test_the_reference_keeps_a_margins_variance_and_skew_and_fills_its_valley():
    rng = np.random.default_rng(3)
    x = np.c_[rng.gamma(2, size=2000), rng.normal(size=2000) + 6 * (np.arange(2000) % 2)]
    margins = stability.unimodal_margins(x)
    np.testing.assert_allclose(margins.std(axis=0), x.std(axis=0), rtol=1e-4)
    assert stats.ks_2samp(margins[:, 0], x[:, 0] - x[:, 0].mean()).statistic < 0.03
    assert (np.abs(margins[:, 1]) < 1).mean() > 5 * (np.abs(x[:, 1] - 3) < 1).mean()


@pytest.mark.parametrize("x", [np.ones((40, 5)), np.eye(40)[:, :2], np.repeat(np.eye(3), [1, 1, 38], axis=0)])
def test_tumors_that_are_nearly_all_the_same_are_not_stable(x):
    assert not graded(x).attrs["stable"]


def test_basal_breast_tumors_are_stable_clusters(shared):
    expression = pd.read_csv(shared / "data/pancan/expr_zscore/BRCA.tsv.gz", sep="\t", index_col=0).T
    labels = pd.read_csv(shared / "data/pancan/subtypes.tsv.gz", sep="\t", index_col=0)["Subtype_Selected"]
    basal = expression.index.str[:12].isin(labels.index[labels == "BRCA.Basal"].str[:12])
    result = hd.stats.consensus_cluster(normal_scores(expression.to_numpy(float)))
    assert result.attrs["stable"] and result.attrs["best_k"] == 2
    assert (result["labels"].sel(k=2)[basal] == 2).mean() > 0.95
