from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from hnsc_dist.contracts.wording import format_p
from hnsc_dist.methods.casp import CaspResult
from hnsc_dist.report.blocks import Block, Heading, Picture, Table
from hnsc_dist.report.explain.facts import About, Fact, Tables, rows_with
from hnsc_dist.report.figures import graphs, heatmaps
from hnsc_dist.report.sections import groups

QUESTION = (
    "Does a branch of immune signaling split the patients by survival, and do their mutations split them further?"
)
REFERENCES = ("Immune signaling-based Cascade Propagation approach re-stratifies HNSCC patients. PMC6029246.",)
_TITLES = {"edges": "interactions", "positive": "network-positive patients"}


def blocks(result: CaspResult) -> Iterator[Block]:
    best, endpoint = result.branches.iloc[0], result.prognosis.main.endpoint
    draw = partial(graphs.tree_with_branches, result.tree, result.edges["branch"].to_numpy(), best["branch"])
    yield Picture("edge_tree", "Immune interactions, clustered by their survival-weighted expression.", draw)
    caption = (
        f"The best branches, of {result.tests} splits tested. The paper's p is the raw Cox p-value; p is how "
        "often the best branch does as well when the whole search is rerun on a permutation of survival."
    )
    yield Table(caption, result.branches.drop(columns="genes").rename(columns=_TITLES), 5)
    tracks = groups.tracks(result.clinical)
    tracks.insert(0, "network", result.status["group"])
    order = result.status.assign(level=result.edge_values.mean(axis=1)).sort_values(["group", "level"]).index
    draw = partial(
        heatmaps.tracked_heatmap, result.edge_values.loc[order], tracks, label="Edge expression (z)", limits=(-2.5, 2.5)
    )
    yield Picture("branch", f"The {best['edges']} edges of branch {best['branch']}.", draw)
    what = "the best branch's two groups, in-sample and so further apart than they would be in new patients"
    yield from groups.survival_blocks(
        result.description.survival, "survival", what, endpoint, f"Permutation p = {format_p(best['p'])}"
    )
    yield from groups.enrichment_blocks(result.enrichment, "the best branches' genes")
    yield from groups.description_blocks(result.description, tested=False)
    for status, found in result.split.items():
        yield Heading(f"Mutated subnetworks of the network-{status} group")
        yield from groups.subtype_blocks(
            found.subtypes, f"{status}_", endpoint, f"Corrected p = {format_p(result.subnetwork_p(status))}"
        )
        draw = partial(graphs.networks, {f"Subnetwork {number}": graph for number, graph in found.graphs.items()})
        yield Picture(
            f"{status}_subnetworks",
            "The genes that mark each subnetwork, joined by linker genes in gray. GraphML files are with the tables.",
            draw,
        )
    yield groups.left_out_table(result)


def procedure(settings: Mapping[str, Any]) -> str:
    return (
        f"Immune interactions were clustered into branches of at least {settings['min_branch']} by their "
        "survival-weighted expression, and the branch that best split survival was tested by repeating the search on "
        f"up to {settings['permutations']} permutations; within its groups, mutations were propagated over the "
        f"interaction network and clustered by NMF consensus ({settings['resamples']} resamples), following CasP."
    )


def about_gene(tables: Tables, gene: str) -> Iterator[Fact]:
    best = tables["branches"].iloc[0]
    if gene in best["genes"].split(","):
        yield Fact(
            About.NETWORKS, f"CasP: it is in the immune branch that best splits survival (p = {format_p(best['p'])})."
        )
    for row in rows_with(tables, "subnetwork_genes", "gene", gene).itertuples():
        yield Fact(
            About.NETWORKS, f"CasP: it marks mutated subnetwork {row.subnetwork} of the network-{row.group} tumors."
        )
