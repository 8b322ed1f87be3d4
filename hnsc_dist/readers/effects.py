"""What a variant does to its gene, from MAF classes, Sequence Ontology terms, and ANNOVAR's and ICGC's."""

from hnsc_dist.readers.text import column_key

# From the most severe down: a variant with several terms takes the first effect that has one of them.
_TERMS = {
    "nonsense": "nonsense_mutation stop_gained nonsense stopgain",
    "frameshift": """frame_shift_del frame_shift_ins frameshift_variant frameshift frameshift_deletion
        frameshift_insertion frameshift_substitution frameshift_block_substitution frameshift_elongation
        frameshift_truncation""",
    "splice": "splice_site splice_acceptor_variant splice_donor_variant splice splicing",
    "in-frame": """in_frame_del in_frame_ins inframe_insertion inframe_deletion disruptive_inframe_insertion
        disruptive_inframe_deletion conservative_inframe_insertion conservative_inframe_deletion inframe in_frame
        nonframeshift_insertion nonframeshift_deletion nonframeshift_substitution nonframeshift_block_substitution""",
    "missense": """missense_mutation missense_variant missense nonsynonymous_snv protein_protein_contact
        structural_interaction_variant nonsynonymous non_synonymous_coding rare_amino_acid_variant""",
    "other": """nonstop_mutation translation_start_site de_novo_start_outofframe de_novo_start_inframe start_codon_snp
        start_codon_del start_codon_ins start_codon_dnp start_codon_onp stop_codon_del stop_codon_ins large_deletion
        indel fusion stop_lost start_lost protein_altering_variant initiator_codon_variant transcript_ablation
        exon_loss_variant nonstop stoploss startloss startgain gene_fusion bidirectional_gene_fusion""",
    "silent": "silent synonymous_variant synonymous synonymous_snv stop_retained_variant start_retained_variant",
    "noncoding": """intron igr rna lincrna 3_utr 5_utr 3_flank 5_flank splice_region targeted_region unknown
        intron_variant splice_region_variant splice_donor_region_variant splice_donor_5th_base_variant
        splice_polypyrimidine_tract_variant 3_prime_utr_variant 5_prime_utr_variant
        5_prime_utr_premature_start_codon_gain_variant upstream_gene_variant downstream_gene_variant intergenic_variant
        intergenic_region intragenic_variant non_coding_transcript_variant non_coding_transcript_exon_variant
        nmd_transcript_variant mature_mirna_variant coding_sequence_variant incomplete_terminal_codon_variant
        regulatory_region_variant tf_binding_site_variant sequence_feature exon_variant exonic intronic intergenic
        upstream downstream utr3 utr5 ncrna ncrna_exonic ncrna_intronic ncrna_splicing ncrna_utr3 ncrna_utr5""",
}
_EFFECT_OF = {term: effect for effect, terms in _TERMS.items() for term in terms.split()}
_EFFECT_OF |= {"": "noncoding", "na": "noncoding"}
BY_SEVERITY = tuple(_TERMS)
HARMLESS = ("silent", "noncoding")


def effect_of(given: str) -> str | None:
    """None for a class that is not known, unless another of its terms already alters the protein."""
    found = {_EFFECT_OF.get(column_key(term)) for term in given.translate(str.maketrans(",;+", "&&&")).split("&")}
    worst = next((effect for effect in _TERMS if effect in found), None)
    return None if worst in HARMLESS and None in found else worst
