"""Clinical variables as the numbers of a Cox model, coded once so that a new cohort is coded alike."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import pandas as pd

from hnsc_dist.errors import listing
from hnsc_dist.settings import StrictModel

STAGES = {"0": 0, "I": 1, "II": 2, "III": 3, "IV": 4}
USUAL = ("age", "stage", "hpv")
# A category with fewer patients has too few events for a coefficient that would predict.
LEAST_IN_CATEGORY = 10
_CODES = {
    "stage": ("stage", STAGES),
    "hpv": ("HPV-positive", {"negative": 0, "positive": 1}),
    "sex": ("male", {"female": 0, "male": 1}),
}
_QUARTERS = 4


def in_words(names: Iterable[str]) -> str:
    """As "age, stage and HPV status"."""
    words = ["HPV status" if name == "hpv" else name.replace("_", " ") for name in names]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def is_category(column: pd.Series) -> bool:
    return column.infer_objects().dtype.kind not in "biuf"


def labels(column: pd.Series) -> pd.Series:
    """As text, in which the number 1 is "1" whether a file gave it as a number or as a code."""
    cells = column.astype(object)
    return cells.map(lambda cell: f"{cell:.12g}" if isinstance(cell, float) else str(cell).strip(), "ignore")


def categories(column: pd.Series, least: int = 1) -> list[str]:
    """The reference first: the first of a pandas Categorical, and otherwise the commonest. Letter case is ignored."""
    text = labels(column).dropna()
    counts = text.groupby(text.str.casefold()).transform("min").value_counts().sort_index() if len(text) else text
    held = counts[counts >= least].sort_values(ascending=False, kind="stable").index.tolist()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return [level for level in labels(column.cat.categories.to_series()) if level in held]
    return held


def _places(column: pd.Series, levels: Sequence[str]) -> np.ndarray:
    """Each value's place among the levels, or -1."""
    return pd.Index([level.casefold() for level in levels]).get_indexer(labels(column).map(str.casefold, "ignore"))


def indicators(column: pd.Series, levels: Sequence[str]) -> pd.DataFrame:
    """A column of 0 and 1 for each level but the first; NaN where the value is none of them."""
    places = _places(column, levels)[:, None]
    values = np.where(places < 0, np.nan, places == np.arange(1, len(levels)))
    return pd.DataFrame(values, column.index, [f"{column.name}: {level}" for level in levels[1:]])


class Coding(StrictModel):
    """Age is in decades, stage a number, HPV status and sex 0 or 1. Other numbers stay as they are."""

    names: list[str] = list(USUAL)  # noqa: RUF012
    """Clinical columns."""
    levels: dict[str, list[str]] = {}  # noqa: RUF012
    """Of those that are categories, the reference first. Any other value counts as unknown."""

    @classmethod
    def of(cls, clinical: pd.DataFrame, names: Sequence[str] | None = None) -> Self:
        names = USUAL if names is None else names
        free = clinical[[name for name in names if name in clinical and name not in ("age", *_CODES)]]
        levels = {name: categories(column, LEAST_IN_CATEGORY) for name, column in free.items() if is_category(column)}
        return cls(names=list(names), levels=levels)

    def _encoded(self, column: pd.Series) -> pd.DataFrame:
        name = str(column.name)
        if name in self.levels:
            return indicators(column, self.levels[name])
        if name in _CODES:
            title, codes = _CODES[name]
            return column.astype(object).map(codes).to_frame(title)
        numbers = pd.to_numeric(column, errors="coerce")
        return (numbers / 10).to_frame("age (decades)") if name == "age" else numbers.to_frame()

    def by_name(self, clinical: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Each covariate's columns of `encode`."""
        given = clinical.reindex(columns=self.names)
        return {name: self._encoded(given[name]).astype(float) for name in self.names}

    def encode(self, clinical: pd.DataFrame) -> pd.DataFrame:
        """Numbers, with NaN where unknown."""
        return pd.concat([clinical[[]], *self.by_name(clinical).values()], axis=1)

    def for_table(self, clinical: pd.DataFrame) -> pd.DataFrame:
        """For `cox_table`, which takes categories as they are, the rare ones too."""
        parts = [clinical[[name]] if name in self.levels else part for name, part in self.by_name(clinical).items()]
        return pd.concat([clinical[[]], *parts], axis=1)

    def unseen(self, clinical: pd.DataFrame) -> list[str]:
        """Notes on a new cohort's categories that the coding does not have."""
        notes = []
        for name in filter(clinical.__contains__, self.levels):
            column = clinical[name].dropna()
            if len(new := labels(column[_places(column, self.levels[name]) < 0]).unique()):
                notes.append(f"Too rare in training, and taken as its average: {name} {listing(new)}.")
        return notes


def strata(clinical: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Patients who are alike in a covariate get the same number: their category, or their quarter. NaN if unknown."""
    table = {}
    for name in filter(clinical.__contains__, names):
        column = clinical[name]
        if is_category(column) or column.nunique() <= _QUARTERS:
            places = _places(column, categories(column))
            table[name] = np.where(places < 0, np.nan, places)
        else:
            table[name] = np.ceil(column.rank(pct=True).to_numpy() * _QUARTERS)
    numbers = pd.DataFrame(table, clinical.index)
    return numbers.loc[:, (numbers.nunique() > 1) & (numbers.notna().mean() >= 0.5)]
