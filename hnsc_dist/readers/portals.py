"""What is known of each portal's and tool's files. Column names are written as `text.column_key` gives them."""


def _names(**fields: str) -> dict[str, list[str]]:
    return {field: names.split() for field, names in fields.items()}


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
