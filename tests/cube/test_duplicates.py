import numpy as np
import pandas as pd
import pytest

import hnsc_dist as hd
from tests.tables import GENES, cohort_of, names, tumors

EXPRESSION, CLINICAL = tumors(60, seed=1, effect=0)
RNG = np.random.default_rng(0)


def twice(table, copy=None):
    return pd.concat([table, (table if copy is None else copy).rename(index=lambda name: f"copy-{name}")])


def with_noise(deviation):
    return EXPRESSION + RNG.normal(0, deviation, EXPRESSION.shape)


@pytest.mark.parametrize(
    ("copy", "clinical"),
    [
        (EXPRESSION, CLINICAL.assign(cancer="Y")),
        (with_noise(0.05).round(1) + 2, CLINICAL.assign(os_days=np.nan, age=np.nan)),
        (with_noise(0.2), CLINICAL.assign(os_days=(CLINICAL["os_days"] / 30).round() * 30)),
    ],
    ids=["identical under another cancer", "in another unit with no record", "a replicate with rounded follow-up"],
)
def test_a_patient_listed_twice_counts_once_and_is_accounted_for(tmp_path, copy, clinical):
    cohort = cohort_of(tmp_path, twice(EXPRESSION, copy), twice(CLINICAL, clinical))
    assert cohort.patients.tolist() == EXPRESSION.index.tolist()
    assert cohort.duplicates.to_dict() == {f"copy-{name}": name for name in EXPRESSION.index}
    assert cohort.left_out["reason"].str.contains("same profile").sum() == 60


def test_tumors_are_matched_by_rare_variants_but_never_by_hotspots(tmp_path):
    patients = names("P", 80)
    variants = [(patient, gene) for patient in patients for gene in ("TP53", "KRAS")]
    variants += [(patient, gene) for patient in patients[:40] for gene in RNG.choice(GENES, 12, replace=False)]
    maf = pd.DataFrame(variants, columns=["Tumor_Sample_Barcode", "Hugo_Symbol"]).set_index("Tumor_Sample_Barcode")
    # The copies lack one variant each, as a second run of a caller might.
    copies = maf.loc[patients[:20]].groupby(level=0).head(13)
    maf = twice(maf, copies).assign(Variant_Classification="Missense_Mutation")
    maf = maf.rename_axis("Tumor_Sample_Barcode").reset_index()
    clinical = pd.DataFrame({"patient": maf["Tumor_Sample_Barcode"].unique()})
    cohort = hd.cohort(hd.ingest({"clinical": clinical, "mutations": maf}, tmp_path / "cube"))
    assert cohort.patients.tolist() == patients.tolist()


def test_a_tight_cluster_and_failed_samples_are_no_copies(tmp_path):
    expression = EXPRESSION.copy()
    expression.iloc[:25] += RNG.normal(0, 4, len(GENES))
    expression.iloc[-3:] = 0
    assert len(cohort_of(tmp_path, expression, CLINICAL)) == 60


def test_no_two_real_patients_are_taken_for_one(hnsc, pancan):
    assert hnsc.duplicates.empty and pancan.duplicates.empty


def test_evaluate_keeps_copies_in_one_fold():
    def nearest_neighbor(x, outcome, seed):
        def predict(new):
            distances = ((new.to_numpy()[:, None] - x.to_numpy()) ** 2).sum(axis=2)
            return pd.DataFrame({"neighbor": -np.log(outcome["time"].to_numpy()[distances.argmin(axis=1)])}, new.index)

        return predict

    x = twice(EXPRESSION, with_noise(0.1))
    outcome = twice(CLINICAL)[["os_days", "os_event"]].set_axis(["time", "event"], axis=1)
    assert hd.stats.evaluate(nearest_neighbor, x, outcome, x[[]]).row("neighbor")["low"] < 0.5
