"""What is known of each portal's and tool's files, as data. Names are written as `text.column_key` gives them."""

from dataclasses import dataclass


def _names(**fields: str) -> dict[str, list[str]]:
    return {field: names.split() for field, names in fields.items()}


# Clinical tables. Most columns are known by their words (vocabulary.py); these are the ones that words do not explain.


@dataclass(frozen=True)
class Portal:
    name: str
    marks: tuple[str, ...]
    """A table is this portal's if it has all the columns of any one mark."""
    columns: dict[str, str]
    """Each column's key under `clinical.columns`."""
    curated: bool = False
    """Whether its times were settled by people who had the raw dates."""


PORTALS = (
    Portal(
        "TCGA-CDR",
        ("",),
        {f"{endpoint}_time": f"{endpoint}_days" for endpoint in ("os", "pfi", "pfs", "dss", "dfi")},
        curated=True,
    ),
    Portal("TCGA-CDR", ("bcr_patient_barcode type pfi_time",), {"type": "cancer"}),
    Portal("Xena", ("_os_ind",), {"os": "os_days"}),
    Portal("Xena", ("_time_to_event",), {"time_to_event": "os_days", "event": "os_event"}),
    Portal("GDC", ("submitter_id", "case_submitter_id", "days_to_birth"), {"age_at_diagnosis": "age_days"}),
    Portal("Firehose", ("years_to_birth",), {"years_to_birth": "age"}),
    Portal("LinkedOmics", ("attrib_name status",), {"overall_survival": "os_days", "status": "os_event"}),
    Portal(
        "ICGC",
        ("icgc_donor_id",),
        {
            "icgc_donor_id": "patient",
            "icgc_specimen_id": "sample",
            "icgc_sample_id": "sample",
            "specimen_type": "sample_type",
            "project_code": "cancer",
            "donor_survival_time": "days_to_death",
            "donor_interval_of_last_followup": "days_to_follow_up",
            "donor_tumour_stage_at_diagnosis": "stage",
        },
    ),
)
# Tables whose name may stand before or after a column's, each with what its own identifier names, if anything.
QUALIFIERS = {"cases": "patient", "samples": "sample", "ch1": "", "ch2": ""} | dict.fromkeys(
    ("demographic", "diagnoses", "exposures", "follow_ups", "project", "stage_event"), ""
)
# GDC has a row for each treatment of each diagnosis, earlier cancers and recurrences included.
PRIMARY_DIAGNOSIS = {"diagnosis_is_primary_disease": ("true", "false"), "classification_of_tumor": ("primary", None)}
TABLES_OF_THE_PATIENT = ("cases", "demographic", "project")
# What the first cell of a further header row starts with: Biotab's, LinkedOmics' and Firehose's.
HEADER_ROWS = ("cde_id", "data_type", "composite_element_ref")
GEO_DESCRIPTIONS = {
    "!Sample_geo_accession": "sample",
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source",
    "!Sample_source_name_ch2": "source",
}

# Matrices.

FEATURE_COLUMNS = """hugo_symbol gene_symbol symbol gene_name genename gene genes hgnc_symbol external_gene_name gene_id
    geneid ensembl_gene_id ensembl_id ensembl entrez_gene_id entrez_id entrezid locus_id id_ref probe probe_id feature
    mirna_id mirna entity_stable_id hybridization_ref composite_element_ref""".split()
SAMPLE_COLUMNS = "sample sample_id sampleid sample_name patient patient_id barcode tumor_sample_barcode".split()
ANNOTATION_COLUMNS = """name description cytoband chr chrom chromosome seqnames start end strand length width
    effective_length gene_length gene_type gene_biotype biotype transcript_id transcript_id_s transcript_ids
    countsfromabundance""".split()
# Where a file has several columns for each sample, the one that each scale takes, best first.
MEASURES = _names(
    counts="unstranded read_count raw_count raw_counts expected_count counts count",
    linear="tpm_unstranded tpm abundance reads_per_million_mirna_mapped normalized_count fpkm rpkm cpm",
    beta="beta_value avg_beta",
    unused="length",
)
LONG_COLUMNS = _names(
    gene="hugo_symbol gene_symbol gene entrez_gene_id gene_id",
    sample="sample_id sample tumor_sample_barcode",
    value="value alteration",
)
# What aligners and counters add to a sample's name.
FILE_ENDINGS = """bam sam cram sorted sort sortedbycoord aligned out markdup dedup accepted_hits genes results rsem
    htseq counts txt tsv gz""".split()

# cBioPortal's studies: a meta file's alteration type and data type (or kind of generic assay), and its layer.

CBIOPORTAL_LAYERS = {
    ("CLINICAL", "PATIENT_ATTRIBUTES"): "clinical",
    ("CLINICAL", "SAMPLE_ATTRIBUTES"): "clinical",
    ("MUTATION_EXTENDED", "MAF"): "mutations",
    ("COPY_NUMBER_ALTERATION", "DISCRETE"): "copy_number",
    ("COPY_NUMBER_ALTERATION", "DISCRETE_LONG"): "copy_number",
    ("MRNA_EXPRESSION", "CONTINUOUS"): "expression",
    ("MRNA_EXPRESSION", "Z-SCORE"): "expression",
    ("METHYLATION", "CONTINUOUS"): "methylation",
    ("GENERIC_ASSAY", "METHYLATION"): "methylation",
    ("GENE_PANEL_MATRIX", "GENE_PANEL_MATRIX"): "panel_matrix",
}
# A panel matrix has a column for each profile. The study's name may stand before the profile's.
PANEL_COLUMNS = _names(
    mutations="mutations panel gene_panel", copy_number="gistic cna cna_rae cna_consensus copy_number panel gene_panel"
)

# Variants.

VARIANT_COLUMNS = _names(
    sample="tumor_sample_barcode sample sample_id icgc_sample_id submitted_sample_id icgc_specimen_id icgc_donor_id "
    "patient patient_id",
    gene="hugo_symbol gene gene_symbol symbol gene_refgene gene_refgenewithver gene_ensgene gene_knowngene "
    "gene_affected",
    effect="variant_classification effect consequence consequence_type exonicfunc_refgene exonicfunc_refgenewithver "
    "exonicfunc_ensgene exonicfunc_knowngene mutation_type",
    region="func_refgene func_refgenewithver func_ensgene func_knowngene",
    entrez="entrez_gene_id",
    chromosome="chromosome chr chrom",
    position="start_position chromosome_start start pos",
    reference="reference_allele reference_genome_allele reference ref",
    allele="tumor_seq_allele2 mutated_to_allele alt",
    around="context ref_context",
    protein="hgvsp_short protein_change amino_acid_change hgvsp aa_mutation aachange aachange_refgene "
    "aachange_refgenewithver aachange_ensgene aachange_knowngene",
    status="mutation_status",
    validation="validation_status",
    filter="filter",
)
NOT_SOMATIC = {"germline", "wildtype", "wild_type", "loh", "none", "post_transcriptional_modification"}
REFUTED = {"invalid", "wildtype", "redacted"}
# MC3's four describe the sample, not the call: every leukemia and most ovarian tumors were amplified (wga).
HARMLESS_FLAGS = {"pass", "passed", "keep", "wga", "native_wga_mix", "nonpreferredpair", "gapfiller"}

# Kinds of file that are not read: what each is, and what to give in its place.

_FROM_R = "R's own format. In R, write the table with write.csv(x, 'x.csv')"
_READS = "sequencing reads. Count them by gene first, with featureCounts or RSEM"
_SEGMENTS = "copy-number segments, not calls by gene. Give GISTIC's all_thresholded.by_genes table"
_TRANSCRIPTS = "one sample's transcripts. Sum them by gene with tximport, and give its table"
_OF_STATISTICS = "a statistics program's own format. Export the table as CSV"
VCF = "a VCF. Convert it to a MAF with vcf2maf, or annotate it with ANNOVAR"
UNREAD_ENDINGS = {
    **dict.fromkeys((".vcf", ".bcf"), VCF),
    **dict.fromkeys((".rds", ".rda", ".rdata"), _FROM_R),
    **dict.fromkeys((".bam", ".sam", ".cram", ".fastq", ".fq"), _READS),
    **dict.fromkeys((".sav", ".dta", ".sas7bdat", ".mat"), _OF_STATISTICS),
    **dict.fromkeys((".h5", ".loom", ".mtx", ".gctx"), "a matrix in HDF5 or Matrix Market form. Save it as .h5ad"),
    **dict.fromkeys((".json", ".xml"), "JSON or XML. Download the portal's TSV form"),
    **dict.fromkeys((".pdf", ".doc", ".docx"), "a document. Copy its table into a spreadsheet, and save that"),
    **dict.fromkeys((".pkl", ".pickle"), "a pickle. In Python, write the table with to_csv or to_parquet"),
    **dict.fromkeys((".tar", ".tgz"), "an archive. Unpack it, and name the files"),
    ".cel": "a raw array. Normalize the arrays with RMA (oligo or affy), and give that table",
    ".idat": "a raw array. Compute beta values with minfi or sesame, and give that table",
    ".soft": "GEO's SOFT format. Give the series matrix",
    ".seg": _SEGMENTS,
}
UNREAD_HEADERS = {
    "seg_mean": _SEGMENTS,
    "segment_mean": _SEGMENTS,
    "unique_name descriptor": "GISTIC's peaks (all_lesions), not calls by gene. Give its all_thresholded.by_genes",
    "site1_hugo_symbol": "structural variants, which no method uses. Give the table of mutations",
    "effectivelength numreads": _TRANSCRIPTS,
    "target_id est_counts": _TRANSCRIPTS,
    "transcript_id isopct": _TRANSCRIPTS,
}
