"""What every section shows about a set of groups."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from hnsc_dist.annotation.describe import FDR, Description
from hnsc_dist.contracts.wording import format_p
from hnsc_dist.cube.describe import ENDPOINTS
from hnsc_dist.errors import Skipped
from hnsc_dist.report.blocks import Block, Picture, Table, Text
from hnsc_dist.report.figures import heatmaps
from hnsc_dist.report.figures.survival import kaplan_meier
from hnsc_dist.stats import stability
from hnsc_dist.stats.subtypes import ARTIFACT, Subtypes
from hnsc_dist.stats.survival import GroupSurvival

_EVIDENCE = "k chosen grade smallest recurrence valley p_valley p_crossing follows".split()
_VERDICTS = {
    stability.DISTINCT: "These groups are stable.",
    stability.CONTINUUM: "These groups are reproducible parts of a continuum, without sharp boundaries.",
    stability.NOTHING: "These groups are not stable: treat them as exploratory.",
    ARTIFACT: "These groups are no subtypes: the table below says what they follow.",
}


def tracks(clinical: pd.DataFrame, subtypes: Subtypes | Skipped | str | None = None) -> pd.DataFrame:
    shown = clinical.reindex(columns=["hpv"]).rename(columns={"hpv": "HPV"})
    if isinstance(subtypes, Subtypes):
        shown.insert(0, "group", subtypes.groups)
    return shown


def survival_blocks(
    survival: GroupSurvival | Skipped, name: str, what: str, endpoint: str = "os", test: str | None = None
) -> Iterator[Block]:
    if not isinstance(survival, GroupSurvival):
        yield Text(f"Survival was not compared: {survival}.")
    else:
        label = ENDPOINTS[endpoint].capitalize()
        caption = (
            f"{label} of {what}: {survival.patients:,} patients, {survival.events:,} events. Bands are 95% intervals."
        )
        yield Picture(name, caption, partial(kaplan_meier, survival, label=label, test=test))


def enrichment_blocks(table: pd.DataFrame, what: str) -> Iterator[Block]:
    found = table[table["q"] <= FDR]
    if len(found):
        yield Table(f"Gene sets over-represented among {what}.", found.drop(columns=["p", "genes"]), 8)
    elif len(table):
        yield Text(f"No gene set is over-represented among {what} (q <= {FDR}).")


def description_blocks(description: Description, *, tested: bool = True) -> Iterator[Block]:
    """`tested` is false for groups that were chosen by survival, which no plain log-rank test can judge."""
    if tested and pd.notna(description.p_adjusted):
        yield Text(
            f"Within HPV status, the log-rank test of these groups gives p = {format_p(description.p_adjusted)}."
        )
    yield Table(
        "Clinical variables and burdens by group, the most different first.", description.clinical.drop(columns="p"), 6
    )
    top = description.events.drop_duplicates(["group", "in_group", "elsewhere"])
    yield Table(
        f"Alterations enriched in a group (q <= {FDR}); of those with equal counts, one is shown.",
        top.drop(columns="p"),
        6,
    )
    markers = description.markers.groupby("group")["gene"].agg(lambda genes: ", ".join(genes[:10]))
    yield Table(
        "Genes expressed most distinctly in each group. Descriptive only.", markers.reset_index(name="marker genes")
    )
    yield from enrichment_blocks(description.pathways.rename(columns={"of": "group"}), "each group's marker genes")
    yield Table("Agreement with other labelings: 0 is chance and 1 is identity.", description.agreement)


def left_out_table(result: Any) -> Table:
    counts = result.left_out.groupby(["kind", "reason"], sort=False).size().reset_index(name="count")
    return Table(f"Left out. Each is named in {result.method}/left_out.tsv.", counts)


def subtype_blocks(
    subtypes: Subtypes | Skipped | str, prefix: str = "", endpoint: str = "os", test: str | None = None
) -> Iterator[Block]:
    if not isinstance(subtypes, Subtypes):
        yield Text(f"There are no subtypes: {subtypes}.")
        return
    caption = f"How often each pair of tumors fell in one cluster. {_VERDICTS[subtypes.grade]}"
    yield Picture(f"{prefix}consensus", caption, partial(heatmaps.consensus, subtypes))
    yield from survival_blocks(subtypes.survival, f"{prefix}survival", "the groups", endpoint, test)
    evidence = subtypes.evidence[_EVIDENCE]
    yield Table(
        "The evidence for each k, which never includes survival. In a reproducible division of a continuum, every "
        f"group recurs between halves of the cohort (an overlap of {stability.MIN_RECURRENCE:.2f} or more). Distinct "
        f"groups also have valleys between them ({stability.MIN_VALLEY:.2f} deep or more). The p-values set the "
        "valleys, and the links that cross between groups, against single clouds of the same shape.",
        evidence if evidence["follows"].any() else evidence.drop(columns="follows"),
    )
