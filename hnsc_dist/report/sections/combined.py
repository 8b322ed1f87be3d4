from collections.abc import Iterator
from functools import partial

from hnsc_dist.methods.combined import CombinedResult
from hnsc_dist.methods.combined.model import MODEL
from hnsc_dist.report.blocks import Block, Picture, Table
from hnsc_dist.report.figures.prognosis import calibration_and_benefit
from hnsc_dist.report.sections.groups import left_out_table
from hnsc_dist.report.sections.prognosis import held_out_blocks, horizon_blocks, variant_blocks


def blocks(result: CombinedResult) -> Iterator[Block]:
    main = result.prognosis.main
    yield from held_out_blocks(result.held_out, main, MODEL)
    yield Table("The saved model's parts. A part with no out-of-fold signal is left out.", result.weights)
    yield from variant_blocks(
        result.evaluation, main, "Each part alone. A patient who lacks a part's layer counts as average in it."
    )
    yield from horizon_blocks(result.prognosis.tables()["horizons"], [MODEL])
    if len(calibration := main.calibration(MODEL).dropna()):
        caption = "Predicted against observed risk in held-out patients, by quarter of the cohort."
        yield Picture("calibration", caption, partial(calibration_and_benefit, calibration))
    yield left_out_table(result)
