"""What a study asks of its cube: which patients, beside which covariates, for which endpoints, tested where."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from hnsc_dist.errors import UserError, listing, suggest
from hnsc_dist.readers.study import Range
from hnsc_dist.settings import StrictModel

Value = bool | float | str
Condition = Range | Value | list[Value]
Names = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]

KEYS = ("subset", "covariates", "endpoints", "validate_in")
POOLED_COHORTS = "pooled"
_MOST_CATEGORIES = 30
_STAGES = ("0", "I", "II", "III", "IV")
# YAML reads a bare yes or no as a Boolean, which stands for any of its spellings.
_SPELLINGS = {True: ("yes", "y", "true", "1", "positive"), False: ("no", "n", "false", "0", "negative")}


class Question(StrictModel):
    subset: dict[str, Condition] = {}  # noqa: RUF012
    covariates: Names | None = None
    """None for age, stage and HPV status."""
    endpoints: Names = []  # noqa: RUF012
    """Empty where each method keeps its own."""
    validate_in: Names = []  # noqa: RUF012
    patients: list[str] | None = None
    """Those of a cohort that was picked in Python."""

    @classmethod
    def of_study(cls, study: Mapping[str, Any], **instead: Any) -> Self:
        """From a study's keys. A value of `instead` that is not None takes the place of the study's."""
        given = {key: study[key] for key in KEYS if study.get(key) is not None}
        given |= {key: value for key, value in instead.items() if value is not None}
        return cls.parse(given, where="The cohort")

    @property
    def subgroup(self) -> str:
        """The subset in words; empty for all patients."""
        return "; ".join(f"{column}: {_in_words(condition)}" for column, condition in self.subset.items())

    def checked(self, clinical: pd.DataFrame, other_cohorts: Iterable[str]) -> Self:
        """With each name spelled as in the cube. Raises `UserError` for anything that the cube does not have."""
        subset = {_named(name, clinical.columns, "subset", "clinical column"): to for name, to in self.subset.items()}
        for column, condition in subset.items():
            _check_condition(clinical[column], condition)
        covariates = self.covariates and _all_named(self.covariates, clinical.columns, "covariates", "clinical column")
        for column in covariates or []:
            _check_covariate(clinical, column)
        spelled: dict[str, Any] = {
            "subset": subset,
            "covariates": covariates,
            "endpoints": _all_named(self.endpoints, endpoints_in(clinical), "endpoints", "endpoint"),
            "validate_in": _all_named(self.validate_in, other_cohorts, "validate_in", "entry of other_cohorts"),
        }
        if POOLED_COHORTS in spelled["validate_in"]:
            raise UserError(f"'{POOLED_COHORTS}' names all validation cohorts together. Give that cohort another name.")
        return self.model_copy(update=spelled)

    def reasons_left_out(self, clinical: pd.DataFrame) -> pd.Series:
        """For each patient who is not asked about, the first reason. A column that the table lacks excludes nobody."""
        reasons = pd.Series("", clinical.index, dtype=object)
        if self.patients is not None:
            reasons[~clinical.index.isin(self.patients)] = "not in the cohort that was given"
        for column, condition in reversed(self.subset.items()):
            if column in clinical:
                reasons[~_meets(clinical[column], condition)] = (
                    f"outside the subset: {column} is not {_in_words(condition)}"
                )
                reasons[clinical[column].isna()] = f"outside the subset: {column} is unknown"
        return reasons[reasons != ""]


def endpoints_in(clinical: pd.DataFrame) -> list[str]:
    timed = [column.removesuffix("_days") for column in clinical if column.endswith("_days")]
    return [name for name in timed if f"{name}_event" in clinical]


def _named(given: str, known: Iterable[str], key: str, kind: str) -> str:
    names = list(known)
    alike = [name for name in names if name.casefold() == given.strip().casefold()]
    if given in names or alike:
        return given if given in names else alike[0]
    advice = suggest(given, names) if names else "It has none."
    if key == "endpoints":
        advice += " To add one, name its columns under clinical.endpoints."
    raise UserError(f"{key} names '{given}', which is no {kind} of the study. {advice}")


def _all_named(given: list[str], known: Iterable[str], key: str, kind: str) -> list[str]:
    names = list(known)
    return list(dict.fromkeys(_named(name, names, key, kind) for name in given))


def _text(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value).strip()


def _in_words(condition: Condition) -> str:
    if isinstance(condition, list):
        return " or ".join(map(_in_words, condition))
    if isinstance(condition, bool):
        return _SPELLINGS[condition][0]
    if not isinstance(condition, Range):
        return _text(condition)
    if condition.min is None:
        return "known" if condition.max is None else f"up to {_text(condition.max)}"
    return _text(condition.min) + (" or more" if condition.max is None else f" to {_text(condition.max)}")


def _numbers(column: pd.Series) -> pd.Series:
    if column.name == "stage":
        return column.map({stage: number for number, stage in enumerate(_STAGES)}).astype(float)
    return pd.to_numeric(column, errors="coerce")


def _meets(column: pd.Series, condition: Condition) -> pd.Series:
    if isinstance(condition, list):
        return pd.Series(np.any([_meets(column, value) for value in condition], axis=0), column.index, bool)
    if isinstance(condition, Range):
        low = -np.inf if condition.min is None else condition.min
        return _numbers(column).between(low, np.inf if condition.max is None else condition.max)
    if isinstance(condition, float):
        return _numbers(column) == condition
    spellings = _SPELLINGS[condition] if isinstance(condition, bool) else [condition.strip().casefold()]
    return column.map(lambda cell: _text(cell).casefold() in spellings) & column.notna()


def _check_condition(column: pd.Series, condition: Condition) -> None:
    """A value that nobody has is most likely mistyped, and would drop its patients in silence."""
    held = [_text(value) for value in column.value_counts().index]
    if isinstance(condition, Range) and _numbers(column).isna().all():
        raise UserError(f"subset gives a range for {column.name}, which holds no numbers but {listing(held)}.")
    for value in condition if isinstance(condition, list) else [condition]:
        if not _meets(column, value).any():
            advice = suggest(value, held) if isinstance(value, str) else f"It holds {listing(held, 8)}."
            raise UserError(f"subset: no patient's {column.name} is {_in_words(value)}. {advice}")


def _check_covariate(clinical: pd.DataFrame, column: str) -> None:
    if column in [f"{name}_{part}" for name in endpoints_in(clinical) for part in ("days", "event")]:
        raise UserError(f"covariates names '{column}', which is an outcome. Remove it.")
    values = clinical[column].dropna()
    if values.dtype == object and values.nunique() > _MOST_CATEGORIES:
        words = values[pd.to_numeric(values, errors="coerce").isna()].unique()
        raise UserError(
            f"covariates names '{column}', which has {values.nunique():,} categories, such as "
            f"{listing(words if len(words) else values, 3)}; {_MOST_CATEGORIES} is the limit. Merge them, or make "
            "them numbers, under clinical.values."
        )
