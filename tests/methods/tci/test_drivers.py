from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.metrics import adjusted_rand_score

import hnsc_dist as hd
from hnsc_dist.methods.tci import loci
from hnsc_dist.methods.tci.association import ALL_GENES, Association
from hnsc_dist.methods.tci.profiles import Profiles, orthonormal
from hnsc_dist.methods.tci.targets import strongest
from tests.conftest import Simulated, read_tsv

QUICK = {"isa_runs": 1, "isa_seeds": 2}
LONG_PASSENGERS = {"TTN", "MUC16", "CSMD3", "RYR2", "LRP1B", "ZFHX4", "PCLO"}


def names_of(drivers):
    """Each gene's name in the result, which for a locus may be a neighbor's."""
    return {gene: row.driver for row in drivers.itertuples() for gene in row.locus_genes.split(",")}


def small_study(folder, expression, **layers):
    """Matrices are tumor by gene; `mutations` is true where a gene has a missense variant."""
    study = {"cancer": "HNSC", "clinical": pd.DataFrame({"patient": expression.index, "age": 60})}
    study["expression"] = {"path": (8 + expression).T, "scale": "log2"}
    if "copy_number" in layers:
        study["copy_number"] = layers["copy_number"].T
    if "mutations" in layers:
        hits = layers["mutations"].stack()
        variants = hits[hits].rename_axis(["sample", "gene"]).index.to_frame(index=False)
        study["mutations"] = variants.assign(effect="missense")
    return hd.cohort(hd.ingest(study, folder / "cube"))


def labeled(values):
    return pd.DataFrame(values).rename(index="P{:03}".format, columns="G{:03}".format)


def test_shuffled_p_values_are_uniform_for_rare_and_common_alterations_that_follow_burden():
    rng = np.random.default_rng(0)
    burden = rng.normal(size=200)
    values = rng.normal(size=(200, 300)) + np.c_[burden, rng.normal(size=(200, 4))] @ rng.normal(0, 0.5, (5, 300))
    fifths = stats.rankdata(burden).astype(int) // 41
    profiles = Profiles(
        labeled(values), np.full(300, -1), values.astype(np.float32), orthonormal(np.ones(200), burden), fifths
    )
    association = Association.of(profiles, 300, 0)
    assert (fifths[association.shuffles] == fifths).all()
    for rate in (0.02, 0.2):
        carriers = rng.random((400, 200)) < rate * np.exp(0.7 * burden)
        p = stats.norm.sf([association.shuffled(row, ALL_GENES) for row in carriers[carriers.sum(axis=1) >= 3]])
        assert 0.02 < (p < 0.05).mean() < 0.09 and (p < 0.002).sum() <= 3


def test_a_locus_takes_its_neighbors_and_not_another_chromosome_and_a_selected_gene_names_it():
    events = np.zeros((400, 4), np.int8)
    events[:40, 0], events[:38, 1], events[:12, 2], events[:30, 3] = 1, 1, 1, 1
    chromosomes, hubness = np.array([1, 1, 1, 2]), np.array([0, 5, 9, 0])
    for selected, names in (([0, 0, 0, 0], [1, 1, 1, 3]), ([20, 0, 0, 0], [0, 0, 0, 3])):
        assert loci.find_loci(sparse.csc_array(events), np.array(selected), chromosomes, hubness).tolist() == names


def test_with_copy_number_alone_an_amplicon_passes_by_other_genes_and_never_by_its_own(tmp_path):
    rng = np.random.default_rng(0)
    calls, expression = np.zeros((200, 300), int), rng.normal(size=(200, 300))
    idle, driving = rng.random((2, 200)) < 0.2
    calls[idle, :20], calls[idle, 20:40], calls[driving, 50:60] = 2, 1, 2
    expression += 1.5 * calls
    expression[driving, 200:230] -= 1
    found = hd.tci.discover(small_study(tmp_path, labeled(expression), copy_number=labeled(calls)), fdr=0.01, **QUICK)
    assert found.drivers["locus_genes"].str.split(",").map(sorted).tolist() == [[f"G0{gene}" for gene in range(50, 60)]]
    assert found.drivers.loc[0, "lowers"] >= 30 and found.drivers.loc[0, "raises"] <= 5


def test_a_passenger_that_travels_with_a_driver_is_not_named(tmp_path):
    rng = np.random.default_rng(0)
    calls, expression = np.zeros((300, 200), int), rng.normal(size=(300, 200))
    driver = rng.random(300) < 0.3
    calls[driver, 0], calls[rng.random(300) < np.where(driver, 0.45, 0.2 * 0.5), 100] = 2, -2
    expression[driver, 150:190] += 1.5
    found = hd.tci.discover(small_study(tmp_path, labeled(expression), copy_number=labeled(calls)), **QUICK)
    assert found.names.tolist() == ["G000"]
    assert found.candidates.set_index("driver")["allowed_for"]["G100"] == "G000"


def test_pooling_reveals_what_no_cancer_shows_alone_and_keeps_each_cancers_own(tmp_path):
    rng = np.random.default_rng(0)
    mutated, expression = rng.random((240, 150)) < 0.05, rng.normal(size=(240, 150))
    mutated[:, 0], mutated[:, 1] = np.arange(240) % 10 == 0, np.arange(240) < 15
    expression[mutated[:, 0], 50:90] += 1.5
    expression[mutated[:, 1], 100:140] += 1.5
    cohort = small_study(tmp_path, labeled(expression), mutations=labeled(mutated))
    cohort = replace(cohort, clinical=cohort.clinical.assign(cancer=np.repeat(list("ABCDEF"), 40)))
    found = hd.tci.discover(cohort, **QUICK)
    cancers = found.drivers.set_index("driver")["cancers"]
    assert cancers["G000"] == "pooled" and cancers["G001"] == "A"
    own = hd.tci.discover(cohort.within("A"), **QUICK).drivers.set_index("driver")
    assert "G000" not in own.index and own["q"]["G001"] == found.drivers.set_index("driver")["q"]["G001"]
    assert (found.targets["driver"] == "G000").sum() >= 40


def test_planted_drivers_targets_and_subtypes_are_found(planted, result):
    name_of, truth = names_of(result.drivers), planted.truth("drivers")
    found = truth["driver"].map(name_of)
    assert found.notna().mean() >= 0.9 and found.nunique() >= 0.8 * len(result.drivers)
    assert pd.notna(found[truth["altered"] > 0.7 * len(planted.cohort)].item())
    true_edges = {(name_of.get(driver), target) for driver, target in planted.truth("targets").to_numpy()}
    edges = set(result.targets[["driver", "target"]].itertuples(index=False, name=None))
    assert len(edges & true_edges) >= 0.8 * len(true_edges)
    # Subtypes exclude each other, so a subtype's driver does go with the other subtypes' programs, weakly.
    assert result.targets["target"].isin(planted.truth("targets")["target"]).mean() >= 0.9
    leading = set(strongest(result.targets)[["driver", "target"]].itertuples(index=False, name=None))
    assert len(leading & true_edges) >= 0.8 * len(leading)
    assert result.subtypes.stable
    assert adjusted_rand_score(planted.truth("patients")["subtype"], result.patients["group"]) > 0.9


def test_every_table_means_the_same_by_drives_this_tumor(planted, result):
    named = result.patients["drivers"].str.split(",").explode().value_counts()
    drivers = result.drivers.set_index("driver")
    assert drivers["calls"].to_dict() == named.drop("", errors="ignore").to_dict()
    assert drivers["calls"].to_dict() == result.calls["driver"].value_counts().to_dict()
    truth = planted.truth("activation").set_index("patient").rename(columns=names_of(result.drivers))
    carriers = result.discovery.carriers.merge(result.calls.assign(drives=True), how="left")
    carriers = carriers[carriers["driver"].isin(truth.columns)]
    active = np.array([truth[driver][patient] for patient, driver in carriers[["patient", "driver"]].to_numpy()])
    assert (carriers["drives"].notna() == active).mean() > 0.95 > active.mean()


def test_null_studies_have_next_to_no_drivers(tmp_path):
    studies = (Simulated(tmp_path / str(seed), tumors=200, genes=600, seed=seed, null=True) for seed in range(6))
    assert sum(len(hd.tci.discover(study.cohort, **QUICK).drivers) for study in studies) <= 3


def test_a_cube_that_kept_no_single_variants_still_gives_its_drivers(planted, result):
    older = replace(planted.cohort, cube=planted.cohort.cube.drop_nodes("variants"))
    drivers = hd.tci.discover(older, **QUICK).drivers
    assert planted.truth("drivers")["driver"].isin(names_of(drivers)).mean() >= 0.9
    assert drivers["silent"].isna().all() and result.drivers["silent"].notna().all()


def test_the_papers_protocol_selects_by_call_rate(planted):
    result = hd.tci.run(planted.cohort, protocol="paper", isa_runs=5, resamples=20)
    assert len(result.drivers) and (result.drivers["call_rate"] >= 0.5).all() and (result.drivers["calls"] >= 30).all()
    assert result.patients["group"].nunique() == 4


@pytest.fixture(scope="module")
def known(shared):
    return set(read_tsv(shared / "data/reference/known_drivers.tsv")["gene"])


def mostly_mutated(drivers):
    return drivers["driver"][drivers["mutated"] > drivers["altered"] / 2]


def test_head_and_neck_cancer_has_its_known_drivers_and_their_known_effects(hnsc, known):
    result = hd.tci.run(hnsc, **QUICK)
    drivers = result.drivers
    assert drivers["driver"].isin(known).sum() >= 15 and mostly_mutated(drivers).isin(known).mean() >= 0.75
    assert not LONG_PASSENGERS & set(drivers["driver"])
    lowered = result.targets.query("driver == 'NSD1' and correlation < 0")["target"]
    assert len(lowered) > 100 and {"CXCL9", "CXCL10"} <= set(lowered)
    assert (result.activation["CASP8"] >= 0.5).mean() < 0.2
    assert (hnsc.clinical["hpv"].dropna() == "positive").groupby(result.subtypes.groups).mean().max() >= 0.6


def test_gliomas_have_idh1_although_most_carry_it_and_there_are_no_normals(pancan, known):
    drivers = hd.tci.discover(pancan.within("LGG"), **QUICK).drivers
    assert {"IDH1", "ATRX", "CIC", "TP53"} <= set(drivers["driver"])
    assert mostly_mutated(drivers).isin(known).mean() >= 0.65
    assert "at residue 132" in drivers.set_index("driver")["evidence"]["IDH1"]
