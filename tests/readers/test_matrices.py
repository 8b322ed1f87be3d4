"""Matrices as tools write them."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import hnsc_dist as hd
from hnsc_dist.cube.contents import read_contents
from hnsc_dist.readers.genes import GeneNames
from hnsc_dist.readers.study_file import open_study

VALUES = pd.DataFrame([[250, 500], [750, 500]], ["TP53", "EGFR"], ["1-a", "b"], float)


@pytest.fixture
def read(tmp_path):
    """A layer as features by samples. Text is typed with a slash between lines."""

    def layer(matrix, scale="linear", *, name="e.txt", clinical=None, key="expression", **options):
        if isinstance(matrix, str):
            (tmp_path / name).write_text(matrix.replace(" / ", "\n") + "\n")
            matrix = tmp_path / name
        clinical = pd.DataFrame({"patient": VALUES.columns}) if clinical is None else clinical
        source = {"path": matrix, **({"scale": scale} if key != "copy_number" else {}), **options}
        with open_study({"clinical": clinical, key: source}) as study:
            contents = read_contents(study, tmp_path, lambda _: None)
        aligned, layer.ledger = contents.layers[key], contents.ledger
        values = aligned.read_block(slice(0, len(aligned.features)))
        values = np.round(2**values - 1) if scale == "linear" else values
        return pd.DataFrame(values, aligned.features, aligned.samples.index.tolist(), dtype=float)

    return layer


@pytest.mark.parametrize(
    "text",
    [
        ",Hugo_Symbol,1-a,b / 7,TP53,250,500 / 19,EGFR,750,500",
        "X,name of it,1-a,b / 1,TP53,250,500 / 2,EGFR,750,500",
        "chr,start,end,gene,1-a,b / 17,1,9,TP53,250,500 / 7,1,9,EGFR,750,500",
        'gene,1-a,note,b,biotype / TP53,250,"p53, a guard",500,coding / EGFR,750,receptor,500,coding',
        "num,gene_name,1-a,b / 1,TP53,250,500 / 2,EGFR,750,500",
        "sample TP53 OS_5yr EGFR OS.time.1 / 1-a 250 1 750 90 / b 500 0 500 70",
        "b,1-a,gene / 500,250,TP53 / 500,750,EGFR",
        "``` / gene,1-a,b / TP53,250,500 / EGFR,750,500 / ```",
        ",1-a,b,symbol / 1,250,500,TP53 / 2,750,500,EGFR",
        "Geneid,Chr,Length,bams/1-a.sorted.bam,/x/b/Aligned.out.bam / TP53,1,61,250,500 / EGFR,7,99,750,500",
        "Geneid,X.data.1.a.bam,bAligned.sortedByCoord.out.bam / TP53,250,500 / EGFR,750,500",
        '"","1-a.genes.results","b.genes.results" / TP53,250,500 / EGFR,750,500',
        ",abundance.1.a,abundance.b,counts.1.a,counts.b,length.1.a,length.b,countsFromAbundance / "
        "TP53,250,500,1,1,9,9,no / EGFR,750,500,2,2,9,9,no",
        "gene,1-a_count,1-a_TPM,b_count,b_TPM / TP53,1,250,1,500 / EGFR,2,750,2,500",
        "#1.2 / 2\t2 / Name\tDescription\t1-a\tb / TP53\t7\t250\t500 / EGFR\tna\t750\t500",
        "#1.3 / 2\t2\t1\t2 / id\tgc\t1-a\tb / age\tna\t50\t60 / site\tna\tx\ty / "
        "TP53\t0.4\t250\t500 / EGFR\t0.5\t750\t500",
        "Hybridization REF,1-a,1-a,b,b / gene_id,raw_count,RPKM,raw_count,RPKM / "
        "TP53|7157,1,250,1,500 / EGFR|1956,1,750,1,500",
        '"X1.a" "b" / "TP53" 250 500 / "EGFR" 750 500',
        ",sample,Sex,futime,fustat,TP53,EGFR,RFS.months / 1,1-a,male,3000,1,250,750,-1 / 2,b,female,20,0,500,500,5",
        "gene,1-a,b / OS_STATUS,1,0 / TP53,250,500 / EGFR,750,500 / Age at diagnosis,50,60",
        "sample,gene,value / 1-a,TP53,250 / b,TP53,500 / 1-a,EGFR,750 / b,EGFR,500",
    ],
)
def test_every_layout_gives_the_same_values(read, text):
    pd.testing.assert_frame_equal(read(text), VALUES)


def test_rsem_files_of_one_sample_each(read, tmp_path):
    for sample, column in VALUES.items():
        rows = "".join(f"{gene}\tENST1\t99\t80\t1\t{value}\t2\n" for gene, value in column.items())
        header = "gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\n"
        (tmp_path / f"{sample}.genes.results").write_text(header + rows)
    pd.testing.assert_frame_equal(read(tmp_path / "*.results"), VALUES)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_anndata_is_a_matrix_and_a_clinical_table(read, tmp_path, stored):
    data = anndata.AnnData(VALUES.T)
    data.X, data.obs["age"] = stored(data.X), [50, 60]
    data.write_h5ad(tmp_path / "e.h5ad")
    pd.testing.assert_frame_equal(read(tmp_path / "e.h5ad", clinical=tmp_path / "e.h5ad"), VALUES)
    pd.testing.assert_frame_equal(read(data), VALUES)


def test_an_outcome_under_any_name_is_no_gene_and_genes_with_such_names_stay(read):
    rng = np.random.default_rng(0)
    clinical = pd.DataFrame({"patient": [f"p{n}" for n in range(40)], "os_days": rng.integers(50, 3000, 40)})
    clinical["os_event"] = rng.integers(0, 2, 40)
    table = pd.DataFrame(rng.normal(6, 1, (40, 3)), clinical["patient"], ["EFS", "MOS", "OS9"])
    table = table.assign(T1=np.log(clinical["os_days"].to_numpy()), Y=2 - clinical["os_event"].to_numpy())
    assert read(table, "log2", clinical=clinical).index.tolist() == ["EFS", "MOS", "OS9"]
    assert read.ledger.query("action == 'dropped'")["name"].tolist() == ["T1", "Y"]


def test_a_wide_table_of_outcomes_and_genes_serves_as_both(read, tmp_path):
    table = pd.DataFrame(5.5, pd.Index(["a", "b"], name="id"), [f"G{n}" for n in range(2500)])
    table.assign(os_days=[300, 900], os_event=1).to_csv(tmp_path / "both.csv")
    assert read(tmp_path / "both.csv", "log2", clinical=tmp_path / "both.csv").shape == (2500, 2)


def test_an_unclear_orientation_is_a_question(read):
    options = {"clinical": pd.DataFrame({"patient": [1, 2]}), "scale": "log2"}
    with pytest.raises(hd.UserError, match="samples: rows"):
        read("gene,1,2 / 1,5,6 / 2,7,8", **options)
    assert read("gene,1,2 / 1,5,6 / 2,7,8", samples="rows", **options)["1"].tolist() == [5, 6]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("e.txt", ",1-a,b / 1,5,6 / 2,5,6 / 3,5,6", "only numbers the rows"),
        ("e.txt", "gene,1-a,b / NA,5,6", "no row names a feature"),
        ("e.txt", "gene,1-a,1.a / TP53,5,6", "'1-a' is there twice"),
        ("e.txt", "gene,sample,value / A,b,1 / A,b,2", "line 3: an earlier line has another value"),
        ("e.txt", "##fileformat=VCFv4.2 / #CHROM\tPOS / 1\t2", "a VCF. Convert it to a MAF with vcf2maf"),
        ("e.vcf.gz", "", "vcf2maf"),
        ("e.RDS", "", "write.csv"),
        ("quant.sf", "Name,Length,EffectiveLength,TPM,NumReads / ENST1,1,1,1,1", "tximport"),
        ("e.h5ad", "text", "cannot be read as AnnData"),
    ],
)
def test_refusals_name_the_kind_and_the_way_out(read, name, text, message):
    with pytest.raises(hd.UserError, match=message):
        read(text, name=name)


def test_copy_number_off_a_panel_is_not_assayed(read, tmp_path):
    (tmp_path / "panel.txt").write_text("stable_id: SMALL\ngene_list: TP53\n")
    matrix = pd.DataFrame({"SAMPLE_ID": ["1-a", "b"], "mutations": "NA", "gistic": ["SMALL", "NA"]})
    text = "gene,1-a,b / TP53,0,0 / EGFR,0,0"
    calls = read(text, None, key="copy_number", panels=tmp_path / "panel.txt", panel_matrix=matrix)
    np.testing.assert_array_equal(calls, [[0, 0], [np.nan, 0]])


def test_probes_are_counted(read):
    betas = pd.DataFrame(0.5, [f"cg{n}" for n in range(3000)], VALUES.columns)
    read(betas, "beta", key="methylation", probes=pd.DataFrame({"probe": betas.index[:2000], "gene": "TP53"}))
    assert [name[:12] for name in read.ledger.query("kind == 'feature'")["name"]] == ["1,000 probes", "2,000 probes"]


def test_gene_labels_that_tools_have_changed():
    table = pd.DataFrame({"symbol": ["TP53", "NKX2-1"], "entrez_id": ["7157", "7080"]})
    genes = GeneNames(table.assign(prev_symbol="", ensembl_gene_id=""))
    labels = ["TP53 (7157)", "TP53..7157.", "TP53.7157", "X7157", "TP53_ENSG00000141510", "ENSG00000141510.2|TP53"]
    assert set(map(genes, labels)) == {"TP53"}
    assert list(map(genes, ["NKX2.1", "MT.CO1", "AC012345.1"])) == ["NKX2-1", "MT-CO1", "AC012345.1"]
