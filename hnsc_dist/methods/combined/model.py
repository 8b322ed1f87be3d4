"""The combined model: a weighted sum of its parts' log hazards."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from hnsc_dist.contracts.model import Model, Scores, is_high
from hnsc_dist.contracts.scaling import FrozenScale, enough_measured
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods import autoencoder, casp, gene_pairs
from hnsc_dist.settings import StrictModel
from hnsc_dist.stats.covariates import Coding
from hnsc_dist.stats.evaluation import CLINICAL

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
    coding: Coding = Coding()

    def score(self, cohort: Cohort) -> Scores:
        known = self.coding.encode(cohort.clinical)[list(self.coef)].dropna(how="all")
        unknown = [
            f"Not given, and taken as the training average: {name}." for name in known if known[name].isna().all()
        ]
        risk = (known - pd.Series(self.mean)).fillna(0) @ pd.Series(self.coef)
        return Scores(risk.to_frame("risk"), unknown + self.coding.unseen(cohort.clinical))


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

    def frozen_scales(self) -> list[FrozenScale]:
        return [scale for part in self.parts.values() for scale in part.model.frozen_scales()]

    def features(self) -> dict[str, list[str]]:
        by_layer: dict[str, list[str]] = {}
        for part in self.parts.values():
            for layer, names in part.model.features().items():
                by_layer[layer] = list(dict.fromkeys([*by_layer.get(layer, []), *names]))
        return by_layer

    def combine(self, scores: pd.DataFrame) -> pd.Series:
        """A part that is missing counts as the average patient's."""
        weights = pd.Series({name: part.weight for name, part in self.parts.items()}, dtype=float)
        return (scores.reindex(columns=weights.index).astype(float).fillna(0) @ weights).round(10).rename("risk")

    def score(self, cohort: Cohort) -> Scores:
        scores, notes = pd.DataFrame(np.nan, cohort.patients, list(self.parts)), []
        reasons = {}
        for name, part in self.parts.items():
            try:
                scored = part.model.score(cohort)
            except Unsupported as reason:
                reasons[name] = str(reason)
                notes.append(f"Scored without its {name} part, so the absolute risks are less sure. {reason}")
            else:
                scores[name], notes = scored.patients["risk"], notes + scored.notes
        molecular = scores.drop(columns=CLINICAL, errors="ignore")
        if molecular.shape[1]:
            # Age and stage alone would pass for a validation of the molecular model.
            scores = scores[molecular.notna().any(axis=1)]
        else:
            notes.append("This model has no molecular part: it is a clinical model.")
        if not len(scores):
            causes = " ".join(f"Its {name} part: {reason}" for name, reason in reasons.items())
            raise Unsupported(f"No molecular part of the combined model can score these patients. {causes}")
        say = np.array([part.weight * part.spread for part in self.parts.values()])
        known = scores.notna()
        if molecular.shape[1]:
            # The molecular parts can be put to the test in a cohort that has no clinical data.
            known.loc[:, known.columns == CLINICAL] = True
        enough, _ = enough_measured(known, say, known.columns[~known.any()].tolist(), _MOST_MISSING)
        risk = self.combine(scores[enough])
        patients = pd.DataFrame({"group": np.where(is_high(risk, self.cutoff), "high", "low"), "risk": risk})
        return Scores(patients.join(scores.add_suffix(" score")), list(dict.fromkeys(notes)))
