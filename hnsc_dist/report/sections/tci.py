from collections.abc import Iterator
from functools import partial

import pandas as pd

from hnsc_dist.annotation.describe import FDR
from hnsc_dist.errors import listing
from hnsc_dist.methods.tci import Discovery, TciResult
from hnsc_dist.methods.tci.comparison import ACTIVATION
from hnsc_dist.methods.tci.network import signed_matrix
from hnsc_dist.methods.tci.result import Consequences
from hnsc_dist.methods.tci.targets import strongest
from hnsc_dist.report.blocks import Block, Heading, Picture, Table, Text
from hnsc_dist.report.figures import heatmaps, prognosis
from hnsc_dist.report.sections import groups
from hnsc_dist.stats.survival import GroupSurvival

_DRAWN_DRIVERS, _LISTED_DRIVERS = 30, 200
_CHECKS = (
    "Agreement is the AUC with which a driver's targets find carriers whose alteration was hidden from the fit. "
    "'Explained' is how much of the state, among unaltered tumors, is immune or stromal content, purity or HPV status, "
    "and 'agreement beyond' is what remains without those. A flagged driver is active only where altered."
)
_PAPERS_CHECKS = (
    "The EM can drift to any strong axis of expression. Agreement is the AUC with which a state tells altered from "
    "unaltered tumors; it must beat that of random targets, and of a sham alteration with targets picked for it."
)


def _driver_table(found: Discovery, drivers: pd.DataFrame) -> Iterator[Block]:
    if drivers.empty:
        yield Text(f"No alteration is a driver {found.rule}. That is a result: no threshold was loosened.")
        return
    drives = (
        "The call rate is the paper's: the share of altered tumors in which the alteration causes five or more DEGs."
        if found.by_paper
        else "An alteration drives a tumor unless that tumor's expression of its targets is more like a non-carrier's."
    )
    columns = ["driver", "cancers", "q", "altered", "mutated", "amplified", "deleted", "calls", "call_rate"]
    shown = drivers.filter([*columns, "raises", "lowers", "paper_rule", "evidence"])
    names = {"paper_rule": "passes the paper's rule", "raises": "targets raised", "lowers": "targets lowered"}
    names |= {"calls": "paper's calls"} if found.by_paper else {"calls": "tumors driven", "call_rate": "share driven"}
    if "cancers" in shown:
        shown["cancers"] = shown["cancers"].str.replace(",", ", ")
    yield Table(
        f"Drivers {found.rule}. {drives} A locus is a run of genes that are amplified or deleted together. The data "
        "cannot tell which of them acts, so its name is a guess.",
        shown.rename(columns=names),
        _LISTED_DRIVERS,
    )


def _network(found: Discovery) -> Iterator[Block]:
    if len(found.targets):
        yield Heading("What the drivers control")
        labels = {kind: rows.set_index("gene")["bicluster"] for kind, rows in found.biclusters.groupby("kind")}
        drawn = found.targets if found.by_paper else strongest(found.targets)
        draw = partial(heatmaps.biclusters, signed_matrix(drawn), labels["driver"], labels["target"])
        yield Picture("network", "The strongest targets, raised or lowered. Boxes are biclusters.", draw)
        yield from groups.enrichment_blocks(found.enrichment, "the targets")
    yield groups.left_out_table(found)


def _activation(found: Consequences, clinical: pd.DataFrame, by_paper: bool) -> Iterator[Block]:
    yield Heading("Activation states")
    if found.activation.shape[1]:
        tracks = groups.tracks(clinical, found.comparison.subtypings.get(ACTIVATION))
        flagged = found.checks["driver"][found.checks["flag"] != ""]
        states = found.activation.iloc[:, : 2 * _DRAWN_DRIVERS].rename(
            columns={name: f"{name} (flagged)" for name in flagged}
        )
        order = tracks.assign(level=states.sum(axis=1)).sort_values([*tracks.columns, "level"]).index
        draw = partial(heatmaps.tracked_heatmap, states.loc[order], tracks, label="Probability active", limits=(0, 1))
        yield Picture(
            "activation",
            "Which drivers are active in each tumor, altered or not, in groups made from these states.",
            draw,
        )
    caption = _PAPERS_CHECKS if by_paper else _CHECKS
    yield Table(caption, found.checks, _DRAWN_DRIVERS)
    caption = (
        f"Clinical groups in which a driver is more often active without being altered (q <= {FDR}). It may be the "
        f"group's own program that resembles the driver's."
    )
    yield Table(caption, found.without_alteration[found.without_alteration["q"] <= FDR].drop(columns="p"), 8)

    comparison = found.comparison
    if comparison.subtypings:
        yield Heading("The paper's comparison of subtypings")
        yield Table(
            "The same number of groups from each kind of feature. The tables describe every one in full.",
            comparison.summary,
        )
        if curves := {
            name: split.survival
            for name, split in comparison.subtypings.items()
            if isinstance(split.survival, GroupSurvival)
        }:
            yield Picture(
                "subtypings",
                "Survival of each subtyping's groups.",
                partial(prognosis.survival_grid, curves, "Overall survival"),
            )
        shown = comparison.agreement[list(comparison.subtypings)]
        draw = partial(heatmaps.labeled_heatmap, shown, label="Adjusted Rand index", limits=(0, 1), numbers=".2f")
        yield Picture(
            "agreement", "Agreement of the subtypings with each other and with the study's own labelings.", draw
        )


def blocks(result: TciResult | Discovery) -> Iterator[Block]:
    if isinstance(result, Discovery):
        yield from _driver_table(result, result.drivers)
        if len(result.names):
            shares = 100 * result.share_altered.head(2 * _DRAWN_DRIVERS)
            draw = partial(heatmaps.labeled_heatmap, shares, label="Tumors altered (%)", limits=(0, 60))
            yield Picture("drivers_by_cancer", "How often each driver is altered in each cancer.", draw)
        yield from _network(result)
        return
    if result.without_normals:
        yield Text(
            f"{listing(result.without_normals)} has too few normal samples, so a gene counts as differentially "
            "expressed where it is far from the cancer's own median. That limits TCI's causes and the paper's rule; "
            "the driver test compares tumors with each other, and needs no normals."
        )
    drivers, clinical = result.drivers[result.drivers["altered"] > 0], result.cohort.clinical
    yield from _driver_table(result.discovery, drivers)
    if len(drivers):
        codes = result.discovery.alterations(clinical.index)[drivers["driver"][:_DRAWN_DRIVERS]]
        draw = partial(heatmaps.oncoprint, codes, groups.tracks(clinical, result.subtypes))
        yield Picture("oncoprint", "Alterations of the drivers, a column for each tumor.", draw)
    yield Heading("Subtypes by the drivers' targets")
    yield from groups.subtype_blocks(result.subtypes)
    if found := result.consequences:
        if found.description:
            yield from groups.description_blocks(found.description)
        yield from _activation(found, clinical, result.discovery.by_paper)
    if result.is_whole:
        yield from _network(result.discovery)
