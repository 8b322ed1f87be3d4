"""One cancer's patients as a paper's first table and figure show them."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import isnan

import pandas as pd

from hnsc_dist.annotation.landscape import Landscape, landscape
from hnsc_dist.contracts.covariates import coding_of
from hnsc_dist.cube.cohort import Cohort, stored_patients
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.cube.understood import median_follow_up
from hnsc_dist.engine import compute
from hnsc_dist.stats.cox_models import informative_covariates
from hnsc_dist.stats.evaluation import YEAR

_CHARACTERISTICS = {"age": "Age, years", "sex": "Sex", "stage": "Stage", "hpv": "HPV status", "response": "Response"}
_MOST_CODES = 6
# A picture of fewer tumors would show single patients.
_LEAST_FOR_LANDSCAPE = 10


@dataclass(frozen=True)
class Facts:
    """What the report's first sentences need."""

    patients: int
    layers: dict[str, int]
    subgroup: str
    covariates: list[str]
    endpoint: str
    followed: int
    events: int
    years_followed: float | None
    genes: int
    """With a measured expression."""
    on_panels: int
    left_out: dict[str, int]
    """Patients of the clinical table, by reason."""


@dataclass(frozen=True)
class Portrait:
    facts: Facts
    characteristics: pd.DataFrame
    clinical: pd.DataFrame
    landscape: Landscape | None


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})"


def _described(values: pd.Series) -> Iterator[tuple[str, str]]:
    known = values.dropna()
    if known.dtype.kind in "iuf" and known.nunique() > _MOST_CODES:
        low, median, high = (
            f"{value:,.4g}" if value < 1000 else f"{value:,.0f}" for value in known.quantile([0.25, 0.5, 0.75])
        )
        yield "median (quartiles)", f"{median} ({low} to {high})"
    else:
        for level, count in known.value_counts().sort_index().items():
            yield f"{level:g}" if isinstance(level, float) else str(level), _share(count, len(values))
    if len(known) < len(values):
        yield "unknown", _share(len(values) - len(known), len(values))


def _years_followed(outcome: pd.DataFrame) -> float | None:
    days = median_follow_up(outcome)
    return None if isnan(days) else days / YEAR


def _characteristics(cohort: Cohort, covariates: list[str], burden: pd.Series) -> pd.DataFrame:
    clinical = cohort.clinical.reindex(columns=list(dict.fromkeys([*_CHARACTERISTICS, *covariates])))
    variables = clinical.rename(columns=_CHARACTERISTICS).assign(**{"Protein-altering variants": burden})
    rows = [("Patients", "", f"{len(cohort):,}")]
    for name, values in variables.dropna(axis=1, how="all").items():
        rows += [(str(name).replace("_", " "), *row) for row in _described(values)]
    for endpoint in cohort.question.endpoints or dict.fromkeys([cohort.endpoint, "pfi"]):
        if len(outcome := cohort.outcome(endpoint)):
            name, years = endpoint_title(endpoint).capitalize(), _years_followed(outcome)
            rows.append((name, "with follow-up", _share(len(outcome), len(cohort))))
            rows.append((name, "with an event", _share(outcome["event"].sum(), len(outcome))))
            rows.append((name, "median follow-up, years", f"{years:.1f}" if years else "not reached"))
    return pd.DataFrame(rows, columns=["characteristic", "level", "value"])


def _left_out(cohort: Cohort) -> dict[str, int]:
    listed = stored_patients(cohort.cube)["cancer"]
    absent = listed.index[listed.isin(cohort.cancers)].difference(cohort.patients)
    reasons = pd.Series("no usable tumor in any layer", absent, dtype=object)
    reasons[absent.isin(cohort.duplicates.index)] = "a copy of another patient"
    reasons.update(cohort.excluded["reason"])
    return {str(reason): int(count) for reason, count in reasons.value_counts().items()}


def _genes_measured(cohort: Cohort) -> int:
    """In a cube of several studies, a cancer may have only some of the genes."""
    if "expression" not in cohort.layers:
        return 0
    return int(compute(cohort.having("expression").expression.notnull().any("patient").sum())[0])


def portrait(cohort: Cohort) -> Portrait:
    outcome, coding = cohort.outcome(cohort.endpoint), coding_of(cohort)
    panels = cohort.samples_in("mutations").get("panel") if "mutations" in cohort.layers else None
    facts = Facts(
        patients=len(cohort),
        layers={name: int(cohort.assayed[name].sum()) for name in cohort.layers},
        subgroup=cohort.question.subgroup,
        covariates=list(informative_covariates(coding, cohort.clinical)),
        endpoint=cohort.endpoint,
        followed=len(outcome),
        events=int(outcome["event"].sum()),
        years_followed=_years_followed(outcome),
        genes=_genes_measured(cohort),
        on_panels=0 if panels is None else int((panels.to_numpy() != "").sum()),
        left_out=_left_out(cohort),
    )
    altered = landscape(cohort) if len(cohort) >= _LEAST_FOR_LANDSCAPE else None
    burden = altered.burden if altered else pd.Series(dtype=float)
    return Portrait(
        facts, _characteristics(cohort, coding.names, burden), cohort.clinical.dropna(axis=1, how="all"), altered
    )
