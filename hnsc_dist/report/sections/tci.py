from collections.abc import Iterator
from functools import partial

import pandas as pd

from hnsc_dist.errors import listing
from hnsc_dist.methods.tci import Discovery, TciResult
from hnsc_dist.report.blocks import Block, Heading, Picture, Table, Text
from hnsc_dist.report.figures import heatmaps
from hnsc_dist.report.sections.groups import left_out_table, subtype_blocks, tracks

_DRAWN_DRIVERS = 30


def _driver_table(found: Discovery, drivers: pd.DataFrame) -> Iterator[Block]:
    if drivers.empty:
        yield Text(f"No alteration is a driver {found.rule}. That is a result: no threshold was loosened.")
        return
    shown = drivers[["driver", "q", "altered", "mutated", "amplified", "deleted", "call_rate", "paper_rule", "targets"]]
    yield Table(
        f"Drivers {found.rule}, from {found.settings.permutations} reruns on shuffled tumors. A locus is a "
        f"run of genes "
        "that are amplified or deleted together: TCI cannot tell which of them acts. The call rate is the share of "
        "altered tumors in which the alteration is itself called a driver.",
        shown.assign(genes_in_locus=drivers["locus_genes"].str.count(",") + 1),
        _DRAWN_DRIVERS,
    )


def _pooled(found: Discovery) -> Iterator[Block]:
    yield from _driver_table(found, found.drivers)
    if len(found.names):
        shares = 100 * found.share_altered.head(2 * _DRAWN_DRIVERS)
        draw = partial(heatmaps.labeled_heatmap, shares, label="Tumors altered (%)", limits=(0, 60))
        yield Picture("drivers_by_cancer", "How often each driver is altered in each cancer.", draw)
    yield left_out_table(found)


def blocks(result: TciResult | Discovery) -> Iterator[Block]:
    if isinstance(result, Discovery):
        yield from _pooled(result)
        return
    if result.without_normals:
        yield Text(
            f"{listing(result.without_normals)} has too few normal samples, so a gene counts as differentially "
            "expressed where it is far from the cancer's own median. Changes that most tumors share go unseen."
        )
    drivers = result.drivers[result.drivers["altered"] > 0]
    yield from _driver_table(result.discovery, drivers)
    if len(drivers):
        codes = result.discovery.alterations(result.clinical.index)[drivers["driver"][:_DRAWN_DRIVERS]]
        draw = partial(heatmaps.oncoprint, codes, tracks(result.clinical, result.subtypes))
        yield Picture("oncoprint", "Alterations of the drivers, a column for each tumor.", draw)
    yield Heading("Subtypes by the drivers' targets")
    yield from subtype_blocks(result.subtypes)
    if result.is_whole:
        yield left_out_table(result.discovery)
