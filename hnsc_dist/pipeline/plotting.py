"""Any one of the report's figures, for a notebook or a paper."""

from collections.abc import Iterable
from typing import Any

import xarray as xr

from hnsc_dist.annotation.describe import Description
from hnsc_dist.contracts.result import Result
from hnsc_dist.errors import UserError, listing, suggest
from hnsc_dist.report.blocks import Block, Picture
from hnsc_dist.report.sections import blocks_of
from hnsc_dist.storage import Uri

_NARROWEST, _WIDEST = 70, 500


def check_width(width: float | None) -> None:
    if width is not None and not _NARROWEST <= width <= _WIDEST:
        raise UserError(
            f"The width is in millimeters, from {_NARROWEST} to {_WIDEST}, such as 85 or 180; not {width:g}."
        )


def _stored_blocks(out: Uri, folder: str, run: int | None = None) -> list[Block]:
    """Of a folder under ``figures/``."""
    from hnsc_dist.pipeline import rendering
    from hnsc_dist.pipeline.comparison import comparable
    from hnsc_dist.pipeline.files import folder_of, stored_result
    from hnsc_dist.pipeline.records import Kind, Place
    from hnsc_dist.pipeline.registry import TITLES
    from hnsc_dist.pipeline.report_jobs import in_order
    from hnsc_dist.pipeline.shown import Shown
    from hnsc_dist.report.cohort import portrait_blocks

    shown = Shown(out, run)
    shown.require_drawable()
    analyses = {folder_of(record.place): record for record in shown.analyses}
    cancers = {folder_of(Place(Kind.COHORT, record.place.scope)): record.place.scope for record in shown.analyses}
    if folder in analyses:
        if not analyses[folder].section:
            raise UserError(f"{folder} is of format 1, and has only its SVG files under figures/. Run it again.")
        return blocks_of(stored_result(shown.store, analyses[folder]))
    if folder not in cancers:
        raise UserError(f"{out} has no figures of '{folder}'. {suggest(folder, [*cancers, *analyses])}")
    described = shown.records.get(Place(Kind.COHORT, cancers[folder]))
    blocks = list(portrait_blocks(rendering.stored_portrait(shown.store, described))) if described else []
    compared = comparable(in_order(record for record in shown.analyses if record.place.scope == cancers[folder]), set())
    return blocks + list(rendering.Comparison(compared, TITLES, shown.store).blocks())


def _blocks(source: object, name: str | None) -> tuple[Iterable[Block], str | None]:
    """With the figure's own name, without its folder."""
    from hnsc_dist.report.sections.groups import description_pictures

    if isinstance(source, Result):
        return blocks_of(source), name
    if isinstance(source, Description):
        return description_pictures(source), name
    path = (name or "").removesuffix(".svg").removeprefix("figures/")
    if isinstance(source, xr.DataTree) and "folder" in source.root.attrs:
        folder, _, own = f"{source.path.strip('/')}/{path}".lstrip("/").rpartition("/")
        return _stored_blocks(source.root.attrs["folder"], folder, source.root.attrs["run"]), own
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        folder, _, own = path.rpartition("/")
        return _stored_blocks(str(source), folder), own
    raise UserError(f"plot takes a result, a description or a run's folder, not a {type(source).__name__}.")


def plot(
    source: Result | Description | xr.DataTree | Uri, name: str | None = None, *, width: float | None = None
) -> Any:
    """Draw one figure as the report shows it. Saved as SVG or PDF, its text stays text.

    Parameters
    ----------
    source
        What a method's `run`, a model's `predict` or `describe_groups` returned; or a run's folder, or any part of it
        from `open_results`.
    name
        The figure's name; by default the first. For a folder, its path under ``figures/``, as ``"HNSC/oncoplot"``.
    width
        In millimeters. By default a figure is 85 or 180 wide, as suits it; at any width its text keeps its size.

    Returns
    -------
    matplotlib.figure.Figure
        Not shown, and not saved.

    Examples
    --------
    >>> hd.plot(hd.iwhmb.run(cohort), "scores", width=85).savefig("scores.pdf")
    >>> hd.plot(hd.describe_groups(cohort, cohort.clinical["sex"])).savefig("survival.png")
    """
    from hnsc_dist.report.figures.style import styled

    check_width(width)
    blocks, name = _blocks(source, name)
    pictures = {block.name: block for block in blocks if isinstance(block, Picture)}
    if not pictures:
        raise UserError(f"This result has no figure. {source.findings[0].claim if isinstance(source, Result) else ''}")
    if name and name not in pictures:
        raise UserError(f"This result has no figure '{name}'. It has: {listing(pictures, 30)}.")
    return styled(pictures[name or next(iter(pictures))].draw, width)
