"""The account of every sample, patient, gene and value that was dropped, merged or renamed, and of what was read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

COLUMNS = ["layer", "kind", "name", "action", "reason"]
UNDERSTOOD = "field"
"""The kind of the entries that say what was read, and leave nothing out."""


@dataclass
class Ledger:
    entries: list[tuple[str, str, str, str, str]] = field(default_factory=list)

    def record(self, layer: str, kind: str, names: Iterable[object], action: str, reason: str) -> None:
        self.entries.extend((layer, kind, str(name), action, reason) for name in names)

    def count(self, layer: str, kind: str, names: Sequence[str], what: str, action: str, reason: str) -> None:
        """One entry for things that come by the hundred thousand, such as an array's probes."""
        if names:
            self.record(layer, kind, [f"{len(names):,} {what}, such as {names[0]}"], action, reason)

    def explain(self, layer: str, name: str, source: str, *, found: bool = True) -> None:
        """Where a field or layer was read from; for one that was not found, the likely columns."""
        self.record(layer, UNDERSTOOD, [name], "read" if found else "not found", source)

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(dict.fromkeys(self.entries)), columns=COLUMNS, dtype=object)
