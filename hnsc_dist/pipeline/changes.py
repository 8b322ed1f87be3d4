"""What moved between two runs: drivers gained or lost, patients who changed group, and accuracy."""

from collections.abc import Iterator

import pandas as pd

from hnsc_dist.contracts.wording import counted
from hnsc_dist.pipeline.steps import Record

COLUMNS = ["cancer", "method", "change", "name", "before", "after"]
_LEAST_CHANGE_IN_C = 0.0005


def _between(old: Record, new: Record) -> Iterator[tuple[str, str, object, object]]:
    if old["status"] != new["status"]:
        yield "status", new.get("reason", ""), old["status"], new["status"]
        return
    for change, one, other in (("driver gained", new, old), ("driver lost", old, new)):
        yield from ((change, name, "", "") for name in one["drivers"] if name not in other["drivers"])
    for patient in sorted(old["groups"].keys() | new["groups"].keys()):
        before, after = old["groups"].get(patient, ""), new["groups"].get(patient, "")
        if before != after:
            yield (
                "patient " + ("changed group" if before and after else "joined" if after else "left"),
                patient,
                before,
                after,
            )
    earlier = {(row["model"], row["endpoint"]): row["c_index"] for row in old["evaluation"]}
    for row in new["evaluation"]:
        before, after = earlier.get((row["model"], row["endpoint"])), row["c_index"]
        if row["model"] == new["method"] and before and after and abs(after - before) >= _LEAST_CHANGE_IN_C:
            yield "held-out C", row["endpoint"], f"{before:.3f}", f"{after:.3f}"


def changes(earlier: list[Record], records: list[Record]) -> pd.DataFrame:
    """Empty for a folder's first run."""
    old, new = ({(own["scope"], own["method"]): own for own in run} for run in (earlier, records))
    rows: list[tuple[object, ...]] = []
    for place in {**new, **old} if old else {}:
        if place in old and place in new:
            rows += [(*place, *change) for change in _between(old[place], new[place])]
        else:
            rows.append((*place, "status", "", *(run.get(place, {}).get("status", "not run") for run in (old, new))))
    return pd.DataFrame(rows, columns=COLUMNS)


def summarized(table: pd.DataFrame) -> pd.DataFrame:
    """Patients are counted, and every other change keeps its row."""
    patients = table["change"].str.startswith("patient")
    counts = table[patients].groupby(COLUMNS[:3], sort=False).size().map(lambda size: counted(size, "patient"))
    return pd.concat([table[~patients], counts.reset_index(name="name")]).fillna("")
