from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from hnsc_dist.contracts.model import Prediction
from hnsc_dist.report.blocks import Block, Picture, Table, Text
from hnsc_dist.report.figures.prognosis import calibration_and_benefit
from hnsc_dist.report.sections.groups import survival_blocks
from hnsc_dist.report.sections.prognosis import accuracy_table, horizon_blocks

QUESTION = "What does the saved model say of these patients, and where outcomes are known, was it right?"


def procedure(settings: Mapping[str, Any]) -> str:
    scaled = ", after scaling each feature by the cohort's own median and MAD" if settings.get("other_platform") else ""
    return f"Each patient was scored by a saved model without refitting it{scaled}."


def blocks(result: Prediction) -> Iterator[Block]:
    yield Text(f"The model: {result.model.source}")
    yield Table("The patients' scores.", result.patients)
    yield from survival_blocks(result.survival, "survival", "the predicted groups", result.endpoint)
    if result.validation:
        yield accuracy_table(result.validation.table)
        if result.validation.has_clinical_model:
            yield Text("The clinical model was fitted to this cohort, which favors it a little.")
        yield from horizon_blocks(result.validation.by_horizon, [result.method])
        if len(calibration := result.validation.calibration(result.method).dropna()):
            yield Picture(
                "calibration",
                "Predicted against observed risk, by quarter of the cohort.",
                partial(calibration_and_benefit, calibration),
            )
