"""The part of the report that shows who was studied."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from hnsc_dist.annotation.portrait import Facts, Portrait
from hnsc_dist.contracts.wording import ALPHA, counted
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.report.blocks import Block, Heading, Picture, Table, Text
from hnsc_dist.report.wording import layer_title


def duplicates_note(copies: int) -> str:
    return f"Left out as a copy of another patient: {counted(copies, 'patient')}."


def _stages(facts: Facts) -> list[tuple[str, list[str]]]:
    listed = facts.patients + sum(facts.left_out.values())
    leaving = [f"{count:,}: {reason}" for reason, count in facts.left_out.items()]
    measured = [f"  {count:,} with {layer_title(name)}" for name, count in facts.layers.items()]
    unfollowed = [f"{count:,}: no follow-up"] if (count := facts.patients - facts.followed) else []
    stages = [
        (f"{counted(listed, 'patient')} in the clinical table", leaving),
        ("\n".join([f"{facts.patients:,} analyzed", *measured]), unfollowed if facts.followed else []),
    ]
    if facts.followed:
        stages.append(
            (f"{facts.followed:,} with {endpoint_title(facts.endpoint)}\n  {counted(facts.events, 'event')}", [])
        )
    return stages


def portrait_blocks(portrait: Portrait) -> Iterator[Block]:
    from hnsc_dist.report.figures import cohort as figures

    table = portrait.characteristics
    yield Table("The patients. Follow-up is by the reverse Kaplan-Meier method.", table, len(table))
    caption = "Who was left out, and why. A method that needs a layer uses the patients who have it."
    yield Picture("flow", caption, partial(figures.flow, _stages(portrait.facts)))
    if not (landscape := portrait.landscape):
        return
    yield Heading("The most altered genes")
    tracks = portrait.clinical.reindex(columns=["hpv", "stage", "sex"]).rename(columns={"hpv": "HPV"})
    caption = (
        "The most mutated genes, with their amplifications and deep deletions, under each tumor's mutation burden. "
        "Long genes are mutated often by chance, so these are not all drivers. White is not assayed."
        if landscape.burden.notna().any()
        else "The genes that are most often amplified or deeply deleted. Each stands for a whole locus."
    )
    yield Picture("oncoplot", caption, partial(figures.oncoplot, landscape, tracks))
    counts = landscape.counts
    yield Table("Tumors with each kind of alteration.", counts.loc[:, counts.astype(bool).any()])
    if len(pairs := landscape.pairs):
        genes = [gene for gene in counts["gene"] if gene in {*pairs["gene_a"], *pairs["gene_b"]}]
        caption = (
            "Genes that are mutated together or apart, as odds ratios among tumors of like mutation burden "
            f"(exact Cochran-Mantel-Haenszel test). A dot marks q <= {ALPHA}. Pairs too rare to tell are not shaded."
        )
        yield Picture("cooccurrence", caption, partial(figures.cooccurrence, pairs, genes, ALPHA))
        yield Table("The pairs with a dot, in tumors.", pairs[pairs["q"] <= ALPHA].drop(columns="p"))


def accounting_blocks(tables: Mapping[str, pd.DataFrame]) -> Iterator[Block]:
    if not tables:
        return
    yield Heading("What was read, and what was left out", folded=True)
    yield Table("Patients with a tumor in each layer.", tables["patients"])
    if copies := len(tables["duplicates"]):
        yield Text(f"{duplicates_note(copies)} They are named in tables/duplicates.tsv.")
    yield Table("The genes that each network and list shares with the layers.", tables["knowledge"])
    caption = "Left out, merged or renamed. Each is named in tables/left_out.tsv."
    yield Table(caption, tables["left_out"].drop(columns="examples"), 20)
