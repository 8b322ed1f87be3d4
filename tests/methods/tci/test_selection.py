import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hnsc_dist.methods.tci.selection import chance_selected, log_selection, variant_counts
from hnsc_dist.stats.fdr import adaptive_q_values

PATIENTS = [f"P{number}" for number in range(300)]
EXOMES = pd.Series("", PATIENTS)


def passengers(rng, patients=PATIENTS, genes=1000):
    """G0 is thirty times the usual length."""
    length = np.append(30, rng.lognormal(0, 0.7, genes - 1))
    patient = np.repeat(patients, rng.poisson(rng.lognormal(3, 0.9, len(patients))))
    gene = rng.choice(genes, len(patient), p=length / length.sum())
    effect = rng.choice(["silent", "missense", "nonsense", "frameshift"], len(gene), p=[0.25, 0.65, 0.06, 0.04])
    table = pd.DataFrame({"patient": patient, "gene": [f"G{number}" for number in gene], "effect": effect})
    return table.assign(position=0, residue=1 + (rng.random(len(gene)) * 400 * length[gene]).astype(int))


def planted(rng, gene, carriers, effect, residue):
    patients = rng.choice(PATIENTS, carriers, replace=False)
    return pd.DataFrame({"patient": patients, "gene": gene, "effect": effect, "position": 0, "residue": residue})


@pytest.mark.parametrize("seed", range(3))
def test_a_hotspot_and_truncations_are_selected_and_a_long_gene_is_not(seed):
    rng = np.random.default_rng(seed)
    parts = [passengers(rng), planted(rng, "ONCO", 8, "missense", 12), planted(rng, "TSG", 20, "nonsense", 0)]
    variants = pd.concat(parts, ignore_index=True)
    chance = chance_selected(log_selection(variants, EXOMES))
    assert chance[["ONCO", "TSG"]].min() > 0.9 and chance["G0"] < 0.1
    assert (chance.drop(["ONCO", "TSG"]) > 0.5).sum() <= 1
    counts = variant_counts(variants, pd.Index(["ONCO", "TSG"]))
    assert counts.to_numpy().tolist() == [[8, 0, 0, 8, "residue 12"], [0, 20, 0, 0, ""]]


def test_genes_on_a_panel_are_not_selected_for_being_assayed_more_often():
    variants = passengers(np.random.default_rng(0))
    assays = pd.Series(np.where(np.arange(300) < 200, "panel", ""), PATIENTS)
    assayed = (variants["patient"].map(assays) == "") | variants["gene"].isin([f"G{number}" for number in range(100)])
    assert (chance_selected(log_selection(variants[assayed], assays)) > 0.5).sum() <= 1


def test_adaptive_q_values_hold_their_rate_and_are_benjamini_hochbergs_without_signal():
    rng, shares = np.random.default_rng(0), []
    for _ in range(500):
        real = np.arange(200) < 20
        p = stats.norm.sf(rng.normal(size=200) + 2.5 * real)
        found = adaptive_q_values(p, np.where(np.arange(200) < 30, 1, 0.02)) <= 0.1
        shares.append((found & ~real).sum() / max(found.sum(), 1))
    assert 0.05 < np.mean(shares) <= 0.11
    p = np.linspace(0.01, 1, 50)
    np.testing.assert_allclose(adaptive_q_values(p, np.ones(50)), stats.false_discovery_control(p))
