"""The parts that a report section is made of. They are stored as JSON, so a reused step needs no redrawing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Table:
    caption: str
    rows: pd.DataFrame
    most: int = 20


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    draw: Callable[[], Any]


Block = Heading | Text | Table | Picture
_LONGEST_CELL = 90
_LONGEST_WORD = 56


def format_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        size = abs(float(value))
        return format(value, ".1e" if 0 < size < 0.001 else ",.0f" if size >= 100 else ".3g")
    text = str(value)
    # Text without spaces cannot wrap.
    most = _LONGEST_CELL if " " in text else _LONGEST_WORD
    return text if len(text) <= most else text[: most - 1] + "…"


def table_record(table: Table) -> dict[str, Any]:
    shown = table.rows.head(table.most)
    return {
        "type": "table",
        "caption": table.caption,
        "columns": [str(name).replace("_", " ") for name in shown.columns],
        "numeric": [kind.kind in "iuf" for kind in shown.dtypes],
        "rows": [[format_cell(cell) for cell in row] for row in shown.itertuples(index=False)],
        "hidden": len(table.rows) - len(shown),
    }
