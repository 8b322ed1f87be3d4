"""What moved between two runs: drivers gained or lost, patients who changed group, and accuracy."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from hnsc_dist.pipeline.files import Highlights
from hnsc_dist.pipeline.records import Place, Record
from hnsc_dist.pipeline.steps import Damaged, StepStore

COLUMNS = ["cancer", "method", "change", "name", "before", "after"]
_LEAST_CHANGE_IN_C = 0.0005


def _between(old: Highlights, new: Highlights, method: str) -> Iterator[tuple[str, str, object, object]]:
    for change, one, other in (("driver gained", new, old), ("driver lost", old, new)):
        yield from ((change, name, "", "") for name in one.drivers if name not in other.drivers)
    for patient in sorted(old.groups.keys() | new.groups.keys()):
        before, after = old.groups.get(patient, ""), new.groups.get(patient, "")
        if before != after:
            change = "changed group" if before and after else "joined" if after else "left"
            yield f"patient {change}", patient, before, after
    earlier = {(row["model"], row["endpoint"]): row["c_index"] for row in old.evaluation}
    for row in new.evaluation:
        was, now = earlier.get((row["model"], row["endpoint"])), row["c_index"]
        if row["model"] == method and was and now and abs(now - was) >= _LEAST_CHANGE_IN_C:
            yield "held-out C", row["endpoint"], f"{was:.3f}", f"{now:.3f}"


def changes(earlier: dict[Place, Record], analyses: list[Record], store: StepStore) -> pd.DataFrame:
    """Empty for a folder's first run."""
    rows: list[tuple[object, ...]] = []
    for new in analyses if earlier else []:
        old, (_, cancer, method) = earlier.get(new.place), new.place
        if old is None or old.status != new.status:
            rows.append((cancer, method, "status", new.reason, str(old.status) if old else "not run", str(new.status)))
        elif old.stored and old.stored != new.stored:
            with suppress(Damaged):
                moved = _between(Highlights.read(store, old), Highlights.read(store, new), method)
                rows += [(cancer, method, *change) for change in moved]
    return pd.DataFrame(rows, columns=COLUMNS)
