import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special

import hnsc_dist as hd
from hnsc_dist.kernels import tci as kernels
from hnsc_dist.methods.tci import inference, paper_rule
from tests.conftest import read_tsv


@pytest.fixture
def golden(shared):
    folder = shared / "golden/tci"
    sga, deg = (read_tsv(folder / f"{name}.tsv", index_col=0) for name in ("sga", "deg"))
    return sga, deg, read_tsv(folder / "global_drivers.tsv"), read_tsv(folder / "posteriors.tsv")


def test_top_causes_equal_the_authors_program(golden):
    sga, deg, _, posteriors = golden
    expected = posteriors.loc[posteriors.groupby(["deg", "tumor"])["posterior"].idxmax()]
    found = hd.tci.infer(sga, deg, protocol="paper")
    assert found[["tumor", "deg", "cause"]].to_numpy().tolist() == expected[["tumor", "deg", "sga"]].to_numpy().tolist()
    np.testing.assert_allclose(found["posterior"], expected["posterior"], rtol=0, atol=1e-9)


def test_global_drivers_and_every_posterior_equal_the_authors_program(golden):
    sga, deg, global_drivers, posteriors = golden
    sgas = inference.prepare(sparse.csc_array(sga.to_numpy()), filter_a0=True)
    ((_, block, hits, both),) = inference.counted_blocks(sgas, deg.to_numpy())
    found = kernels.global_drivers(sgas, both, hits)
    assert np.array([*sga.columns, "A0"])[found].tolist() == global_drivers["global_driver"].tolist()

    kernels.edge_scores(sgas, block, both, hits, found, scores := np.empty((kernels.LANES, sga.shape[1])))
    # Where no cause is admissible, the program prints 1 for every one.
    rows = posteriors[posteriors.groupby(["tumor", "deg"])["posterior"].transform("sum") < 1.5]
    rows = rows[rows["sga"] != "A0"]
    tumor, lane, cause = (
        sga.index.get_indexer(rows["tumor"]),
        deg.columns.get_indexer(rows["deg"]),
        sga.columns.get_indexer(rows["sga"]),
    )
    a0 = np.where(2 * hits > len(sga), special.betaln(hits + 1, len(sga) - hits + 1), -np.inf)[lane] + np.log(
        sgas.tumor_a0[tumor]
    )
    total = special.logsumexp(np.c_[np.where(sga.to_numpy()[tumor], scores[lane], -np.inf), a0], axis=1)
    admissible = np.isfinite(total)
    np.testing.assert_allclose(
        np.exp(scores[lane, cause][admissible] - total[admissible]), rows["posterior"][admissible], rtol=0, atol=1e-9
    )


def textbook_posteriors(sga, deg):
    """The formulas one DEG at a time, in logs, with A0 exempt from the filter."""

    def likelihood(tumors, has, a, b):
        return special.betaln((tumors & has).sum(0) + a, (tumors & ~has).sum(0) + b) - special.betaln(a, b)

    weight, everyone = (sga / (1 + sga.sum(1, keepdims=True))).sum(0), np.ones((len(sga), 1), bool)
    top = []
    for has in deg.T[:, :, None]:
        raises = (2 + (sga & has).sum(0)) / (3 + sga.sum(0)) > (1 + (~sga & has).sum(0)) / (3 + (~sga).sum(0))
        own, none = np.where(raises, likelihood(sga, has, 2, 1), -np.inf), likelihood(everyone, has, 1, 1)[0]
        overall = np.log(0.99 * weight / weight.sum()) + own + likelihood(~sga, has, 1, 2)
        driven = sga[:, [overall.argmax()]] if overall.max() > np.log(0.01) + none else everyone
        score = own + likelihood(~sga & driven, has, 2, 1) + likelihood(~sga & ~driven, has, 1, 2)
        for altered in sga[has[:, 0]]:
            logs = np.r_[np.log(0.1) + none, np.log(0.9 * weight[altered] / weight[altered].sum()) + score[altered]]
            top.append(special.softmax(logs).max())
    return top


@pytest.mark.parametrize("seed", range(4))
def test_posteriors_follow_the_formulas_on_any_shape(seed):
    rng = np.random.default_rng(seed)
    tumors, sgas, degs = rng.integers(20, 90), rng.integers(3, 40), rng.integers(1, 300)
    sga, deg = rng.random((tumors, sgas)) < rng.uniform(0.1, 0.5, sgas), rng.random((tumors, degs)) < rng.random(degs)
    sga[0] = True
    np.testing.assert_allclose(hd.tci.infer(sga, deg)["posterior"], textbook_posteriors(sga, deg), atol=1e-9)


def test_sgas_of_the_same_tumors_each_count_and_the_first_of_them_wins():
    rng = np.random.default_rng(0)
    twin_of = rng.integers(8, size=30)
    sga, deg = (rng.random((40, 8)) < 0.4)[:, twin_of], rng.random((40, 50)) < 0.3
    sga[0] = True
    found = hd.tci.infer(sga, deg)
    np.testing.assert_allclose(found["posterior"], textbook_posteriors(sga, deg), atol=1e-9)
    assert set(found["cause"]) - {"A0"} == set(np.unique(twin_of, return_index=True)[1])


def test_a_tumor_without_an_overwhelming_cause_does_not_underflow():
    rng = np.random.default_rng(0)
    sga = rng.random((5000, 6)) < [0.3, 0.3, 0.2, 0.2, 0.2, 0.2]
    deg = (sga[:, :2].any(axis=1) | (rng.random(5000) < 0.01))[:, None]
    np.testing.assert_allclose(hd.tci.infer(sga, deg)["posterior"], textbook_posteriors(sga, deg), atol=1e-9)


def test_tumors_are_matched_by_label_and_bad_input_is_refused():
    rng = np.random.default_rng(1)
    sga, deg = (pd.DataFrame(rng.random((30, 5)) < 0.4) for _ in range(2))
    pd.testing.assert_frame_equal(hd.tci.infer(sga, deg[::-1]), hd.tci.infer(sga, deg))
    with pytest.raises(hd.UserError, match="same tumors"):
        hd.tci.infer(sga, deg[1:])
    with pytest.raises(hd.UserError, match="only 0 and 1"):
        hd.tci.infer(sga * 2, deg)


def test_an_edge_counts_from_the_bin_where_its_p_value_is_small_enough():
    null = np.zeros((3, paper_rule.POSTERIOR_BINS), np.int32)
    null[0, :99], null[1, 500] = 1, 5
    # With 99 null wins, p <= 0.05 allows four at or above the bin. Five or no null wins cannot give so small a p.
    assert paper_rule.first_significant_bins(null, 0.05).tolist() == [95, 1000, 1000]
