"""Open a cube."""

from collections import Counter

import xarray as xr

from hnsc_dist.cube import schema
from hnsc_dist.errors import UserError
from hnsc_dist.sealed import Seal, open_sealed, require_seal
from hnsc_dist.storage import Folder, Uri


def cube_seal(folder: Folder) -> Seal:
    remedy = "Make one with 'hnsc-dist ingest STUDY CUBE'."
    return require_seal(folder, kind=schema.FORMAT, version=schema.FORMAT_VERSION, remedy=remedy)


def _layer_groups(cube: xr.DataTree) -> list[xr.DataTree]:
    named_alike = (group for group in cube.subtree if group.name in group.data_vars)
    return [group for group in named_alike if "sample" in group.variables[group.name].dims]


def open_version(folder: Folder, seal: Seal) -> xr.DataTree:
    cube = open_sealed(folder, seal)
    for group in _layer_groups(cube):
        # Only the values become a Dask array: labels are small, and are read once, in this process.
        layer = group.to_dataset()
        for coordinate in layer.coords.variables.values():
            coordinate.load()
        stored = layer[group.name].variable
        group.dataset = layer.assign({group.name: stored.chunk(stored.encoding["preferred_chunks"])})
    return cube


def require_chunks(cube: xr.DataTree, folder: Folder, seal: Seal) -> None:
    """Reading a lost chunk is an error too, but may come hours into a run."""
    stored = Counter(path.rpartition("/c/")[0] for path in seal.present(folder))
    for group in _layer_groups(cube):
        lost = group[str(group.name)].data.npartitions - stored[f"{group.path[1:]}/{group.name}"]
        if lost > 0:
            seal.require_current(folder)
            raise UserError(
                f"{folder.uri}: {lost} chunk(s) of {group.name} are missing. Copy or ingest the cube again."
            )


def open_cube(uri: Uri) -> xr.DataTree:
    """Open a cube. Values are Dask arrays, read when they are computed.

    If the cube is replaced meanwhile, reading a value that has changed is an error: open it again.

    Parameters
    ----------
    uri
        A path or an ``s3://`` address.

    Returns
    -------
    xarray.DataTree
        A group for each layer, and for the clinical data and the knowledge.

    Examples
    --------
    >>> _ = hd.ingest(study, "cube")
    >>> hd.open_cube("cube")["expression/expression"].dims
    ('sample', 'gene')
    """
    folder = Folder(uri)
    seal = cube_seal(folder)
    cube = open_version(folder, seal)
    require_chunks(cube, folder, seal)
    cube.encoding["source"] = folder.address
    return cube
