"""The saved model: every signature's formula on the training scale, and a risk from the best of them."""

from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from hnsc_dist.annotation.published import Formula
from hnsc_dist.contracts.model import Model, Scores, is_high
from hnsc_dist.contracts.scaling import FrozenScale, enough_measured
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported, listing

MODEL = "signatures"


class SignatureModel(Model):
    method: Literal["signatures"] = "signatures"
    scale: FrozenScale
    formulas: dict[str, Formula]
    best: str
    """The signature that gives the risk."""
    slope: float
    mean: float
    """The log hazard is the `slope` times the distance of its score from this."""
    cutoff: float

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        genes = {gene for formula in self.formulas.values() for gene in formula.weights}
        if self.best not in self.formulas or not genes <= set(self.scale.features):
            raise ValueError("it names a signature or a gene that it does not hold, so the file is damaged.")
        return self

    def _measured_score(self, name: str, z: pd.DataFrame) -> tuple[pd.Series, list[str]]:
        weights = pd.Series(self.formulas[name].weights)
        known = z[weights.index].notna()
        enough, notes = enough_measured(known, weights.to_numpy(), known.columns[~known.any()].tolist())
        return self.formulas[name].score(z[enough]), notes

    def score(self, cohort: Cohort) -> Scores:
        # Each signature is judged on its own genes, so the scale as a whole may lack any share.
        z, scale_notes = self.scale.read(cohort, clip=False, most_missing=1)
        best, notes = self._measured_score(self.best, z)
        risk = self.slope * (best - self.mean)
        scores, unscored = {}, []
        for name in self.formulas:
            try:
                scores[f"{name} score"] = self._measured_score(name, z)[0]
            except Unsupported:
                unscored.append(name)
        if unscored:
            notes.append(f"Not scored, since too many of their genes are missing: {listing(unscored, 30)}.")
        patients = pd.DataFrame({"group": np.where(is_high(risk, self.cutoff), "high", "low"), "risk": risk})
        notes = [f"The risk is that of the signature {self.best}.", *notes, *scale_notes]
        return Scores(patients.join(pd.DataFrame(scores)), list(dict.fromkeys(notes)))
