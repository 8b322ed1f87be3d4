"""Mutation tables (MAF and the like), reduced to each variant's sample, gene, effect and place."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers import spectrum
from hnsc_dist.readers.effects import effect_of
from hnsc_dist.readers.genes import is_gene_id, is_spreadsheet_date
from hnsc_dist.readers.table import find_columns, read_blocks
from hnsc_dist.readers.text import column_key, find_layout

_COLUMNS = {
    "sample": ("tumor_sample_barcode", "sample", "sample_id", "patient", "patient_id"),
    "gene": ("hugo_symbol", "gene", "gene_symbol", "symbol"),
    "effect": ("variant_classification", "effect", "consequence", "mutation_type"),
}
_OPTIONAL = {
    "entrez": ["entrez_gene_id"],
    "position": spectrum.COLUMNS["position"],
    "protein": ["hgvsp_short", "protein_change", "amino_acid_change", "hgvsp", "aachange"],
}
_KEPT = ["sample", "gene", "effect", "position", "residue"]
_NUMBER = re.compile(r"\d{1,9}")


@dataclass(frozen=True)
class Variants:
    table: pd.DataFrame
    """A row a variant: the file's own `sample` and `gene`, its `effect`, `position` and `residue` (0 if unknown)."""
    substitutions: pd.DataFrame
    """`sample` and `context`."""
    unclassified_lines: list[int]


def _effects(path: Path, classes: pd.Series) -> pd.Series:
    effects = classes.map({given: effect_of(given) for given in classes.unique()})
    if effects.isna().any():
        line = effects.isna().idxmax()
        raise UserError(
            f"{path}, line {line}: unknown variant class '{classes[line]}'. "
            "Use a MAF class such as Missense_Mutation, or a Sequence Ontology term such as missense_variant."
        )
    return effects


def _first_numbers(block: pd.DataFrame, column: str) -> list[int] | int:
    """273 from "p.R273H". A cell without a number, or a column that the file lacks, gives 0."""
    if column not in block:
        return 0
    return [int(found[0]) if found else 0 for found in map(_NUMBER.search, block[column])]


def _gene_labels(block: pd.DataFrame) -> pd.Series:
    """A symbol that is missing, or that a spreadsheet made a date, gives way to the row's Entrez ID."""
    genes = block["gene"]
    lost = genes.isin([label for label in genes.unique() if label in ("", "Unknown") or is_spreadsheet_date(label)])
    if "entrez" not in block or not lost.any():
        return genes
    return genes.mask(lost & block["entrez"].map(is_gene_id), block["entrez"])


def read_variants(path: Path, *, with_spectrum: bool = False, genome: spectrum.Genome | None = None) -> Variants:
    layout = find_layout(path, known_columns={*_COLUMNS["gene"], *_COLUMNS["effect"]})
    if "site1_hugo_symbol" in map(column_key, layout.header):
        raise UserError(f"{path} holds structural variants, which no method uses. Give the table of mutations.")
    optional = _OPTIONAL | (spectrum.COLUMNS if with_spectrum else {})
    places = find_columns(path, layout, _COLUMNS, optional)
    tables, classes, unclassified = [], [], []
    for block in read_blocks(path, layout, list(places.values())):
        block = block.set_axis(list(places), axis=1)
        if (block["sample"] == "").any():
            line = (block["sample"] == "").idxmax()
            raise UserError(f"{path}, line {line}: the variant has no sample. Fill it in, or remove the line.")
        unclassified += block.index[block["effect"].isin(["", "NA", "Unknown"])].tolist()
        # Interned, so that millions of rows share their few distinct names.
        names = {"sample": block["sample"].map(sys.intern), "gene": _gene_labels(block).map(sys.intern)}
        place = {"position": _first_numbers(block, "position"), "residue": _first_numbers(block, "protein")}
        tables.append(pd.DataFrame({**names, "effect": _effects(path, block["effect"]), **place}))
        if with_spectrum:
            found = spectrum.classify(block.reindex(columns=list(spectrum.COLUMNS), fill_value=""), genome)
            classes.append(pd.DataFrame({"sample": block["sample"][found.index], "context": found}))
    return Variants(
        pd.concat(tables or [pd.DataFrame(columns=_KEPT)]),
        pd.concat(classes or [pd.DataFrame(columns=["sample", "context"])]),
        unclassified,
    )
