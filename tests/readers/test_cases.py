"""Small made-up studies, each of a kind that was once refused or misread, with their right answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hnsc_dist as hd
from hnsc_dist.cube.describe import accounting

CASES = Path(__file__).parent.parent / "cases"
MONTH = 365.25 / 12
TWO = {"os_days": [300, 900], "os_event": [1, 0]}
GDC = TWO | {"cancer": ["HNSC"] * 2, "age": [61, 48], "sex": ["male", "female"], "stage": ["III", "I"]}


@pytest.fixture
def case(tmp_path):
    def cohort(name):
        folder, _, study = name.partition("/")
        return hd.cohort(hd.ingest(CASES / folder / f"{study or 'study'}.yaml", tmp_path / "cube"))

    return cohort


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "gdc_dotted_columns": GDC,
        "gdc_dotted_columns/study_xena": GDC,
        "gdc_other_diagnoses": GDC | {"stage": ["III", None]},
        "follow_up_in_second_file": {"os_days": [900, 200], "os_event": [0, 1]},
        "one_time_column": {"os_days": [300, 900, 150, 700], "os_event": [1, 0, 1, 0]},
        "short_patient_id": TWO | {"age": [61, 48], "stage": ["III", "I"]},
        "short_patient_id/study_alone": {"age": [61, 48], "stage": ["III", "I"]},
        "cbioportal_column_names": TWO | {"age": [61, 48], "stage": ["III", "I"]},
        "cbioportal_column_names/study_web": {
            "os_days": [10 * MONTH, 30 * MONTH],
            "age": [61, 48],
            "stage": ["III", "I"],
        },
        "melanoma_by_name": {"cancer": ["Melanoma"] * 3},
        "melanoma_by_name/study_two_files": {"cancer": ["SKCM"] * 3},
        "minus_and_none_erased": {"p16": list("+--+"), "alcohol": ["None", "Heavy", "None", "Light"]},
        "status_prefix": {"os_event": [1, 0], "pfi_event": [1, 0], "pfs_event": [1, 0]},
        "portal_header_layouts/study_biotab": TWO,
        "portal_header_layouts/study_picked": TWO,
        "portal_header_layouts/study_old_xena": TWO,
        "portal_header_layouts/study_tsi": TWO,
        "r_write_table_clinical": {"os_days": [100, 200], "age": [60, 50]},
        "semicolons_in_notes": {"notes": ["a; b", "c; d", "c; d"]},
    }.items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_clinical_fields(case, name, expected):
    clinical = case(name).clinical[list(expected)].astype(object)
    assert clinical.where(clinical.notna(), None).to_dict("list") == expected


COUNTS = [[17.93, 19.52], [18.93, 18.93]]


@pytest.mark.parametrize(
    ("name", "layer", "features", "values"),
    [
        ("outcome_columns_as_genes", "expression", "TP53 EGFR", [[5.1, 6], [4.2, 7]]),
        ("outcome_columns_as_genes/study_days", "expression", "TP53 EGFR", np.log2([[6.1, 7], [5.2, 8]])),
        ("row_numbers_become_genes", "expression", "TP53 EGFR MYC", None),
        ("duplicate_gene_negative_log", "expression", "CD99 TP53", [[6, 3], [5, 4]]),
        ("r_mangled_names", "expression", "HLA-A TP53 CD99", [[1, 4, 7], [2, 5, 8], [3, 6, 9]]),
        ("mutation_status", "mutations", "BRCA2 CDKN2A TP53", [[0, 0, 0], [0, 0, 0], [0, 0, 0], [0, 1, 0]]),
        ("cna_long_format", "copy_number", "TP53 EGFR", [[-2, 0], [0, 2]]),
        ("cna_minus_one_and_a_half", "copy_number", "CDKN2A EGFR", [[-2, 2], [-2, 0]]),
        ("sample_type_free_text", "mutations", "EGFR TP53", [[0, 1], [1, 0]]),
        ("panel_matrix_prefixed", "mutations", "EGFR TP53", [[0, 1], [1, 0]]),
        ("count_table_annotations", "expression", "TP53 EGFR", COUNTS),
        ("count_table_annotations/study_rsem", "expression", "ENSG00000141510 ENSG00000146648", COUNTS),
        ("annovar_icgc_classes", "mutations", "A B C D", [[1, 1, 1, 1]]),
        ("annovar_icgc_classes/study_icgc", "mutations", "A B", [[1, 0]]),
        ("portal_header_layouts/study_mirna", "mirna", "hsa-mir-1 hsa-mir-2", COUNTS[:1]),
    ],
    ids=lambda value: value if isinstance(value, str) and "_" in value else "",
)
def test_layers(case, name, layer, features, values):
    cohort = case(name)
    assert cohort.features(layer).tolist() == features.split()
    assert "no clinical row" not in cohort.left_out["reason"].tolist()
    if values is not None:
        np.testing.assert_allclose(cohort[layer], values, atol=0.005)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("geo_repeated_key", r"several columns 'time'.*time\.1, time\.2"),
        ("portal_header_layouts/study_lesions", r"all_thresholded\.by_genes"),
        ("event_1_2", r"values: \{os_event: \{1: alive, 2: dead\}\}"),
    ],
)
def test_refusals(case, name, message):
    with pytest.raises(hd.UserError, match=message):
        case(name)


def test_the_line_that_a_refusal_shows_mends_the_study(case, ingest_files):
    with pytest.raises(hd.UserError) as refusal:
        case("event_1_2")
    line = str(refusal.value).splitlines()[-1]
    cube = ingest_files(f"clinical:\n  path: c.csv\n{line}", c__csv=(CASES / "event_1_2/c.csv").read_text())
    assert hd.cohort(cube).clinical["os_event"].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("study", ["study", "study_mapped"])
def test_a_geo_normal_is_no_tumor(case, study):
    cohort = case(f"geo_normals_as_tumors/{study}")
    assert cohort.patients.tolist() == ["GSM1"]
    assert cohort.normals("expression").to_numpy().tolist() == [[2.5]]


def test_rows_that_are_no_somatic_mutation_are_listed(case):
    cohort = case("mutation_status")
    assert cohort.mutations["variants"].to_numpy().tolist() == [0, 0, 0, 1]
    assert sorted(accounting(cohort)["name"]) == [f"variants.tsv, line {line}" for line in (2, 3, 4, 6)]


def test_a_quotation_mark_does_not_join_gene_sets(case):
    assert case("gmt_quote").knowledge("pathways").groupby("set").size().to_dict() == {"A": 2, "B": 2, "C": 2}


def test_the_profile_with_most_samples_is_read(case):
    assert case("cbio_smaller_profile").assayed.sum().to_dict() == {"expression": 12, "methylation": 12}


def test_the_pancancer_atlas_layout(case):
    cohort = case("cbio_pancan_layout")
    assert cohort.assayed.sum().to_dict() == {"expression": 12, "methylation": 12}
    assert cohort.normals("expression").sizes["sample"] == 12
    assert cohort.clinical["hpv"][["P0", "P1"]].tolist() == ["negative", "positive"]


def test_negative_abundances_become_zero_and_are_listed(case):
    cohort = case("cbio_negative_rsem")
    given = pd.read_csv(CASES / "cbio_negative_rsem/data_mrna_seq_v2_rsem.txt", sep="\t", index_col=0)
    np.testing.assert_allclose(cohort.expression, np.log2(given.clip(0).T.loc[cohort.patients + "-T"] + 1), rtol=1e-6)
    assert (
        accounting(cohort).query("action == 'changed'")["name"].tolist()
        == given.index[(given < 0).any(axis=1)].tolist()
    )


def test_a_file_of_normals_without_patients_does_not_stop_its_layer(case):
    cohort = case("download_gbm_mirna")
    assert cohort.assayed["mirna"].sum() == 12
    assert accounting(cohort)["reason"].str.contains("GBM_mirna.tsv").sum() == 5
