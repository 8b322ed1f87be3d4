"""From the tests to a row for each gene or locus, which says what the evidence is."""

import numpy as np
import pandas as pd

from hnsc_dist.contracts.wording import counted, format_p
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.methods.tci.events import AMPLIFIED, COPY_NUMBER, DELETED, KINDS, MUTATED, Alterations
from hnsc_dist.methods.tci.loci import bands_of
from hnsc_dist.methods.tci.selection import variant_counts

LIKELY_SELECTED = 0.5
# Once a gene is a driver, its copy-number events count too if they have an effect by this plain test.
_SUPPORTING_P = 0.05
_NO_EFFECT_P = 0.1
_SELECTION_GRADES = {0.9: "Clearly selected", 0.1: "Some signs of selection", 0: "Little sign of selection"}
_HOTSPOT_SHARE, _LEAST_AT_HOTSPOT = 0.15, 3


def _effect_words(subject: str, where: str, p: float) -> str:
    verdict = "differ" if p <= _NO_EFFECT_P else "do not differ detectably"
    return f"{subject} {verdict} in {where} (p = {format_p(p)})."


def _mutation_words(row: pd.Series) -> str:
    words = next(grade for least, grade in _SELECTION_GRADES.items() if np.nan_to_num(row["selection"]) >= least)
    if pd.notna(row["silent"]):
        words += f": {row['missense']:.0f} missense, {row['truncating']:.0f} truncating and {row['silent']:.0f} silent"
        if row["at_hotspot"] >= max(_LEAST_AT_HOTSPOT, _HOTSPOT_SHARE * row["missense"]):
            words += f", with {row['at_hotspot']:.0f} at {row['hotspot']}"
    return f"{words}. {_effect_words('Mutated tumors', 'expression', row['p_mutation'])}"


def _locus_words(row: pd.Series) -> str:
    genes = counted(row["locus_genes"].count(",") + 1, "gene")
    change = "amplification" if row["kinds"] & AMPLIFIED else "deletion"
    place = f" at {row['band']}" if row["band"] else ""
    effect = _effect_words("Its carriers", "the expression of genes elsewhere", row["p_copy_number"])
    return f"Recurrent {change} of {genes}{place}. {effect}"


def _sentence(row: pd.Series) -> str:
    parts = []
    if row["kinds"] & MUTATED and pd.notna(row["p_mutation"]):
        parts.append(_mutation_words(row))
    if row["kinds"] & COPY_NUMBER:
        parts.append(_locus_words(row))
    if row["allowed_for"]:
        parts.append(f"That holds beside {row['allowed_for'].replace(',', ', ')}.")
    return " ".join(parts)


def candidate_table(
    tests: pd.DataFrame,
    cohort: Cohort,
    alterations: Alterations,
    selected: pd.Series,
    variants: pd.DataFrame,
    fdr: float,
) -> pd.DataFrame:
    """By gene or locus, strongest first. Its `q` is that of its better test, and `kinds` the alterations that count."""
    ordered = tests.sort_values(["q", "score"], ascending=[True, False], kind="stable")
    table = ordered.drop_duplicates("driver").set_index("driver")[["q", "p", "score", "allowed_for"]]
    mutation, copies = (
        tests[tests["kinds"] == kinds].set_index("driver").reindex(table.index) for kinds in (MUTATED, COPY_NUMBER)
    )
    table = table.assign(
        selected=table["q"] <= fdr, selection=selected, p_mutation=mutation["p"], p_copy_number=copies["p"]
    )

    columns = alterations.names.get_indexer(table.index)
    mutated, amplified, deleted = (np.diff(alterations.carriers(kind).indptr)[columns] for kind in KINDS.values())
    direction = np.where(amplified >= deleted, AMPLIFIED, DELETED)
    present = MUTATED * (mutated > 0) + direction * (amplified + deleted > 0)
    mutations_count = (mutation["q"] <= fdr) | (table["selection"] >= LIKELY_SELECTED)
    copies_count = (copies["q"] <= fdr) | (copies["p"] <= _SUPPORTING_P)
    counting = np.where(
        table["selected"], MUTATED * mutations_count + COPY_NUMBER * copies_count, MUTATED | COPY_NUMBER
    )
    table["kinds"] = present & counting
    table["locus_genes"] = [
        ",".join(alterations.loci[column]) if kinds & COPY_NUMBER else name
        for name, column, kinds in zip(table.index, columns, table["kinds"], strict=True)
    ]
    table["band"] = bands_of(cohort, table.index)

    drivers = table[table["selected"]]
    table = table.join(variant_counts(variants, drivers.index)).assign(evidence="")
    table["hotspot"] = table["hotspot"].fillna("")
    table.loc[drivers.index, "evidence"] = [_sentence(table.loc[name]) for name in drivers.index]
    return table
