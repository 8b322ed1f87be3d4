"""Files as the portals serve them: the real ones in the shared folder, and small ones of the same form."""

import gzip
import shutil
import tarfile

import numpy as np
import pandas as pd
import pytest

import hnsc_dist as hd
from hnsc_dist.cube import describe
from tests.conftest import read_tsv
from tests.readers.test_cases import CASES

PATIENTS = pd.DataFrame({"patient": ["a", "b", "c"]})


@pytest.fixture
def native(shared):
    return shared / "data/native"


@pytest.fixture
def cohort_of(tmp_path):
    return lambda study: hd.cohort(hd.ingest(study, tmp_path / "cube"))


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def reasons(cohort):
    return " ".join(describe.accounting(cohort)["reason"].unique())


@pytest.mark.parametrize(
    ("clinical", "least"),
    [("xena/HNSC_survival.txt", 1), ("gdc/clinical.tsv", 0.998), ("cbioportal/hnsc_tcga/data_clinical_patient.txt", 1)],
)
def test_survival_agrees_with_the_curated_table(native, shared, cohort_of, clinical, least):
    curated = read_tsv(shared / "data/pancan/tcga_cdr.tsv.gz", index_col=0, low_memory=False)
    outcome = cohort_of({"clinical": native / clinical}).outcome("os").join(curated[["OS", "OS.time"]])
    same = (outcome["event"] == outcome["OS"]) & ((outcome["time"] - outcome["OS.time"]).abs() <= 1)
    assert len(outcome) > 520 and same.mean() >= least


def test_the_curated_workbook_names_its_cancers(native, cohort_of):
    cohort = cohort_of({"clinical": native / "gdc/TCGA-CDR-SupplementalTableS1.xlsx"})
    assert (len(cohort), len(cohort.cancers), cohort.within("HNSC").clinical["os_event"].sum()) == (11_160, 33, 223)


def test_a_cbioportal_archive_keeps_sequenced_samples_without_variants(native, cohort_of, tmp_path):
    with tarfile.open(tmp_path / "msk.tar.gz", "w:gz") as archive:
        archive.add(native / "cbioportal/hnc_mskcc_2016", "hnc_mskcc_2016")
    cohort = cohort_of(tmp_path / "msk.tar.gz")
    assert cohort.assayed.sum().to_dict() == {"copy_number": 151, "mutations": 151}
    assert (cohort.mutations["variants"] > 0).sum() <= 132 and "its genes are not given" in reasons(cohort)
    assert cohort.mutations.isnull().any()


def test_a_cbioportal_study_without_its_data_files_says_so(native, cohort_of):
    cohort = cohort_of(native / "cbioportal/hnsc_tcga")
    assert "data_mutations.txt (not in the study's folder)" in describe.accounting(cohort)["name"].tolist()


@pytest.mark.parametrize(
    ("layer", "name", "cause"),
    [("copy_number", "data_cna_hg19.seg", "segments"), ("mutations", "data_sv.txt", "structural")],
)
def test_files_of_another_kind_are_refused_as_such(native, cohort_of, layer, name, cause):
    with pytest.raises(hd.UserError, match=cause):
        cohort_of({"clinical": PATIENTS, layer: native / "cbioportal/hnc_mskcc_2016" / name})


def test_an_archive_cannot_write_outside_its_folder(cohort_of, file, tmp_path):
    with tarfile.open(tmp_path / "bad.tar", "w") as archive:
        archive.add(file("note.txt", "x"), "../outside.txt")
    with pytest.raises(hd.UserError, match="cannot be unpacked"):
        cohort_of(tmp_path / "bad.tar")


def test_a_gene_off_the_panel_is_not_wild_type(cohort_of, file):
    variants = pd.DataFrame({"sample": ["a", "b"], "gene": ["TP53", "TTN"], "effect": "Missense_Mutation"})
    mutations = {
        "path": variants,
        "sequenced": file("cases.txt", "stable_id: x\ncase_list_ids: a\tb\tc\n"),
        "panel_matrix": pd.DataFrame({"sample_id": ["a", "b", "c"], "mutations": ["SMALL", "WXS", "SMALL"]}),
        "panels": file("panel.txt", "stable_id: SMALL\ngene_list: TP53\tKRAS\n"),
    }
    calls = cohort_of({"clinical": PATIENTS, "mutations": mutations}).mutations.sel(gene=["KRAS", "TP53", "TTN"])
    np.testing.assert_array_equal(calls, [[0, 1, np.nan], [0, 0, 1], [0, 0, np.nan]])


@pytest.mark.parametrize(
    ("pattern", "gene", "reads"),
    [("*star_gene_counts.tsv", "TSPAN6", 32), ("*.htseq.counts.gz", "ENSG00000000003", 16_108)],
)
def test_gdc_counts_need_a_sample_sheet_and_lose_their_tallies(native, cohort_of, pattern, gene, reads):
    (path,) = (native / "gdc").glob(pattern)
    study = {"clinical": PATIENTS, "expression": {"path": path, "scale": "counts"}}
    with pytest.raises(hd.UserError, match="sample sheet"):
        cohort_of(study)
    study["expression"]["sample_sheet"] = pd.DataFrame({"File Name": [path.name], "Case ID": "a", "Sample ID": "a-1"})
    values = cohort_of(study).expression
    raw = read_tsv(path, comment="#", header=None, index_col=0, low_memory=False)
    genes = raw.iloc[:, 2 if raw.shape[1] > 1 else 0][raw.index.str.startswith("ENSG")].astype(int)
    assert values["library_size"].item() == pytest.approx(genes.sum(), rel=0.01)
    assert values.sel(gene=gene).compute().item() == pytest.approx(np.log2(reads * 1e6 / genes.sum() + 1), rel=0.01)


def test_the_real_sample_sheet_names_its_file(native, cohort_of):
    counts = {"path": native / "gdc/*star*", "scale": "linear", "sample_sheet": native / "gdc/gdc_sample_sheet*"}
    cohort = cohort_of({"clinical": native / "gdc/gdc_sample_sheet.2022-11-21.tsv", "expression": counts})
    assert cohort.cube["expression"].sizes["sample"] == 1


def test_mafs_of_one_aliquot_each_follow_the_replicate_rule(cohort_of, file):
    head = "#version gdc-1.0.0\nHugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\n"
    rows = ["KRAS\tNonsense_Mutation\tTCGA-AA-0001-01B-11\n", "TP53\tNonsense_Mutation\tTCGA-AA-0001-01A-11\n", ""]
    paths = [file(f"{number}.maf", head + row) for number, row in enumerate(rows)]
    cohort = cohort_of({"clinical": pd.DataFrame({"patient": ["TCGA-AA-0001"]}), "mutations": paths})
    assert cohort.mutations["gene"].to_numpy().tolist() == ["TP53"]
    assert "a replicate" in reasons(cohort) and "it has no variant" in reasons(cohort)


def test_a_geo_series_is_a_clinical_table_and_a_matrix_of_probes(native, cohort_of):
    series = native / "other/GSE42872_series_matrix.txt.gz"
    probes = pd.DataFrame({"ID": [7892501, 7892502, 7892504, 7892505], "Gene symbol": ["A", "A", "B///C", "D"]})
    cohort = cohort_of({"clinical": series, "expression": {"path": series, "scale": "log2", "probes": probes}})
    assert cohort.clinical["cell line"].tolist() == ["A375"] * 6
    assert cohort.expression.to_pandas().iloc[0].to_dict() == pytest.approx({"A": 7.24559, "D": 4.54734})


def test_geo_files_that_cannot_give_genes_say_why(native, cohort_of):
    empty, series = (native / f"other/GSE{number}_series_matrix.txt.gz" for number in (99709, 42872))
    with pytest.raises(hd.UserError, match="supplementary files"):
        cohort_of({"clinical": empty, "expression": {"path": empty, "scale": "log2"}})
    expression = {"path": series, "scale": "log2", "probes": native / "other/GPL97.annot.head.gz"}
    with pytest.raises(hd.UserError, match="probe map has 200000_s_at"):
        cohort_of({"clinical": series, "expression": expression})


def test_methylation_is_the_mean_of_the_probes_near_a_start(cohort_of):
    beta = pd.DataFrame({"a": [0.2, 0.4, 0.9], "b": [np.nan, 0.6, 0.9]}, ["cg1", "cg2", "cg3"])
    manifest = pd.DataFrame(
        {
            "IlmnID": beta.index,
            "UCSC_RefGene_Name": ["A", "A;B", "A"],
            "UCSC_RefGene_Group": ["TSS200", "TSS1500;TSS200", "Body"],
        }
    )
    cohort = cohort_of({"clinical": PATIENTS, "methylation": {"path": beta, "scale": "beta", "probes": manifest}})
    np.testing.assert_allclose(cohort.methylation, [[0.3, 0.4], [0.6, 0.6]], rtol=1e-6)


def test_networks_keep_named_human_interactions(native, cohort_of, file):
    def edges(**knowledge):
        return cohort_of({"clinical": PATIENTS, "knowledge": knowledge}).knowledge("interactions").to_numpy().tolist()

    assert ["CASP9", "CASP9"] in edges(interactions=native / "other/innatedb.mitab.sample.txt")
    with pytest.raises(hd.UserError, match=r"protein\.info"):
        edges(interactions=native / "other/9606.protein.links.full.sample.txt")
    links = file(
        "links.txt", "protein1 protein2 combined_score\n9606.ENSP1 9606.ENSP2 900\n9606.ENSP1 9606.ENSP3 150\n"
    )
    names = file("info.txt", "#string_protein_id\tpreferred_name\n9606.ENSP1\tA\n9606.ENSP2\tB\n9606.ENSP3\tC\n")
    assert edges(interactions=links, proteins=names) == [["A", "B"]]
    yeast = (native / "other/biogrid.tab3.sample.txt").read_text()
    with pytest.raises(hd.UserError, match="not between human genes"):
        edges(interactions=file("yeast.txt", "".join(yeast.splitlines(True)[:2])))
    assert ["YRO2", "ERG7"] in edges(interactions=file("human.txt", yeast.replace("\t559292", "\t9606")))


def test_innatedb_genes_are_human(native, cohort_of):
    study = {"clinical": PATIENTS, "knowledge": {"immune_genes": native / "other/innatedb_curated_genes.tsv.gz"}}
    genes = set(cohort_of(study).knowledge("immune_genes")["gene"])
    assert "TLR4" in genes and "ILTIFB" not in genes


def test_a_network_in_other_identifiers_is_refused(cohort_of):
    values = pd.DataFrame(np.arange(450.0).reshape(150, 3) / 50, [f"ENSG{n:011}" for n in range(150)], list("abc"))
    network = pd.DataFrame({"gene_a": [f"G{n}" for n in range(150)], "gene_b": "HUB"})
    with pytest.raises(hd.UserError, match="shares only 0 genes with the network"):
        cohort_of(
            {
                "clinical": PATIENTS,
                "expression": {"path": values, "scale": "log2"},
                "knowledge": {"interactions": network},
            }
        )


def test_parquet_pandas_and_text_give_one_cube(cohort_of, tmp_path):
    values = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (3, 4)).round(3), list("abc"), list("WXYZ"))
    values.iloc[0, 0] = np.nan
    values.to_parquet(tmp_path / "rows.parquet")
    values.T.rename_axis("gene").reset_index().to_parquet(tmp_path / "columns.parquet")
    (tmp_path / "text.csv.gz").write_bytes(gzip.compress(values.to_csv().encode()))
    for given in (values, values.T, *(tmp_path / name for name in ("rows.parquet", "columns.parquet", "text.csv.gz"))):
        cohort = cohort_of({"clinical": PATIENTS.set_index("patient"), "expression": {"path": given, "scale": "log2"}})
        np.testing.assert_allclose(cohort.expression, values, rtol=1e-6)


def test_a_symbol_that_became_a_date_is_repaired_from_its_id(cohort_of, file):
    calls = file(
        "calls.txt",
        "Gene Symbol\tLocus "
        "ID\tCytoband\ta\tb\n1-Mar\t55016\t4q\t2\t0\n1-Mar\t64757\t1q\t0\t-2\nENSGR0000002586\t0\tY\t0\t0\n",
    )
    genes = pd.DataFrame({"symbol": ["MARCH1", "MARC1"], "entrez_id": [55016, 64757]})
    variants = pd.DataFrame(
        {"gene": ["1-Mar"], "Entrez_Gene_Id": [64757], "sample": "a", "effect": "Missense_Mutation"}
    )
    cohort = cohort_of(
        {"clinical": PATIENTS, "copy_number": calls, "mutations": variants, "knowledge": {"genes": genes}}
    )
    assert cohort.copy_number.to_pandas().to_dict("list") == {"MARCH1": [2, 0], "MARC1": [0, -2]}
    assert cohort.mutations["gene"].to_numpy().tolist() == ["MARC1"]


def test_a_conflict_of_vital_status_goes_to_the_latest_date_and_is_listed(cohort_of):
    clinical = PATIENTS.assign(vital_status="Alive", days_to_death=[500, 100, None], days_to_last_followup=300)
    cohort = cohort_of({"clinical": clinical})
    assert cohort.outcome("os").to_numpy().tolist() == [[500, True], [300, False], [300, False]]
    assert "alive in one column and dead in another" in reasons(cohort)
    curated = pd.DataFrame({"patient": ["a"], "OS": [0], "OS.time": [200]})
    assert cohort_of({"clinical": [clinical, curated]}).outcome("os").loc["a"].tolist() == [200, False]


def test_adding_a_cohort_equals_ingesting_both(tmp_path):
    def study(cancer, names, genes):
        values = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (2, 2)), genes, names)
        return {
            "clinical": pd.DataFrame({"patient": names, "cancer": cancer, "age": [50, 60]}),
            "expression": {"path": values, "scale": "log2"},
            "mutations": pd.DataFrame({"sample": names, "gene": genes, "effect": "Missense_Mutation"}),
        }

    first, second = study("Y", ["a", "b"], ["G1", "G2"]), study("X", ["c", "d"], ["G3", "G1"])
    hd.ingest(first, tmp_path / "added")
    added = hd.cohort(hd.ingest(second, tmp_path / "added", add=True))
    both = {key: [first[key], second[key]] for key in ("clinical", "mutations")}
    both["expression"] = {"path": [own["expression"]["path"] for own in (first, second)], "scale": "log2"}
    whole = hd.cohort(hd.ingest(both, tmp_path / "whole"))
    pd.testing.assert_frame_equal(added.clinical, whole.clinical)
    for layer in whole.layers:
        pd.testing.assert_frame_equal(added[layer].to_pandas(), whole[layer].to_pandas())
    with pytest.raises(hd.UserError, match="already has the patients c, d"):
        hd.ingest(second, tmp_path / "added", add=True)


def test_a_lost_chunk_of_any_array_is_an_error(two_cancers, tmp_path):
    cube = shutil.copytree(two_cancers.folder / "cube", tmp_path / "cube")
    unread, opened = hd.open_cube(cube), hd.cohort(hd.open_cube(cube))
    (cube / "expression/expression/c/0/0").unlink()
    with pytest.raises(hd.UserError, match="is missing"):
        opened.expression.compute()
    (cube / "clinical/os_event/c/0").unlink()
    with pytest.raises(hd.UserError, match="is missing"):
        hd.cohort(unread)


def test_a_cbioportal_meta_file_names_the_panel_and_a_maf_its_sequenced_samples(cohort_of, file, tmp_path):
    study = shutil.copytree(CASES / "cna_minus_one_and_a_half/portal", tmp_path / "portal")
    file("portal/data_gene_panel.txt", "stable_id: SMALL\ngene_list: CDKN2A\tTP53\n")
    file("portal/meta_cna.txt", (study / "meta_cna.txt").read_text() + "gene_panel: SMALL\n")
    file("portal/data_mutations.txt", "#sequenced_samples: S1 S2\nsample\tgene\teffect\nS1\tTP53\tmissense\n")
    cohort = cohort_of(study)
    np.testing.assert_array_equal(cohort.copy_number, [[-2, 2], [-2, np.nan]])
    np.testing.assert_array_equal(cohort.mutations.sel(gene="TP53"), [1, 0])
