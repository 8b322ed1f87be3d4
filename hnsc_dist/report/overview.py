"""The parts of the report that span methods or cancers."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from hnsc_dist import __version__
from hnsc_dist.contracts.wording import ALPHA, counted
from hnsc_dist.report.blocks import Block, Picture, Table, Text
from hnsc_dist.stats.roles import Column, Role

CohortTables = Mapping[str, pd.DataFrame]


def no_result(status: str, reason: str) -> str:
    return f"{status.capitalize()}. {reason}"


def earlier_note(run: int, outdated: bool) -> str:
    return f"From run {run}, on data that have changed since." if outdated else f"From run {run}."


def duplicates_note(copies: int) -> str:
    return f"Left out as a copy of another patient: {counted(copies, 'patient')}."


def subtitle(cohort: CohortTables, seed: int) -> str:
    release = f"hnsc-dist {__version__}, seed {seed}."
    if not cohort:
        return release
    table = cohort["patients"]
    cancers = table["cancer"].iloc[0] if len(table) == 1 else counted(len(table), "cancer")
    return f"{counted(table['patients'].sum(), 'patient')}, {cancers}. {release}"


def _model_titles(titles: Mapping[str, str]) -> dict[str, str]:
    roles = (Role.MODEL, Role.WITH_CLINIC)
    return {Column(role, name).name: Column(role, title).name for name, title in titles.items() for role in roles}


def comparison_blocks(accuracy: pd.DataFrame, overlap: pd.DataFrame, titles: dict[str, str]) -> Iterator[Block]:
    from hnsc_dist.report.figures import heatmaps, prognosis
    from hnsc_dist.report.sections.prognosis import accuracy_table

    if len(accuracy):
        accuracy = accuracy.assign(model=accuracy["model"].replace(_model_titles(titles)))
        yield Picture("accuracy", "Every prognostic model, on the same folds.", partial(prognosis.accuracy, accuracy))
        yield accuracy_table(accuracy)
    if len(overlap) > 1:
        titled = overlap.rename(index=titles, columns=titles)
        draw = partial(heatmaps.labeled_heatmap, titled, label="Adjusted Rand index", limits=(0, 1), numbers=".2f")
        caption = "How far the methods' groups hold the same patients: 0 is chance and 1 is identity."
        yield Picture("overlap", caption, draw)


def across_cancers(
    findings: pd.DataFrame, evaluation: list[dict[str, Any]], cohort: CohortTables, titles: dict[str, str]
) -> Iterator[Block]:
    from hnsc_dist.report.figures import heatmaps

    tests = findings.dropna(subset="p")
    if findings["cancer"].nunique() < 2 or tests.empty:
        return
    if rows := [row for row in evaluation if row["endpoint"] == "os"]:
        fullest = pd.DataFrame(rows).sort_values("patients", kind="stable")
        c_index = fullest.pivot_table("c_index", "cancer", "model", "last").filter(titles).rename(columns=titles)
        draw = partial(heatmaps.labeled_heatmap, c_index, label="Held-out C", limits=(0.5, 0.9), numbers=".2f")
        yield Picture("accuracy", "Held-out C for overall survival; 0.5 is a coin toss.", draw)
    least = tests.pivot_table("p", "cancer", "method", "min").filter(titles).rename(columns=titles)
    caption = (
        f"The smallest valid p-value of each method in each cancer. These are not corrected for the {len(tests)} tests "
        f"behind them: by chance alone about {ALPHA * len(tests):.0f} would fall below {ALPHA}. A blank means that the "
        "cancer's data could not support a test. Where a model includes the clinic, so does its p."
    )
    if cohort:
        least.insert(0, "patients", cohort["patients"].set_index("cancer")["patients"].astype("Int64"))
    yield Table(caption, least.reset_index(), len(least))


def summarized(changes: pd.DataFrame) -> pd.DataFrame:
    """Patients are counted, and every other change keeps its row."""
    of_patients = changes["change"].str.startswith("patient")
    counts = changes[of_patients].groupby(["cancer", "method", "change"], sort=False).size()
    counted_rows = counts.map(lambda size: counted(size, "patient")).reset_index(name="name")
    return pd.concat([changes[~of_patients], counted_rows]).fillna("")


def change_blocks(changes: pd.DataFrame) -> Iterator[Block]:
    if len(changes):
        yield Table("Each is named in changes.tsv.", summarized(changes), 40)


def cohort_blocks(cohort: CohortTables) -> Iterator[Block]:
    if cohort:
        yield Table("Patients with a tumor in each layer.", cohort["patients"], len(cohort["patients"]))
        if copies := len(cohort["duplicates"]):
            yield Text(f"{duplicates_note(copies)} They are named in tables/duplicates.tsv.")
        yield Table("The genes that each network and list shares with the layers.", cohort["knowledge"])
        yield Table("Left out, merged or renamed. Each is named in tables/left_out.tsv.", cohort["left_out"], 50)
