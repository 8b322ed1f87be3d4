"""Gene panels. A gene off a sample's panel was not assayed, whatever a file puts in its place."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hnsc_dist.cube.sources import AlignedLayer, Context
from hnsc_dist.errors import UserError
from hnsc_dist.readers.panels import is_panel, read_panel_matrix, read_panels
from hnsc_dist.readers.study import PanelSource


def declared_panels(
    source: PanelSource, layer: str, samples: pd.Index, context: Context
) -> tuple[pd.Series, dict[str, set[str]]]:
    """Each sample's panel (empty for an exome), and the genes of those panels whose files are given."""
    defined = {name: set(map(context.genes, genes)) - {""} for name, genes in read_panels(source.panels or []).items()}
    if source.panel or source.panel_matrix:
        default = source.panel if source.panel and is_panel(source.panel) else ""
    elif len(defined) > 1:
        raise UserError(f"The study has several panels. Say which sample has which, with {layer}.panel_matrix.")
    else:
        default = next(iter(defined), "")
    given = read_panel_matrix(source.panel_matrix or [], layer)
    named = {context.samples.identify(name).name: panel for name, panel in given.items()}
    panel = pd.Series(named, dtype=object).reindex(samples, fill_value=default)
    return panel, {name: defined[name] for name in sorted(set(panel) & defined.keys())}


def missing_off_panel(layer: AlignedLayer, panel: pd.Series, genes: dict[str, set[str]]) -> AlignedLayer:
    """A call other than 0 stands, since something was seen."""
    features = pd.Index(layer.features)
    off_panel = [(~features.isin(assayed), (panel == name).to_numpy()) for name, assayed in genes.items()]

    def read_block(block: slice) -> np.ndarray:
        calls = layer.read_block(block)
        for off, members in off_panel:
            calls[np.outer(off[block], members) & (calls == 0)] = np.nan
        return calls

    return replace(layer, read_block=read_block)


def copy_number_on_panels(layer: AlignedLayer, source: PanelSource, context: Context) -> AlignedLayer:
    panel, genes = declared_panels(source, "copy_number", layer.samples.index, context)
    reason = "its genes are not given, so the calls stand as they are"
    context.ledger.record("copy_number", "panel", sorted(set(panel) - {""} - genes.keys()), "not used", reason)
    return missing_off_panel(layer, panel, genes)
