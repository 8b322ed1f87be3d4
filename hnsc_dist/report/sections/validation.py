from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from hnsc_dist.contracts.validation import Validation
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.report.blocks import Block, Picture, Table
from hnsc_dist.report.figures.validation import models_by_cohorts
from hnsc_dist.report.sections.prognosis import with_interval

QUESTION = "Do the saved models predict outcome in cohorts that had no part in fitting them?"


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Harrell's C": with_interval(table, "c_index", "low", "high"),
        "gain over clinical": with_interval(table, "gain", "gain_low", "gain_high"),
        "hazard ratio per SD": with_interval(table, "hazard_ratio", "hazard_ratio_low", "hazard_ratio_high"),
        "adjusted for": table["adjusted_for"],
        "calibration slope": table["calibration_slope"].astype(float).round(2),
        "observed / expected": table["observed_to_expected"].astype(float).round(2),
    }
    shown = table[["model", "cohort", "endpoint", "patients", "events"]].assign(**columns)
    return shown.loc[:, (shown != "").any() & shown.notna().any()].assign(endpoint=table["endpoint"].str.upper())


def procedure(settings: Mapping[str, Any]) -> str:
    return (
        "The frozen models were tested in other cohorts, whose outcomes had no part in fitting or choosing them, by "
        "Harrell's C, its gain over a clinical model fitted to that cohort, the hazard ratio per standard deviation "
        "adjusted for the covariates, calibration and time-dependent ROC curves. Estimates from two or more cohorts "
        "were pooled by DerSimonian and Laird's random effects."
    )


def blocks(result: Validation) -> Iterator[Block]:
    if not result.trials:
        return
    tables = [result.table, result.of_trials("roc"), result.of_trials("calibration")]
    tables = [table.assign(model=table["model"].replace(dict(result.titles))) for table in tables]
    rows = result.table["endpoint"].value_counts(sort=False)
    for place, endpoint in enumerate(rows.sort_values(ascending=False, kind="stable").index):
        caption = (
            f"The frozen models in other cohorts, for {endpoint_title(endpoint)}, with 95% intervals. A diamond pools "
            "the cohorts by random effects. Hazard ratios are adjusted for the covariates that a cohort has. "
            "Calibration is by quarter of predicted risk, for the models that were fitted for this endpoint."
        )
        draw = partial(models_by_cohorts, *(table[table["endpoint"] == endpoint] for table in tables))
        yield Picture(f"validation_{endpoint}" if place else "validation", caption, draw)
    caption = (
        "Models by cohorts, with 95% intervals. A C of 0.5 is a coin toss. The clinical model was fitted to each "
        "cohort, which favors it a little. A well calibrated model has a slope and a ratio of 1."
    )
    yield Table(caption, _shown(tables[0]), 60)
