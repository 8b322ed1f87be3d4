from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import Skipped
from hnsc_dist.methods.signatures import SignaturesResult
from hnsc_dist.methods.signatures.model import MODEL
from hnsc_dist.methods.signatures.response import Response
from hnsc_dist.methods.signatures.result import Best
from hnsc_dist.report.blocks import Block, Heading, Picture, Table, Text
from hnsc_dist.report.explain.facts import About, Fact, Tables, rows_with
from hnsc_dist.report.figures import signatures
from hnsc_dist.report.figures.prognosis import survival_grid
from hnsc_dist.report.sections.groups import left_out_table
from hnsc_dist.report.sections.prognosis import accuracy_table, held_out_blocks, horizon_blocks
from hnsc_dist.stats.survival import GroupSurvival

QUESTION = "Do your own gene signatures go with outcome, beyond the clinic and beyond random genes?"
_COLUMNS = "q is corrected for all that were tried; p random is the share of random gene sets that do as well."
_MOST_UNUSUAL = 3


def procedure(settings: Mapping[str, Any]) -> str:
    return (
        "Each signature was scored as the mean of its genes' z-scores or as their weighted sum, where at least "
        f"{settings['min_coverage']:.0%} of its genes were measured. Scores were tested by Cox regression, alone and "
        "beside the clinical covariates, and against any recorded response by van Elteren's test, with "
        f"Benjamini-Hochberg correction. Each was compared with {settings['random_sets']:,} random sets of its size."
    )


def _survival(ratios: pd.DataFrame, curves: dict[str, GroupSurvival]) -> Iterator[Block]:
    endpoint = ratios["endpoint"].iloc[0]
    title, drawn = endpoint_title(endpoint), ratios[ratios["endpoint"] == endpoint]
    caption = f"The strongest signatures for {title}, with 95% intervals."
    yield Picture("hazard_ratios", caption, partial(signatures.hazard_ratios, drawn))
    yield Table(f"Hazard ratios per standard deviation. {_COLUMNS}", ratios.drop(columns="q_random"), 10)
    if curves:
        caption = "The strongest signatures, each split at its median. These log-rank p-values are not corrected."
        yield Picture("curves", caption, partial(survival_grid, curves, title.capitalize()))


def _held_out(best: Best) -> Iterator[Block]:
    tables = best.prognosis.tables()
    yield Heading("As models, in held-out patients")
    yield Text(
        f"The model '{MODEL}' is the best signature, chosen anew in each fold. The best other row is optimistic."
    )
    yield from held_out_blocks(best.held_out, best.prognosis.main, MODEL)
    yield accuracy_table(tables["evaluation"].sort_values(["endpoint", "c_index"], ascending=[True, False]))
    yield from horizon_blocks(tables["horizons"], [MODEL])


def _response(response: Response) -> Iterator[Block]:
    yield Heading("Response to treatment")
    caption = "The strongest signatures for response, with 95% intervals. Above 0.5, responders score higher."
    yield Picture("response", caption, partial(signatures.response, response.pooled, response.by_cohort))
    yield Table(f"Each signature over the cohorts. {_COLUMNS}", response.pooled.drop(columns="q_random"), 10)
    if isinstance(response.across, Skipped):
        yield Text(f"No model was trained across cohorts: {response.across}.")
    else:
        yield Table("A model of all the signatures, in each cohort that was left out of it.", response.across.left_out)


def blocks(result: SignaturesResult) -> Iterator[Block]:
    yield Table("How many of each signature's genes are measured, and how it is scored.", result.coverage, 10)
    if not isinstance(result.hazard_ratios, Skipped):
        yield from _survival(result.hazard_ratios, result.curves)
    if result.best:
        yield from _held_out(result.best)
    if result.response:
        yield from _response(result.response)
    yield left_out_table(result)


def about_patient(tables: Tables, patient: str) -> Iterator[Fact]:
    if rows_with(tables, "scores", "patient", patient).empty:
        return
    ranks = tables["scores"].set_index("patient").rank(pct=True).loc[patient]
    for name, rank in ranks[(ranks - 0.5).abs().nlargest(_MOST_UNUSUAL).index].items():
        yield Fact(About.MODELS, f"Signatures: the {name} is as high as or higher than in {rank:.0%} of the cohort.")
