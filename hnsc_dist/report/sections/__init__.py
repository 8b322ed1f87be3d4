"""Each method's part of the report is the module of its name here, with one function, ``blocks(result)``."""

from importlib import import_module
from typing import Any

from hnsc_dist.contracts.result import Result
from hnsc_dist.errors import UserError, suggest
from hnsc_dist.report.blocks import Block, Picture
from hnsc_dist.report.figures.style import styled


def blocks_of(result: Result) -> list[Block]:
    return list(import_module(f"{__name__}.{result.section}").blocks(result))


def plot(result: Result, name: str | None = None) -> Any:
    """One of a result's figures, by default the first."""
    pictures = {block.name: block for block in blocks_of(result) if isinstance(block, Picture)}
    if not pictures:
        raise UserError(f"This result has no figure. {result.findings[0].claim}")
    if name is not None and name not in pictures:
        raise UserError(f"This result has no figure '{name}'. {suggest(name, pictures)}")
    return styled(pictures[name or next(iter(pictures))].draw)
