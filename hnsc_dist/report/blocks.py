"""The parts that a report section is made of. They are stored as JSON, so a reused step needs no redrawing."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from hnsc_dist.report.glossary import column_title

Stored = dict[str, Any]
"""A block as plain data, with its kind under ``type``."""


@dataclass(frozen=True)
class Heading:
    text: str
    folded: bool = False
    """What follows, up to the next heading, stays closed until the reader opens it."""


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Table:
    """Shown whole, unless its rows are patients: a report names none."""

    caption: str
    rows: pd.DataFrame
    most: int = 10
    """Rows in view at a time."""
    links: Sequence[str] = ()
    """Where each row's first cell leads."""


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    draw: Callable[[], Any]


class Topic(StrEnum):
    DRIVERS = "drivers"
    GROUPS = "groups"


@dataclass(frozen=True)
class Answer:
    """One sentence for the first screen. Of a cancer's answers on a topic, that of the lowest `rank` is shown."""

    topic: Topic
    text: str
    """Without a full stop."""
    brief: str = ""
    """The same in a few words, for the table of cancers."""
    grade: str = ""
    """Of groups."""
    rank: int = 0
    picture: str = ""
    """The name of the section's figure that shows it."""
    p: float | None = None
    """That of the finding on the groups' survival. The sentence goes on to say whether it holds after correction."""
    compared: str = ""
    """What that finding compares, as "their overall survival"."""


Block = Heading | Text | Table | Picture | Answer
_IDENTIFIERS = {"patient", "sample", "cell", "copy_of"}
_ESTIMATE = re.compile(r"-?[\d.]+\s\(-?[\d.]+\sto\s-?[\d.]+\)")


def format_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        size = abs(float(value))
        return format(value, ".1e" if 0 < size < 0.001 else ",.0f" if size >= 100 else ".3g")
    return str(value)


def _sorting_values(column: pd.Series, shown: list[str]) -> list[str] | None:
    """For numbers, and for estimates with their intervals. None for text."""
    if column.dtype.kind in "iuf":
        return [f"{value:.8g}" if text else "" for value, text in zip(column.tolist(), shown, strict=True)]
    if any(shown) and all(_ESTIMATE.fullmatch(text) for text in shown if text):
        return shown
    return None


def table_record(table: Table) -> Stored:
    if _IDENTIFIERS.intersection(table.rows.columns):
        return {"type": "text", "text": f"{table.caption} That table names patients, so it is only under tables/."}
    columns = [column for _, column in table.rows.infer_objects().items()]
    shown = [list(map(format_cell, column.tolist())) for column in columns]
    return {
        "type": "table",
        "caption": table.caption,
        "columns": [column_title(str(name)) for name in table.rows.columns],
        "rows": list(zip(*shown, strict=True)),
        "values": [_sorting_values(column, texts) for column, texts in zip(columns, shown, strict=True)],
        "most": table.most,
        "links": list(table.links),
    }


def record_blocks(blocks: Iterable[Block], save: Callable[[Picture], str] = lambda picture: "") -> list[Stored]:
    """`save` stores a picture, and returns the path of its SVG."""
    records = []
    for block in blocks:
        if isinstance(block, Table):
            records += [table_record(block)] if len(block.rows) else []
        elif isinstance(block, Picture):
            records.append({"type": "picture", "caption": block.caption, "file": save(block)})
        else:
            records.append({"type": type(block).__name__.lower(), **asdict(block)})
    return records


def picture_named(records: Iterable[Stored], name: str) -> list[Stored]:
    return [record for record in records if record["type"] == "picture" and record["file"].endswith(f"/{name}.svg")]
