"""Open a folder's results."""

import xarray as xr

from hnsc_dist.pipeline.files import folder_of
from hnsc_dist.pipeline.shown import Shown
from hnsc_dist.storage import Uri


def open_results(out: Uri, *, run: int | None = None) -> xr.DataTree:
    """Open the tables and arrays that a folder shows. Values are read when they are used.

    Parameters
    ----------
    out
        The folder of `run` or `predict`: a path or an ``s3://`` address.
    run
        Open them as they stood after this run. The default is the newest.

    Returns
    -------
    xarray.DataTree
        Laid out as ``/<cancer>/<method>/<table>``. Each method's attribute `run` says which run it is from.

    Examples
    --------
    >>> _ = hd.run(study, "results", methods=["iwhmb"])
    >>> hd.open_results("results")["HNSC/iwhmb/patients"].sizes["row"]
    150
    """
    shown = Shown(out, run)
    groups = {"/": xr.Dataset(attrs={"run": shown.manifest.number, "folder": shown.folder.address})}
    for record, stored in zip(shown.analyses, shown.folder.for_each(shown.groups_of, shown.analyses), strict=True):
        groups[folder_of(record.place)] = xr.Dataset(attrs={"run": record.run})
        groups |= {f"{folder_of(record.place)}/{name}": group for name, group in stored.items()}
    return xr.DataTree.from_dict(groups)
