"""What every section shows about a set of groups."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from hnsc_dist.annotation.describe import FDR, Description
from hnsc_dist.contracts.wording import counted, format_p
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import Skipped
from hnsc_dist.report.blocks import Answer, Block, Picture, Table, Text, Topic
from hnsc_dist.report.figures import evidence, heatmaps
from hnsc_dist.report.figures.survival import kaplan_meier
from hnsc_dist.report.wording import in_prose
from hnsc_dist.stats import stability
from hnsc_dist.stats.subtypes import ARTIFACT, Subtypes
from hnsc_dist.stats.survival import GroupSurvival

_EVIDENCE = "k chosen grade smallest recurrence valley p_valley p_crossing follows".split()
_MOST_GROUPS_NAMED = 5
# Any method's supported groups come before another's lack of them.
_RANK_OF_NO_SUBTYPES = 10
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
        label = endpoint_title(endpoint).capitalize()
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
    grades = subtypes.evidence[_EVIDENCE]
    yield Table(
        "The evidence for each number of groups, which never includes survival. Groups along a continuum are found "
        f"again in separate halves of the cohort (a recurrence of {stability.MIN_RECURRENCE:.2f} or more). Distinct "
        f"groups also have few tumors between them (a valley of {stability.MIN_VALLEY:.2f} or more). The p-values "
        "compare that with simulated cohorts that have no subtypes.",
        grades if grades["follows"].any() else grades.drop(columns="follows"),
    )


def description_pictures(description: Description) -> Iterator[Block]:
    yield from survival_blocks(description.survival, "survival", "the groups", description.endpoint)
    distinct = description.events.drop_duplicates(["group", "in_group", "elsewhere"])
    if len(top := distinct.groupby("group").head(5).sort_values("group", kind="stable")):
        yield Picture("events", "The alterations most enriched in each group.", partial(evidence.enriched, top))


def _trait(description: Description, group: object) -> str:
    """What tells the group best: HPV, else a mutation that most of it has, else its marker genes."""
    hpv = description.clinical[(description.clinical["variable"] == "hpv") & (description.clinical["q"] <= FDR)]
    for shown, percent in hpv[["shown", f"group {group}"]].to_numpy() if len(hpv) else ():
        share = pd.to_numeric(str(percent).rstrip("%"), errors="coerce")
        if (positive := share if shown == "positive" else 100 - share) > 50:
            return f"{positive:.0f}% HPV-positive"
    events = description.events[description.events["group"] == group]
    for row in events[events["event"].str.endswith(" mutated")].head(1).itertuples():
        if row.in_group > 2 * row.elsewhere and row.in_group > 0.3:
            return f"{row.event} in {row.in_group:.0%}"
    markers = description.markers["gene"][description.markers["group"] == group]
    return f"high in {in_prose(markers[:2])}" if len(markers) else ""


def groups_answer(
    subtypes: Subtypes, description: Description, basis: str, *, rank: int, p: float | None = None, given: str = ""
) -> Answer:
    """`p` is that of the finding on their survival, if not the log-rank test's, and `given` what it is adjusted for."""
    if subtypes.grade not in (stability.DISTINCT, stability.CONTINUUM):
        why = f": the groups only follow {subtypes.follows}" if subtypes.grade == ARTIFACT else ""
        text = f"By {basis}, the tumors form no reproducible subtypes{why}"
        return Answer(Topic.GROUPS, text, "none", subtypes.grade, rank + _RANK_OF_NO_SUBTYPES)
    sizes = subtypes.groups.value_counts().sort_index()
    traits = [_trait(description, group) if subtypes.k <= _MOST_GROUPS_NAMED else "" for group in sizes.index]
    counts = [counted(sizes.iloc[0], "patient"), *(f"{size:,}" for size in sizes.iloc[1:])]
    named = in_prose(f"{count} ({trait})" if trait else count for count, trait in zip(counts, traits, strict=True))
    kind = "distinct subtypes" if subtypes.stable else "reproducible groups along a continuum"
    p = subtypes.p if p is None else p
    return Answer(
        Topic.GROUPS,
        f"By {basis}, there are {subtypes.k} {kind}: {named}",
        brief=f"{subtypes.k},\N{NO-BREAK SPACE}{subtypes.grade}",
        grade=subtypes.grade,
        rank=rank,
        picture="survival",
        p=None if pd.isna(p) else float(p),
        compared=f"{f'given {given}, ' if given else ''}their {endpoint_title(description.endpoint)}",
    )
