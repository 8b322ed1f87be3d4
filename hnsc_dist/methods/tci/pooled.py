"""The drivers and targets of a cohort, pooled over its cancers."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import counted
from hnsc_dist.errors import listing
from hnsc_dist.methods.tci.events import AMPLIFIED, DELETED, MUTATED
from hnsc_dist.methods.tci.settings import Settings


@dataclass(frozen=True, repr=False)
class Discovery(Result):
    method = "tci"

    candidates: pd.DataFrame
    """Every tested SGA, strongest first, with `selected` true for the drivers."""
    targets: pd.DataFrame
    biclusters: pd.DataFrame
    enrichment: pd.DataFrame
    calls: pd.DataFrame
    """The SGAs that drive each tumor, whether or not they are drivers of the cohort."""
    carriers: pd.DataFrame
    """Who has which driver altered. The `code` adds 1 for mutated, 2 for amplified and 4 for deleted."""
    patients: pd.DataFrame
    left_out: pd.DataFrame
    settings: Settings

    @classmethod
    def from_tables(cls, tables: dict[str, pd.DataFrame], settings: Settings) -> "Discovery":
        return cls(*(tables[field.name] for field in fields(cls)[:-1]), settings=settings)  # type: ignore[misc]

    @property
    def names(self) -> pd.Index:
        return pd.Index(self.candidates["driver"][self.candidates["selected"]], dtype=object)

    def alterations(self, patients: pd.Index) -> pd.DataFrame:
        """Patient by driver, in codes."""
        codes = self.carriers.pivot(index="patient", columns="driver", values="code")
        return codes.reindex(index=patients, columns=self.names).fillna(0).astype(np.int8)

    def drivers_among(self, patients: pd.Index) -> pd.DataFrame:
        """The pooled drivers and q-values, with counts among these patients."""
        table = self.candidates[self.candidates["selected"]].drop(columns="selected").reset_index(drop=True)
        codes = self.alterations(patients).to_numpy(np.int8)

        def rows_each(rows: pd.DataFrame) -> np.ndarray:
            return rows["driver"].value_counts().reindex(table["driver"], fill_value=0).to_numpy()

        table["altered"] = (codes > 0).sum(axis=0)
        table["calls"] = rows_each(self.calls[self.calls["patient"].isin(patients)])
        table["call_rate"] = table["calls"] / table["altered"]
        for name, code in (("mutated", MUTATED), ("amplified", AMPLIFIED), ("deleted", DELETED)):
            table[name] = (codes & code > 0).sum(axis=0)
        return table.assign(targets=rows_each(self.targets))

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
        by_fdr = self.settings.selection == "fdr"
        return f"at a false discovery rate of {self.settings.fdr:.0%}" if by_fdr else "by the paper's call-rate rule"

    @property
    def findings(self) -> list[Finding]:
        tumors = f"{len(self.patients):,} tumors"
        if self.names.empty:
            claim = f"No alteration is a driver {self.rule}, of {len(self.candidates):,} tested in {tumors}."
        else:
            claim = (
                f"TCI finds {counted(len(self.names), 'driver')} in {tumors} {self.rule}: {listing(self.names, 10)}. "
                f"They control {counted(self.targets['target'].nunique(), 'target gene')}."
            )
        if self.settings.selection == "fdr":
            claim += f" The paper's fixed rule would name {self.candidates['paper_rule'].sum() or 'none'}."
        # The least q-value is Simes's p-value for "no alteration is a driver".
        return [Finding(claim, float(self.candidates["q"].min()))]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"drivers": self.drivers} | {field.name: getattr(self, field.name) for field in fields(self)[:-1]}
