"""A tumor's total mutation burden, the usual marker for checkpoint inhibitors, against response and survival."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from hnsc_dist.annotation.treated import AUC_COLUMNS, THIS_COHORT, auc_row, pooled_auc, responded, treated_cohorts
from hnsc_dist.contracts.covariates import coding_of
from hnsc_dist.contracts.result import Finding
from hnsc_dist.contracts.wording import ALPHA, counted, format_p
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import Unsupported
from hnsc_dist.stats.accuracy import Z95
from hnsc_dist.stats.cox_models import cox_table
from hnsc_dist.stats.meta_analysis import random_effects

_CLINICAL_COLUMN = re.compile(r"(?i)(^|[\W_])tmb([\W_]|$)|mutation(al)?[\W_]?(load|count|burden)")
_BURDEN = "mutation burden"
_LEAST_EVENTS = 10
# These two tests come beside three others of the outcome: subtypes, gene sets and communities.
_TRIES = 5


@dataclass(frozen=True)
class TotalBurden:
    response: pd.DataFrame
    survival: pd.DataFrame
    """Both have a row a cohort. A hazard ratio is for twice the burden, beside the clinical covariates."""
    endpoint: str

    def findings(self) -> Iterator[Finding]:
        if len(self.response):
            pooled = pooled_auc(self.response)
            p = min(pooled["p"] * _TRIES, 1)
            verdict = "no detectably different" if p > ALPHA else "a higher" if pooled["auc"] > 0.5 else "a lower"
            yield Finding(
                f"Responders have {verdict} mutation burden in {counted(len(self.response), 'cohort')}: AUC "
                f"{pooled['auc']:.2f} ({pooled['low']:.2f} to {pooled['high']:.2f}; corrected p = {format_p(p)}).",
                p,
            )
        if len(self.survival):
            logs = np.log(self.survival[["hazard_ratio", "low", "high"]].astype(float))
            values, errors = logs["hazard_ratio"], (logs["high"] - logs["low"]) / (2 * Z95)
            value, se = random_effects(values, errors)[:2] if len(logs) > 1 else (values.item(), errors.item())
            p = min(2 * ndtr(-abs(value) / se) * _TRIES, 1)
            verdict = (
                "does not go detectably with" if p > ALPHA else "goes with " + ("worse" if value > 0 else "better")
            )
            ratio, low, high = np.exp(value + Z95 * se * np.array([0, -1, 1]))
            where = counted(len(logs), "treated cohort") if len(logs) > 1 else self.survival["cohort"].item()
            yield Finding(
                f"A higher mutation burden {verdict} {endpoint_title(self.endpoint)} in {where}: a hazard ratio of "
                f"{ratio:.2f} for each doubling ({low:.2f} to {high:.2f}; corrected p = {format_p(p)}).",
                p,
            )

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"burden_response": self.response, "burden_survival": self.survival}
        return {name: table for name, table in tables.items() if len(table)}


def _doublings(cohort: Cohort) -> tuple[pd.Series, str]:
    """Each patient's log2 burden, and where it is from. Raises `Unsupported` where there is none."""
    if "mutations" in cohort.layers:
        samples = cohort.samples_in("mutations")
        burden = pd.Series(np.log2(1.0 + samples["variants"].to_numpy()), samples["patient"].to_numpy().tolist())
        # A larger panel finds more variants in the same tumor.
        return burden - burden.groupby(samples["panel"].to_numpy()).transform("median"), "protein-altering variants"
    for name, column in cohort.clinical.select_dtypes("number").items():
        if _CLINICAL_COLUMN.search(name) and column.min() >= 0:
            return np.log2(1 + column.dropna()), name
    raise Unsupported("No mutation burden is known.")


def _hazard_ratio(cohort: Cohort, burden: pd.Series, endpoint: str) -> pd.DataFrame:
    """One row, or none where it cannot be estimated."""
    known = cohort.select(cohort.patients.isin(burden.index))
    if f"{endpoint}_days" not in known.clinical or (outcome := known.outcome(endpoint))["event"].sum() < _LEAST_EVENTS:
        return pd.DataFrame()
    table = cox_table(pd.concat([burden.rename(_BURDEN), coding_of(known).for_table(known.clinical)], axis=1), outcome)
    return table[table["covariate"] == _BURDEN].dropna(subset="hazard_ratio")


def against_outcomes(cohort: Cohort, others: Mapping[str, Cohort]) -> TotalBurden:
    """In the cohorts that record response, or else in this one: untreated patients are never pooled with treated."""
    treated, responses, ratios = treated_cohorts(cohort, others), [], []
    for name, patients in (treated or {THIS_COHORT: cohort}).items():
        with suppress(Unsupported):
            burden, source = _doublings(patients)
            for row in _hazard_ratio(patients, burden, cohort.endpoint).itertuples():
                ratios.append([name, source, row.patients, row.hazard_ratio, row.low, row.high, row.p])
            if treated:
                response = responded(patients, burden.index)
                responses.append([name, source, *auc_row(burden[response.index], response)])
    return TotalBurden(
        pd.DataFrame(responses, columns=["cohort", "burden", *AUC_COLUMNS]),
        pd.DataFrame(ratios, columns=["cohort", "burden", "patients", "hazard_ratio", "low", "high", "p"]),
        cohort.endpoint,
    )
