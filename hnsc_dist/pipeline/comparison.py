"""One cancer's methods side by side: every prognostic model on the shared folds, and how their groups overlap."""

from typing import Any

import numpy as np
import pandas as pd

from hnsc_dist.pipeline.files import Highlights
from hnsc_dist.pipeline.records import Record, Status
from hnsc_dist.stats.roles import Role

# A method's own choices. Its other dependencies are data, on which the methods of one cancer must agree.
_OF_THE_METHOD = {"settings", "model", "code", "libraries", "format 1"}


def differ(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether two steps' dependencies tell of other data or another seed."""
    shared = (one.keys() & other.keys()) - _OF_THE_METHOD
    return any(one[name] != other[name] for name in shared if not name.endswith(" step"))


def comparable(analyses: list[Record], current: set[str]) -> list[Record]:
    """Those made from the same data and folds as the newest. `current` are the keys of this run's steps."""
    done = [record for record in analyses if record.status == Status.DONE]
    last_run = max((record.run for record in done), default=0)
    newest = [record for record in done if record.key in current]
    newest = newest or [record for record in done if record.run == last_run]
    return [record for record in done if not any(differ(record.depends_on, new.depends_on) for new in newest)]


def accuracy_of(methods: dict[str, Highlights]) -> pd.DataFrame:
    """A method's variants stay in its section."""
    rows = [row for found in methods.values() for row in found.evaluation if row["role"] != Role.VARIANT]
    table = pd.DataFrame(rows).drop(columns="c_ties_dropped", errors="ignore")
    if table.empty:
        return table
    # Each method fits the baselines on its own patients, which its `gain` refers to. The fullest fit is the one shown.
    table = table.sort_values("patients", ascending=False, kind="stable").drop_duplicates(["model", "endpoint"])
    return table.iloc[np.lexsort((-table["c_index"], table["role"] == Role.BASELINE, table["endpoint"]))]


def groups_of(methods: dict[str, Highlights]) -> pd.DataFrame:
    return pd.DataFrame({name: found.groups for name, found in methods.items() if found.groups})
