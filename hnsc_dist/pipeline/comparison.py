"""One cancer's methods side by side: every prognostic model on the shared folds, and how their groups overlap."""

from collections.abc import Iterator
from functools import partial
from time import perf_counter

import numpy as np
import pandas as pd

from hnsc_dist.annotation.describe import agreement
from hnsc_dist.pipeline.files import tsv_bytes
from hnsc_dist.pipeline.registry import TITLES
from hnsc_dist.pipeline.steps import Record, Step, StepStore, digest
from hnsc_dist.report.blocks import Block, Picture
from hnsc_dist.report.page import record_blocks
from hnsc_dist.stats.evaluation import CLINICAL, NOTHING
from hnsc_dist.storage import Folder, path_segment

COMPARISON = "comparison"


def comparison_step(scope: str, records: list[Record]) -> Step:
    return Step(scope, COMPARISON, {"steps": digest([record["prefix"] for record in records])})


def _accuracy(records: list[Record]) -> pd.DataFrame:
    """A method's own variants, named "method: ...", stay in its section."""
    rows = [
        row
        for record in records
        for row in record["evaluation"]
        if not row["model"].startswith(f"{record['method']}: ")
    ]
    table = pd.DataFrame(rows).drop(columns="c_ties_dropped", errors="ignore")
    if table.empty:
        return table
    # Each method fits the baselines on its own patients, which its `gain` refers to. The fullest fit is the one shown.
    table = table.sort_values("patients", ascending=False, kind="stable").drop_duplicates(["model", "endpoint"])
    return table.iloc[np.lexsort((-table["c_index"], table["model"].isin([CLINICAL, NOTHING]), table["endpoint"]))]


def _title(model: str) -> str:
    first, plus, rest = model.partition(" + ")
    return TITLES.get(first, first) + plus + rest


def _blocks(accuracy: pd.DataFrame, overlap: pd.DataFrame) -> Iterator[Block]:
    from hnsc_dist.report.figures import heatmaps, prognosis
    from hnsc_dist.report.sections.prognosis import accuracy_table

    if len(accuracy):
        accuracy = accuracy.assign(model=accuracy["model"].map(_title))
        yield Picture("accuracy", "Every prognostic model, on the same folds.", partial(prognosis.accuracy, accuracy))
        yield accuracy_table(accuracy)
    if len(overlap) > 1:
        titled = overlap.rename(index=TITLES, columns=TITLES)
        draw = partial(heatmaps.labeled_heatmap, titled, label="Adjusted Rand index", limits=(0, 1), numbers=".2f")
        yield Picture(
            "overlap", "How far the methods' groups hold the same patients: 0 is chance and 1 is identity.", draw
        )


def compare(job: tuple[Step, list[Record]], out: str) -> Record:
    (step, records), started, store = job, perf_counter(), StepStore(Folder(out))
    prefix, place = store.fresh_prefix(step), path_segment(step.scope)

    def save(path: str, content: bytes) -> str:
        (store.folder / f"{prefix}/{path}").write_bytes(content)
        return path

    groups = pd.DataFrame({record["method"]: record["groups"] for record in records if record["groups"]})
    accuracy, overlap = _accuracy(records), agreement(groups)
    if len(accuracy):
        save(f"tables/{place}/evaluation.tsv", tsv_bytes(accuracy))
    if len(overlap) > 1:
        save(f"tables/{place}/overlap.tsv", tsv_bytes(overlap.rename_axis("method").reset_index()))
        save(f"tables/{place}/groups.tsv", tsv_bytes(groups.sort_index().rename_axis("patient").reset_index()))
    blocks = record_blocks(_blocks(accuracy, overlap), lambda name, svg: save(f"figures/{place}/{name}.svg", svg))
    return store.finish(
        step, prefix, {"status": "done", "blocks": blocks, "seconds": round(perf_counter() - started, 3)}
    )
