"""Single cells, receptors and cell lines, from users' files into the cube."""

import gzip

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import io, sparse

import hnsc_dist as hd
from hnsc_dist.cube.single_cell import given_single_cells, stored_cell_lines, stored_single_cells
from hnsc_dist.frames import to_frame
from hnsc_dist.readers import cell_matrix

COUNTS = np.array([[5, 0, 1], [0, 2, 0], [3, 3, 0], [0, 0, 7]], np.float32)
GENES = ["TP63", "CD3D", "MT-CO1"]
BARCODES = [f"{base * 16}-1" for base in "ACGT"]
CLINICAL = "patient,response\nS1,R\nS2,NR\n"


def cells_of(values=COUNTS, genes=GENES, **columns):
    return AnnData(values, pd.DataFrame(columns, BARCODES), pd.DataFrame(index=genes))


def read(data, **keys):
    return given_single_cells(data, keys)[0]


def dense(cells):
    return pd.DataFrame(sparse.vstack(list(cells.blocks())).toarray(), columns=cells.genes)


def write_10x(folder, values=COUNTS, features=None, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    with gzip.open(folder / f"{prefix}matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, sparse.coo_array(values.T.astype(int)), symmetry="general")
    features = features or [(gene, "Gene Expression") for gene in GENES]
    (folder / f"{prefix}features.tsv").write_text("".join(f"ID\t{gene}\t{kind}\n" for gene, kind in features))
    (folder / f"{prefix}barcodes.tsv").write_text("\n".join(BARCODES))


@pytest.mark.parametrize("stored_as", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_an_h5ad_reaches_the_cube_whole_however_it_is_stored(stored_as, ingest_files, tmp_path, monkeypatch):
    monkeypatch.setattr(cell_matrix, "CELLS_A_BLOCK", 3)
    monkeypatch.setattr("hnsc_dist.cube.single_cell.CELLS_A_BLOCK", 2)
    cells_of(stored_as(COUNTS), **{"Cell Type": ["T", "t ", None, "B"], "who": ["S1", "S1", "S2", "S2"]}).write_h5ad(
        tmp_path / "cells.h5ad"
    )
    study = "clinical: c.csv\nsingle_cell: {path: cells.h5ad, cell_type: cell_type, patient: who, condition: response}"
    cells = stored_single_cells(ingest_files(study, c__csv=CLINICAL))
    np.testing.assert_array_equal(dense(cells), COUNTS)
    assert cells.scale == "counts" and cells.cells["cell_type"].tolist() == ["T", "T", "unlabeled", "B"]
    assert cells.cells["condition"].tolist() == ["R", "R", "NR", "NR"]


def test_10x_folders_are_joined_on_their_shared_genes_and_labeled_by_sample(ingest_files, tmp_path):
    write_10x(tmp_path / "runs/S1/outs/filtered_feature_bc_matrix")
    features = [("CD3D", "Gene Expression"), ("CD3", "Antibody Capture"), ("TP63", "Gene Expression")]
    write_10x(tmp_path / "runs/S2", features=features)
    study = "clinical: c.csv\nsingle_cell: {path: runs/*, annotations: a.csv, condition: arm}"
    cube = ingest_files(study, c__csv=CLINICAL, a__csv="Sample;Arm\nS2;treated\nS1;control\n")
    cells, ledger = stored_single_cells(cube), to_frame(cube["ledger"].to_dataset())
    assert dense(cells).to_dict("list") == {"TP63": [5, 0, 3, 0, 1, 0, 0, 7], "CD3D": [0, 2, 3, 0, 5, 0, 3, 0]}
    assert cells.cells.groupby("patient")["condition"].first().to_dict() == {"S1": "control", "S2": "treated"}
    assert cells.cells["cell"].is_unique and set(ledger.query("action == 'dropped'")["name"]) == {"CD3", "MT-CO1"}
    assert sum(entry["key"] == "single_cell" for entry in cube.attrs["inputs"]) == 7


def test_a_folder_as_geo_serves_it_holds_several_samples(tmp_path):
    for prefix in ("GSM1_", "GSM2_"):
        write_10x(tmp_path, prefix=prefix)
    assert read(tmp_path).cells["sample"].value_counts().to_dict() == {"GSM1": 4, "GSM2": 4}


@pytest.mark.parametrize(
    "path",
    [
        "10x_3.0.0/filtered_feature_bc_matrix",
        "10x_3.0.0/filtered_feature_bc_matrix.h5",
        "10x_1.2.0/filtered_gene_bc_matrices/hg19_chr21",
        "10x_1.2.0/filtered_gene_bc_matrices_h5.h5",
    ],
)
def test_cell_rangers_own_files_read_as_in_scanpy(shared, path):
    import scanpy

    path = shared / "data/native/single_cell" / path
    expected, cells = (scanpy.read_10x_mtx if path.is_dir() else scanpy.read_10x_h5)(path), read(path)
    np.testing.assert_array_equal(dense(cells), expected.X.toarray())
    assert cells.cells["cell"].tolist() == expected.obs_names.tolist() and cells.genes[0] == expected.var_names[0]


def test_mouse_genes_take_their_orthologs_names_and_are_refused_without(tmp_path):
    mouse = cells_of(genes=["Trp53", "Cd3d", "Ly6a"])
    with pytest.raises(hd.UserError, match="seems to have mouse genes"):
        read(mouse)
    rows = ["Gene name,Mouse gene name", "TP53,Trp53", "CD3D,Cd3d", "CD3G,Cd3d", "LY6E,Ly6a", "LY6S,Ly6a"]
    (tmp_path / "orthologs.csv").write_text("\n".join(rows))
    cells, ledger = given_single_cells(mouse, {"orthologs": tmp_path / "orthologs.csv"})
    assert cells.genes.tolist() == ["TP53", "CD3D", "Ly6a (mouse)"]
    assert ledger.query("action == 'kept'")["name"].tolist() == ["Ly6a"]


def test_a_layer_or_raw_stands_in_for_scaled_values(tmp_path):
    data = cells_of()
    data.raw, data.layers["logged"], data.X = data.copy(), np.log1p(COUNTS), COUNTS - 1
    data.write_h5ad(tmp_path / "cells.h5ad")
    for source in (data, tmp_path / "cells.h5ad"):
        with pytest.raises(hd.UserError, match="negative values"):
            read(source)
        assert (read(source, layer="raw").scale, read(source, layer="logged").scale) == ("counts", "log")


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        (cells_of(np.log1p(COUNTS)), {"scale": "counts"}, "Declare the scale 'log'"),
        (cells_of(), {"scale": "log2"}, "Declare the scale 'counts'"),
        (cells_of(COUNTS * np.nan), {}, "missing or infinite"),
        (cells_of(celltypes=list("abcd")), {"cell_type": "celltype"}, "Did you mean 'celltypes'"),
        (cells_of(), {"layer": "counts"}, "no matrix 'counts'"),
    ],
)
def test_a_mistake_is_named(data, keys, message):
    with pytest.raises(hd.UserError, match=message):
        read(data, **keys)


def test_a_raw_matrix_is_refused_by_its_header_and_a_cut_one_is_named(tmp_path):
    write_10x(tmp_path)
    header = b"%%MatrixMarket matrix coordinate integer general\n"
    (tmp_path / "matrix.mtx.gz").write_bytes(gzip.compress(header + b"3 6794880 900000000\n"))
    with pytest.raises(hd.UserError, match=r"6,794,880 cells.*limits are 1,000,000"):
        read(tmp_path)
    (tmp_path / "matrix.mtx.gz").write_bytes(gzip.compress(header + b"3 4 5\n1 1 1\n"))
    with pytest.raises(hd.UserError, match="cut short"):
        read(tmp_path)
    (tmp_path / "cut.h5ad").write_bytes(b"\x89HDF")
    with pytest.raises(hd.UserError, match="cannot be read as AnnData"):
        read(tmp_path / "cut.h5ad")


def test_contigs_and_airr_give_the_same_clones_within_each_sample(tmp_path):
    a, c, g, t = BARCODES
    chains = [(a, "TRA", "TGT"), (a, "TRB", "TGC"), (c, "TRB", "TGC"), (c, "TRA", "TGT"), (g, "TRB", "TGC")]
    contigs = [f"{cell},True,{chain},{bases},True" for cell, chain, bases in chains]
    contigs += [f"{g},True,TRA,AAA,None", f"{t},False,TRA,AAA,True", f"{t},True,IGH,AAA,True"]
    text = "\n".join(["barcode,is_cell,chain,cdr3_nt,productive", *contigs])
    (tmp_path / "S1_filtered_contig_annotations.csv").write_text(text)
    airr = ("\t".join([*chain, "T"]) for chain in chains)
    (tmp_path / "S2_airr_rearrangement.tsv").write_text("\n".join(["cell_id\tlocus\tjunction\tproductive", *airr]))
    for sample in ("S1", "S2"):
        write_10x(tmp_path / "runs" / sample)
    receptors = read(tmp_path / "runs/*", tcr=tmp_path / "S?_*").tables["receptors"]
    assert receptors["row"].tolist() == [0, 1, 2, 4, 5, 6] and receptors["sample"].tolist() == ["S1"] * 3 + ["S2"] * 3
    assert receptors["clone"].tolist() == ["TRA:TGT TRB:TGC", "TRA:TGT TRB:TGC", "TRB:TGC"] * 2


def test_barcodes_that_unrelated_samples_share_by_chance_join_nothing(tmp_path):
    rows = (f"cell{number},TGT,True" for number in [0, *range(100, 119)])
    (tmp_path / "other.csv").write_text("\n".join(["barcode,cdr3_nt,productive", *rows]))
    data = AnnData(np.ones((20, 2), np.float32), pd.DataFrame(index=[f"cell{number}" for number in range(20)]))
    assert set(read(data, tcr=tmp_path / "other.csv").tables["receptors"]["row"]) == {-1}


MODELS = "ModelID,CCLEName,OncotreeLineage\n" + "".join(
    f"ACH-{line},L{line}_X,{'Head and Neck' if line < 3 else 'Lung'}\n" for line in range(7)
)
EFFECTS = pd.DataFrame({"TP63 (8626)": [-1, -0.7, 0, 0, 0.1, -0.6, np.nan, -2], "A1BG (1)": 0.0})
SCREEN = "clinical: c.csv\ncell_lines: {path: e.csv, scale: %s, models: m.csv, lineage: %s}"


@pytest.mark.parametrize(
    "screen", [EFFECTS.rename(index="ACH-{}".format), EFFECTS.rename(index="L{}_X".format).T], ids=["CRISPR", "RNAi"]
)
def test_depmaps_two_layouts_give_the_same_counts(screen, ingest_files):
    cube = ingest_files(SCREEN % ("effect", "head and neck"), c__csv=CLINICAL, e__csv=screen.to_csv(), m__csv=MODELS)
    tp63 = stored_cell_lines(cube).set_index("gene").loc["TP63"]
    assert tp63[["lines", "needing", "lines_elsewhere", "needing_elsewhere"]].tolist() == [3, 2, 3, 1]
    assert tp63["need"] == pytest.approx(1.7 / 3)
    assert to_frame(cube["ledger"].to_dataset())["reason"].str.contains("no lineage").sum() == 1


@pytest.mark.parametrize(
    ("scale", "lineage", "message"),
    [("dependency", "Lung", "run from -2 to"), ("effect", "Head & Neck x", "Did you mean 'Head and Neck'")],
)
def test_a_wrong_scale_or_lineage_is_named(scale, lineage, message, ingest_files):
    screen = EFFECTS.rename(index="ACH-{}".format).to_csv()
    with pytest.raises(hd.UserError, match=message):
        ingest_files(SCREEN % (scale, lineage), c__csv=CLINICAL, e__csv=screen, m__csv=MODELS)


def test_a_regulon_represses_only_where_no_report_says_otherwise(ingest_files):
    trrust = "A\tB\tRepression\t1\nA\tB\tUnknown\t2\nA\tC\tRepression\t3\nA\tC\tActivation\t4\nA\tD\tUnknown\t5\n"
    cube = ingest_files("clinical: c.csv\nknowledge: {regulons: t.tsv}", c__csv=CLINICAL, t__tsv=trrust)
    assert hd.cohort(cube).knowledge("repressions").to_numpy().tolist() == [["A", "B"]]
