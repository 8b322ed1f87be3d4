"""The account of every sample, patient, gene and value that was dropped, merged or renamed."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

COLUMNS = ["layer", "kind", "name", "action", "reason"]


@dataclass
class Ledger:
    entries: list[tuple[str, str, str, str, str]] = field(default_factory=list)

    def record(self, layer: str, kind: str, names: Iterable[object], action: str, reason: str) -> None:
        self.entries.extend((layer, kind, str(name), action, reason) for name in names)

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(dict.fromkeys(self.entries)), columns=COLUMNS, dtype=object)
