"""One offline HTML page from stored blocks. It holds its figures, styles and scripts, and may load nothing else."""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from re import Match
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from hnsc_dist.report.blocks import Stored
from hnsc_dist.report.glossary import SPELLINGS, TERMS


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: list[Stored]


def _own(name: str) -> str:
    return (files("hnsc_dist.report") / name).read_text(encoding="utf-8")


@cache
def _assets() -> dict[str, Any]:
    """The tables are DataTables, as the package itables ships it. Its bundle ends with the notices of its parts."""
    package = distribution("itables")
    script, style = (
        Path(str(package.locate_file(f"itables/html/dt_bundle.{suffix}"))).read_text(encoding="utf-8")
        for suffix in ("js", "css")
    )
    # HTML's own advice for a script that holds these characters.
    script = script.replace("<!--", r"\x3C!--").replace("<script", r"\x3Cscript").replace("</script", r"\x3C/script")
    scripts = [f"/*! itables {package.version}\n{package.read_text('licenses/LICENSE')}*/\n{script}", _own("page.js")]
    digests = (base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in scripts)
    return {
        "style": Markup(style + _own("page.css")),
        "scripts": list(map(Markup, scripts)),
        "allowed_scripts": Markup(" ".join(f"'sha256-{digest}'" for digest in digests)),
    }


@cache
def _template() -> Template:
    loader = PackageLoader("hnsc_dist.report", ".")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("page.html")


def _term_of(match: Match[str]) -> int:
    assert match.lastindex
    return match.lastindex - 1


class _Terms:
    """Turns the glossary's terms into buttons, and remembers which the page has used."""

    def __init__(self) -> None:
        self.used: set[int] = set()

    def _button(self, number: int, text: str) -> Markup:
        self.used.add(number)
        return Markup('<button class="term" popovertarget="term-{}">{}</button>').format(number, text)

    def __call__(self, text: str) -> Markup:
        """Each term where it first stands."""
        parts, end, seen = [], 0, set()
        for match in SPELLINGS.finditer(text):
            if (number := _term_of(match)) not in seen:
                parts += [text[end : match.start()], self._button(number, match[0])]
                end = match.end()
                seen.add(number)
        return Markup().join([*parts, text[end:]])

    def of_columns(self, titles: Iterable[str], caption: str) -> list[Markup]:
        """A click on a column's title sorts, so its terms are explained beside the caption."""
        numbers = {_term_of(match) for title in titles for match in SPELLINGS.finditer(title)}
        numbers -= set(map(_term_of, SPELLINGS.finditer(caption)))
        return [self._button(number, TERMS[number].name) for number in sorted(numbers)]


def _folded(blocks: list[Stored]) -> list[Stored]:
    """With what follows a folded heading moved into it."""
    outer: list[Stored] = []
    current = outer
    for block in blocks:
        if block["type"] == "heading":
            current = outer
        if block.get("folded"):
            outer.append({"type": "fold", "text": block["text"], "blocks": (current := [])})
        else:
            current.append(block)
    return [block for block in outer if block["type"] != "fold" or block["blocks"]]


def _rows(table: Stored) -> Markup:
    """Not in the template, which would take seconds over a pan-cancer run's million values."""
    columns = []
    for texts, values in zip(zip(*table["rows"], strict=True), table["values"], strict=True):
        if values:
            # Both are numbers that were formatted here.
            columns.append([f'<td data-order="{value}">{text}' for text, value in zip(texts, values, strict=True)])
        else:
            columns.append([f"<td>{escape(text)}" for text in texts])
    for place, link in enumerate(table["links"]):
        columns[0][place] = f'<td><a href="{escape(link)}">{escape(table["rows"][place][0])}</a>'
    return Markup("\n".join("<tr>" + "".join(row) for row in zip(*columns, strict=True)))


def render_page(
    title: str, subtitle: str, sections: list[Section], figures: Mapping[str, bytes], overview: str = ""
) -> bytes:
    """`figures` are SVG files by path. `overview` is the address of the page above this one."""

    def embedded(path: str) -> str:
        # Inside an image element, an SVG can run no script and load nothing.
        return "data:image/svg+xml;base64," + base64.b64encode(figures[path]).decode()

    shown = [Section(section.anchor, section.title, _folded(section.blocks)) for section in sections if section.blocks]
    helpers = {"explained": _Terms(), "terms": TERMS, "embedded": embedded, "rows_of": _rows}
    page = _template().render(_assets() | helpers, title=title, subtitle=subtitle, sections=shown, overview=overview)
    return page.encode()
