"""One offline HTML page from a run's finished steps."""

import base64
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hnsc_dist.contracts.wording import ALPHA
from hnsc_dist.report.blocks import Block, Heading, Picture, Table, format_cell, table_record


@dataclass(frozen=True)
class Part:
    """One method on one cancer."""

    method: str
    title: str
    status: str
    reason: str
    findings: list[dict[str, Any]]
    blocks: list[dict[str, Any]]
    note: str
    """Which run it is from, unless from this one."""


@dataclass(frozen=True)
class Chapter:
    """One cancer, or all of them pooled."""

    name: str
    pooled: bool
    parts: list[Part]
    comparison: list[dict[str, Any]]


def record_blocks(blocks: Iterable[Block], save_figure: Callable[[str, bytes], str]) -> list[dict[str, Any]]:
    """Blocks as plain data. `save_figure` stores a drawing under a name and returns its path."""
    from hnsc_dist.report.figures.style import as_svg

    records = []
    for block in blocks:
        if isinstance(block, Table):
            records += [table_record(block)] if len(block.rows) else []
        elif isinstance(block, Picture):
            records.append(
                {"type": "picture", "caption": block.caption, "file": save_figure(block.name, as_svg(block.draw))}
            )
        else:
            records.append({"type": "heading" if isinstance(block, Heading) else "text", "text": block.text})
    return records


def render_page(*, figures: Mapping[str, bytes], **content: Any) -> str:
    def embed(path: str) -> str:
        # Inside an image element, an SVG can run no script and load nothing.
        return "data:image/svg+xml;base64," + base64.b64encode(figures[path]).decode()

    environment = Environment(loader=PackageLoader("hnsc_dist.report", "."), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"embed": embed, "cell": format_cell}
    return environment.get_template("page.html").render(content, alpha=ALPHA)
