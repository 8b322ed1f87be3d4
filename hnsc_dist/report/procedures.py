"""A paragraph for a paper's Methods, from the settings that each result was made with."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from hnsc_dist.contracts.wording import ALPHA, counted
from hnsc_dist.report.wording import in_prose

_HARRELL = (
    "Harrell FE, Lee KL, Mark DB. Multivariable prognostic models: issues in developing models, evaluating assumptions "
    "and adequacy, and measuring and reducing errors. Statistics in Medicine 1996, 15:361-387."
)
_BENJAMINI = (
    "Benjamini Y, Hochberg Y. Controlling the false discovery rate: a practical and powerful approach to multiple "
    "testing. Journal of the Royal Statistical Society B 1995, 57:289-300. doi:10.1111/j.2517-6161.1995.tb02031.x"
)


@dataclass(frozen=True)
class Procedure:
    """How one result was made."""

    title: str
    settings: dict[str, Any]
    release: str
    seed: int | None
    text: str = ""
    references: list[str] = field(default_factory=list)


def paragraph(procedures: list[Procedure], covariates: str, tests: int) -> tuple[str, list[str]]:
    """The text, and the references that it numbers. `covariates` are the clinical model's, in words."""
    references: list[str] = []

    def cited(text: str, works: Iterable[str]) -> str:
        references.extend(work for work in works if work not in references)
        numbers = ", ".join(str(references.index(work) + 1) for work in works)
        return f"{text.removesuffix('.')} [{numbers}]." if numbers else text

    releases = in_prose(sorted({procedure.release for procedure in procedures}))
    seeds = in_prose(map(str, sorted({procedure.seed for procedure in procedures if procedure.seed is not None})))
    sentences = [f"The data were analyzed with hnsc-dist {releases}{f' (seed {seeds})' if seeds else ''}."]
    sentences += [cited(procedure.text, procedure.references) for procedure in procedures if procedure.text]
    folds = [procedure.settings for procedure in procedures if {"folds", "repeats"} <= procedure.settings.keys()]
    if designs := sorted({f"{counted(one['repeats'], 'repeat')} of {one['folds']}-fold" for one in folds}):
        clinic = f", beside a Cox model of {covariates} on the same folds" if covariates else ""
        text = (
            f"Prognostic models were evaluated by {' or '.join(designs)} cross-validation, stratified by event, with "
            f"every step that uses outcomes repeated inside each fold{clinic}; accuracy is Harrell's C in the "
            "held-out patients."
        )
        sentences.append(cited(text, [_HARRELL]))
    if tests:
        text = (
            f"The p-values of the findings ({tests:,} in all) were corrected together across methods, endpoints and "
            f"cancers, at a false discovery rate of {ALPHA:.0%}; so, separately, were any gains over the clinical "
            "model."
        )
        sentences.append(cited(text, [_BENJAMINI]))
    return " ".join(dict.fromkeys(sentences)), references


def _spelled(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_spelled(part)}" for key, part in value.items())
    if isinstance(value, list):
        return ", ".join(map(_spelled, value))
    return "not set" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def settings_table(procedures: list[Procedure]) -> pd.DataFrame:
    rows = [(one.title, name, _spelled(value)) for one in procedures for name, value in one.settings.items()]
    return pd.DataFrame(rows, columns=["method", "setting", "value"]).drop_duplicates()
