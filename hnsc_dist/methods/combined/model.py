"""The combined model: a weighted sum of its parts' log hazards."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from hnsc_dist.contracts.model import Model, Scores, enough_measured
from hnsc_dist.contracts.scaling import FrozenScale
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods import autoencoder, casp, gene_pairs
from hnsc_dist.settings import StrictModel
from hnsc_dist.stats.cox_models import clinical_covariates

MODEL = "combined"
# The parts overlap in what they know, so a model still ranks well without some of them.
_MOST_MISSING = 0.6


class RidgeModel(Model):
    method: Literal["ridge"] = "ridge"
    scale: FrozenScale
    coef: list[float]
    offset: float

    def risk(self, z: pd.DataFrame) -> pd.Series:
        return pd.Series(z.to_numpy(float) @ self.coef - self.offset, z.index, name="risk")

    def score(self, cohort: Cohort) -> Scores:
        z, notes = self.scale.read(cohort)
        return Scores(self.risk(z).to_frame(), notes)


class ClinicalModel(Model):
    method: Literal["clinical"] = "clinical"
    coef: dict[str, float]
    mean: dict[str, float]

    def score(self, cohort: Cohort) -> Scores:
        known = clinical_covariates(cohort.clinical)[list(self.coef)].dropna(how="all")
        unknown = [
            f"Not given, and taken as the training average: {name}." for name in known if known[name].isna().all()
        ]
        return Scores(((known - pd.Series(self.mean)).fillna(0) @ pd.Series(self.coef)).to_frame("risk"), unknown)


class Part(StrictModel):
    weight: float
    spread: float
    """Of its out-of-fold scores. Weight times spread is its say in the sum."""
    model: Annotated[
        ClinicalModel | RidgeModel | gene_pairs.Model | casp.Model | autoencoder.Model, Field(discriminator="method")
    ]


class StackModel(Model):
    method: Literal["combined"] = "combined"
    parts: dict[str, Part]
    cutoff: float

    def combine(self, scores: pd.DataFrame) -> pd.Series:
        """A part that is missing counts as the average patient's."""
        weights = pd.Series({name: part.weight for name, part in self.parts.items()}, dtype=float)
        return (scores.reindex(columns=weights.index).astype(float).fillna(0) @ weights).round(10).rename("risk")

    def score(self, cohort: Cohort) -> Scores:
        scores, notes = pd.DataFrame(np.nan, cohort.patients, list(self.parts)), []
        for name, part in self.parts.items():
            try:
                own = part.model.score(cohort)
            except Unsupported as reason:
                notes.append(f"Scored without its {name} part, so the absolute risks are less sure. {reason}")
            else:
                scores[name], notes = own.patients["risk"], notes + own.notes
        say = np.array([part.weight * part.spread for part in self.parts.values()])
        enough, _ = enough_measured(scores.notna(), say, scores.columns[scores.isna().all()].tolist(), _MOST_MISSING)
        risk = self.combine(scores[enough])
        patients = pd.DataFrame({"group": np.where(risk > self.cutoff, "high", "low"), "risk": risk})
        return Scores(patients.join(scores.add_suffix(" score")), list(dict.fromkeys(notes)))
