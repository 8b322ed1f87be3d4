"""Where TCGA's data and the public knowledge are, and on what terms."""

from dataclasses import dataclass

CANCERS = """HNSC LUSC LUAD BRCA BLCA COAD STAD ESCA CESC LIHC KIRC KIRP KICH LGG GBM OV UCEC PRAD
THCA SKCM PAAD SARC READ LAML TGCT THYM PCPG ACC MESO UVM UCS DLBC CHOL""".split()

_XENA = "https://tcga-xena-hub.s3.us-east-1.amazonaws.com/download/"
_ATLAS = "https://tcga-pancan-atlas-hub.s3.us-east-1.amazonaws.com/download/"
_MSIGDB = "https://data.broadinstitute.org/gsea-msigdb/msigdb/release/7.5.1/"
_STRING = "https://stringdb-downloads.org/download/"
# Where a cancer's data set is not under the usual name. GBM's sequenced miRNA is of five samples, so it has none.
_EXCEPTIONS = {("LAML", "mirna"): "miRNA_GA_gene", ("LAML", "mutations"): "mutation_wustl", ("GBM", "mirna"): None}
# The samples that Xena's catalogue lists on platforms that are not fetched, since pooling them would make batches.
_OTHER_PLATFORMS = {
    ("expression", "GAV2"): "COAD 193, READ 72, UCEC 381",
    ("expression", "AgilentG4502A_07_1"): "GBM 102",
    ("expression", "AgilentG4502A_07_2"): "GBM 483, OV 37",
    (
        "expression",
        "AgilentG4502A_07_3",
    ): "BRCA 597, COAD 174, KIRC 72, KIRP 16, LGG 27, LUAD 33, LUSC 155, OV 564, READ 72, UCEC 54",
    ("expression", "HT_HG-U133A"): "GBM 539, LUSC 133, OV 593",
    (
        "mirna",
        "miRNA_GA_gene",
    ): "BLCA 2, BRCA 333, COAD 170, HNSC 36, KIRC 259, KIRP 16, LUAD 60, LUSC 131, READ 64, STAD 46, UCEC 126",
    (
        "methylation",
        "HumanMethylation27",
    ): "BRCA 345, COAD 203, GBM 288, KIRC 418, KIRP 21, LAML 194, LUAD 151, LUSC 160, OV 616, READ 73, "
    "STAD 141, UCEC 118",
}

TERMS = {
    "xena": "TCGA Research Network, through UCSC Xena (Goldman et al. 2020). Open access; acknowledge TCGA.",
    "cdr": "TCGA Clinical Data Resource (Liu et al. 2018), through UCSC Xena. Open access; cite the paper.",
    "cbioportal": "PanCancer Atlas (Hoadley et al. 2018), through cBioPortal. ODbL 1.0; acknowledge TCGA.",
    "msigdb": "MSigDB 7.5.1 (Liberzon et al. 2015). CC BY 4.0.",
    "string": "STRING 12.0 (Szklarczyk et al. 2023). CC BY 4.0.",
    "innatedb": "InnateDB (Breuer et al. 2013). See its site for the terms; cite the paper.",
    "hgnc": "HUGO Gene Nomenclature Committee. CC0.",
    "trrust": "TRRUST 2 (Han et al. 2018). CC BY-SA 4.0.",
}


@dataclass(frozen=True)
class Dataset:
    keys: tuple[str, ...]
    """Where the study file names it."""
    url: str
    source: str
    needed: bool = False
    """Otherwise a study is written without it where the server has none."""

    @property
    def is_tcga(self) -> bool:
        """A broken transfer of these stops a download. Any other host may be down."""
        return self.source in ("xena", "cdr")

    @property
    def addresses(self) -> list[str]:
        """Xena serves some data sets packed and some plain, and its catalogue does not say which."""
        return [f"{self.url}.gz", self.url] if self.is_tcga else [self.url]


SHARED = [
    Dataset(("clinical.path",), f"{_ATLAS}Survival_SupplementalTable_S1_20171025_xena_sp", "cdr", needed=True),
    Dataset(
        ("knowledge.genes",),
        "https://storage.googleapis.com/public-download-files/hgnc/tsv/tsv/hgnc_complete_set.txt",
        "hgnc",
    ),
    Dataset(("knowledge.interactions",), f"{_STRING}protein.links.v12.0/9606.protein.links.v12.0.txt.gz", "string"),
    Dataset(("knowledge.proteins",), f"{_STRING}protein.info.v12.0/9606.protein.info.v12.0.txt.gz", "string"),
    Dataset(("knowledge.pathways",), f"{_MSIGDB}h.all.v7.5.1.symbols.gmt", "msigdb"),
    Dataset(("knowledge.enrichment",), f"{_MSIGDB}c2.cp.reactome.v7.5.1.symbols.gmt", "msigdb"),
    Dataset(
        ("knowledge.immune_interactions", "knowledge.immune_genes"),
        "https://www.innatedb.com/download/interactions/innatedb_ppi.mitab.gz",
        "innatedb",
    ),
    Dataset(("knowledge.regulons",), "https://www.grnpedia.org/trrust/data/trrust_rawdata.human.tsv", "trrust"),
]
PROBE_MAP = Dataset(("methylation.probes",), f"{_XENA}probeMap%2FilluminaMethyl450_hg19_GPL16304_TCGAlegacy", "xena")
_ATLAS_STUDY = "hnsc_tcga_pan_can_atlas_2018"
# Xena has p16 for a fifth of HNSC; the atlas has a call from sequencing. The archive holds the same table.
HPV_SOURCES = [
    Dataset(("clinical.path",), url, "cbioportal")
    for url in (
        f"https://media.githubusercontent.com/media/cBioPortal/datahub/master/public/{_ATLAS_STUDY}/data_clinical_patient.txt",
        f"https://datahub.assets.cbioportal.org/{_ATLAS_STUDY}.tar.gz",
    )
]
SCALES = {"expression": "log2", "mirna": "log2", "methylation": "beta"}


def datasets_of(cancer: str, methylation: bool) -> list[Dataset]:
    folder = f"TCGA.{cancer}.sampleMap%2F"
    names = {
        "expression": f"{folder}HiSeqV2",
        "mirna": f"{folder}miRNA_HiSeq_gene",
        "copy_number": f"{folder}Gistic2_CopyNumber_Gistic2_all_thresholded.by_genes",
        "mutations": f"mc3%2F{cancer}_mc3.txt",
    }
    if methylation:
        names["methylation"] = f"{folder}HumanMethylation450"
    if cancer == "HNSC":
        # For p16, site and smoking, which TCGA-CDR lacks.
        names["clinical"] = f"{folder}HNSC_clinicalMatrix"
    for (of_cancer, layer), name in _EXCEPTIONS.items():
        if of_cancer == cancer:
            names[layer] = folder + name if name else ""
    return [
        Dataset((f"{layer}.path",), _XENA + name, "xena", layer == "expression")
        for layer, name in names.items()
        if name
    ]


def other_platforms(cancers: list[str], methylation: bool) -> list[str]:
    """A line for each cancer that has samples on a platform that is not fetched."""
    held: dict[str, list[str]] = {cancer: [] for cancer in cancers}
    for (layer, name), counts in _OTHER_PLATFORMS.items():
        for cancer, samples in map(str.split, counts.split(",")):
            if cancer in held and (methylation or layer != "methylation"):
                held[cancer].append(f"{layer} of {samples} samples in {name}")
    return [f"{cancer}: {'; '.join(platforms)}" for cancer, platforms in held.items() if platforms]
