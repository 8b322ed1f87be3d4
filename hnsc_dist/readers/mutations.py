"""Mutation tables (MAF and the like), reduced to which genes carry a protein-altering variant in which samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers.table import read_blocks
from hnsc_dist.readers.text import column_key, find_layout

_COLUMNS = {
    "sample": ("tumor_sample_barcode", "sample", "sample_id", "patient", "patient_id"),
    "gene": ("hugo_symbol", "gene", "gene_symbol", "symbol"),
    "effect": ("variant_classification", "effect", "consequence", "mutation_type"),
}
# MAF classes, Sequence Ontology terms (VEP, SnpEff), and their everyday short forms.
_ALTERING = frozenset(
    """missense_mutation nonsense_mutation nonstop_mutation frame_shift_del frame_shift_ins in_frame_del
    in_frame_ins splice_site translation_start_site de_novo_start_outofframe de_novo_start_inframe
    start_codon_snp start_codon_del start_codon_ins start_codon_dnp start_codon_onp stop_codon_del
    stop_codon_ins large_deletion indel fusion missense_variant stop_gained stop_lost start_lost
    frameshift_variant inframe_insertion inframe_deletion disruptive_inframe_insertion
    disruptive_inframe_deletion conservative_inframe_insertion conservative_inframe_deletion
    splice_acceptor_variant splice_donor_variant protein_altering_variant protein_protein_contact
    structural_interaction_variant initiator_codon_variant transcript_ablation exon_loss_variant missense
    nonsense nonstop frameshift splice splicing stopgain stoploss nonsynonymous_snv""".split()
)
_SILENT = frozenset(
    """silent intron igr rna lincrna 3_utr 5_utr 3_flank 5_flank splice_region targeted_region unknown
    synonymous_variant synonymous synonymous_snv stop_retained_variant start_retained_variant intron_variant
    splice_region_variant splice_donor_region_variant splice_donor_5th_base_variant
    splice_polypyrimidine_tract_variant 3_prime_utr_variant 5_prime_utr_variant
    5_prime_utr_premature_start_codon_gain_variant upstream_gene_variant downstream_gene_variant
    intergenic_variant intergenic_region intragenic_variant non_coding_transcript_variant
    non_coding_transcript_exon_variant nmd_transcript_variant mature_mirna_variant coding_sequence_variant
    incomplete_terminal_codon_variant regulatory_region_variant tf_binding_site_variant sequence_feature""".split()
)


@dataclass(frozen=True)
class Variants:
    altering: pd.Series
    """The number of protein-altering variants, by the file's own sample and gene labels. Zero if all are silent."""
    unclassified_lines: list[int]


def _alters_protein(effect: str) -> bool | None:
    terms = {column_key(term) for term in effect.translate(str.maketrans(",;+", "&&&")).split("&")}
    if terms & _ALTERING:
        return True
    return False if terms <= _SILENT | {"", "na"} else None


def _positions(path: Path, header: Sequence[str], line: int) -> list[int]:
    keys = [column_key(name) for name in header]
    positions = []
    for names in _COLUMNS.values():
        found = next((keys.index(name) for name in names if name in keys), None)
        if found is None:
            raise UserError(f"{path}, line {line}: the header has no column '{names[0].title()}'. Add or rename it.")
        positions.append(found)
    return positions


def read_variants(path: Path) -> Variants:
    layout = find_layout(path, known_columns={*_COLUMNS["gene"], *_COLUMNS["effect"]})
    counts, unclassified = [], []
    for block in read_blocks(path, layout, _positions(path, layout.header, layout.header_line)):
        block = block.set_axis(list(_COLUMNS), axis=1)
        if (block["sample"] == "").any():
            line = (block["sample"] == "").idxmax()
            raise UserError(f"{path}, line {line}: the variant has no sample. Fill it in, or remove the line.")
        altering = block["effect"].map({effect: _alters_protein(effect) for effect in block["effect"].unique()})
        if altering.isna().any():
            line = altering.isna().idxmax()
            raise UserError(
                f"{path}, line {line}: unknown variant class '{block['effect'][line]}'. "
                "Use a MAF class such as Missense_Mutation, or a Sequence Ontology term such as missense_variant."
            )
        unclassified += block.index[block["effect"].isin(["", "NA", "Unknown"])].tolist()
        counts.append(altering.astype("int32").groupby([block["sample"], block["gene"]]).sum())
    if not sum(map(len, counts)):
        raise UserError(f"{path} has a header and no variants. Check that it was saved or downloaded whole.")
    return Variants(pd.concat(counts), unclassified)
