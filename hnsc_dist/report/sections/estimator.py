from collections.abc import Iterator
from functools import partial

from hnsc_dist.contracts.own_model import EstimatorResult
from hnsc_dist.report.blocks import Block, Picture
from hnsc_dist.report.figures import prognosis
from hnsc_dist.report.sections import validation
from hnsc_dist.report.sections.prognosis import accuracy_table, held_out_blocks


def blocks(result: EstimatorResult) -> Iterator[Block]:
    main = result.prognosis.main
    caption = "The estimator beside the clinical model, on the methods' folds."
    yield Picture("accuracy", caption, partial(prognosis.accuracy, result.evaluation))
    yield accuracy_table(result.evaluation)
    yield from held_out_blocks(result.held_out, main, result.name)
    if len(calibration := main.calibration(result.name).dropna()):
        caption = "Predicted against observed risk in held-out patients, by quarter of the cohort."
        yield Picture("calibration", caption, partial(prognosis.calibration_and_benefit, calibration))
    if result.validation:
        yield from validation.blocks(result.validation)
