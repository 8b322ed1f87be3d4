"""What TCI found in one cohort, as tables and sentences."""

from dataclasses import dataclass
from math import nan

import pandas as pd
import xarray as xr

from hnsc_dist.annotation.describe import FDR, Description
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import counted, subtypes_sentence
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.methods.tci.comparison import TARGET_DEGS, Comparison
from hnsc_dist.methods.tci.model import TciModel
from hnsc_dist.methods.tci.pooled import Discovery
from hnsc_dist.stats.subtypes import Subtypes

_COMMON = 0.05


@dataclass(frozen=True)
class Consequences:
    """All that follows from the drivers' targets in one cancer."""

    model: TciModel
    assigned: pd.DataFrame
    subtypes: Subtypes | str
    description: Description | None
    activation: pd.DataFrame
    checks: pd.DataFrame
    without_alteration: pd.DataFrame
    comparison: Comparison

    def activation_finding(self) -> Finding:
        trusted = self.checks["driver"][self.checks["flag"] == ""]
        claim = f"Activation states pass their controls for {len(trusted)} of {counted(len(self.checks), 'driver')}"
        claim += f": {listing(trusted, 10)}." if len(trusted) else "."
        for row in self.without_alteration[self.without_alteration["q"] <= FDR].head(1).itertuples():
            claim += (
                f" Where it is not altered, {row.driver} looks active in {row.active_in_group:.0%} of tumors with "
                f"'{row.clinical_group}', and in {row.active_elsewhere:.0%} of the rest."
            )
        return Finding(claim)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "activation": self.activation.reset_index(),
            "activation_checks": self.checks,
            "active_without_alteration": self.without_alteration,
        }
        if isinstance(self.subtypes, Subtypes) and self.description:
            tables |= {"stability": self.subtypes.evidence, **self.description.tables()}
        return tables | self.comparison.tables()


@dataclass(frozen=True, repr=False)
class TciResult(Result):
    method = "tci"

    discovery: Discovery
    cohort: Cohort
    consequences: Consequences | str
    """Activation states and subtypes, or why there are none."""
    without_normals: list[str]

    @property
    def is_whole(self) -> bool:
        """Whether the drivers come from these tumors alone."""
        return len(self.cohort) == len(self.discovery.patients)

    @property
    def drivers(self) -> pd.DataFrame:
        return self.discovery.drivers_among(self.cohort.patients)

    @property
    def targets(self) -> pd.DataFrame:
        return self.discovery.targets

    @property
    def calls(self) -> pd.DataFrame:
        calls = self.discovery.calls
        return calls[calls["patient"].isin(self.cohort.patients)].reset_index(drop=True)

    @property
    def subtypes(self) -> Subtypes | str:
        return self.consequences if isinstance(self.consequences, str) else self.consequences.subtypes

    def _required(self) -> Consequences:
        if isinstance(self.consequences, str):
            raise Unsupported(f"There is no model, and there are no activation states: {self.consequences}.")
        return self.consequences

    @property
    def model(self) -> TciModel:
        return self._required().model

    @property
    def activation(self) -> pd.DataFrame:
        """Patient by driver: the probability that it is active."""
        return self._required().activation

    def explain(self, patient: str) -> pd.DataFrame:
        """One tumor's drivers, the targets that each accounts for, and the evidence."""
        return self.model.explain(self.cohort, patient)

    @property
    def patients(self) -> pd.DataFrame:
        table = self.cohort.clinical[["cancer"]].assign(group="", stable=False, drivers="")
        if isinstance(self.consequences, Consequences):
            table = table.assign(drivers=self.consequences.assigned["drivers"])
        if isinstance(self.subtypes, Subtypes):
            table = table.assign(group=self.subtypes.groups, stable=self.subtypes.stable)
        return table.reset_index()

    def _drivers_finding(self) -> Finding:
        if self.is_whole or self.drivers.empty:
            return self.discovery.findings[0]
        drivers = self.drivers.sort_values("altered", ascending=False, kind="stable")
        common = drivers["driver"][drivers["altered"] >= _COMMON * len(self.cohort)]
        return Finding(
            f"Of {counted(len(drivers), 'driver')} found across cancers, these are altered in at least {_COMMON:.0%} "
            f"of the {len(self.cohort):,} tumors here: {listing(common, 10) or 'none'}."
        )

    @property
    def findings(self) -> list[Finding]:
        found = [self._drivers_finding()]
        if isinstance(self.subtypes, str):
            found.append(Finding(f"There are no subtypes: {self.subtypes}."))
        else:
            papers = self._required().comparison.subtypings.get(TARGET_DEGS)
            found.append(
                Finding(
                    subtypes_sentence(self.subtypes, "the drivers' targets"),
                    self.subtypes.p,
                    papers.p if papers else nan,
                )
            )
        return found if isinstance(self.consequences, str) else [*found, self.consequences.activation_finding()]

    def saved_model(self) -> TciModel | None:
        return None if isinstance(self.consequences, str) else self.consequences.model

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = self.discovery.tables() if self.is_whole else {}
        tables |= {"drivers": self.drivers, "patients": self.patients, "calls": self.calls}
        return tables if isinstance(self.consequences, str) else tables | self.consequences.tables()

    def arrays(self) -> dict[str, xr.Dataset]:
        return {} if isinstance(self.subtypes, str) else {"consensus": self.subtypes.stored}
