"""Draft a study file from the files in a folder."""

import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import yaml

from hnsc_dist.errors import UserError
from hnsc_dist.readers.clinical import read_clinical
from hnsc_dist.readers.file_kinds import ONE_SAMPLE_EACH, Kind, kinds_of
from hnsc_dist.readers.ledger import UNDERSTOOD, Ledger
from hnsc_dist.readers.study import ClinicalSource
from hnsc_dist.storage import Folder, Uri

MAX_FILES = 50_000
_MOST_NAMED = 30
_MATRICES = ("expression", "mirna", "methylation", "copy_number")
_SCALES = {"methylation": "beta or m"} | dict.fromkeys(("expression", "mirna"), "counts, linear, log2 or zscore")
_Found = dict[str, dict[str, Kind]]
"""For each key of a study file, the files that may go there."""


def _files(folder: Path) -> Iterator[Path]:
    """Without hidden files, and without what is in cubes and runs."""
    for root, folders, names in os.walk(folder):
        is_output = "zarr.json" in names or "report.html" in names or "steps" in folders
        folders[:] = [] if is_output and Path(root) != folder else sorted(f for f in folders if f[0] != ".")
        if not is_output or Path(root) == folder:
            yield from (Path(root, name) for name in sorted(names) if not name.startswith((".", "~$")))


def _quoted(text: str) -> str:
    style = None if text.isprintable() else '"'
    return yaml.safe_dump([text], default_flow_style=True, default_style=style, width=10**6, allow_unicode=True)[1:-2]


def _comment(text: str, indent: str = "") -> list[str]:
    return [f"{indent}# {line}" for line in text.splitlines()]


def _paths(key: str, names: list[str]) -> list[str]:
    if len(names) == 1:
        return [f"  {key}: {_quoted(names[0])}"]
    return [f"  {key}:", *(f"    - {_quoted(name)}" for name in names)]


def _clinical_notes(folder: Path, names: list[str]) -> list[str]:
    """What would be read from these files, or the question that they raise."""
    ledger = Ledger()
    source = ClinicalSource.parse(names, where=str(folder), context=folder)
    try:
        read_clinical(source, None, ledger, layer_files=source.path)
    except UserError as error:
        return _comment("To settle first: " + str(error).replace(f"{folder}{os.sep}", ""), "  ")
    fields = [(name, action, reason) for _, kind, name, action, reason in ledger.entries if kind == UNDERSTOOD]
    notes = [
        f"{name}: {reason}" if action == "read" else f"{name}: not found; {reason}" for name, action, reason in fields
    ]
    notes = [note.removesuffix("; ") for note in notes]
    notes += ["To name a column, or to translate its codes:", "columns: {os_months: YOUR_COLUMN}"]
    return _comment("\n".join([*notes, "values: {os_event: {1: alive, 2: dead}}"]), "  ")


def _matrix_lines(layer: str, found: _Found) -> list[str]:
    files = found[layer]
    if one_each := [name for name, kind in files.items() if kind.values == ONE_SAMPLE_EACH]:
        sheets = list(found["sample_sheet"])
        sheet = _paths("sample_sheet", sheets) if sheets else ["  # Add the cart's sample sheet: sample_sheet: FILE"]
        return [f"{layer}:", *_paths("path", one_each), "  scale: counts", *sheet]
    best, *others = sorted(files, key=lambda name: (files[name].scale == "zscore", -files[name].columns))
    lines = [f"{layer}:", *_paths("path", [best])]
    if scale := files[best].scale:
        lines.append(f"  scale: {scale}  # A guess, since {files[best].values}. Check it: {_SCALES[layer]}.")
    for name in others[:_MOST_NAMED]:
        lines += _comment(f"Or: {name}" + (f" ({files[name].scale})" if files[name].scale else ""), "  ")
    return lines


def _from_files(folder: Path) -> list[str]:
    paths = list(islice(_files(folder), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise UserError(f"{folder} holds over {MAX_FILES:,} files. Name the folder of one study.")
    found: _Found = defaultdict(dict)
    unused = []
    for path in paths:
        name = path.relative_to(folder).as_posix()
        try:
            kinds, reason = kinds_of(path), f"{name} is not of a known kind."
        except UserError as error:
            kinds, reason = [], str(error).replace(str(path), name)
        for kind in kinds:
            found[kind.key][name] = kind
        unused += [] if kinds else [reason]
    if not found:
        raise UserError(f"{folder} holds no clinical table, matrix or mutation table. {' '.join(unused[:3])}".strip())
    lines = ["# cancer: HNSC  # for a clinical table with no column of cancers", "clinical:"]
    if clinical := list(found["clinical"]):
        lines += [*_paths("path", clinical), *_clinical_notes(folder, clinical)]
    else:
        lines.append("  path: YOUR_FILE  # None was found. It needs a row for each patient or sample.")
    for layer in _MATRICES:
        lines += _matrix_lines(layer, found) if found[layer] else []
    if found["mutations"]:
        lines += ["mutations:", *_paths("path", list(found["mutations"]))]
        lines.append("  # For a gene panel, add its file, or genes off it count as wild type: panels: FILE")
    if knowledge := [key for key in found if key.startswith("knowledge.")]:
        lines += ["knowledge:", *(line for key in knowledge for line in _paths(key.split(".")[1], list(found[key])))]
    if unused:
        more = [f"and {len(unused) - _MOST_NAMED:,} more"] * (len(unused) > _MOST_NAMED)
        lines += _comment("\n".join(["Not used:", *(f"  {reason}" for reason in unused[:_MOST_NAMED] + more)]))
    return lines


def init(folder: Uri) -> Path:
    """Write a commented study file from the files in a folder. A study file that is there is never replaced.

    Parameters
    ----------
    folder
        A local folder of data files. Its subfolders are searched too.

    Returns
    -------
    Path
        ``study.yaml`` in that folder. Its scales are guesses from the values: read it before you run it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import hnsc_dist as hd
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "patients.csv").write_text("Patient ID,OS (months),Vital status\\nP1,12,Dead\\n")
    ...     "path: patients.csv" in hd.init(folder).read_text()
    True
    """
    if not Folder(folder).is_local or not (root := Path(folder).expanduser()).is_dir():
        raise UserError(f"{folder} is not a folder on this machine. Name the folder that holds the data files.")
    if (path := root / "study.yaml").exists():
        raise UserError(f"{path} is there already. Edit it, or move it away to have another drafted.")
    lines = ["# Drafted by 'hnsc-dist init'. Check it, then: hnsc-dist run study.yaml --out results"]
    lines.append(f"name: {_quoted(root.resolve().name)}")
    if (root / "meta_study.txt").is_file():
        lines += ["cbioportal: .  # Its meta files name the layers and their scales.", "# knowledge: knowledge.yaml"]
    else:
        lines += _from_files(root)
    with path.open("x", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
    return path
