import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact, rankdata

import hnsc_dist as hd
from hnsc_dist.annotation.landscape import CLASSES, landscape
from hnsc_dist.annotation.portrait import portrait
from hnsc_dist.stats.cooccurrence import cooccurrence
from hnsc_dist.stats.cox_models import fit_linear_risk
from hnsc_dist.stats.percentiles import model_variance, risk_percentiles
from tests.conftest import read_tsv


def passengers(rng, tumors=500, genes=20, rarity=700):
    rate = rng.lognormal(4.5, 1, tumors)
    mutated = pd.DataFrame(rng.random((tumors, genes)) < 1 - np.exp(-rate[:, None] / rarity)).astype(float)
    return mutated, pd.Series(rng.poisson(rate)) + mutated.sum(axis=1)


def test_genes_that_only_follow_burden_are_not_called_together():
    draws = [passengers(np.random.default_rng(seed)) for seed in range(20)]
    assert sum((cooccurrence(*draw)["q"] <= 0.05).any() for draw in draws) <= 2
    mutated, burden = draws[0]
    assert fisher_exact(pd.crosstab(mutated[0], mutated[1])).pvalue < 0.05
    mutated.loc[mutated[0] == 1, 1] = 0
    first = cooccurrence(mutated, burden).iloc[0]
    assert (first["gene_a"], first["gene_b"], first["odds_ratio"]) == (0, 1, 0) and first["q"] < 0.05


def test_a_few_shared_tumors_of_rare_genes_are_no_finding():
    draws = [passengers(np.random.default_rng(seed), tumors=140, rarity=4000) for seed in range(40)]
    assert sum((cooccurrence(*draw)["q"] <= 0.05).any() for draw in draws) <= 2


def test_cooccurrence_equals_rs_test_and_passes_over_what_was_not_assayed():
    # mantelhaen.test(array(c(9, 3, 4, 9, 6, 2, 5, 12), c(2, 2, 2)), exact = TRUE); the odds ratio without exact
    cells = [(1, 1), (1, 0), (0, 1), (0, 0)]
    rows = np.repeat(cells * 2, [9, 3, 4, 9, 6, 2, 5, 12], axis=0).tolist()
    mutated = pd.DataFrame([*rows[:25], [1, np.nan], [np.nan, 1], *rows[25:]])
    pair = cooccurrence(mutated, pd.Series(np.repeat([10, 100], 26))).iloc[0]
    assert (pair["p"], pair["odds_ratio"]) == pytest.approx((0.003554135, 6.954545), rel=1e-5)


def test_the_landscape_counts_what_the_maf_holds(two_cancers):
    cohort = two_cancers.cohort.within("HNSC")
    found, maf = landscape(cohort), read_tsv(two_cancers.study.with_name("mutations.maf"))
    patients = cohort.samples_in("mutations")
    maf["patient"] = maf["Tumor_Sample_Barcode"].map(
        pd.Series(patients["patient"].values, patients["source_id"].values)
    )
    altering = maf[maf["Variant_Classification"] != "Silent"].dropna(subset="patient")
    counts = altering.groupby("Hugo_Symbol")["patient"].nunique()
    assert (found.classes > 0).sum().sort_values().tolist() == sorted(counts.nlargest(20))
    gene = found.classes.columns[0]
    kinds = altering[altering["Hugo_Symbol"] == gene].groupby("patient")["Variant_Classification"].agg(" ".join)
    assert (found.classes[gene] == CLASSES.index("missense") + 1).sum() == (kinds == "Missense_Mutation").sum() > 0


def test_the_portrait_accounts_for_every_patient(two_cancers):
    cohort = hd.cohort(two_cancers.cube, "HNSC", subset={"hpv": "negative"})
    clinical = read_tsv(two_cancers.study.with_name("clinical.tsv")).query("cancer == 'HNSC'")
    found = portrait(cohort)
    assert found.facts.patients + sum(found.facts.left_out.values()) == clinical["patient"].nunique()
    assert any(reason.startswith("outside the subset") for reason in found.facts.left_out)
    table = found.characteristics.set_index(["characteristic", "level"])["value"]
    assert table["HPV status", "negative"] == f"{len(cohort)} (100.0%)"
    assert table["Age, years", "median (quartiles)"].startswith(f"{cohort.clinical['age'].median():g} (")


def test_the_intervals_of_percentiles_hold_the_true_ones():
    rng, covered = np.random.default_rng(0), []
    for _ in range(15):
        x = pd.DataFrame(rng.normal(size=(200, 8)))
        truth = 0.6 * x[0] + 0.4 * x[1]
        outcome = pd.DataFrame({"time": rng.exponential(np.exp(-truth)), "event": rng.random(200) < 0.6})
        risks = pd.DataFrame(0.0, x.index, range(3))
        for repeat in risks:
            for held in np.array_split(rng.permutation(200), 5):
                risks.loc[held, repeat] = fit_linear_risk(x.drop(held), outcome.drop(held))(x.loc[held])
        found = risk_percentiles(risks, model_variance(risks, 5))
        covered.append(pd.Series((rankdata(truth) - 0.5) / 2).between(found["low"], found["high"]).mean())
    assert 0.9 < np.mean(covered) < 0.99
