import numpy as np
import pandas as pd
import pytest

import hnsc_dist as hd


def study(first, name="Protein"):
    patients = [f"P{number}" for number in range(first, first + 25)]
    values = pd.DataFrame(np.random.default_rng(first).normal(size=(30, 25)), columns=patients).rename(
        index="ab{}".format
    )
    return {"clinical": pd.DataFrame({"patient": patients}), "layers": {name: {"path": values, "scale": "log2"}}}


def test_a_further_layer_is_stored_under_its_name_and_can_be_added_to(tmp_path):
    hd.ingest(study(0), tmp_path / "cube")
    cohort = hd.cohort(hd.ingest(study(25), tmp_path / "cube", add=True))
    assert cohort.layers == ["protein"] and cohort["protein"].shape == (50, 30)
    np.testing.assert_allclose(
        cohort["protein"].sel(patient="P30"), study(25)["layers"]["Protein"]["path"]["P30"], 1e-5
    )


@pytest.mark.parametrize("name", ["expression", "clinical", "ledger", "sample", "../up", "two words"])
def test_a_name_that_the_cube_uses_or_that_is_no_word_is_refused(tmp_path, name):
    with pytest.raises(hd.UserError, match="cannot name a further layer"):
        hd.ingest(study(0, name), tmp_path / "cube")
