"""What TCI found in one cohort, as tables and sentences."""

from dataclasses import dataclass
from math import nan

import pandas as pd
import xarray as xr

from hnsc_dist.annotation.describe import FDR, Description
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import counted, groups_sentence
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Skipped, Unsupported, UserError, listing
from hnsc_dist.methods.tci.comparison import TARGET_DEGS, Comparison
from hnsc_dist.methods.tci.driver_tables import Discovery
from hnsc_dist.methods.tci.events import KINDS
from hnsc_dist.methods.tci.model import TciModel
from hnsc_dist.stats.subtypes import Subtypes

_COMMON = 0.05


@dataclass(frozen=True)
class Consequences:
    """All that follows from the drivers' targets in one cancer."""

    model: TciModel
    assigned: pd.DataFrame
    subtypes: Subtypes | Skipped
    description: Description | None
    activation: pd.DataFrame
    checks: pd.DataFrame
    without_alteration: pd.DataFrame
    comparison: Comparison

    def activation_finding(self) -> Finding:
        trusted = self.checks["driver"][self.checks["flag"] == ""]
        claim = (
            f"For {len(trusted)} of {counted(len(self.checks), 'driver')}, expression also shows when the pathway is "
            "active without the alteration"
        )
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
        if self.subtypes and self.description:
            tables |= {"stability": self.subtypes.evidence, **self.description.tables()}
        return tables | self.comparison.tables()


@dataclass(frozen=True, repr=False)
class TciResult(Result):
    method = "tci"

    discovery: Discovery
    cohort: Cohort
    consequences: Consequences | Skipped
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

    def _rows_here(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["patient"].isin(self.cohort.patients)].reset_index(drop=True)

    @property
    def calls(self) -> pd.DataFrame:
        """Which driver drives which tumor."""
        return self._rows_here(self.discovery.calls)

    @property
    def subtypes(self) -> Subtypes | Skipped:
        return self.consequences if isinstance(self.consequences, Skipped) else self.consequences.subtypes

    def _required(self) -> Consequences:
        if not self.consequences:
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
        """One tumor's altered drivers, with a row for each target of which TCI finds one the most probable cause."""
        if patient not in self.cohort.patients:
            known = listing(self.cohort.patients)
            raise UserError(f"'{patient}' is not among the patients with the layers that TCI needs: {known}.")
        found, driving = self.discovery, self.patients.set_index("patient")["drivers"][patient].split(",")
        altered = found.carriers[found.carriers["patient"] == patient]
        table = pd.DataFrame(
            {
                "driver": altered["driver"],
                "alteration": [
                    ", ".join(kind for kind, bit in KINDS.items() if code & bit) for code in altered["code"]
                ],
                "drives_tumor": altered["driver"].isin(driving),
                "driver_q": altered["driver"].map(found.candidates.set_index("driver")["q"]),
            }
        )
        causes = found.causes[found.causes["patient"] == patient].drop(columns="patient")
        cancer = self.cohort.within(self.cohort.clinical["cancer"][patient])
        z = layers.standardized(layers.load(cancer, "expression", causes["target"])).loc[patient]
        causes = causes.assign(z=z[causes["target"]].to_numpy()).merge(
            self.targets[["driver", "target", "log_bayes_factor"]]
        )
        order = ["driver_q", "driver", "log_bayes_factor"]
        return table.merge(causes, how="left").sort_values(order, ascending=[True, True, False], ignore_index=True)

    @property
    def patients(self) -> pd.DataFrame:
        table = self.cohort.clinical[["cancer"]].assign(group="", stable=False, drivers="")
        if self.subtypes:
            table = table.assign(group=self.subtypes.groups, stable=self.subtypes.stable)
        if not self.discovery.by_paper:
            table["drivers"] = self.calls.groupby("patient")["driver"].agg(",".join).reindex(table.index, fill_value="")
        elif self.consequences:
            table["drivers"] = self.consequences.assigned["drivers"]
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
        if not self.subtypes:
            found.append(Finding(f"There are no subtypes: {self.subtypes}."))
        else:
            papers = self._required().comparison.subtypings.get(TARGET_DEGS)
            claim, description = groups_sentence(self.subtypes, "the drivers' targets"), self._required().description
            found.append(
                Finding(
                    f"{claim} {description.survival_sentence}" if description else claim,
                    self.subtypes.p,
                    papers.p if papers else nan,
                )
            )
        return [*found, self.consequences.activation_finding()] if self.consequences else found

    def saved_model(self) -> TciModel | None:
        return self.consequences.model if self.consequences else None

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = self.discovery.tables() if self.is_whole else {}
        tables |= {"drivers": self.drivers, "patients": self.patients, "calls": self.calls}
        tables |= {name: self._rows_here(getattr(self.discovery, name)) for name in ("paper_calls", "causes")}
        return tables | self.consequences.tables() if self.consequences else tables

    def arrays(self) -> dict[str, xr.Dataset]:
        return {"consensus": self.subtypes.stored} if self.subtypes else {}
