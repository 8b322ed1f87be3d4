from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.methods.subtypes import SubtypesResult
from hnsc_dist.methods.subtypes.result import in_words
from hnsc_dist.report.blocks import Block, Picture, Table, Text
from hnsc_dist.report.figures.layers import layered_heatmap
from hnsc_dist.report.sections.groups import description_blocks, groups_answer, left_out_table, subtype_blocks
from hnsc_dist.report.wording import in_prose

QUESTION = "Which groups of tumors do all layers together show, and are they really there?"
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
    basis = "all layers together" if len(result.layers) > 1 else in_words(result.layers["layer"].iloc[0])
    p, given = (result.adjusted.p, "the clinical variables") if result.adjusted else (None, "")
    yield groups_answer(result.subtypes, result.description, basis, rank=0, p=p, given=given)
    yield from subtype_blocks(result.subtypes, endpoint=result.description.endpoint)
    if result.adjusted:
        endpoint, reference = endpoint_title(result.description.endpoint), result.adjusted.reference
        caption = f"Hazard ratios for {endpoint} in one Cox model, each group against group {reference}."
        yield Table(caption, result.adjusted.hazard_ratios)
    yield from description_blocks(result.description, tested=not result.adjusted)
    for name, labels in labeling.items():
        counts = pd.crosstab(groups, labels).rename(columns=str).rename_axis(index="group", columns=None)
        yield Table(f"The groups against {name}.", counts.reset_index())
    yield Text("Each patient's group is in patients.tsv, and beside those of the other methods in groups.tsv.")
    yield left_out_table(result)


def procedure(settings: Mapping[str, Any]) -> str:
    layers = in_prose(map(in_words, settings["layers"])) if settings["layers"] else "all layers"
    number = f"{settings['k']} groups were asked for" if settings["k"] else "the number of groups was chosen"
    return (
        f"Subtypes were sought by spectral consensus clustering ({settings['resamples']} resamples) of the principal "
        f"axes of {layers}, with up to {settings['features']:,} features each; {number} without regard to survival. "
        "Groups were called reproducible if they recurred between halves of the cohort, and distinct if density also "
        "fell between them further than in single clouds of the same shape."
    )
