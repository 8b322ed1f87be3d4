"""Which samples were sequenced, and on which gene panel."""

from collections.abc import Sequence
from pathlib import Path

from hnsc_dist.errors import UserError
from hnsc_dist.readers.cells import MISSING
from hnsc_dist.readers.portals import PANEL_COLUMNS
from hnsc_dist.readers.table import read_list, read_named
from hnsc_dist.readers.text import column_key, find_layout, read_properties

_SAMPLE_COLUMNS = ["sample_id", "sample"]
_WHOLE = {"wxs", "wes", "wgs", "wxs/wgs", *MISSING}


def read_sequenced(path: Path) -> list[str]:
    """A list of samples, one of cBioPortal's case lists, or a MAF that lists them in a comment."""
    if listed := read_properties(path, lines=20).get("#sequenced_samples"):
        return listed.split()
    listed = read_properties(path).get("case_list_ids")
    return read_list(path).tolist() if listed is None else [name.strip() for name in listed.split("\t") if name.strip()]


def is_panel(name: str) -> bool:
    return name.casefold() not in _WHOLE


def panel_column(path: Path, layer: str, study: str = "") -> str | None:
    """The key of the column that holds the layer's panels. Given its `study`, only that may stand before a name."""
    keys = [column_key(name) for name in find_layout(path, known_columns=_SAMPLE_COLUMNS).header]
    exact = (key for name in PANEL_COLUMNS[layer] for key in (name, column_key(f"{study} {name}")) if key in keys)
    prefixed = (key for name in PANEL_COLUMNS[layer] for key in keys if key.endswith(f"_{name}") and not study)
    return next(exact, None) or next(prefixed, None)


def read_panel_matrix(paths: Sequence[Path], layer: str) -> dict[str, str]:
    """The panel of each sample that has one. Of two files, the later decides."""
    panels: dict[str, str] = {}
    for path in paths:
        columns = {"sample": _SAMPLE_COLUMNS, "panel": [panel_column(path, layer) or "panel"]}
        panels |= {sample: panel for sample, panel in read_named(path, columns).to_numpy() if is_panel(panel)}
    return panels


def read_panels(paths: Sequence[Path]) -> dict[str, list[str]]:
    panels = {}
    for path in paths:
        if not {"stable_id", "gene_list"} <= (given := read_properties(path)).keys():
            raise UserError(f"{path}: a panel has the lines 'stable_id: NAME' and 'gene_list: GENE GENE ...'.")
        panels[given["stable_id"]] = given["gene_list"].replace(",", " ").split()
    return panels
