import numpy as np
import pandas as pd
import pytest

from hnsc_dist.annotation.lookalikes import Suspect, clinical_suspects, lookalike

RNG = np.random.default_rng(0)
GROUPS = pd.Series(np.arange(120) % 3 + 1)
GENES = pd.DataFrame(RNG.random((120, 200)) < 0.2, dtype=float).add_prefix("G")


@pytest.mark.parametrize(
    ("column", "values", "name"),
    [
        ("Plate_ID", GROUPS.map({1: "a", 2: "b", 3: "c"}), "the batch (Plate_ID)"),
        ("batch", 2.0 * GROUPS + np.arange(120) % 2, "the batch (batch)"),
        ("ABSOLUTE purity", GROUPS / 4 + RNG.normal(0, 0.05, 120), "tumor purity (ABSOLUTE purity)"),
    ],
)
def test_a_batch_or_purity_explains_groups_away_and_shuffled_does_not(column, values, name):
    found = lookalike(clinical_suspects(values.to_frame(column)), GROUPS)
    assert (found.name, found.explains_away) == (name, True)
    assert lookalike(clinical_suspects(pd.DataFrame({column: RNG.permutation(values)})), GROUPS) is None


def test_a_level_for_each_patient_and_other_columns_explain_nothing():
    table = pd.DataFrame({"plate": np.arange(120), "platelets": GROUPS, "site": GROUPS})
    assert lookalike(clinical_suspects(table), GROUPS) is None


def test_carriers_are_named_and_a_batch_goes_before_them():
    carriers = Suspect("the carriers of", GENES.assign(TP53=GROUPS == 1, NOTCH1=GROUPS == 2), explains_away=False)
    assert set(lookalike([carriers], GROUPS).name.replace(",", "").split()[3:]) == {"TP53", "NOTCH1"}
    assert lookalike([Suspect("the carriers of", GENES)], GROUPS) is None
    panel = Suspect("the gene panel", GROUPS.mask(GROUPS.index < 9, 1))
    assert lookalike([carriers, panel], GROUPS).name == "the gene panel"
