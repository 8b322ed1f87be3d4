"""The subtype of a new tumor, from its expression."""

from typing import Literal

from hnsc_dist.contracts.classifier import SubtypeClassifier
from hnsc_dist.contracts.model import Model, Scores
from hnsc_dist.contracts.scaling import FrozenScale
from hnsc_dist.cube.cohort import Cohort


class SubtypesModel(Model):
    method: Literal["subtypes"] = "subtypes"
    classifier: SubtypeClassifier

    def frozen_scales(self) -> list[FrozenScale]:
        return [self.classifier.scale]

    def in_training_units(self, cohort: Cohort) -> Cohort:
        return cohort if self.classifier.converts_units else super().in_training_units(cohort)

    def score(self, cohort: Cohort) -> Scores:
        return self.classifier.score(cohort, in_sample=self.was_fitted_on(cohort))
