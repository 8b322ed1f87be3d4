"""Sentences on a gene or a patient, and the page that they make."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from hnsc_dist.errors import listing
from hnsc_dist.report.blocks import Picture, Table, record_blocks
from hnsc_dist.report.page import Section

Tables = Mapping[str, pd.DataFrame]


class About(StrEnum):
    """In the order of the page."""

    CLINIC = "Clinical facts"
    ALTERATIONS = "Alterations"
    DRIVERS = "Evidence as a driver"
    TARGETS = "Targets"
    PATHWAYS = "Drivers and active pathways"
    GROUPS = "Subtypes and groups"
    NETWORKS = "Networks"
    MODELS = "Models"
    SURVIVAL = "Survival"
    RISK = "Risk"


@dataclass(frozen=True)
class Fact:
    about: About
    text: str = ""
    shown: Table | Picture | None = None
    """On the page only. Tables with one caption are joined."""


def rows_with(tables: Tables, name: str, column: str, value: str) -> pd.DataFrame:
    """Empty where the result has no such table or column."""
    table = tables.get(name, pd.DataFrame())
    return table[table[column] == value] if column in table else pd.DataFrame()


def sentences(facts: Iterable[tuple[str, Fact]]) -> pd.DataFrame:
    """From facts by cancer, `about`, `cancer` and `sentence`. What holds for several cancers is said once."""
    rows = [(fact.about.value, cancer, fact.text) for cancer, fact in facts if fact.text]
    table = pd.DataFrame(rows, columns=["about", "cancer", "sentence"]).drop_duplicates()
    joined = table.groupby(["about", "sentence"], sort=False)["cancer"].agg(lambda names: listing(names, 40))
    order = {about.value: number for number, about in enumerate(About)}
    return joined.reset_index()[table.columns].sort_values(
        "about", key=lambda names: names.map(order), kind="stable", ignore_index=True
    )


def lines(table: pd.DataFrame, about: str) -> list[str]:
    """With their cancers, if there are several."""
    rows = table[table["about"] == about]
    return list(rows["cancer"] + ": " + rows["sentence"] if table["cancer"].nunique() > 1 else rows["sentence"])


def sections(facts: list[tuple[str, Fact]], save: Callable[[Picture], str]) -> Iterator[Section]:
    said = sentences(facts)
    for about in About:
        shown = [(cancer, fact.shown) for cancer, fact in facts if fact.about == about]
        by_caption: dict[str, list[pd.DataFrame]] = {}
        for cancer, block in shown:
            if isinstance(block, Table) and len(block.rows):
                by_caption.setdefault(block.caption, []).append(
                    pd.DataFrame({"cancer": cancer}, block.rows.index).join(block.rows)
                )
        tables = [Table(caption, pd.concat(parts, ignore_index=True), 15) for caption, parts in by_caption.items()]
        claims = [{"claim": line, "holds": False, "verdict": ""} for line in lines(said, about)]
        pictures = [block for _, block in shown if isinstance(block, Picture)]
        blocks = [{"type": "findings", "rows": claims}] * bool(claims) + record_blocks([*pictures, *tables], save)
        yield Section(about.name.lower(), about.value, blocks)
