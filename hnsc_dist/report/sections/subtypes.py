from collections.abc import Iterator
from functools import partial

import pandas as pd

from hnsc_dist.methods.subtypes import SubtypesResult
from hnsc_dist.methods.subtypes.result import in_words
from hnsc_dist.report.blocks import Block, Picture, Table, Text
from hnsc_dist.report.figures.layers import layered_heatmap
from hnsc_dist.report.sections.groups import description_blocks, left_out_table, subtype_blocks

_MOST_LABELS = 10


def _nearest_labeling(result: SubtypesResult) -> pd.DataFrame:
    """Of the labelings with few enough labels to draw, the one that agrees best, if there is one."""
    agreement = result.description.agreement.set_index("labeling")["adjusted_rand_index"].dropna()
    drawable = agreement[result.labelings[agreement.index].nunique() <= _MOST_LABELS]
    return result.labelings[drawable.astype(float).nlargest(1).index]


def blocks(result: SubtypesResult) -> Iterator[Block]:
    groups, labeling = result.subtypes.groups, _nearest_labeling(result)
    tracks = groups.to_frame().join(result.clinical.rename(columns={"hpv": "HPV"})).join(labeling, rsuffix=" (given)")
    by_layer = result.assignment.assign(group=groups)
    order = by_layer.sort_values(["group", "clustered", "confidence"], ascending=[True, False, False]).index
    caption = (
        "The features that show each group best, in every layer. Within a group the surest tumors come first. Gray "
        "is not measured."
    )
    features = {in_words(layer): values for layer, values in result.features.items()}
    yield Picture("layers", caption, partial(layered_heatmap, features, tracks.loc[order]))
    if len(result.layers) > 1:
        yield Table(
            "What each layer contributes: its share of the weight, the share of its variance that lies between the "
            "groups, and the adjusted Rand index of the groups with those from this layer alone and without it.",
            result.layers.assign(layer=result.layers["layer"].map(in_words)),
        )
    yield from subtype_blocks(result.subtypes)
    if result.adjusted:
        caption = f"Hazard ratios for death in one Cox model, each group against group {result.adjusted.reference}."
        yield Table(caption, result.adjusted.hazard_ratios)
    yield from description_blocks(result.description, tested=not result.adjusted)
    for name, labels in labeling.items():
        counts = pd.crosstab(groups, labels).rename(columns=str).rename_axis(index="group", columns=None)
        yield Table(f"The groups against {name}.", counts.reset_index())
    yield Text("Where other methods ran, overlap.tsv and groups.tsv set their groups beside these.")
    yield left_out_table(result)
