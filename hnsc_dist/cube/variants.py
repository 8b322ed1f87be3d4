"""Mutation files as one layer: 1 for a variant, 0 for none, and missing off a sample's gene panel."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.cube.panels import declared_panels, missing_off_panel
from hnsc_dist.cube.sources import (
    AlignedLayer,
    Context,
    may_lack_patients,
    require_known_samples,
    sample_axis,
    source_labels,
)
from hnsc_dist.errors import UserError, listing
from hnsc_dist.readers.effects import BY_SEVERITY, HARMLESS
from hnsc_dist.readers.genes import is_spreadsheet_date
from hnsc_dist.readers.mutations import read_variants
from hnsc_dist.readers.panels import read_sequenced
from hnsc_dist.readers.spectrum import CONTEXTS, open_genome
from hnsc_dist.readers.study import MutationSource

_LAYER = "mutations"
_MOST_CONTRADICTED = 0.1


def _read_files(source: MutationSource, context: Context, with_spectrum: bool) -> pd.DataFrame:
    tables, labels = [], source_labels(source.path)
    with open_genome(source.genome[0], context.scratch) if source.genome else nullcontext() as genome:
        for path in source.path:
            table = read_variants(path, context.samples, keep=source.keep, with_spectrum=with_spectrum, genome=genome)
            if table.empty:
                context.ledger.record(_LAYER, "file", [path.name], "not used", "it has no variant, so names no sample")
                continue
            if not may_lack_patients(identifiers := table["sample"].unique().tolist()):
                require_known_samples(path, identifiers, context.samples)
            context.ledger.explain(_LAYER, _LAYER, path.name)
            tables.append(table.reset_index(names="line").assign(file=labels[path]))
    if not tables:
        raise UserError(f"{source.path[0]} has a header and no variants. Check that it was saved or downloaded whole.")
    return pd.concat(tables, ignore_index=True)


def _places(variants: pd.DataFrame) -> pd.Series:
    return variants["file"] + ", line " + variants["line"].astype(str)


def _somatic_calls(variants: pd.DataFrame, source: MutationSource, context: Context) -> pd.DataFrame:
    """Without the rows that are left out, and with each variant once, under its most severe effect."""
    reasons = variants["left_out"].copy()
    if (reasons != "").all():
        raise UserError(
            f"{source.path[0]}: every variant is left out ({listing(reasons.unique(), 3)}). To count some, name "
            "their status or flag beside the path in the study file: mutations: {path: ..., keep: [FLAG]}"
        )
    placed = variants[(reasons == "") & (variants["change"] != 0)]
    severity = pd.Index(BY_SEVERITY).get_indexer(placed["effect"])
    repeated = placed.iloc[severity.argsort(kind="stable")].duplicated(["sample", "gene", "change"])
    reasons[repeated.index[repeated]] = "the same variant is on another line"
    for reason, rows in variants[reasons != ""].groupby(reasons):
        context.ledger.record(_LAYER, "variant", _places(rows), "dropped", str(reason))
    calls = variants[reasons == ""]
    context.ledger.record(_LAYER, "value", _places(calls[~calls["classified"]]), "dropped", "the variant has no class")
    return calls


def _gene_names(labels: pd.Series, context: Context) -> pd.Series:
    genes = {label: "" if is_spreadsheet_date(label) else context.genes(label) for label in labels.unique()}
    renamed = (f"{label} -> {name}" for label, name in genes.items() if name and name.upper() != label.upper())
    context.ledger.record(_LAYER, "feature", renamed, "renamed", "to the gene's usual name")
    unnamed = (label for label, name in genes.items() if not name)
    context.ledger.record(_LAYER, "feature", unnamed, "dropped", "the label names no gene")
    return labels.map(genes)


def _panels(
    source: MutationSource, samples: pd.DataFrame, variants: pd.DataFrame, context: Context
) -> tuple[pd.Series, dict[str, set[str]]]:
    """Each sample's panel (empty for an exome), and each panel's genes."""
    panel, genes = declared_panels(source, _LAYER, samples.index, context)
    for name in sorted(set(panel) - {""} - genes.keys()):
        genes[name] = set(variants["gene"][variants["sample"].map(panel) == name])
        reason = "its genes are not given, so only those with a variant in its samples count as assayed"
        context.ledger.record(_LAYER, "panel", [name], "inferred", reason)
    return panel, genes


def _spectrum(substitutions: pd.DataFrame, samples: pd.Index, source: MutationSource, context: Context) -> pd.DataFrame:
    contradicted = substitutions["context"] == ""
    if contradicted.mean() > _MOST_CONTRADICTED:
        raise UserError(
            f"{(source.genome or source.path)[0]}: the sequence contradicts {contradicted.mean():.0%} of the reference "
            "alleles. Give the genome build that the variants were called on."
        )
    lines = _places(substitutions[contradicted])
    context.ledger.record(_LAYER, "value", lines, "not used", "for signatures: the context contradicts the allele")
    counts = substitutions[["sample", "context"]].value_counts().unstack(fill_value=0)
    return counts.reindex(index=samples, columns=CONTEXTS, fill_value=0).astype(np.int32)


def align_mutations(source: MutationSource, context: Context, *, with_spectrum: bool) -> AlignedLayer:
    """A sample counts as sequenced if it has any row, even a silent or filtered one, or is on the `sequenced` list."""
    variants = _read_files(source, context, with_spectrum)
    identifiers = variants["sample"].unique().tolist()
    require_known_samples(source.path[0], identifiers, context.samples)
    picked = context.samples.pick_replicates(identifiers, _LAYER, context.ledger)
    kept = {identifier.upper(): sample for sample, identifier in picked.items()}
    names = {
        name: found.name for name in identifiers if (found := context.samples.identify(name)) == kept.get(name.upper())
    }
    listed = {context.samples.identify(name): name for path in source.sequenced or [] for name in read_sequenced(path)}
    samples = sample_axis([listed | picked], _LAYER, context.ledger)

    variants = variants.assign(sample=variants["sample"].map(names), gene=_gene_names(variants["gene"], context))
    variants = variants[variants["sample"].notna()]
    first_files = variants.drop_duplicates("sample").set_index("sample")["file"]
    samples["source"] = first_files.reindex(samples.index, fill_value=variants["file"].iloc[0])
    # A row that is left out still shows that its gene was assayed.
    assayed = variants.loc[variants["gene"] != "", ["sample", "gene"]]
    samples["panel"], panels = _panels(source, samples, assayed, context)
    genes = pd.Index(sorted(set(assayed["gene"].unique()).union(*panels.values())))
    variants = _somatic_calls(variants, source, context)
    # One change in two overlapping genes is one substitution.
    substitutions = variants[variants["context"].notna()]
    substitutions = substitutions[(substitutions["position"] == 0) | ~substitutions.duplicated(["sample", "change"])]
    variants = variants[variants["gene"] != ""]
    cells = genes.get_indexer(variants["gene"]), samples.index.get_indexer(variants["sample"])
    altering = (~variants["effect"].isin(HARMLESS)).to_numpy(np.int32)
    counts = sparse.csr_array((altering, cells), shape=(len(genes), len(samples)))
    samples["variants"] = counts.sum(axis=0)
    spectrum = _spectrum(substitutions, samples.index, source, context) if len(substitutions) else None

    def read_block(block: slice) -> np.ndarray:
        return (counts[block].toarray() > 0).astype(np.float32)

    layer = AlignedLayer(samples, genes.tolist(), read_block, spectrum=spectrum, variants=variants)
    return missing_off_panel(layer, samples["panel"], panels)
