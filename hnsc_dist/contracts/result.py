"""What every method's result has in common."""

import html
from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import nan
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

import hnsc_dist
from hnsc_dist.cube.cohort import Cohort

if TYPE_CHECKING:
    from hnsc_dist.contracts.model import Model


@dataclass(frozen=True)
class Finding:
    claim: str
    p: float = nan
    """Valid: held-out, or calibrated by rerunning the selection."""
    p_paper: float = nan
    """What the paper's procedure reports on the same data."""


def patients_left_out(cohort: Cohort, left_out: pd.Series | np.ndarray, reason: str) -> pd.DataFrame:
    cancers = cohort.clinical["cancer"][left_out]
    return pd.DataFrame({"kind": "patient", "name": cancers.index, "cancer": cancers.to_numpy(), "reason": reason})


def genes_left_out(genes: pd.Index, reason: str) -> pd.DataFrame:
    return pd.DataFrame({"kind": "gene", "name": genes, "cancer": "", "reason": reason})


class Result(ABC):
    @property
    @abstractmethod
    def method(self) -> str: ...

    @property
    @abstractmethod
    def findings(self) -> list[Finding]: ...

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """Each becomes a TSV file and a Zarr group. The first is the one to show."""

    def arrays(self) -> dict[str, xr.Dataset]:
        """What has more than two dimensions, and is kept in Zarr only."""
        return {}

    def files(self) -> dict[str, bytes]:
        """What goes beside the tables in a format of its own."""
        return {}

    @property
    def section(self) -> str:
        """The module of the report that shows it."""
        return self.method

    def saved_model(self) -> "Model | None":
        return None

    def plot(self, name: str | None = None, *, width: float | None = None) -> Any:
        """One of the report's figures, by default the first, as a matplotlib figure; `width` is in mm."""
        return hnsc_dist.plot(self, name, width=width)

    def __repr__(self) -> str:
        return "\n".join([f"<{type(self).__name__}>", *(finding.claim for finding in self.findings)])

    def _repr_html_(self) -> str:
        claims = "".join(f"<li>{html.escape(finding.claim)}</li>" for finding in self.findings)
        return f"<ul>{claims}</ul>" + next(iter(self.tables().values())).head(15).to_html(index=False, na_rep="")
