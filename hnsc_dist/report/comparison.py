"""The parts of the report that set methods, or runs, side by side."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from hnsc_dist.contracts.wording import counted
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.report.blocks import Block, Picture, Table
from hnsc_dist.report.wording import main_endpoint, model_titles

HEADLINE = "against_clinic"
_MOST_IN_HEADLINE = 10


def comparison_blocks(
    accuracy: pd.DataFrame, models: pd.DataFrame, overlap: pd.DataFrame, titles: Mapping[str, str]
) -> Iterator[Block]:
    """`models` are the rows of `accuracy` that compete with the clinical model, each with a `label`."""
    from hnsc_dist.report.figures import heatmaps, prognosis
    from hnsc_dist.report.sections.prognosis import accuracy_table

    if len(models):
        endpoint = main_endpoint(models)
        rows = models[models["endpoint"] == endpoint].nlargest(_MOST_IN_HEADLINE, "c_index")
        caption = "A model adds something only if it is well right of the clinical model's bar. 0.5 is a coin toss."
        yield Picture(HEADLINE, caption, partial(prognosis.against_clinic, rows, endpoint_title(endpoint).capitalize()))
    if len(accuracy):
        accuracy = accuracy.assign(model=accuracy["model"].replace(model_titles(titles)))
        caption = "Every prognostic model, on the same folds. The gap to in-sample accuracy is overfitting."
        yield Picture("accuracy", caption, partial(prognosis.accuracy, accuracy))
        yield accuracy_table(accuracy)
    if len(overlap) > 1:
        titled = overlap.rename(index=titles, columns=titles)
        draw = partial(heatmaps.labeled_heatmap, titled, label="Adjusted Rand index", limits=(0, 1), numbers=".2f")
        yield Picture(
            "overlap", "How far the methods' groups hold the same patients, by the adjusted Rand index.", draw
        )


def summarized(changes: pd.DataFrame) -> pd.DataFrame:
    """Patients are counted, and every other change keeps its row."""
    of_patients = changes["change"].str.startswith("patient")
    counts = changes[of_patients].groupby(["cancer", "method", "change"], sort=False).size()
    counted_rows = counts.map(lambda size: counted(size, "patient")).reset_index(name="name")
    return pd.concat([changes[~of_patients], counted_rows]).fillna("")


def change_blocks(changes: pd.DataFrame) -> Iterator[Block]:
    if len(changes):
        yield Table("Each is named in changes.tsv.", summarized(changes), 20)
