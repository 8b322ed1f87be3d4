"""From what the user names, a study or a cube, to a cube."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xarray as xr

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.store import open_cube
from hnsc_dist.cube.write import fingerprint, write_cube
from hnsc_dist.errors import UserError
from hnsc_dist.pipeline.reading import PinnedCube
from hnsc_dist.pipeline.registry import METHODS, checked_options
from hnsc_dist.readers.study import Study
from hnsc_dist.readers.study_file import StudySource, open_study
from hnsc_dist.storage import Folder, Uri


def source_name(source: StudySource | Cohort) -> str:
    return "The study" if isinstance(source, Mapping) else "The cohort" if isinstance(source, Cohort) else str(source)


def pinned_cohort(given: Cohort) -> PinnedCube:
    """Its cube, asked about just these patients. Every worker reads the cube for itself."""
    address = given.cube.encoding.get("source")
    if not address or not given.cube.is_root:
        raise UserError("The cohort must be of a whole cube: hd.cohort(hd.open_cube(path)).")
    if not len(given):
        raise UserError("The cohort has no patients.")
    pinned = PinnedCube.at(Folder(address), given.question)
    stored = pinned.everyone.clinical
    if not stored.reindex(given.patients).equals(given.clinical):
        raise UserError(
            f"The cohort's clinical table is not that of its cube, {address}, and a run reads the cube. Ingest the "
            "study with the changed table, or call the methods directly."
        )
    if stored["cancer"].isin(given.cancers).sum() == len(given):
        return pinned
    return PinnedCube.at(Folder(address), given.question.model_copy(update={"patients": sorted(given.patients)}))


def _with_full_paths(options: dict[str, dict[str, Any]], source: StudySource) -> dict[str, dict[str, Any]]:
    """Like any path in a study file, that of a further cube or study is relative to the file."""
    named = Path() if isinstance(source, Mapping) else Path(source).expanduser()
    folder = named if named.is_dir() else named.parent
    full = {name: dict(settings) for name, settings in options.items()}
    for name, settings in full.items():
        for key in METHODS[name].outside:
            if settings.get(key) and "://" not in str(settings[key]):
                settings[key] = str((folder / Path(str(settings[key])).expanduser()).resolve())
    return full


@contextmanager
def study_or_none(source: StudySource) -> Iterator[Study | None]:
    """The study that `source` names; None if it names a cube."""
    if not isinstance(source, Mapping) and (not (folder := Folder(source)).is_local or (folder / "zarr.json").exists()):
        yield None
        return
    with open_study(source) as study:
        options = checked_options(study.methods, source_name(source))
        yield study.model_copy(update={"methods": _with_full_paths(options, source)})


def ingest(study: StudySource, cube: Uri, *, add: bool = False) -> xr.DataTree:
    """Read a study into a cube. An earlier cube there is replaced once the new one is whole; other files stay.

    Parameters
    ----------
    study
        A study file, a cBioPortal folder or archive, or a mapping with a study file's keys, in which a pandas table
        may stand for any path.
    cube
        A path or an ``s3://`` address.
    add
        Let the study's patients join those of the cube that is there.

    Returns
    -------
    xarray.DataTree
        The new cube, opened.

    Examples
    --------
    >>> hd.cohort(hd.ingest(study, "cube")).cancers
    ['HNSC']
    """
    with study_or_none(study) as loaded:
        if loaded is None:
            raise UserError(f"{study} is not a study file on this machine. Give the study file first, then the cube.")
        write_cube(loaded, Folder(cube), fingerprint(loaded), add=add)
    return open_cube(cube)
