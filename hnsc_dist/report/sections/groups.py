"""What every section shows about a set of groups."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from hnsc_dist.report.blocks import Block, Picture, Table, Text
from hnsc_dist.report.figures import heatmaps
from hnsc_dist.report.figures.survival import kaplan_meier
from hnsc_dist.stats import consensus
from hnsc_dist.stats.subtypes import Subtypes
from hnsc_dist.stats.survival import GroupSurvival


def tracks(clinical: pd.DataFrame, subtypes: Subtypes | str | None = None) -> pd.DataFrame:
    shown = clinical.reindex(columns=["hpv"]).rename(columns={"hpv": "HPV"})
    if isinstance(subtypes, Subtypes):
        shown.insert(0, "group", subtypes.groups)
    return shown


def survival_blocks(survival: GroupSurvival | str, name: str, what: str) -> Iterator[Block]:
    if isinstance(survival, str):
        yield Text(f"Survival was not compared: {survival}.")
    else:
        caption = (
            f"Overall survival of {what}: {survival.patients:,} patients, {survival.events:,} deaths. Bands are "
            f"95% intervals."
        )
        yield Picture(name, caption, partial(kaplan_meier, survival))


def subtype_blocks(subtypes: Subtypes | str, prefix: str = "") -> Iterator[Block]:
    if isinstance(subtypes, str):
        yield Text(f"There are no subtypes: {subtypes}.")
        return
    verdict = (
        "These groups are stable." if subtypes.stable else "These groups are not stable: treat them as exploratory."
    )
    caption = f"How often each pair of tumors fell in one cluster. {verdict}"
    yield Picture(f"{prefix}consensus", caption, partial(heatmaps.consensus, subtypes))
    yield from survival_blocks(subtypes.survival, f"{prefix}survival", "the groups")
    yield Table(
        f"The evidence for each k, which never includes survival. Stable means ambiguity at most "
        f"{consensus.MAX_AMBIGUITY}, "
        f"separation at least {consensus.MIN_SEPARATION}, and no tiny cluster.",
        subtypes.evidence,
    )
