"""Open a folder's results."""

import xarray as xr

from hnsc_dist.errors import UserError
from hnsc_dist.pipeline import format_1, runs
from hnsc_dist.pipeline.files import folder_of, stored_groups
from hnsc_dist.pipeline.records import Kind, Record
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.storage import Folder, Uri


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
    folder = Folder(out)
    numbers = runs.run_numbers(folder)
    if not numbers or run not in (None, *numbers):
        raise UserError(f"{out} has no finished run{'' if run is None else f' {run}'}. Make one with 'hnsc-dist run'.")
    manifest, store = runs.read_manifest(folder, run or numbers[-1]), StepStore(folder)
    records = format_1.analyses(manifest) if manifest.version == 1 else manifest.records
    analyses = [record for record in records if record.place.kind == Kind.ANALYSIS and record.stored]

    def groups_of(record: Record) -> dict[str, xr.Dataset]:
        return format_1.stored_groups(folder, record) if manifest.version == 1 else stored_groups(store, record)

    groups = {"/": xr.Dataset(attrs={"run": manifest.number})}
    for record, stored in zip(analyses, folder.for_each(groups_of, analyses), strict=True):
        groups[folder_of(record.place)] = xr.Dataset(attrs={"run": record.run})
        groups |= {f"{folder_of(record.place)}/{name}": group for name, group in stored.items()}
    return xr.DataTree.from_dict(groups)
