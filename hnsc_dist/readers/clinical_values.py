"""Clinical values as portals and people spell them, turned into one vocabulary."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from hnsc_dist.errors import UserError
from hnsc_dist.readers.cells import NOT_RECORDED, decimal_mark, plain_numbers

_YES, _NO = r"1(\.0+)?|t|true|y|yes", r"0(\.0+)?|f|false|n|no"
# cBioPortal's rule: a status is its prefix, whatever text follows.
_EVENT, _CENSORED = rf"{_YES}|1 ?:.*|event", rf"{_NO}|0 ?:.*|censor(ed)?|no event|lost to follow.?up"
_DEAD, _ALIVE = r"(dead|deceased|died|death|expired)\b.*|dod|doc|dwd", r"(alive|living)\b.*|awd|ned"
_MARKER = r"((hnsc )?hpv|p16)[ -]?"
# For each kind of field, its values in the order in which they are tried, as patterns for a whole cell.
_LABELS: dict[str, dict[str | None, str]] = {
    "os_event": {"alive": f"{_CENSORED}|{_ALIVE}", "dead": f"{_EVENT}|{_DEAD}"},
    "event": {
        "censored": rf"{_CENSORED}|(progression|disease|recurrence|relapse)[ -]?free|alive|living|"
        r"not? (progress|recurr|relaps)\w+",
        "event": rf"{_EVENT}|progress(ion|ed)|recurre(d|nce)|recurred/progressed|relapsed?|dead|deceased|dod",
    },
    "sex": {"female": "female|f|woman", "male": "male|m|man", None: "other|u|unspecified"},
    "hpv": {
        "positive": rf"{_YES}|({_MARKER})?\(?(positive|pos|\+)\)?",
        "negative": rf"{_NO}|({_MARKER})?\(?(negative|neg|[-\u2212\u2013])\)?",
        None: "indeterminate|equivocal|not tested|not done",
    },
    "response": {
        "R": rf"{_YES}|r|responder|response|cr|pr|cr/pr|pr/cr|prcr|crpr|(complete|partial) (response|remission).*",
        "NR": rf"{_NO}|nr|no[n]?[ -]?respon(der|se)|sd|pd|mr|sd/pd|pd/sd|(stable|progressive) disease|mixed response",
        None: "ne|not evaluable",
    },
    "sample_type": {
        "normal": r"n|nt|nb|nat|control|.*\b(normal|healthy|benign|adjacent|uninvolved|tumou?r[ -]free|"
        r"(non|para|peri)[ -]?(tumou?r|cancer|malignant|neoplastic)).*",
        "new primary": r".*\bnew primary.*",
        "metastasis": r"tm|mets?|.*(?<!non-)(?<!non )\bmetasta.*",
        "recurrence": r"tr|.*(?<!non-)(?<!non )\b(recurr|relaps|progress).*",
        "primary": r"tp|.*\bprimary.*",
        "tumor": r"t|.*(tumou?r|cancer|malignan|carcinoma|sarcoma|melanoma|glioma|blastoma|lymphoma|leuka?emia|scc).*",
    },
}
EVENTS = {"alive": 0.0, "censored": 0.0, "dead": 1.0, "event": 1.0}
_STAGE = re.compile(r"(?:[pc]?stage[\s_:]*|[pc])?(iv|iii|ii|i|[0-4])(?:\.0|\s*[a-c]\d?)?", re.IGNORECASE)
_ROMAN = {"1": "I", "2": "II", "3": "III", "4": "IV"}
_PLAIN_DATES = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y")
_ORDERED_DATES = {"day first": ("%d %m %Y", "%d %m %y"), "month first": ("%m %d %Y", "%m %d %y")}
_MOST_CODES_SHOWN = 6


def recorded(column: pd.Series, values: tuple[str, ...] = ()) -> pd.Series:
    """NaN where a cell says that nothing is known. `values` are spellings that here mean something."""
    absent = [cell for cell in column.dropna().unique() if cell.casefold() in NOT_RECORDED.difference(values)]
    return column.mask(column.isin(absent))


def translated(column: pd.Series, codes: Mapping[str, str | None]) -> pd.Series:
    """With the user's `clinical.values` applied."""
    meant = {_code(code): value or "" for code, value in codes.items()}
    return column.map(lambda cell: meant.get(_code(cell), cell)) if codes else column


def _code(cell: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", cell.strip().casefold())


def _labels_of(field: str) -> dict[str | None, str]:
    return _LABELS[field if field in _LABELS else "event"]


def label(cell: str, field: str) -> str | None:
    """None for a cell that says the value is unknown, and "" for one that is not understood."""
    text = " ".join(cell.casefold().replace("_", " ").split())
    text = text if field.endswith("_event") else re.sub(r"^[01]: ?", "", text)
    return next((value for value, pattern in _labels_of(field).items() if re.fullmatch(pattern, text)), "")


def stages(column: pd.Series) -> pd.Series:
    """0, I, II, III or IV. Other systems' labels, such as "IS" and "X", have no place on this scale."""

    def stage(cell: str) -> str | None:
        match = _STAGE.fullmatch(cell)
        return _ROMAN.get(match[1], match[1].upper()) if match else None

    return column.map(stage, na_action="ignore")


def values_line(key: str, codes: Mapping[str, str | None]) -> str:
    typed = {int(code) if re.fullmatch(r"0|-?[1-9]\d*", code) else code: value for code, value in codes.items()}
    line = yaml.safe_dump({key: typed}, default_flow_style=True, width=10_000, allow_unicode=True, sort_keys=False)
    return f"values: {line.strip()}"


def _days_of_dates(column: pd.Series, order: str) -> pd.Series:
    without_time = column.dropna().astype(str).str.replace(r"[ T]\d{1,2}:\d\d.*", "", regex=True)
    text = without_time.str.replace(r"[\W_]+", " ", regex=True).str.strip()
    days = pd.Series(np.nan, column.index)
    for form in (*_PLAIN_DATES, *_ORDERED_DATES[order]):
        dates = pd.to_datetime(text, format=form, errors="coerce")
        days = days.fillna((dates[dates.dt.year > 1900] - pd.Timestamp(0)).dt.days)
    return days


def looks_like_dates(column: pd.Series) -> bool:
    return any(_days_of_dates(column, order).count() == column.count() for order in _ORDERED_DATES)


@dataclass(frozen=True)
class Cells:
    """Turns a file's text columns into values. Each has NaN where nothing is recorded."""

    path: Path
    delimiter: str
    decimal: str | None
    record: str = "line"
    """What a column's index counts."""

    def refuse(self, column: pd.Series, bad: pd.Series, remedy: str) -> None:
        if bad.any():
            place = bad.idxmax()
            across = "row" if self.record == "column" else "column"
            raise UserError(f"{self.path}, {self.record} {place}, {across} '{column.name}': '{column[place]}' {remedy}")

    def refuse_values(self, column: pd.Series, bad: pd.Series, problem: str, key: str | None) -> None:
        """`key` is the column's under `clinical.values`."""
        if bad.any():
            line = values_line(key, dict.fromkeys(column[bad].unique()[:_MOST_CODES_SHOWN])) if key else ""
            remedy = f"or add this under 'clinical' in the study file:\n  {line}" if key else "or leave the cell empty."
            self.refuse(column, bad, f"{problem}. Correct it, {remedy}")

    def numbers_or_nan(self, column: pd.Series) -> pd.Series:
        given = column.dropna()
        where = f"{self.path}, column '{column.name}'"
        decimal = self.decimal or decimal_mark(given, delimiter=self.delimiter, where=where)
        values = pd.to_numeric(given.map(lambda cell: plain_numbers(cell, decimal)), errors="coerce").astype(float)
        return values.where(np.isfinite(values)).reindex(column.index)

    def numbers(self, column: pd.Series, key: str | None = None) -> pd.Series:
        values = self.numbers_or_nan(column)
        self.refuse_values(column, values.isna() & column.notna(), "is not a number", key)
        return values

    def labels(self, column: pd.Series, field: str) -> pd.Series:
        known = {cell: label(cell, field) for cell in column.dropna().unique()}
        if unknown := [cell for cell, value in known.items() if value == ""]:
            choices = [value for value in _labels_of(field) if value]
            # Beside a code that is not known, 0 and 1 may not mean what they usually do.
            codes = sorted({*map(_code, known)}) if all(_code(cell).isdigit() for cell in known) else unknown
            meant = dict.fromkeys(codes[:_MOST_CODES_SHOWN], " or ".join(choices))
            advice = "Say what each code means"
            if codes == ["1", "2"] and field.endswith("_event"):
                meant, advice = dict(zip(codes, choices, strict=True)), "If the codes are those of R's Surv, say so"
            self.refuse(
                column,
                column.isin(unknown),
                f"is not a known value for {field}. If this is the wrong column, name another, or null, under "
                f"clinical.columns.{field}. {advice} under 'clinical' in the study file:\n"
                f"  {values_line(field, meant)}",
            )
        return column.map(known).astype(object)

    def dates(self, columns: pd.DataFrame, order: str | None) -> pd.DataFrame:
        """As days since 1970. One file writes all its dates in one order, so any of them may settle it."""
        readings = [columns.apply(_days_of_dates, order=given) for given in ([order] if order else _ORDERED_DATES)]
        best, *others = sorted(readings, key=lambda days: -days.count().sum())
        for name, column in columns.items():
            self.refuse(column, best[name].isna() & column.notna(), "is not a date. Write it as 2020-12-31.")
        for other in others:
            if other.count().sum() == best.count().sum():
                for name, column in columns.items():
                    self.refuse(
                        column,
                        column.notna() & (other[name] != best[name]),
                        "may have the day or the month first. Add 'dates: day first' or 'dates: month first' under "
                        "'clinical' in the study file.",
                    )
        return best
