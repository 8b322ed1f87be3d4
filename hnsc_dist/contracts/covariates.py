"""A cohort's covariates: those of its clinical model, and those that might explain a finding."""

import pandas as pd

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.stats.covariates import USUAL, Coding, in_words, strata
from hnsc_dist.stats.cox_models import informative_covariates


def coding_of(cohort: Cohort) -> Coding:
    """The study's `covariates`, or else age, stage and HPV status."""
    return Coding.of(cohort.clinical, cohort.question.covariates)


def suspects_of(cohort: Cohort) -> pd.DataFrame:
    """The `strata` of each covariate. The usual ones may explain a finding even where the study leaves them out."""
    return strata(cohort.clinical, dict.fromkeys([*(cohort.question.covariates or []), *USUAL]))


def unused_note(cohort: Cohort, patients: pd.Index) -> str:
    """Names the study's own covariates that a model of these patients cannot use; empty if there is none."""
    used = informative_covariates(coding_of(cohort), cohort.clinical.loc[patients])
    unused = [name for name in cohort.question.covariates or [] if name not in used]
    if not unused:
        return ""
    return f"Not in the clinical model, being nearly constant or known for under half: {in_words(unused)}."
