import gzip
import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import hnsc_dist as hd
from hnsc_dist.cube.describe import accounting

STUDY = "cancer: X\nclinical: c.txt\nexpression: {path: e.txt, scale: log2}\nmutations: m.txt\n"
CLINICAL = (
    "patient\tos_days\tos_event\tage\tsex\nP1\t100.5\t1\t61\tmale\nP2\t2000\t0\t45.25\tfemale\nP3\t30\t1\tNA\tmale\n"
)
MATRIX = "gene\tP1\tP2\tP3\nTP53\t1.5\t2.25\tNA\nEGFR\t0.125\t7\t8.5\n"
MAF = "Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\nTP53\tMissense_Mutation\tP1\nEGFR\tSilent\tP2\n"
CLEAN = {"c__txt": CLINICAL, "e__txt": MATRIX, "m__txt": MAF}


def contents(cube):
    return {
        name: cube[name].to_dataset().compute().drop_vars(["source", "source_id"], errors="ignore")
        for name in ("clinical", "expression", "mutations")
    }


def reasons(cube):
    return accounting(hd.cohort(cube)).set_index("name")["reason"]


def each_cell(change):
    return lambda text: "".join("\t".join(map(change, line.split("\t"))) + "\n" for line in text.splitlines())


def other_case(text):
    header, body = text.split("\n", 1)
    return header.upper() + "\n" + body.replace("TP53", "tp53").replace("male", "MALE").replace("Silent", "SILENT")


SAVED_AS = {
    "commas": lambda text: text.replace("\t", ","),
    "semicolons and decimal commas": lambda text: text.replace("\t", ";").replace(".", ","),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "title": lambda text: "Export of 3 May\n\n" + text,
    "padded title": lambda text: "Export\t\t\t\n" + text,
    "comment": lambda text: "#version 2.4\n" + text,
    "blank rows": lambda text: text.replace("\n", "\n\n\t\t\n"),
    "trailing separators": lambda text: text.replace("\n", "\t\t\n"),
    "no last newline": str.rstrip,
    "other case": other_case,
    "padded cells": each_cell(lambda cell: f" {cell} "),
    "quoted cells": each_cell(lambda cell: f'"{cell}"'),
}


def test_clean_files_give_their_values(ingest_files):
    cohort = hd.cohort(ingest_files(STUDY, **CLEAN))
    np.testing.assert_array_equal(cohort.expression, [[1.5, 0.125], [2.25, 7], [np.nan, 8.5]])
    # P2 was sequenced and has no altering variant; P3 was not sequenced.
    np.testing.assert_array_equal(cohort.mutations.sel(gene="TP53"), [1, 0, np.nan])
    assert cohort.clinical["os_days"].tolist() == [100.5, 2000, 30]


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_files_as_people_save_them_give_the_same_cube(ingest_files, saved_as):
    clean = contents(ingest_files(STUDY, **CLEAN))
    varied = contents(ingest_files(STUDY, **{name: SAVED_AS[saved_as](text) for name, text in CLEAN.items()}))
    for name, dataset in clean.items():
        xr.testing.assert_equal(varied[name], dataset)


def test_workbooks_give_the_same_cube(ingest_files):
    clean, books = contents(ingest_files(STUDY, **CLEAN)), {}
    for name, text in CLEAN.items():
        pd.read_csv(io.StringIO(text), sep="\t").to_excel(book := io.BytesIO(), index=False)
        books[name.replace("txt", "xlsx")] = book.getvalue()
    for name, dataset in contents(ingest_files(STUDY.replace("txt", "xlsx"), **books)).items():
        xr.testing.assert_equal(dataset, clean[name])


@pytest.mark.parametrize(
    "matrix",
    [
        "id\tTP53\tEGFR\nP1\t1.5\t0.125\nP2\t2.25\t7\nP3\tNA\t8.5\n",
        MATRIX.removeprefix("gene\t"),
        MATRIX.removeprefix("gene"),
        "Hugo_Symbol\tEntrez_Gene_Id\tP3\tP1\tP2\nTP53\t7157\tNA\t1.5\t2.25\nEGFR\t1956\t8.5\t0.125\t7\n",
    ],
    ids=["samples in rows", "R's short header", "empty corner", "annotation column"],
)
def test_matrix_shapes(ingest_files, matrix):
    cube = ingest_files(STUDY, **CLEAN | {"e__txt": matrix})
    np.testing.assert_array_equal(hd.cohort(cube).expression, [[1.5, 0.125], [2.25, 7], [np.nan, 8.5]])


@pytest.mark.parametrize(
    ("study", "files", "message"),
    [
        (STUDY.replace("e.txt", "gone.txt"), {}, r"expression\.path: no file matches .*gone\.txt"),
        (STUDY.replace("expression", "expresion"), {}, "unknown key 'expresion'. Did you mean 'expression'"),
        (STUDY + "methods: {tci: {permutation: 9}}", {}, "methods.tci.*Did you mean 'permutations'"),
        (STUDY + "mutations: m.txt", {}, "line 5: the key 'mutations' is given twice"),
        (STUDY.replace(", scale: log2", ""), {}, r"expression\.scale: this key is required"),
        (STUDY, {"e__txt": MATRIX.replace("\t7\t", "\t7000\t")}, "e.txt: the expression scale is 'log2'.*too large"),
        (STUDY.replace("log2", "counts"), {"e__txt": MATRIX.replace("1.5", "-1.5")}, "cannot be negative"),
        (STUDY, {"e__txt": MATRIX.replace("\tP", "\tQ")}, "e.txt shares no patient with the clinical table"),
        (STUDY, {"e__txt": "gene\tP3\nTP53\t1\n"}, "expression shares no patient with mutations"),
        (STUDY, {"e__txt": MATRIX.replace("\t7\t", "\tlow\t")}, r"line 3 \(EGFR\), column 'P2': 'low' is not a finite"),
        (STUDY, {"e__txt": MATRIX.replace("\t8.5", "")}, "line 3: 2 values, but the header on line 1 names 3"),
        (STUDY, {"e__txt": MATRIX.replace("P2", "P1")}, "sample 'P1' is there twice"),
        (STUDY, {"e__txt": "gene\tP1\tP2\nTP53\t1,250\t3\n"}, "'1,250' may hold a decimal mark or a thousands"),
        (STUDY, {"e__txt": ""}, "e.txt is empty"),
        (STUDY, {"c__txt": CLINICAL.encode("utf-16")}, "c.txt is not UTF-8"),
        (STUDY, {"c__txt": CLINICAL.replace("2000", "lost")}, "line 3, column 'os_days': 'lost' is not a number"),
        (STUDY, {"c__txt": CLINICAL.replace("\t0\t", "\t2\t")}, "line 3, column 'os_event': '2' is not a known"),
        (STUDY, {"m__txt": MAF.replace("Silent", "Odd")}, "line 3: unknown variant class 'Odd'"),
        (STUDY.replace("e.txt", "e.gz"), {"e__gz": gzip.compress(MATRIX.encode())[:-12]}, "damaged or cut short"),
        (STUDY + "copy_number: n.txt", {"n__txt": "gene\tP1\nTP53\t0.4\n"}, "GISTIC"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(ingest_files, tmp_path, study, files, message):
    with pytest.raises(hd.UserError, match=message):
        ingest_files(study, **CLEAN | files)
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == []


def test_a_failed_ingest_keeps_the_earlier_cube(ingest_files, tmp_path):
    ingest_files(STUDY, **CLEAN)
    with pytest.raises(hd.UserError):
        ingest_files(STUDY, m__txt="nonsense")
    assert len(hd.cohort(hd.open_cube(tmp_path / "cube"))) == 3


def test_a_folder_of_other_files_is_not_replaced(ingest_files, tmp_path):
    (tmp_path / "cube").mkdir()
    (tmp_path / "cube/thesis.tex").write_text("mine")
    with pytest.raises(hd.UserError, match="not a cube"):
        ingest_files(STUDY, **CLEAN)
    assert (tmp_path / "cube/thesis.tex").read_text() == "mine"


def test_logged_values_are_not_logged_again(ingest_files):
    rows = "".join(f"G{row}\t{row / 7:.2f}\t3.1\t9.7\n" for row in range(30))
    with pytest.raises(hd.UserError, match="logged twice"):
        ingest_files(STUDY.replace("log2", "linear"), **CLEAN | {"e__txt": "gene\tP1\tP2\tP3\n" + rows})


def test_counts_become_log2_per_million_without_read_tallies(ingest_files):
    counts = "gene\tP1\tP2\nN_unmapped\t900\t900\nTP53\t25\t0\nEGFR\t75\t200\n"
    cube = ingest_files(STUDY.replace("log2", "counts"), **CLEAN | {"e__txt": counts})
    np.testing.assert_allclose(
        cube["expression"]["expression"], np.log2(1 + np.array([[25e4, 75e4], [0, 1e6]])), rtol=1e-6
    )


@pytest.mark.parametrize("order", [1, -1])
def test_tcga_barcodes_join_at_any_depth_and_replicates_do_not_depend_on_order(ingest_files, order):
    columns = {
        "TCGA.AA.0001.01B.11R": 2,
        "TCGA.AA.0001.01A.21R": 1,
        "tcga-aa-0001-11a": 3,
        "TCGA-AA-0002-06A": 4,
        "TCGA-AA-0003-03A": 5,
        "TCGA-AA-0004-06A": 6,
    }
    names = list(columns)[::order]
    cube = ingest_files(
        "clinical: c.txt\nexpression: {path: e.txt, scale: log2}\nmutations: m.txt",
        c__txt="bcr_patient_barcode,cancer\nTCGA-AA-0001,LUAD\nTCGA-AA-0002,SKCM\nTCGA-AA-0003,LAML\nTCGA-AA-0004,LUAD\n",
        e__txt=",".join(["gene", *names]) + "\n" + ",".join(["TP53", *(str(columns[name]) for name in names)]),
        m__txt="sample,gene,effect\nTCGA-AA-0001,TP53,stop_gained\nTCGA-AA-0003,TP53,missense_variant&intron_variant\n",
    )
    cohort = hd.cohort(cube)
    assert cohort.expression.to_pandas()["TP53"].to_dict() == {"TCGA-AA-0001": 1, "TCGA-AA-0002": 4, "TCGA-AA-0003": 5}
    assert list(cohort.having("expression", "mutations").patients) == ["TCGA-AA-0003", "TCGA-AA-0001"]
    assert cohort.normals("expression").to_numpy().tolist() == [[3]]
    assert "replicate" in reasons(cube)["TCGA.AA.0001.01B.11R"]
    assert reasons(cube)["TCGA-AA-0004-06"] == "not a primary tumor"


def test_gene_identifiers_meet_across_layers_and_every_row_is_accounted_for(ingest_files):
    rows = ["ENSG00000141510.17", "ENSG00000002586.20_PAR_Y", "MLL2|8085", "2-Sep", "SLC35E2|728661", "SLC35E2|9906"]
    cube = ingest_files(
        STUDY + "knowledge: {genes: g.txt}",
        c__txt=CLINICAL,
        e__txt="gene\tP1\n" + "".join(f"{row}\t{value}\n" for value, row in enumerate(rows, 1)),
        m__txt=MAF.replace("EGFR", "MLL2"),
        g__txt="symbol\tprev_symbol\tentrez_id\tensembl_gene_id\nTP53\t\t7157\tENSG00000141510\nKMT2D\tMLL2\t8085\t\n",
    )
    assert hd.cohort(cube).expression.to_pandas().loc["P1"].to_dict() == {
        "TP53": 1,
        "KMT2D": 3,
        "SLC35E2": 6,
        "SLC35E2|728661": 5,
    }
    assert list(cube["mutations"]["gene"].to_numpy()) == ["KMT2D", "TP53"]
    assert "date" in reasons(cube)["2-Sep"]
    assert "Y copy" in reasons(cube)[rows[1]]


def test_portal_clinical_columns(ingest_files):
    text = (
        "#Patient Identifier\tOverall Survival\tStatus\tSex\tStage\n#STRING\tNUMBER\tSTRING\tSTRING\tSTRING\n"
        "PATIENT_ID\tOS_MONTHS\tOS_STATUS\tSEX\tAJCC_PATHOLOGIC_TUMOR_STAGE\n"
        "A\t12\t1:DECEASED\tMale\tStage IVA\nB\t[Not Available]\tLIVING\tF\tStage X\nC\t-1\t0:LIVING\tF\t2\n"
        "D\t6\tLIVING\tF\tI\nD\t24\tDECEASED\tM\tI\n"
    )
    cube = ingest_files("clinical: c.txt", c__txt=text)
    clinical = hd.cohort(cube).clinical.fillna(-1)
    assert clinical["os_days"].tolist() == [365.25, -1, -1, 730.5]
    assert clinical["os_event"].tolist() == [1, 0, 0, 1]
    assert clinical["stage"].tolist() == ["IV", -1, "II", "I"]
    assert clinical["sex"].tolist() == ["male", "female", "female", -1]
    assert "os_days is negative" in reasons(cube)["C"].tolist()


def test_a_sequenced_list_tells_no_mutations_from_not_assayed(ingest_files):
    study = STUDY.replace("mutations: m.txt", "mutations: {path: m.txt, sequenced: s.txt}")
    cube = ingest_files(study, **CLEAN, s__txt="P3\nP1\nP2\n")
    np.testing.assert_array_equal(hd.cohort(cube).mutations.sel(gene="TP53"), [1, 0, 0])


def test_genes_that_one_file_lacks_are_not_assayed(ingest_files):
    cube = ingest_files(
        "clinical: c.txt\ncopy_number: n*.txt",
        c__txt=CLINICAL,
        n1__txt="gene\tP2\nA\t2\nB\t0\n",
        n2__txt="gene\tP1\nB\t-2\n",
    )
    np.testing.assert_array_equal(cube["copy_number"]["copy_number"], [[np.nan, -2], [2, 0]])
