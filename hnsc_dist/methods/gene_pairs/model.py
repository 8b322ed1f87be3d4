"""A fitted signature."""

from math import ceil
from typing import Literal

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.model import Model, Scores
from hnsc_dist.contracts.scaling import LEAST_TO_RESCALE, enough_measured
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.settings import StrictModel

_ENOUGH_TO_JUDGE = 20
_GENES_JUDGED, _LEAST_GENES_JUDGED = 1000, 10


def _is_centered(cohort: Cohort) -> bool:
    """Whether the genes lie around 0, and differ less from each other than log abundances do."""
    genes = cohort.features("expression")
    values = layers.load(cohort, "expression", genes[:: ceil(len(genes) / _GENES_JUDGED)])
    values = values.loc[:, (values.fillna(0) != 0).any()]
    if values.shape[1] < _LEAST_GENES_JUDGED or (values < 0).sum().sum() < 0.1 * values.count().sum():
        return False
    # Centering leaves a gene's mean within its own spread of 0. One patient shows no spread, and 1.5 is a wide one.
    spread = values.std().median() if len(values) >= _LEAST_GENES_JUDGED else 1.5
    return bool(values.mean().abs().median() < spread)


def pair_expression(cohort: Cohort, genes: list[str] | None = None, *, detected: float | None = None) -> pd.DataFrame:
    # Values that are converted to the training scale have its order of genes again.
    as_given = "expression" in cohort.layers and "expression" not in cohort.conversions
    if as_given and (layers.scale_of(cohort, "expression") == "zscore" or _is_centered(cohort)):
        raise Unsupported(
            "Gene pairs compare two genes within one tumor, and centering or z-scoring each gene destroys that order. "
            "Give expression as counts, linear or log2 values that are not centered."
        )
    return layers.load(cohort, "expression", genes, detected=detected)


def indicators(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """1 where first < second, 0 otherwise, NaN where either is missing."""
    return np.where(np.isnan(first) | np.isnan(second), np.nan, first < second)


class Pair(StrictModel):
    first: str
    second: str
    weight: float
    share: float
    """Of the training patients, those with first < second."""


class PairModel(Model):
    """The risk is the sum over pairs of weight x (indicator - share): a log hazard ratio to the average patient."""

    method: Literal["gene_pairs"] = "gene_pairs"
    pairs: list[Pair]
    cutoff: float | None
    """High risk is above it. Without one, there are no groups."""

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([pair.model_dump() for pair in self.pairs], columns=list(Pair.model_fields))

    @property
    def genes(self) -> list[str]:
        return sorted({gene for pair in self.pairs for gene in (pair.first, pair.second)})

    def features(self) -> dict[str, list[str]]:
        return {"expression": self.genes}

    def indicators(self, x: pd.DataFrame) -> pd.DataFrame:
        sides = [pair.first for pair in self.pairs], [pair.second for pair in self.pairs]
        values = indicators(*(x.reindex(columns=genes).to_numpy(float) for genes in sides))
        return pd.DataFrame(values, x.index, [f"{pair.first} < {pair.second}" for pair in self.pairs])

    def risk(self, x: pd.DataFrame) -> pd.Series:
        centered = np.nan_to_num(self.indicators(x).to_numpy() - [pair.share for pair in self.pairs])
        # Rounded, so that a patient at the cut-off stays on one side of it whatever the order of summation.
        return pd.Series(centered @ [pair.weight for pair in self.pairs], x.index, name="risk").round(10)

    def score(self, cohort: Cohort) -> Scores:
        x = pair_expression(cohort, self.genes).dropna(axis=1, how="all")
        pairs = self.indicators(x)
        enough, notes = enough_measured(
            pairs.notna(), self.table["weight"].to_numpy(), [gene for gene in self.genes if gene not in x]
        )
        risk = self.risk(x[enough])
        if len(risk) >= _ENOUGH_TO_JUDGE and len(constant := pairs.columns[pairs.nunique() == 1]):
            notes.append(f"The same in every patient, as a change of platform can cause: {listing(constant, 10)}.")
        cutoff = np.nan if self.cutoff is None else self.cutoff
        if cohort.other_platform and len(risk) >= LEAST_TO_RESCALE:
            cutoff = risk.median()
            notes.append("The cohort is split at its own median, so each patient's group depends on the others.")
        elif self.cutoff is None:
            notes.append(
                f"This model has no cut-off, so it gives risks and no groups. To split {LEAST_TO_RESCALE} or more "
                "unselected patients at their own median, say --other-platform (other_platform=True in Python)."
            )
        groups = np.select([risk > cutoff, risk <= cutoff], ["high", "low"], "")
        return Scores(pd.DataFrame({"group": groups, "risk": risk}), notes)
