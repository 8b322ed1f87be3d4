from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from hnsc_dist.errors import Skipped
from hnsc_dist.methods.iwhmb import IwhmbResult
from hnsc_dist.methods.iwhmb.dependency import Dependency
from hnsc_dist.methods.iwhmb.pathway_networks import SUPPORTED
from hnsc_dist.methods.iwhmb.programs import BRIDGE_GENES, Programs
from hnsc_dist.methods.iwhmb.related import PAPER_R
from hnsc_dist.methods.iwhmb.response import BRIDGE, Responses
from hnsc_dist.report.blocks import Block, Heading, Picture, Table, Text
from hnsc_dist.report.explain.facts import About, Fact, Tables, rows_with
from hnsc_dist.report.figures import evidence, gene_context, heatmaps
from hnsc_dist.report.sections.groups import (
    description_blocks,
    enrichment_blocks,
    groups_answer,
    left_out_table,
    subtype_blocks,
    tracks,
)
from hnsc_dist.report.wording import in_prose

QUESTION = (
    "Which pathways carry each tumor's mutations, which genes' expression follows them, and do those genes predict "
    "response to immunotherapy? IWHMB is a pathway's mutation burden, with its central genes weighed more."
)
REFERENCES = (
    "Huang Y, Liu H, Liu B, et al. Quantified pathway mutations associate epithelial-mesenchymal transition and immune "
    "escape with poor prognosis and immunotherapy resistance of head and neck squamous cell carcinoma. BMC Medical "
    "Genomics 2024. doi:10.1186/s12920-024-01818-6",
)
_SETS_DRAWN, _NETWORKS_DRAWN = 50, 4
# Groups of mutations alone answer only where no other method could look.
_LAST_RANK = 20
_BURDEN_CAPTIONS = {
    "burden_response": "Total mutation burden against response.",
    "burden_survival": "Total mutation burden against survival: hazard ratios per doubling, beside the covariates.",
}


def _associations(table: pd.DataFrame, what: str, fdr: float) -> Iterator[Block]:
    if len(found := table[table["q"] <= fdr]):
        caption = (
            f"{what.capitalize()} that go with a clinical variable (q <= {fdr}, by permutation). The effect is a "
            "difference in means, or for survival a log hazard ratio per standard deviation."
        )
        yield Table(caption, found.drop(columns=["p_paper", "p"]), 10)
    elif len(table):
        yield Text(f"No {what} go with {', '.join(sorted(table['variable'].unique()))} (q <= {fdr}).")


def _programs(programs: Programs, fdr: float) -> Iterator[Block]:
    communities = programs.communities
    yield Table(
        "Communities by each method. Stability is the adjusted Rand index between seeds; the edge AUC is on "
        "held-out edges.",
        communities.quality,
    )
    strength = communities.drivers.pivot(index="set", columns="community", values="partial_r").add_prefix("community ")
    shown = strength.loc[strength.abs().max(axis=1).nlargest(12).index]
    draw = partial(heatmaps.labeled_heatmap, shown, label="Partial correlation", limits=(-0.6, 0.6), numbers=".2f")
    caption = "The gene sets that drive each community. Descriptive: its genes were chosen for following the scores."
    yield Picture("community_drivers", caption, draw)
    enrichment = programs.enrichment[programs.enrichment["of"] != BRIDGE_GENES]
    yield from enrichment_blocks(enrichment.rename(columns={"of": "community"}), "each community's genes")
    yield from _associations(programs.associations, "module scores", fdr)
    if not isinstance(programs.preservation, Skipped):
        caption = (
            "Each community in each cohort: the variation of its genes (cv), their mean correlation beside that of "
            "random genes, and how alike their correlations are to those here (stability)."
        )
        yield Table(caption, programs.preservation.drop(columns="p"))
    if bridges := programs.bridges:
        yield Table(
            "Genes near the top of both walks, against degree-matched seeds.", bridges.overlap.reset_index(), 10
        )
        yield Table(
            "Driver gene sets: they drive the community, and are rich in bridge genes.", bridges.driver_sets, 10
        )
        if len(bridges.names):
            yield from _networks(programs.networks)
            yield from _bridge_survival(programs.bridge_survival, fdr)


def _networks(edges: pd.DataFrame | Skipped) -> Iterator[Block]:
    if isinstance(edges, Skipped):
        yield Text(f"There are no networks of bridge genes: {edges}.")
        return
    networks, seen = dict[str, pd.DataFrame](), set[str]()
    for name, supported in edges[edges["support"] >= SUPPORTED].groupby("pathway", sort=False):
        # Pathways overlap, and one with next to no new gene would repeat a picture.
        genes = {*supported["gene_a"], *supported["gene_b"]}
        if len(genes - seen) > 1 and len(networks) < _NETWORKS_DRAWN:
            networks[name], seen = supported, seen | genes
    if networks:
        caption = (
            f"Bridge genes in the pathways that are rich in them. A line is an edge of at least {SUPPORTED:.0%} of the "
            "bootstrapped Bayesian networks, wider for more; orange genes rise together, blue ones oppose each other. "
            "There are no arrows, since expression across tumors cannot say which gene acts on which."
        )
        yield Picture("pathway_networks", caption, partial(gene_context.pathway_networks, networks))


def _bridge_survival(fits: pd.DataFrame | Skipped, fdr: float) -> Iterator[Block]:
    if isinstance(fits, Skipped):
        yield Text(f"There are no Cox models of the bridge genes: {fits}.")
    elif len(finite := fits.dropna(subset="hazard_ratio")):
        caption = (
            "The bridge genes with the smallest p in each layer, with 95% intervals: per standard deviation of "
            f"expression, per step of copy number, and of carriers of a mutation. Only those marked pass q <= {fdr}."
        )
        yield Picture("bridge_survival", caption, partial(gene_context.hazards_by_layer, finite, fdr))


def _dependency(found: Dependency) -> Iterator[Block]:
    yield Heading("Cell lines")
    caption = f"The genes that {found.lineage} lines need, beside other lines. Selective genes are orange."
    yield Picture("dependency", caption, partial(gene_context.dependency, found.genes, found.sets, found.lineage))
    caption = (
        "Each set's need in the lineage, and its excess over other lines, against random genes of like expression and "
        "with as many interactions. The paper's p is against all screened genes."
    )
    yield Table(caption, found.sets)
    selective = found.genes[found.genes["selective"]].drop(columns=["selective", "p"])
    yield Table("The selective genes, with the share of lines that need each.", selective.head(500), 10)


def _responses(responses: Responses) -> Iterator[Block]:
    table = responses.table
    if len(table) or responses.unsupported:
        yield Heading("Response to checkpoint inhibitors")
    if len(table):
        caption = "The bridge genes and random sets, by lasso on shared folds; published signatures as published."
        yield Picture("response", caption, partial(evidence.aucs, table, BRIDGE))
        yield Table(
            "The bridge genes in each cohort.", table[table["kind"] == BRIDGE].drop(columns=["kind", "signature"])
        )
    for place, reason in responses.unsupported.items():
        yield Text(f"Not tested in {place}: {reason}.")


def blocks(result: IwhmbResult) -> Iterator[Block]:
    scores, shown = result.burden.complete, tracks(result.clinical, result.subtypes)
    scores = scores[scores.std().nlargest(_SETS_DRAWN).index].rename(
        columns=lambda name: name.removeprefix("HALLMARK_")
    )
    order = (
        shown.assign(lead=scores.to_numpy().argmax(axis=1))
        .drop(columns="HPV")
        .sort_values([*shown.columns[:-1], "lead"])
    )
    draw = partial(heatmaps.tracked_heatmap, scores.loc[order.index], shown, label="IWHMB", limits=(-4, 4))
    yield Picture("scores", "Each tumor's mutation burden in each gene set, relative to its other sets.", draw)
    yield from _associations(result.associations, "gene sets", result.settings.fdr)
    yield from subtype_blocks(result.subtypes, endpoint=result.description.endpoint if result.description else "os")
    if result.subtypes and result.description:
        yield groups_answer(result.subtypes, result.description, "the pathways that are mutated", rank=_LAST_RANK)
        yield from description_blocks(result.description)
    if related := result.related:
        yield Heading("Genes that follow the scores")
        draw = partial(evidence.against_null, related.genes["r"], related.null, related.genes["r_in_sample"], PAPER_R)
        yield Picture("related_genes", "How well a linear SVR on the scores predicts each gene.", draw)
        yield Table("The related genes.", related.genes.loc[related.names].drop(columns="related").reset_index(), 8)
    if isinstance(result.programs, Programs):
        yield from _programs(result.programs, result.settings.fdr)
    if result.dependency:
        yield from _dependency(result.dependency)
    yield from _responses(result.responses)
    yield from (Table(_BURDEN_CAPTIONS[name], table) for name, table in result.total_burden.tables().items())
    yield left_out_table(result)


def procedure(settings: Mapping[str, Any]) -> str:
    chosen = f"out of fold, at a false discovery rate of {settings['fdr']:.0%}" if settings["held_out"] else "in-sample"
    return (
        "Each tumor's mutation burden was scored by gene set (IWHMB), with genes weighted by their centrality among "
        f"interactions that correlate by {settings['min_correlation']:g} or more; where the data allowed, genes whose "
        f"expression a linear support vector regression predicted from these scores ({chosen}) were grouped into "
        "network communities, and bridge genes were found by random walks with restart."
    )


def about_gene(tables: Tables, gene: str) -> Iterator[Fact]:
    for row in rows_with(tables, "related_genes", "gene", gene).itertuples():
        if row.related:
            yield Fact(
                About.NETWORKS, f"IWHMB: its expression follows the pathways that are mutated (r = {row.r:.2f})."
            )
    for row in rows_with(tables, "communities", "gene", gene).itertuples():
        yield Fact(About.NETWORKS, f"IWHMB: it is in community {row.community}.")
    if any(row.bridge for row in rows_with(tables, "bridge_genes", "gene", gene).itertuples()):
        yield Fact(About.NETWORKS, "IWHMB: it is a bridge gene between a community and immune genes.")
    for row in rows_with(tables, "dependency", "gene", gene).itertuples():
        needed = f"{row.in_lineage:.0%} of the lineage's cell lines need it, and {row.elsewhere:.0%} of the others"
        yield Fact(About.NETWORKS, f"In CRISPR screens, {needed}.")


def about_patient(tables: Tables, patient: str) -> Iterator[Fact]:
    for _, row in rows_with(tables, "scores", "patient", patient).iterrows():
        scores = row.drop("patient").astype(float)
        if len(highest := scores[scores > 0].nlargest(3)):
            yield Fact(About.PATHWAYS, f"Its mutations weigh most in {in_prose(highest.index)}.")
