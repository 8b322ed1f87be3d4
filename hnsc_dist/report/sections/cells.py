from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from hnsc_dist.contracts.wording import ALPHA
from hnsc_dist.errors import Skipped
from hnsc_dist.methods.cells import CellsResult
from hnsc_dist.methods.cells.atlas import Atlas
from hnsc_dist.methods.cells.clones import Clones
from hnsc_dist.methods.cells.conditions import Conditions
from hnsc_dist.methods.cells.profiles import Profiles
from hnsc_dist.methods.cells.result import SETS_SHOWN
from hnsc_dist.report.blocks import Block, Heading, Picture, Table, Text
from hnsc_dist.report.explain.facts import About, Fact, Tables, rows_with
from hnsc_dist.report.figures import cells as figures
from hnsc_dist.report.figures import heatmaps
from hnsc_dist.report.sections import iwhmb
from hnsc_dist.report.sections.groups import left_out_table

QUESTION = (
    "Which cells express the gene communities and pathways, which of them can signal to each other, and what differs "
    "between the patients' conditions?"
)
REFERENCES = iwhmb.REFERENCES
_MOST_GROUPS, _MOST_ROWS = 30, 500
_PAIRS_DRAWN, _ROUTES_DRAWN = 25, 30
_GENES_EACH_WAY = 12
_DOTS = "A dot's size is the share of cells that show the gene, and its color their mean."


def about_gene(tables: Tables, gene: str) -> Iterator[Fact]:
    for row in rows_with(tables, "type_markers", "gene", gene).itertuples():
        shares = f"{row.share:.0%} of its cells show it, against {row.share_elsewhere:.0%} of the others"
        yield Fact(About.NETWORKS, f"Single cells: it marks {row.cell_type} ({shares}).")
    for end, other in (("ligand", "receptor"), ("receptor", "ligand")):
        pairs = rows_with(tables, "communication", end, gene)
        if len(pairs) and len(specific := pairs[pairs["p"] <= ALPHA]):
            best = specific.iloc[0]
            route = f"most strongly from {best['source']} to {best['target']}"
            yield Fact(About.NETWORKS, f"Single cells: it is a {end} for {best[other]}, {route}.")


def procedure(settings: Mapping[str, Any]) -> str:
    return (
        "Single-cell counts were scaled to 10,000 a cell and log-transformed, and gene sets were scored as the mean of "
        f"their genes. Cell states were {settings['states']} k-means clusters on one set's genes; ligand-receptor "
        f"pairs were found by CellPhoneDB's method in LIANA, with {settings['permutations']:,} permutations; and "
        "regulon activity was decoupler's univariate linear model."
        + (" Diffusion pseudotime was computed with Scanpy." if settings["root"] else "")
        + " Any conditions were compared on patients' means, by t-tests with a false discovery rate."
    )


def _short(name: str) -> str:
    return name.removeprefix("HALLMARK_")


def _embedding(atlas: Atlas) -> Iterator[Block]:
    cells, panels = atlas.cells, {"Cell types": atlas.cells["cell_type"]}
    if atlas.states:
        panels[f"States on {_short(atlas.states.gene_set)}"] = cells["state"]
    for name in atlas.sets.followed[: 4 - len(panels)]:
        panels[f"Score of {_short(name)}"] = atlas.scores.score[name]
    if cells["x"].notna().any():
        caption = f"The cells, placed by {atlas.embedding}. Distances between islands mean little."
        yield Picture("embedding", caption, partial(figures.embedding, cells, panels))


def _gene_dots(name: str, caption: str, dots: pd.DataFrame, labels: pd.Series) -> Iterator[Block]:
    if len(dots := dots[dots["group"].isin(labels.value_counts().index[:_MOST_GROUPS])]):
        yield Picture(name, f"{caption} {_DOTS}", partial(figures.gene_dots, dots))


def _scores(atlas: Atlas, scores: pd.DataFrame) -> Iterator[Block]:
    if scores.empty:
        return
    largest = atlas.cells["cell_type"].value_counts().index[:_MOST_GROUPS].sort_values()
    means = scores.pivot(index="gene_set", columns="cell_type", values="above_background")[largest]
    names = dict.fromkeys([*atlas.sets.followed[:SETS_SHOWN], *means.std(axis=1).sort_values(ascending=False).index])
    shown = means.loc[list(names)[: 2 * SETS_SHOWN]].rename(index=_short)
    reach = max(shown.abs().max(axis=None), 1e-6)
    draw = partial(heatmaps.labeled_heatmap, shown, label="Score above background", limits=(-reach, reach))
    caption = "The sets followed, then those that differ most between types: mean log expression above like genes'."
    yield Picture("scores", caption, draw)
    caption = "The pathways that go most with each set across cells (Spearman). Shared genes raise the correlation."
    yield Table(caption, atlas.correlations.groupby("gene_set").head(5).head(_MOST_ROWS), 10)


def _regulons(name: str, profiles: Profiles, noun: str) -> Iterator[Block]:
    if isinstance(regulons := profiles.regulons, Skipped):
        return
    activity = regulons.pivot(index="regulator", columns="group", values="activity").iloc[:, :_MOST_GROUPS]
    best = regulons[regulons["group"].isin(activity.columns)].groupby("group").head(_MOST_GROUPS // activity.shape[1])
    shown = activity.loc[best["regulator"].unique()]
    reach = max(shown.abs().max(axis=None), 1e-6)
    caption = f"The regulators whose known targets stand out most in each {noun}. Descriptive only."
    yield Picture(name, caption, partial(heatmaps.labeled_heatmap, shown, label="Activity, t", limits=(-reach, reach)))


def _states(atlas: Atlas) -> Iterator[Block]:
    if not atlas.states or atlas.state_profiles is None or atlas.state_genes is None:
        return
    yield Heading(f"States on {atlas.states.gene_set}")
    yield from _gene_dots("states", "The set's genes in each state.", atlas.state_genes, atlas.cells["state"])
    jaccard = atlas.states.overlap.pivot(index="cell_type", columns="state", values="jaccard").fillna(0)
    draw = partial(heatmaps.labeled_heatmap, jaccard.head(_MOST_GROUPS), label="Jaccard index", limits=(0, 1))
    yield Picture("state_overlap", "How far each state holds the same cells as each type.", draw)
    markers = atlas.state_profiles.markers.groupby("group")["gene"].agg(lambda genes: ", ".join(genes[:10]))
    yield Table("Each state's markers, among all genes.", markers.rename_axis("state").reset_index(name="markers"))
    yield from _regulons("state_regulons", atlas.state_profiles, "state")


def _trajectory(atlas: Atlas) -> Iterator[Block]:
    if isinstance(found := atlas.trajectory, Skipped):
        return
    strongest = found.scores["rho"].abs().sort_values(ascending=False).index
    names = list(dict.fromkeys([*strongest[strongest.isin(atlas.sets.followed)][:3], *strongest]))[:5]
    genes = pd.concat([found.genes.head(_GENES_EACH_WAY), found.genes.tail(_GENES_EACH_WAY)]).drop(columns="rho")
    scores = found.scores.loc[names].drop(columns="rho").rename(index=_short)
    yield Heading("Trajectory")
    caption = (
        f"Diffusion pseudotime from {found.root}, with the scores and genes that change most along it. It orders "
        "cells by likeness, and is no evidence that one type turns into another."
    )
    yield Picture("trajectory", caption, partial(figures.trajectory, found.diffusion, scores, genes))


def _communication(name: str, pairs: pd.DataFrame | Skipped, groups: str) -> Iterator[Block]:
    if isinstance(pairs, Skipped) or not (pairs["p"] <= ALPHA).any():
        return
    marks = (pairs["gene_sets"] != "").map({True: " *", False: ""})
    pairs = pairs.assign(
        pair=pairs["ligand"] + " - " + pairs["receptor"] + marks, between=pairs["source"] + " to " + pairs["target"]
    )
    specific, names = pairs[pairs["p"] <= ALPHA], sorted({*pairs["source"], *pairs["target"]})
    counts = pd.crosstab(specific["source"], specific["target"]).reindex(index=names, columns=names, fill_value=0)
    caption = (
        f"Ligand-receptor pairs between {groups} (p <= {ALPHA}). Expression shows a chance to signal, not a signal."
    )
    yield Picture(name, caption, partial(figures.communication_map, counts))
    # Half of the rows are kept for pairs of the sets followed.
    marked = specific["pair"][specific["gene_sets"] != ""].unique()[: _PAIRS_DRAWN // 2]
    chosen = specific[specific["pair"].isin(list(dict.fromkeys([*marked, *specific["pair"]]))[:_PAIRS_DRAWN])]
    routes = list(dict.fromkeys([*chosen.drop_duplicates("pair")["between"], *chosen["between"]]))[:_ROUTES_DRAWN]
    shown = pairs[pairs["pair"].isin(chosen["pair"]) & pairs["between"].isin(routes)]
    caption = f"The strongest pairs between {groups}. An asterisk marks one with a gene of a community or followed set."
    yield Picture(f"{name}_pairs", caption, partial(figures.pair_dots, shown))


def _clones(clones: Clones) -> Iterator[Block]:
    yield Heading("T-cell clones")
    groups = clones.groups.dropna()
    groups = groups[groups["by"].duplicated(keep=False)].head(_MOST_GROUPS)
    caption = "The share of each sample's T cells in small and in large clones."
    if len(groups):
        caption += " Then the diversity of groups; bars of one color count equally many cells, and can be compared."
    yield Picture("clones", caption, partial(figures.clones, clones.sizes, groups))
    yield Table("Clones by state, type and condition, pooled over patients. Descriptive only.", clones.groups)


def _conditions(conditions: Conditions) -> Iterator[Block]:
    yield Heading("Conditions")
    caption = "The strongest differences of each kind. A point is a patient, and a line their mean."
    yield Picture("conditions", caption, partial(figures.conditions, conditions.strongest, conditions.tests))
    caption = (
        "The condition against the rest. p has the patient as its unit. p paper has the cell, and is too small "
        "wherever patients differ from each other for other reasons."
    )
    yield Table(caption, conditions.tests.head(_MOST_ROWS).drop(columns="q_paper"), 10)


def blocks(result: CellsResult) -> Iterator[Block]:
    if atlas := result.atlas:
        yield from _embedding(atlas)
        yield from _gene_dots("markers", "Each type's markers.", atlas.types.dots, atlas.cells["cell_type"])
        if atlas.clusters is not None:
            yield Table("Each cluster's type, and the share of its cells that show a set's markers.", atlas.clusters)
        yield from _scores(atlas, result.scores)
        yield from _regulons("regulons", atlas.types, "cell type")
        if isinstance(atlas.types.regulons, Skipped):
            yield Text(f"There is no regulon activity: {atlas.types.regulons}.")
        yield from _states(atlas)
        yield from _trajectory(atlas)
        if signals := [
            *_communication("communication", atlas.communication, "cell types"),
            *_communication("state_communication", atlas.state_communication, "states"),
        ]:
            yield from (Heading("Communication"), *signals)
    if result.clones:
        yield from _clones(result.clones)
    if result.conditions:
        yield from _conditions(result.conditions)
    yield left_out_table(result)
