import numpy as np
import pandas as pd
import pytest

import hnsc_dist as hd
from tests.tables import GENES, study_of, tumors

QUICK = {"endpoints": ["os"], "repeats": 1}
PLATFORM = np.random.default_rng(5).normal(0, 1.5, len(GENES))


def pooled(folder, first, second):
    hd.ingest(study_of(*first), folder / "cube")
    return hd.cohort(hd.ingest(study_of(*second), folder / "cube", add=True))


@pytest.fixture(scope="module")
def two_platforms(tmp_path_factory):
    """Expression says nothing of survival, but the patients of the second platform die sooner."""
    expression, clinical = tumors(70, seed=2, prefix="Q", effect=0)
    second = 0.8 * expression + PLATFORM, clinical.assign(os_days=clinical["os_days"] // 8 + 1)
    return pooled(tmp_path_factory.mktemp("platforms"), tumors(80, seed=1, effect=0), second)


def test_each_sample_keeps_its_source_and_its_values(two_platforms):
    assert two_platforms.samples.groupby("source").size().sort_values().tolist() == [70, 80]
    given = 0.8 * tumors(70, seed=2, prefix="Q")[0] + PLATFORM
    np.testing.assert_allclose(two_platforms.expression.sel(patient=given.index.to_numpy()), given, atol=1e-4)


def test_a_batch_is_no_risk_group_and_earns_no_accuracy(two_platforms):
    result = hd.gene_pairs.run(two_platforms, gene_p=1, **QUICK)
    high = (result.patients["group"] == "high").groupby(result.patients["patient"].str[0]).mean()
    assert result.model.pairs and abs(high["P"] - high["Q"]) < 0.3
    assert result.evaluation.set_index("model").loc["gene_pairs", "low"] < 0.5
    assert "given its mean and spread" in repr(result)


def test_risk_groups_that_still_follow_the_source_are_refused(tmp_path):
    """Calls cannot be aligned."""
    for prefix, gene_loss, days in (("P", 0.05, 2000), ("Q", 0.6, 200)):
        rng, (expression, clinical) = np.random.default_rng(days), tumors(50, seed=days, prefix=prefix)
        study = {
            "clinical": clinical.assign(os_days=rng.integers(1, days, 50)).rename_axis("patient").reset_index(),
            "copy_number": pd.DataFrame(-rng.binomial(1, gene_loss, (len(GENES), 50)), GENES, expression.index),
        }
        cube = hd.ingest(study, tmp_path / "cube", add=prefix == "Q")
    with pytest.raises(hd.Unsupported, match="may be batches"):
        hd.combined.run(hd.cohort(cube), folds=2, **QUICK)


def test_patients_added_from_the_same_platform_are_left_as_they_are(tmp_path):
    from hnsc_dist.cube.batches import aligned

    cohort = pooled(tmp_path, tumors(60, seed=1), tumors(12, seed=2, prefix="Q"))
    assert not aligned(cohort).alignments
