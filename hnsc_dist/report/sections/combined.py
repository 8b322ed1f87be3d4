from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from hnsc_dist.methods.combined import CombinedResult
from hnsc_dist.methods.combined.model import MODEL
from hnsc_dist.report.blocks import Block, Picture, Table
from hnsc_dist.report.figures.prognosis import calibration_and_benefit
from hnsc_dist.report.sections.groups import left_out_table
from hnsc_dist.report.sections.prognosis import held_out_blocks, horizon_blocks, variant_blocks

QUESTION = "Does everything together, the clinic and every layer, predict better than the clinic alone?"


def procedure(settings: Mapping[str, Any]) -> str:
    text = (
        f"For the combined model, ridge Cox models were fitted to up to {settings['max_features']:,} features of each "
        "layer, on the endpoint and, where it was recorded, on progression. Their out-of-fold scores and the clinical "
        "model's were weighed by a Cox model with non-negative coefficients and normal priors."
    )
    if settings["borrow_from"]:
        text += (
            " Scores fitted on other cancers took part, each with a prior weight that was measured by leaving out one "
            "of those cancers at a time."
        )
    return text


def blocks(result: CombinedResult) -> Iterator[Block]:
    main = result.prognosis.main
    yield from held_out_blocks(result.held_out, main, MODEL)
    yield Table("The saved model's parts. A part with no out-of-fold signal is left out.", result.weights)
    yield Table("The scores within each part, by what they were learned from.", result.sources.query("weight > 0"))
    if result.borrowed:
        caption = (
            "What other cancers offered. The expected weight is what a score was worth in lenders that were left out "
            "of it; at 0 it is not used."
        )
        yield Table(caption, result.borrowed.table)
    yield from variant_blocks(
        result.evaluation, main, "Each part alone. A patient who lacks a part's layer counts as average in it."
    )
    yield from horizon_blocks(result.prognosis.tables()["horizons"], [MODEL])
    if len(calibration := main.calibration(MODEL).dropna()):
        caption = "Predicted against observed risk in held-out patients, by quarter of the cohort."
        yield Picture("calibration", caption, partial(calibration_and_benefit, calibration))
    yield left_out_table(result)
