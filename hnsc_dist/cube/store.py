"""Open a cube."""

import xarray as xr

from hnsc_dist.cube import schema
from hnsc_dist.errors import UserError
from hnsc_dist.storage import Folder, Uri, open_sealed_zarr


def open_cube(uri: Uri) -> xr.DataTree:
    """Open a cube from a path or an ``s3://`` address. Values are Dask arrays, read when they are computed."""
    folder = Folder(uri)
    remedy = "Make one with 'hnsc-dist ingest STUDY CUBE'."
    cube = open_sealed_zarr(folder, kind=schema.FORMAT, version=schema.FORMAT_VERSION, remedy=remedy)
    for name in schema.LAYERS.keys() & cube.children.keys():
        # Only the values become a Dask array: labels are small, and are read once, in this process.
        layer = cube[name].to_dataset()
        for coordinate in layer.coords.variables.values():
            coordinate.load()
        stored = layer[name].variable
        values = stored.chunk(stored.encoding["preferred_chunks"])
        # Zarr would read a lost chunk as "not assayed".
        if (lost := values.data.npartitions - len((folder / f"{name}/{name}/c").files())) > 0:
            raise UserError(f"{folder.uri}: {lost} chunk(s) of {name} are missing. Copy or ingest the cube again.")
        cube[name].dataset = layer.assign({name: values})
    return cube
