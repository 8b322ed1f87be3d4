"""The numbered runs of a folder.

A run exists once its manifest, ``runs/<number>.json``, does: one create-only write, after every file that it names.
The files at the top of the folder are a copy of the newest run, for people and for other programs.
"""

import json
from typing import Any

import xarray as xr

from hnsc_dist.errors import UserError, listing
from hnsc_dist.pipeline.files import RESULTS, json_bytes, open_step_results
from hnsc_dist.pipeline.registry import METHODS
from hnsc_dist.storage import Folder, Uri

RUN_FORMAT_VERSION = 1
SUMMARY = "summary.json"
MARKER = "README.txt"
_OWN_NAMES = {"steps", "runs", "tables", "figures", "models", RESULTS, "report.html", "changes.tsv", SUMMARY}

Manifest = dict[str, Any]


def check_folder(out: Folder, command: str) -> None:
    taken = _OWN_NAMES.intersection(out.names())
    # A first run makes this folder a moment before the marker in it, and may be killed in between.
    if "steps" in taken and all(name.startswith(".") for name in (out / "steps").names()):
        taken.remove("steps")
    if taken and not (out / f"steps/{MARKER}").exists():
        raise UserError(f"{out.uri} already has {listing(sorted(taken))}, not from hnsc-dist. Choose another folder.")
    if (newest := read_manifest(out)) and newest["summary"]["command"] != command:
        raise UserError(
            f"{out.uri} holds the results of 'hnsc-dist {newest['summary']['command']}'. Choose another folder."
        )


def claim_folder(out: Folder) -> None:
    (out / f"steps/{MARKER}").write_bytes(b"The steps that this folder's hnsc-dist runs are made of.\n")


def run_numbers(out: Folder) -> list[int]:
    return sorted(int(name[:-5]) for name in (out / "runs").names() if name.endswith(".json") and name[:-5].isdigit())


def manifest_file(out: Folder, number: int) -> Folder:
    return out / f"runs/{number:06}.json"


def read_manifest(out: Folder, number: int | None = None) -> Manifest | None:
    """By default the newest."""
    numbers = run_numbers(out)
    if not numbers or (number is not None and number not in numbers):
        return None
    manifest: Manifest = json.loads(manifest_file(out, number or numbers[-1]).read_bytes())
    if manifest["format_version"] > RUN_FORMAT_VERSION:
        raise UserError(f"{out.uri} was written by a newer release of hnsc-dist. Upgrade to read it.")
    return manifest


def steps_of(manifest: Manifest | None) -> list[dict[str, Any]]:
    return list(manifest["summary"]["steps"]) if manifest else []


def publish(out: Folder, summary: dict[str, Any], files: dict[str, str]) -> Manifest:
    """`files` maps each path of the run to the step prefix that holds it."""
    while True:
        number = max(run_numbers(out), default=0) + 1
        manifest = {"format_version": RUN_FORMAT_VERSION, "summary": {"run": number, **summary}, "files": files}
        if manifest_file(out, number).create(json_bytes(manifest)):
            return manifest


def _copy_to_top(out: Folder, manifest: Manifest, shown: dict[str, str]) -> None:
    present = {f"{name}/{path}" for name in ("tables", "figures", "models", RESULTS) for path in (out / name).files()}
    present |= set(out.names())
    wanted = manifest["files"]
    outdated = [path for path, prefix in wanted.items() if shown.get(path) != prefix or path not in present]
    # Only files that some run published are removed, and that run still has them; the user's own files stay.
    if strays := present - wanted.keys() - set(out.names()):
        published = {
            path for number in run_numbers(out) for path in (read_manifest(out, number) or {}).get("files", {})
        }
        out.remove_files(sorted(strays & published))
    out.for_each(lambda path: (out / path).write_bytes((out / f"steps/{wanted[path]}/{path}").read_bytes()), outdated)
    (out / SUMMARY).write_bytes(json_bytes(manifest["summary"]))


def show_newest(out: Folder) -> None:
    """Bring the top of the folder up to date. If another run is published meanwhile, start over with that one."""
    manifest = read_manifest(out)
    assert manifest is not None
    shown: dict[str, str] = {}
    # The summary is copied last, so if it is the previous run's, that run's copy is whole and need not be made again.
    if (out / SUMMARY).exists() and json.loads((out / SUMMARY).read_bytes()).get("run") == manifest["summary"][
        "run"
    ] - 1:
        shown = (read_manifest(out, manifest["summary"]["run"] - 1) or {}).get("files", {})
    while True:
        _copy_to_top(out, manifest, shown)
        newest = read_manifest(out)
        if newest is None or newest["summary"]["run"] == manifest["summary"]["run"]:
            return
        manifest, shown = newest, {}


def open_results(out: Uri, *, run: int | None = None) -> xr.DataTree:
    """The results of a folder's newest whole run, or of an earlier one, as ``/<cancer>/<method>/<table>``."""
    folder = Folder(out)
    manifest = read_manifest(folder, run)
    if manifest is None:
        raise UserError(f"{out} has no finished run{'' if run is None else f' {run}'}. Make one with 'hnsc-dist run'.")
    groups: dict[str, xr.Dataset] = {}
    for step in steps_of(manifest):
        if step["status"] == "done" and step["step"] in METHODS:
            tree = open_step_results(folder / step["folder"])
            groups |= {node.path: node.to_dataset() for node in tree.leaves}
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs={"run": manifest["summary"]["run"]}), **groups})
