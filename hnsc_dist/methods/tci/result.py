"""What TCI found in one cohort, as tables and sentences."""

from dataclasses import dataclass

import pandas as pd
import xarray as xr

from hnsc_dist.errors import listing
from hnsc_dist.methods.base import Finding, Result
from hnsc_dist.methods.tci.pooled import Discovery
from hnsc_dist.methods.wording import counted, subtypes_sentence
from hnsc_dist.stats.subtypes import Subtypes

_COMMON = 0.05


@dataclass(frozen=True, repr=False)
class TciResult(Result):
    method = "tci"

    discovery: Discovery
    clinical: pd.DataFrame
    subtypes: Subtypes | str
    """The subtypes, or why there are none."""
    p_paper: float
    without_normals: list[str]

    @property
    def is_whole(self) -> bool:
        """Whether the drivers come from these tumors alone."""
        return len(self.clinical) == len(self.discovery.patients)

    @property
    def drivers(self) -> pd.DataFrame:
        return self.discovery.drivers_among(self.clinical.index)

    @property
    def targets(self) -> pd.DataFrame:
        return self.discovery.targets

    @property
    def calls(self) -> pd.DataFrame:
        calls = self.discovery.calls
        return calls[calls["patient"].isin(self.clinical.index)].reset_index(drop=True)

    @property
    def patients(self) -> pd.DataFrame:
        table = self.clinical[["cancer"]].assign(group="", stable=False)
        if isinstance(self.subtypes, Subtypes):
            table = table.assign(group=self.subtypes.groups, stable=self.subtypes.stable)
        calls = self.calls[self.calls["cohort_driver"]]
        table["drivers"] = calls.groupby("patient")["driver"].agg(",".join).reindex(table.index, fill_value="")
        return table.reset_index()

    def _drivers_finding(self) -> Finding:
        if self.is_whole or self.drivers.empty:
            return self.discovery.findings[0]
        drivers = self.drivers.sort_values("altered", ascending=False, kind="stable")
        common = drivers["driver"][drivers["altered"] >= _COMMON * len(self.clinical)]
        return Finding(
            f"Of {counted(len(drivers), 'driver')} found across cancers, these are altered in at least {_COMMON:.0%} "
            f"of the {len(self.clinical):,} tumors here: {listing(common, 10) or 'none'}."
        )

    @property
    def findings(self) -> list[Finding]:
        if isinstance(self.subtypes, str):
            return [self._drivers_finding(), Finding(f"There are no subtypes: {self.subtypes}.")]
        sentence = subtypes_sentence(self.subtypes, "the drivers' targets")
        return [self._drivers_finding(), Finding(sentence, self.subtypes.p, self.p_paper)]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = self.discovery.tables() if self.is_whole else {}
        tables |= {"drivers": self.drivers, "patients": self.patients, "calls": self.calls}
        if isinstance(self.subtypes, Subtypes):
            tables["stability"] = self.subtypes.evidence
        return tables

    def arrays(self) -> dict[str, xr.Dataset]:
        return {} if isinstance(self.subtypes, str) else {"consensus": self.subtypes.stored}
