"""Kinds of clinical table, each in forms that no list of names or spellings holds."""

import random

import pandas as pd
import pytest

import hnsc_dist as hd
from hnsc_dist.readers.clinical import read_clinical
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.study import ClinicalSource
from tests.conftest import read_tsv

MONTH = 365.25 / 12


@pytest.fixture
def read(tmp_path):
    """Tables are typed with a slash between lines."""

    def clinical(*tables, **options):
        for number, table in enumerate(tables):
            (tmp_path / f"{number}.csv").write_text(table.replace(" / ", "\n") + "\n")
        given = {"path": [f"{number}.csv" for number in range(len(tables))], **options}
        clinical.ledger = Ledger()
        found = read_clinical(ClinicalSource.parse(given, where="", context=tmp_path), None, clinical.ledger)
        clinical.samples = found.samples
        return found.patients.astype(object).where(found.patients.notna(), None)

    return clinical


def survival(patients, endpoint="os"):
    return patients[[f"{endpoint}_days", f"{endpoint}_event"]].to_numpy().tolist()


@pytest.mark.parametrize(
    "table",
    [
        "PatientID,SurvivalDays,Survival status / a,300,Deceased / b,900,Living",
        "Case No.,Follow-up time (days),Death / a,300,T / b,900,F",
        "subject,os.time.days,OS / a,300,Dead of disease / b,900,Alive with disease",
        "id,overall survival,overall survival days / a,1,300 / b,0,900",
        "id,days_to_death,dead / a,300,yes / b,900,no",
        "patient,days_to_death,days_to_last_known_alive,year_of_death / a,300,100,2010 / b,,900,",
        "cases_submitter_id,demographic_submitter_id,demographic_vital_status,demographic_days_to_death,"
        "follow_ups.0.days_to_follow_up,follow_ups.1.days_to_follow_up / a,x,Dead,300,, / b,y,Alive,,900,20",
        "icgc_donor_id,donor_vital_status,donor_survival_time,donor_interval_of_last_followup / a,deceased,300,200 / "
        "b,alive,,900",
        "attrib_name,a,b / overall_survival,300,900 / status,1,0 / years_to_birth,50,60",
        "Study of 2024 /  / field,a,b / Vital status,dead,alive / OS (days),300,900",
        "Table 1,,, / ,Survival,, / Patient,OS (days),OS status,arm / a,300,1,case / b,900,0,control",
        "patient os_days os_event / a 300 1 / b 900 0",
        "os_days,os_event / a,300,1 / b,900,0",
        ",os_days,os_event / a,300,1 / b,900,0",
        '"patient" "os_days" "os_event" / "1" "a" 300 TRUE / "2" "b" 900 FALSE',
        "Patient,Date of diagnosis,Date of death,Last follow-up / a,2020-01-01,2020-10-27, / b,2020-01-01,,2022-06-19",
        "Patient,dx_date,death_date,last_contact_date / a,01/01/2020,27/10/2020, / b,01/01/2020,,19/06/2022",
        'Patient,dx date,last seen,vital status / a,1-Jan-20,10/27/2020,dead / b,"January 1, 2020",6/19/22 0:00,alive',
    ],
)
def test_survival_in_any_form(read, table):
    patients = read(table)
    assert patients.index.tolist() == ["a", "b"] and survival(patients) == [[300, 1], [900, 0]]


def test_the_order_of_rows_and_files_changes_nothing(read):
    visits = ["a,Alive,100,", "a,Dead,,300", "a,Alive,200,", "b,Alive,900,", "b,Alive,50,", "c,Dead,,", "c,Alive,70,"]
    for seed in range(4):
        random.Random(seed).shuffle(visits)
        tables = ["patient,vital_status,days_to_last_followup,days_to_death / " + " / ".join(visits)]
        tables.insert(seed % 2, "patient,os_days,os_event / a,150,0 / b,400,0")
        assert survival(read(*tables)) == [[300, 1], [900, 0], [None, 1]]


def test_a_curated_time_gives_way_only_to_a_later_death(read):
    raw = "patient,vital_status,days_to_death,days_to_last_followup / a,Dead,800, / b,Alive,,950 / c,Dead,420,"
    assert survival(read("patient,OS,OS.time / a,0,500 / b,0,900 / c,1,400", raw)) == [[800, 1], [900, 0], [400, 1]]


def test_a_status_and_its_time_may_be_in_two_files(read):
    assert survival(read("patient,os_event / a,1 / b,0", "patient,os_days / a,300 / b,900")) == [[300, 1], [900, 0]]


def test_the_first_progression_counts(read):
    assert survival(read("patient,pfi_days,pfi_event / a,50,0 / a,100,1 / a,400,0"), "pfi") == [[100, 1]]


def test_further_endpoints(read):
    table = "patient,DSS_MONTHS,DSS_STATUS,DFS_MONTHS,DFS_STATUS,t,relapse / "
    table += "a,2,1:DEAD WITH TUMOR,1,odd,2,R / b,3,0:X,1,1,1,no"
    patients = read(table, endpoints={"RFS": {"years": "t", "event": "relapse"}}, values={"rfs_event": {"R": 1}})
    assert survival(patients, "dss") == [[2 * MONTH, 1], [3 * MONTH, 0]]
    assert survival(patients, "rfs") == [[730.5, 1], [365.25, 0]]
    assert "dfi_event" not in patients and "'odd' is not a known value" in " ".join(read.ledger.table()["reason"])


MANY = " / ".join(f"p{n},{n * 3.7:.1f},{n % 2}" for n in range(1, 30))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("id,survival_time,os_event / a,300,1", {}, r"(?s)gives no unit.*columns: \{os_months: survival_time\}"),
        ("id,futime,fustat / a,300,1", {}, "'futime': its name gives no unit"),
        ("id,OS,vital_status / a,30,dead", {}, "'OS': its name gives no unit"),
        ("id,OS.time,OS / a,3.2,1 / b,0.8,0", {}, "gives no unit, and its values run from 0.8 to 3.2"),
        (f"id,os_days,os_event / {MANY}", {}, "too short for days"),
        ("id,os_months,os_event / a,2900,1", {}, "too long for months"),
        ("id,t / a,2900", {"columns": {"os_years": "t"}}, "too long for years"),
        ("id,age / a,20000", {}, r"columns: \{age_days: age\}"),
        ("id,age / a,old / b,50", {}, r"values: \{age: \{old: null\}\}"),
        ("id,sex / a,0 / b,1", {}, r"values: \{sex: \{0: female or male, 1: female or male\}\}"),
        ("id,sample_type / a,X7", {}, r"values: \{sample_type: \{X7: "),
        ("id,dx_date,death_date / a,01/02/2020,03/04/2021", {}, "dates: day first"),
        ("id,dx_date,death_date / a,2020-01-01,spring", {}, "'spring' is not a date"),
        ("who,arm,os_days,os_event / a,case,300,1 / b,control,900,0", {}, "no column names the patient"),
        ("id,sex,Sex / a,f,m", {}, "has both 'sex' and 'Sex'"),
        (
            "id,vital_status,days_to_death / z,dead,99 / " + " / ".join(f"{n},alive," for n in "abcde"),
            {},
            "only the dead",
        ),
        ("id,x / a,", {"columns": {"age": "x"}}, "columns.age: it has no effect"),
        ("id,x / a,2020-01-01", {"columns": {"death_date": "x"}}, "no effect, since dates need a start_date"),
        ("id,x,y / a,5,6", {"columns": {"os_days": "x", "days_to_death": "y"}}, "days_to_death: it has no effect"),
        ("id,x / a,T2", {"columns": {"stage": "x"}}, r"values: \{stage: \{T2: null\}\}"),
        ("id,sex / a,f", {"values": {"sex": {1: "male"}}}, "values.sex: it has no effect"),
        ("id,x / TCGA-AA-0001-01,normal", {"columns": {"sample_type": "x"}}, "contradicts the barcode"),
    ],
)
def test_what_is_unclear_is_a_question(read, table, options, message):
    with pytest.raises(hd.UserError, match=message):
        read(table, **options)


def test_a_mapping_answers_the_question(read):
    assert survival(read("id,OS.time,OS / a,2,1", columns={"os_years": "OS.time"})) == [[730.5, 1]]
    table = "id,dx_date,death_date / a,01/02/2020,01/03/2020"
    assert [survival(read(table, dates=order)) for order in ("day first", "month first")] == [[[29, 1]], [[1, 1]]]
    assert survival(read("id,os_days,seen,os_event / a,5,70,0", columns={"days_to_follow_up": "seen"})) == [[70, 0]]


def test_values_translate_fields_and_other_columns(read):
    values = {"sex": {1: "male", 2: "female"}, "os_event": {True: "alive", False: "dead"}, "packs": {999: None}}
    patients = read("id,sex,alive,packs / a,1.0,Yes,999 / b,2,no,20", columns={"os_event": "alive"}, values=values)
    assert patients[["sex", "os_event", "packs"]].to_numpy().tolist() == [["male", 0, None], ["female", 1, 20]]


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("hpv", "p16+;p16-;HPV (+);T;F;p16 negative", "positive;negative;positive;positive;negative;negative"),
        ("hpv", "+;-", "positive;negative"),
        ("hpv", "Positive;Negative;-", "positive;negative;None"),
        ("stage", "pIIIA;stage_iv;4b;IS", "III;IV;IV;None"),
        ("nmf_cluster", "1;2.0;NA", "1;2;None"),
        ("packs", "1;None;2", "1.0;None;2.0"),
    ],
)
def test_spellings(read, column, cells, expected):
    rows = " / ".join(f"p{number},{cell}" for number, cell in enumerate(cells.split(";")))
    assert ";".join(map(str, read(f"id,{column} / {rows}")[column])) == expected


def test_sample_types_in_free_text(read):
    kinds = {
        "Adjacent non-tumor mucosa": "normal",
        "Lymph node metastasis": "metastasis",
        "Non-metastatic tumour": "tumor",
        "Locoregional Recurrence": "recurrence",
        "Cell line": "tumor",
    }
    read("PATIENT_ID,SAMPLE_ID,SAMPLE_TYPE / " + " / ".join(f"p,{kind},{kind}" for kind in kinds))
    assert {kind: read.samples.identify(kind).kind for kind in kinds} == kinds


def test_identifiers_of_several_forms(read):
    uuid = "0a1b2c3d-0000-4000-8000-0123456789ab"
    assert read(f"case_id,patient_id,submitter_id / {uuid},PAX,TARGET-20-PAX").index.tolist() == ["TARGET-20-PAX"]
    assert read("patient_id,sample / A001,TCGA-ZZ-A001-01A").index.tolist() == ["TCGA-ZZ-A001"]
    assert read("X,age / TCGA.ZZ.A001,50").index.tolist() == ["TCGA-ZZ-A001"]
    assert read("Case,age / a,50", "patient,sex / a,f", columns={"patient": "Case"}).index.tolist() == ["a"]


def test_gdc_gives_the_age_at_diagnosis_in_days(read):
    assert read("cases.submitter_id,diagnoses.age_at_diagnosis / a,18262.5")["age"].tolist() == [50]


def test_a_geo_series_gives_both_channels_and_names_its_samples_by_title(read):
    lines = [
        "!Series_title\tx",
        "!Sample_title\tHN1\tHN2",
        "!Sample_geo_accession\tGSM1\tGSM2",
        "!Sample_characteristics_ch1\tage: 50; Sex: F\treference: pool",
        "!Sample_characteristics_ch2\treference: pool\tage: 60",
    ]
    assert read(" / ".join(lines))[["age", "sex"]].to_numpy().tolist() == [[50, "female"], [60, None]]
    assert read.samples.identify("HN2").patient == "GSM2"


@pytest.mark.parametrize(
    ("files", "patients", "differing"),
    [
        ("gdc_2025/*", 377, "2Y-A9H9 BW-A5NP HP-A5N0"),
        ("biotab/*", 412, "BT-A0YX CF-A9FH DK-A1A7 DK-A1AA DK-A1AB DK-A1AC DK-A1AD DK-A1AE DK-A1AF DK-A1AG GD-A76B"),
        ("xena/*phenotype*", 528, "CN-5369 H7-A6C4"),
    ],
)
def test_real_files_agree_with_the_curated_table_except_as_the_manual_explains(shared, files, patients, differing):
    source = ClinicalSource.parse(files, where="", context=shared / "data/native")
    ours = read_clinical(source, None, Ledger()).patients[["os_days", "os_event"]]
    curated = read_tsv(shared / "data/pancan/tcga_cdr.tsv.gz", index_col=0, low_memory=False)
    same = pd.Series((ours.fillna(-1) == curated.loc[ours.index, ["OS.time", "OS"]].fillna(-1).to_numpy()).all(axis=1))
    assert len(ours) == patients and [name[5:] for name in same.index[~same]] == differing.split()
