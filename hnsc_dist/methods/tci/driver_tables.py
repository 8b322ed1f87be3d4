"""A cohort's drivers and targets, as tables and a sentence."""

from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import counted
from hnsc_dist.errors import listing
from hnsc_dist.methods.tci.events import KINDS
from hnsc_dist.methods.tci.pooling import POOLED
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.methods.tci.signatures import Fitted

_FIRST_COLUMNS = [
    "driver",
    "cancers",
    "q",
    "altered",
    *KINDS,
    "calls",
    "call_rate",
    "targets",
    "raises",
    "lowers",
    "evidence",
]
_TABLES = (
    "candidates",
    "targets",
    "biclusters",
    "enrichment",
    "calls",
    "paper_calls",
    "causes",
    "carriers",
    "patients",
    "left_out",
)


@dataclass(frozen=True, repr=False)
class Discovery(Result):
    method = "tci"

    candidates: pd.DataFrame
    """Every tested gene and locus, strongest first, with `selected` true for the drivers."""
    targets: pd.DataFrame
    biclusters: pd.DataFrame
    enrichment: pd.DataFrame
    calls: pd.DataFrame
    """Which driver drives which tumor."""
    paper_calls: pd.DataFrame
    """The same by the paper's rule, for any SGA."""
    causes: pd.DataFrame
    """Where a driver is the most probable cause of one of its targets, with TCI's posterior."""
    carriers: pd.DataFrame
    """Who has which driver altered. The `code` adds 1 for mutated, 2 for amplified and 4 for deleted."""
    patients: pd.DataFrame
    left_out: pd.DataFrame
    signatures: dict[str, Fitted]
    settings: Settings

    @property
    def names(self) -> pd.Index:
        return pd.Index(self.candidates["driver"][self.candidates["selected"]], dtype=object)

    @property
    def by_paper(self) -> bool:
        return self.settings.selection == "call_rate"

    def alterations(self, patients: pd.Index) -> pd.DataFrame:
        """Patient by driver, in codes."""
        codes = self.carriers.pivot(index="patient", columns="driver", values="code")
        return codes.reindex(index=patients, columns=self.names).fillna(0).astype(np.int8)

    def drivers_among(self, patients: pd.Index) -> pd.DataFrame:
        """The drivers and their evidence, with counts among these patients."""
        table = self.candidates[self.candidates["selected"]].drop(columns=["selected", "kinds"]).reset_index(drop=True)
        codes = self.alterations(patients).to_numpy(np.int8)

        def rows_each(rows: pd.DataFrame) -> np.ndarray:
            return rows["driver"].value_counts().reindex(table["driver"], fill_value=0).to_numpy()

        table["altered"] = (codes > 0).sum(axis=0)
        for name, code in KINDS.items():
            table[name] = (codes & code > 0).sum(axis=0)
        table["calls"] = rows_each(self.calls[self.calls["patient"].isin(patients)])
        table["call_rate"] = table["calls"] / table["altered"]
        if len(patients) < len(self.patients):
            table["paper_calls"] = rows_each(self.paper_calls[self.paper_calls["patient"].isin(patients)])
            table["paper_call_rate"] = table["paper_calls"] / table["altered"]
        table["targets"] = rows_each(self.targets)
        table["raises"] = rows_each(self.targets[self.targets["correlation"] > 0])
        table["lowers"] = rows_each(self.targets[self.targets["correlation"] < 0])
        first = [name for name in _FIRST_COLUMNS if name in table]
        return table[[*first, *table.columns.drop(first)]]

    @property
    def drivers(self) -> pd.DataFrame:
        return self.drivers_among(pd.Index(self.patients["patient"]))

    @property
    def share_altered(self) -> pd.DataFrame:
        """Driver by cancer."""
        cancers = self.patients.set_index("patient")["cancer"]
        return (self.alterations(cancers.index) > 0).groupby(cancers).mean().T

    @property
    def rule(self) -> str:
        return (
            "by the paper's call-rate rule"
            if self.by_paper
            else f"at a false discovery rate of {self.settings.fdr:.0%}"
        )

    def _named(self) -> str:
        drivers = self.drivers
        mutated = drivers["mutated"] > drivers["altered"] / 2
        groups = {
            "Mostly mutated": drivers["driver"][mutated],
            "Mostly amplified or deleted": drivers["driver"][~mutated],
        }
        if "cancers" in drivers:
            groups["Revealed only by pooling"] = drivers["driver"][drivers["cancers"] == POOLED]
        return " ".join(f"{kind}: {listing(names, 10)}." for kind, names in groups.items() if len(names))

    @property
    def findings(self) -> list[Finding]:
        tumors, cancers = f"{len(self.patients):,} tumors", self.patients["cancer"].nunique()
        rule = f"{self.rule} in each cancer" if cancers > 1 and not self.by_paper else self.rule
        if self.names.empty:
            claim = f"No alteration is a driver {rule}, of {len(self.candidates):,} tested in {tumors}."
        else:
            claim = f"TCI finds {counted(len(self.names), 'driver')} in {tumors} {rule}. {self._named()}"
        # The least q-value is Simes's p-value for "no alteration is a driver", in each cancer and in their pool.
        p = self.candidates["q"].min() * (cancers + 1 if cancers > 1 else 1)
        return [Finding(claim, nan if pd.isna(p) else min(float(p), 1.0))]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"drivers": self.drivers} | {name: getattr(self, name) for name in _TABLES}
