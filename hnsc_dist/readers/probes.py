"""A matrix of probes as a matrix of genes, through a platform table or probe map."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hnsc_dist.errors import UserError, listing
from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.matrix import Matrix
from hnsc_dist.readers.table import read_named

_COLUMNS = {
    "probe": ["probe_id", "probe", "id", "ilmnid", "id_ref", "probeid"],
    "gene": ["gene_symbol", "symbol", "gene", "ucsc_refgene_name", "gene_assignment", "ilmn_gene"],
}


def _genes_of(cell: str, regions: str) -> list[str]:
    if " // " in cell:
        # Affymetrix: "accession // symbol // description", once for each transcript.
        return [fields[1] for entry in cell.split(" /// ") if len(fields := entry.split(" // ")) > 1]
    genes = [gene.strip() for gene in re.split(r"///|[;,]", cell)]
    if regions:
        # Illumina's manifest says where in each gene a CpG lies; those within 1,500 bases of the start are kept.
        return [gene for gene, region in zip(genes, regions.split(";"), strict=False) if region.startswith("TSS")]
    return genes


def read_probe_map(paths: Sequence[Path], resolve: Callable[[str], str]) -> dict[str, set[str]]:
    genes: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        for probe, cell, regions in read_named(path, _COLUMNS, {"region": ["ucsc_refgene_group"]}).to_numpy():
            genes[probe].update(filter(None, map(resolve, _genes_of(cell.strip("-"), regions))))
    return genes


def to_genes(matrix: Matrix, genes: dict[str, set[str]], layer: str, ledger: Ledger) -> Matrix:
    """Methylation is the mean of a gene's probes. Otherwise a gene takes its brightest probe that is its alone."""
    averaged = layer == "methylation"
    rows, unmapped, ambiguous = defaultdict(list), [], []
    for row, probe in enumerate(matrix.features):
        if not (named := genes.get(probe)):
            unmapped.append(probe)
        elif len(named) > 1 and not averaged:
            ambiguous.append(probe)
        else:
            for gene in sorted(named):
                rows[gene].append(row)
    if not rows:
        raise UserError(
            f"{matrix.source} has {listing(matrix.features, 3)}, and the probe map has {listing(genes, 3)}. "
            "Give the table of this file's own platform."
        )
    shared = [matrix.features[row] for row in sorted({row for some in rows.values() if len(some) > 1 for row in some})]
    for probes, action, reason in (
        (unmapped, "dropped", "the probe map gives it no gene"),
        (ambiguous, "dropped", "the probe measures several genes"),
        (shared, "merged", f"a gene takes its {'mean' if averaged else 'brightest'} probe"),
    ):
        ledger.count(layer, "feature", probes, f"probes of {matrix.source.name}", action, reason)
    scratch = matrix.scratch.with_name(f"{matrix.scratch.name}.genes")
    with scratch.open("wb") as stored:
        for of_gene in rows.values():
            values = matrix.rows(np.array(of_gene))
            known = (~np.isnan(values)).astype(np.float32)
            with np.errstate(invalid="ignore"):
                if averaged:
                    chosen = np.nansum(values, axis=0) / known.sum(axis=0)
                else:
                    chosen = values[np.nan_to_num(np.nansum(values, axis=1) / known.sum(axis=1), nan=-np.inf).argmax()]
            stored.write(np.ascontiguousarray(chosen).data)
    return replace(matrix, scratch=scratch, features=list(rows), samples_in_rows=False)
