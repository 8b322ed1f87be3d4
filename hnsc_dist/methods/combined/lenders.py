"""Which patients of another cube may lend to a cohort, and their values on the cohort's features."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import xarray as xr

import hnsc_dist
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.covariates import coding_of
from hnsc_dist.cube.batches import aligned
from hnsc_dist.cube.cohort import Cohort, all_patients, stored_patients
from hnsc_dist.cube.schema import layer_named
from hnsc_dist.cube.store import open_cube
from hnsc_dist.methods.combined.borrowing import Loan, lend
from hnsc_dist.stats.copies import copies_among
from hnsc_dist.stats.evaluation import CLINICAL
from hnsc_dist.storage import Folder

# The work grows with the cube of this.
_MOST_FEATURES = 2000


@dataclass(frozen=True)
class Borrowed:
    loans: dict[str, Loan]
    """By part. One that is worth nothing is there too."""
    endpoint: str
    barred: dict[str, str]
    """The cancers that may not lend, each with the reason."""
    namesakes: int
    """Further patients who do not lend, since one of the study has their identifier."""

    @property
    def table(self) -> pd.DataFrame:
        rows = [
            (part, len(loan.coef), loan.patients, ", ".join(loan.cancers), loan.weight)
            for part, loan in self.loans.items()
        ]
        return pd.DataFrame(rows, columns=["part", "features", "patients", "cancers", "expected_weight"])


@contextmanager
def opened(source: Cohort | xr.DataTree | str | Path) -> Iterator[Cohort]:
    if isinstance(source, Cohort):
        yield source
    elif isinstance(source, xr.DataTree):
        yield all_patients(source)
    elif not (folder := Folder(source)).is_local or (folder / "zarr.json").exists():
        yield all_patients(open_cube(source))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yield all_patients(hnsc_dist.ingest(source, Path(scratch, "cube")))


def _plain(cancer: str) -> str:
    return re.sub(r"tcga|[\W_]", "", cancer.casefold())


def _own_patients(cohort: Cohort) -> pd.DataFrame:
    """With those outside this selection and those of `validate_in`, on whom the model may be tested."""
    everyone = stored_patients(cohort.cube)
    others = [other.clinical for other in cohort.platforms.values()]
    return pd.concat([everyone[everyone["cancer"].isin(cohort.cancers)], *others])


def _cancers_of_same_people(own: pd.DataFrame, lender: pd.DataFrame) -> pd.Series:
    """By identifier. Two hospitals may both have a patient P1, so outside TCGA the follow-up must agree too."""
    days = [table.reindex(columns=["os_days"])["os_days"].astype(float).round() for table in (own, lender)]
    both = pd.concat([days[0][~own.index.duplicated()], days[1]], axis=1, join="inner", keys=["own", "lender"])
    same = both.index[both.index.str.startswith("TCGA-") | (both["own"] == both["lender"])]
    return lender["cancer"][same]


def _lent_values(lender: Cohort, layer: str, features: pd.Index) -> pd.DataFrame:
    """As z-scores within each cancer, which puts every platform on the cohort's scale."""
    values = layers.load(lender, layer, features)
    by_cancer = [patients for _, patients in values.groupby(lender.clinical["cancer"])]
    return pd.concat([layers.standardized(part) for part in by_cancer if part.notna().any(axis=None)] or [values[:0]])


def borrow(cohort: Cohort, lender: Cohort, names: list[str], endpoint: str) -> Borrowed:
    """Loans for the clinic and the layers of these `names`.

    No outcome of the cohort has a part in them, so they serve every fold.
    """
    own = _own_patients(cohort)
    own_cancers = {_plain(name) for name in own["cancer"].unique()}
    barred = dict.fromkeys(_cancers_of_same_people(own, lender.clinical), "it holds patients of this study")
    barred |= {name: "it is a cancer of this study" for name in lender.cancers if _plain(name) in own_cancers}
    allowed, namesakes = ~lender.clinical["cancer"].isin(list(barred)), lender.patients.isin(own.index)
    lender = aligned(lender.select(allowed & ~namesakes))
    cancers = lender.clinical["cancer"]

    lent, validation = {}, cohort.platforms.values()
    # In TCGA, scores of mutations and of copy number do not carry over from one cancer to another.
    measured = [name for name in names if layer_named(name).has_unit]
    for layer in [name for name in measured if name in cohort.layers and name in lender.layers]:
        values = layers.load(cohort, layer, lender.features(layer), detected=layers.DETECTED, most=_MOST_FEATURES)
        if values.shape[1]:
            lent[layer] = _lent_values(lender, layer, values.columns)
            elsewhere = (layers.load(other, layer, values.columns) for other in validation if layer in other.layers)
            for known in (values, *elsewhere):
                copies = copies_among(lent[layer], layers.standardized(known))
                barred |= dict.fromkeys(cancers[copies], "it holds tumors of this study under other names")

    endpoint = endpoint if f"{endpoint}_days" in lender.clinical else "os"
    outcome = lender.select(~cancers.isin(list(barred))).outcome(endpoint)
    covariates = coding_of(cohort).encode(lender.clinical)
    loans = {CLINICAL: lend(covariates, outcome, cancers, None)}
    loans |= {layer: lend(z, outcome, cancers, covariates) for layer, z in lent.items()}
    return Borrowed(loans, endpoint, barred, int((allowed & namesakes).sum()))
