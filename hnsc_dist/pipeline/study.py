"""From what the user names, a study file or a cube, to a cube."""

from pathlib import Path

import xarray as xr

from hnsc_dist.cube.store import open_cube
from hnsc_dist.cube.write import fingerprint, write_cube
from hnsc_dist.errors import UserError
from hnsc_dist.pipeline.registry import checked_options
from hnsc_dist.readers.study import Study, read_study
from hnsc_dist.storage import Folder, Uri


def load_study(path: Uri) -> Study:
    study = read_study(Path(path))
    return study.model_copy(update={"methods": checked_options(study.methods, str(path))})


def study_or_none(source: Uri) -> Study | None:
    """The study that `source` names; None if it names a cube."""
    folder = Folder(source)
    if not folder.is_local or (folder / "zarr.json").exists():
        return None
    if (folder / "study.yaml").exists():
        return load_study(Path(source, "study.yaml"))
    if Path(source).is_dir():
        raise UserError(
            f"{source} is a folder with no study.yaml in it, and is not a cube. Name a study file or a cube."
        )
    return load_study(source)


def ingest(study: Uri, cube: Uri) -> xr.DataTree:
    """Read a study's files into a cube, and open it. An earlier cube there is replaced once the new one is whole."""
    loaded = study_or_none(study)
    if loaded is None:
        raise UserError(f"{study} is not a study file on this machine. Give the study file first, then the cube.")
    write_cube(loaded, Folder(cube), fingerprint(loaded))
    return open_cube(cube)
