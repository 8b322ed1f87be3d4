"""Mutation tables (MAF, ANNOVAR, ICGC and the like), reduced to each variant's sample, gene, effect and place."""

import re
import sys
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from hnsc_dist.errors import UserError
from hnsc_dist.readers import spectrum
from hnsc_dist.readers.cells import MISSING
from hnsc_dist.readers.effects import effect_of
from hnsc_dist.readers.genes import is_gene_id, is_spreadsheet_date
from hnsc_dist.readers.portals import HARMLESS_FLAGS, NOT_SOMATIC, REFUTED, VARIANT_COLUMNS
from hnsc_dist.readers.samples import SampleNames
from hnsc_dist.readers.table import find_columns, read_blocks
from hnsc_dist.readers.text import Layout, column_key, find_layout

_NEEDED = ("sample", "gene", "effect")
_GROUPED = re.compile(r"\d{1,3}(?:[,.\s]\d{3})+")
_POSITION = re.compile(r"\d{1,9}(?:\.\d+)?(?:[eE]\+?0?[0-8]\b)?")
# Accessions and exons, with numbers of their own, may stand before the "p.".
_RESIDUE = re.compile(r"(?:(?:.*?:)??p\.)?[(A-Za-z*-]*(\d{1,9})(?!\d*[.:])")


def _places(path: Path, layout: Layout, samples: SampleNames) -> dict[str, int]:
    keys = [column_key(name) for name in layout.header]
    places = find_columns(path, layout, {name: VARIANT_COLUMNS[name] for name in _NEEDED}, VARIANT_COLUMNS)
    # ICGC names a row's sample, specimen and donor. The finest that the clinical table knows is taken.
    for place in (keys.index(name) for name in VARIANT_COLUMNS["sample"] if name in keys):
        if samples.count_known([row[place] for row in layout.first_rows if place < len(row)]):
            return places | {"sample": place}
    return places


def _effects(path: Path, classes: pd.Series) -> pd.Series:
    effects = classes.map({given: effect_of(given) for given in classes.unique()})
    if effects.isna().any():
        line = effects.isna().idxmax()
        raise UserError(
            f"{path}, line {line}: unknown variant class '{classes[line]}'. "
            "Use a MAF class such as Missense_Mutation, or a Sequence Ontology term such as missense_variant."
        )
    return effects


def _position(cell: str) -> int:
    """R writes 100000 as 1e+05, and a spreadsheet may group the digits."""
    if cell.isascii() and cell.isdigit():
        return int(cell[:9])
    found = _POSITION.match(re.sub(r"\D", "", cell) if _GROUPED.fullmatch(cell) else cell)
    return round(float(found[0])) if found else 0


@lru_cache(2**17)
def _first_gene(label: str) -> tuple[str, bool]:
    """ANNOVAR lists every gene that a variant touches. Also says whether the symbol is lost."""
    gene = sys.intern(re.split("[;,(]", label)[0])
    return gene, gene in ("", "Unknown") or is_spreadsheet_date(gene)


def _gene_labels(block: pd.DataFrame) -> pd.Series:
    """A symbol that is missing, or that a spreadsheet made a date, gives way to the row's Entrez ID."""
    genes, lost = (pd.Series(part, block.index) for part in zip(*map(_first_gene, block["gene"].tolist()), strict=True))
    return genes.mask(lost & block["entrez"].map(is_gene_id), block["entrez"]) if lost.any() else genes


def _reason_to_leave_out(status: str, validation: str, flags: str, keep: set[str]) -> str:
    if column_key(status) in NOT_SOMATIC - keep:
        return f"not a somatic mutation: {status.casefold()}"
    if column_key(validation) in REFUTED - keep:
        return f"refuted by validation: {validation.casefold()}"
    failed = [
        flag.strip()
        for flag in re.split("[;,|]", flags)
        if flag.strip().casefold() not in MISSING and column_key(flag) not in HARMLESS_FLAGS | keep
    ]
    return f"failed the caller's filter: {failed[0]}" if failed else ""


def _changes(block: pd.DataFrame, positions: list[int], residues: list[int]) -> np.ndarray:
    """A number that is the same for two rows of one variant. It is 0 where a row says too little to tell."""
    placed = np.array(positions) > 0
    parts = {
        "chromosome": [name.casefold().removeprefix("chr") for name in block["chromosome"]],
        "position": positions,
        "allele": block["allele"].str.upper().to_numpy(object),
        "protein": np.where(placed, "", block["protein"]),
    }
    hashes = pd.util.hash_pandas_object(pd.DataFrame(parts), index=False).to_numpy()
    return np.where(placed | (np.array(residues) > 0), hashes, np.uint64(0))


def read_variants(
    path: Path,
    samples: SampleNames,
    *,
    keep: Collection[str] = (),
    with_spectrum: bool = False,
    genome: spectrum.Genome | None = None,
) -> pd.DataFrame:
    """A row a line of the file, indexed by its number.

    `sample` and `gene` are as the file has them; `position` and `residue` are 0 if unknown. `left_out` is the reason
    why a row is no somatic call, or empty. `keep` names the statuses and flags that give no such reason.
    """
    layout = find_layout(path, known_columns={*VARIANT_COLUMNS["gene"], *VARIANT_COLUMNS["effect"]})
    places, kept = _places(path, layout, samples), set(map(column_key, keep))
    tables = []
    for given in read_blocks(path, layout, list(places.values())):
        block = given.set_axis(list(places), axis=1).reindex(columns=list(VARIANT_COLUMNS), fill_value="")
        if (block["sample"] == "").any():
            line = (block["sample"] == "").idxmax()
            raise UserError(f"{path}, line {line}: the variant has no sample. Fill it in, or remove the line.")
        # ANNOVAR gives a class to exonic variants only; its region tells a splice site from an intron.
        classes = block["effect"].mask(block["effect"].isin(["", ".", "NA"]), block["region"])
        verdicts = list(zip(block["status"], block["validation"], block["filter"], strict=True))
        reasons = {verdict: _reason_to_leave_out(*verdict, kept) for verdict in set(verdicts)}
        positions = list(map(_position, block["position"]))
        residues = [int(found[1]) if found else 0 for found in map(_RESIDUE.match, block["protein"])]
        columns = {
            # Interned, so that millions of rows share their few distinct names.
            "sample": block["sample"].map(sys.intern),
            "gene": _gene_labels(block),
            "effect": _effects(path, classes),
            "classified": ~classes.isin(["", "Unknown", "unknown"]),
            "position": positions,
            "residue": residues,
            "change": _changes(block, positions, residues),
            "left_out": [reasons[verdict] for verdict in verdicts],
            "context": spectrum.classify(block, genome) if with_spectrum else None,
        }
        tables.append(pd.DataFrame(columns, index=block.index))
    return pd.concat(tables) if tables else pd.DataFrame()
