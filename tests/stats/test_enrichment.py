import numpy as np
import pandas as pd
from scipy import stats

import hnsc_dist as hd
from hnsc_dist.stats.fdr import q_values
from tests.conftest import r_answer


def genes(numbers):
    return [f"G{number}" for number in numbers]


SETS = {"A": genes(range(1, 9)), "B": genes(range(5, 61, 3)), "C": [*genes(range(40, 52)), "UNMEASURED"]}


def test_scores_equal_gsvas():
    x = r_answer("enrichment_input")
    np.testing.assert_allclose(hd.stats.ssgsea(x, SETS), r_answer("ssgsea"), atol=1e-9)
    np.testing.assert_allclose(hd.stats.gsva(x, SETS), r_answer("gsva"), atol=1e-6)


def test_over_representation_counts_measured_genes_only():
    chosen = [*genes([1, 2, 3, 5, 8, 41]), "UNMEASURED"]
    table = hd.stats.over_representation(chosen, SETS, background=genes(range(1, 61))).set_index("set")
    assert table.loc["A", "genes"] == "G1,G2,G3,G5,G8" and table.loc["C", ["size", "overlap"]].tolist() == [12, 1]
    np.testing.assert_allclose(table["p"], stats.hypergeom.sf(table["overlap"] - 1, 60, table["size"], 6))


def test_ranked_gsea_finds_the_set_at_the_top():
    found = hd.stats.gsea(pd.Series(np.linspace(3, -3, 60), genes(range(1, 61))), SETS, permutations=200).set_index(
        "set"
    )
    assert found.loc["A", "es"] == 1 and found.loc["A", "q"] < 0.05 < found.loc["B", "q"]


def test_q_values_equal_scipys_and_skip_missing():
    p = np.random.default_rng(0).random(50) ** 3
    np.testing.assert_allclose(q_values(np.r_[np.nan, p]), np.r_[np.nan, stats.false_discovery_control(p)])
