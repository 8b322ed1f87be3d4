"""Each method's part of the report is the module of its name here, with one function, ``blocks(result)``."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from hnsc_dist.contracts.result import Result
from hnsc_dist.errors import UserError, suggest
from hnsc_dist.report.blocks import Block, Picture


def section_module(section: str) -> str:
    """For a method without a section, the one that shows any result's tables."""
    module = f"{__name__}.{section}"
    return module if find_spec(module) else f"{__name__}.tables"


def blocks_of(result: Result) -> list[Block]:
    return list(import_module(section_module(result.section)).blocks(result))


def plot(result: Result, name: str | None = None) -> Any:
    """Draw one of a result's figures, as the report shows it.

    Parameters
    ----------
    result
        What a method's `run`, or a model's `predict`, returned.
    name
        The figure's name, as under ``figures/``. The default is the first.

    Returns
    -------
    matplotlib.figure.Figure
        Not shown, and not saved.

    Examples
    --------
    >>> hd.plot(hd.iwhmb.run(cohort), "scores").savefig("scores.pdf")
    """
    from hnsc_dist.report.figures.style import styled

    pictures = {block.name: block for block in blocks_of(result) if isinstance(block, Picture)}
    if not pictures:
        raise UserError(f"This result has no figure. {result.findings[0].claim}")
    if name is not None and name not in pictures:
        raise UserError(f"This result has no figure '{name}'. {suggest(name, pictures)}")
    return styled(pictures[name or next(iter(pictures))].draw)
