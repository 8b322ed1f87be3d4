"""What can be said of a gene without knowing the method."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from hnsc_dist.annotation.gene_profile import GeneProfile
from hnsc_dist.annotation.landscape import CLASSES
from hnsc_dist.contracts.wording import ALPHA, format_p
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.report.blocks import Picture, Table
from hnsc_dist.report.explain.facts import About, Fact, Tables, rows_with
from hnsc_dist.report.wording import in_prose
from hnsc_dist.stats.covariates import in_words

_CLASS_WORDS = {"several": "with several variants"}
_OFTEN = 0.03
_SELDOM = f"It is altered in under {_OFTEN:.0%} of the tumors that were assayed."
_GIVEN = {"mutation": "Carriers of a mutation have", "expression": "Each standard deviation of its expression has"}


def _alterations(row: pd.Series) -> str:
    parts = []
    if row["sequenced"]:
        classes = [
            f"{row[name]:,} {_CLASS_WORDS.get(name, name)}"
            for name in CLASSES
            if row[name] and name != "other mutation"
        ]
        detail = ", ".join(classes) + (f"; {row['hotspot']}" if row["hotspot"] else "")
        share = f"{row['mutated'] / row['sequenced']:.0%}" + (f": {detail}" if detail else "")
        parts.append(f"mutated in {row['mutated']:,} of {row['sequenced']:,} tumors ({share})")
    if row["with copy number"] and not row["amplified"] + row["deleted"]:
        parts.append("never amplified or deeply deleted")
    elif row["with copy number"]:
        parts.append(
            f"amplified in {row['amplified']:,} and deeply deleted in {row['deleted']:,} of {row['with copy number']:,}"
        )
    return f"It is {'; '.join(parts)}." if parts else "It was not assayed for mutations or copy number."


def _survival(row: pd.Series, covariates: list[str]) -> str:
    adjusted = f", given {in_words(covariates)}" if covariates else ""
    verdict = "" if row["q"] <= ALPHA else ": no detectable effect"
    return (
        f"{_GIVEN[row['of']]} a hazard ratio of {row['hazard_ratio']:.2f} for {endpoint_title(row['endpoint'])}"
        f"{adjusted} (95% interval {row['low']:.2f} to {row['high']:.2f}; q = {format_p(row['q'])}){verdict}."
    )


def profile_facts(profile: GeneProfile) -> Iterator[tuple[str, Fact]]:
    from hnsc_dist.report.figures.survival import kaplan_meier

    counts = profile.alterations
    shares = (counts["mutated"] / counts["sequenced"]).fillna(0)
    shares += ((counts["amplified"] + counts["deleted"]) / counts["with copy number"]).fillna(0)
    for place, cancer in enumerate(shares.sort_values(ascending=False, kind="stable").index):
        table = Table("Tumors with each kind of alteration.", counts.loc[[cancer]].reset_index(drop=True))
        text = _alterations(counts.loc[cancer]) if place == 0 or shares[cancer] >= _OFTEN else _SELDOM
        yield str(cancer), Fact(About.ALTERATIONS, text, table)
    caption = "Cox models of its mutation, and of its expression by standard deviation. q is corrected for these rows."
    for _, row in profile.survival.iterrows():
        table = Table(caption, row.drop("cancer").to_frame().T.infer_objects())
        # Among many cancers, only an effect is worth a sentence.
        text = (
            _survival(row, profile.covariates[row["cancer"]])
            if len(profile.alterations) == 1 or row["q"] <= ALPHA
            else ""
        )
        yield row["cancer"], Fact(About.SURVIVAL, text, table)
    for (cancer, split), survival in profile.curves.items():
        draw = partial(kaplan_meier, survival, label=endpoint_title(profile.endpoint).capitalize())
        yield cancer, Fact(About.SURVIVAL, shown=Picture(split, f"Survival by the gene's {split}, not adjusted.", draw))


def group_facts(tables: Tables, gene: str, title: str) -> Iterator[Fact]:
    """From the tables that describe any method's groups."""
    markers, events = rows_with(tables, "markers", "gene", gene), tables.get("events", pd.DataFrame())
    parts = [f"its expression marks group {in_prose(markers['group'].astype(str))}"] if len(markers) else []
    for kind in ("mutated", "amplified", "deleted") if "event" in events else ():
        for row in events[events["event"] == f"{gene} {kind}"].itertuples():
            parts.append(
                f"it is {kind} in {row.in_group:.0%} of group {row.group}, and in {row.elsewhere:.0%} elsewhere"
            )
    if parts:
        yield Fact(About.GROUPS, f"{title}: {'; '.join(parts)}.")
