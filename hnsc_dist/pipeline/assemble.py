"""The files that span a run's steps: the report, the findings, what changed, and what was left out."""

from functools import partial
from typing import Any

import pandas as pd

from hnsc_dist import __version__
from hnsc_dist.contracts.wording import ALPHA, counted
from hnsc_dist.cube import describe
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import listing
from hnsc_dist.pipeline.changes import summarized
from hnsc_dist.pipeline.files import RESULTS, RESULTS_FORMAT, RESULTS_VERSION, json_bytes, tsv_bytes
from hnsc_dist.pipeline.registry import METHODS, TITLES
from hnsc_dist.pipeline.steps import Record, StepStore
from hnsc_dist.report.blocks import Block, Picture, Table, table_record
from hnsc_dist.report.page import record_blocks, render_page
from hnsc_dist.storage import Folder, path_segment


def findings_table(records: list[Record]) -> pd.DataFrame:
    rows = [
        {"cancer": record["scope"], "method": record["method"], **finding}
        for record in records
        for finding in record["findings"] or [{"claim": f"{record['status'].capitalize()}. {record['reason']}"}]
    ]
    table = pd.DataFrame(rows, columns=["cancer", "method", "claim", "p", "p_paper"])
    return table.astype({"p": float, "p_paper": float})


def _overview(records: list[Record], findings: pd.DataFrame, cohort: Cohort) -> list[Block]:
    from hnsc_dist.report.figures import heatmaps

    tests = findings[findings["cancer"].isin(cohort.cancers)].dropna(subset="p")
    if len(cohort.cancers) < 2 or tests.empty:
        return []
    least = tests.pivot_table("p", "cancer", "method", "min").filter(TITLES).rename(columns=TITLES)
    caption = (
        f"The smallest valid p-value of each method in each cancer. These are not corrected for the {len(tests)} tests "
        f"behind them: by chance alone about {ALPHA * len(tests):.0f} would fall below {ALPHA}. A blank means that the "
        "cancer's data could not support a test. The combined model's p is for the clinic and the omics together."
    )
    least.insert(0, "patients", cohort.clinical["cancer"].value_counts())
    blocks: list[Block] = [Table(caption, least.reset_index(), len(least))]
    rows = [
        {"cancer": record["scope"], **row}
        for record in records
        for row in record["evaluation"]
        if row["endpoint"] == "os"
    ]
    if rows:
        fullest = pd.DataFrame(rows).sort_values("patients", kind="stable")
        c = fullest.pivot_table("c_index", "cancer", "model", "last").filter(TITLES).rename(columns=TITLES)
        draw = partial(heatmaps.labeled_heatmap, c, label="Held-out C", limits=(0.5, 0.9), numbers=".2f")
        blocks.insert(0, Picture("accuracy", "Held-out C for overall survival; 0.5 is a coin toss.", draw))
    return blocks


def _cohort_tables(cohort: Cohort, accounting: pd.DataFrame) -> list[Table]:
    patients, caption = (
        describe.patient_table(cohort),
        "Left out, merged or renamed. Each is named in tables/left_out.tsv.",
    )
    return [
        Table("Patients with a tumor in each layer.", patients, len(patients)),
        Table("The genes that each network and list shares with the layers.", describe.knowledge_table(cohort)),
        Table(caption, describe.accounting_summary(accounting), 50),
    ]


def assemble(
    name: str,
    cohort: Cohort,
    records: list[Record],
    comparisons: list[Record],
    changed: pd.DataFrame,
    store: StepStore,
    seed: int,
) -> dict[str, bytes]:
    findings, accounting = findings_table(records), describe.accounting(cohort)
    results = {"format": RESULTS_FORMAT, "format_version": RESULTS_VERSION}
    files = {
        "tables/left_out.tsv": tsv_bytes(accounting),
        "changes.tsv": tsv_bytes(changed),
        f"{RESULTS}/zarr.json": json_bytes({"zarr_format": 3, "node_type": "group", "attributes": results}),
    }
    scopes: list[dict[str, Any]] = []
    for place, comparison in enumerate(comparisons):
        scope = comparison["scope"]
        own = findings[findings["cancer"] == scope].drop(columns="cancer")
        files[f"tables/{path_segment(scope)}/findings.tsv"] = tsv_bytes(own)
        steps = [
            {**record, "title": METHODS[record["method"]].title, "anchor": f"part{place}-{record['method']}"}
            for record in records
            if record["scope"] == scope
        ]
        pooled = scope not in cohort.cancers
        scopes.append(
            {
                "name": scope,
                "anchor": f"part{place}",
                "pooled": pooled,
                "steps": steps,
                "comparison": comparison["blocks"],
            }
        )

    def save_figure(name: str, svg: bytes) -> str:
        files[path := f"figures/{name}.svg"] = svg
        return path

    overview = record_blocks(_overview(records, findings, cohort), save_figure)
    stored = {
        path: store.files_of(own) / path
        for own in (*records, *comparisons)
        for path in own["files"]
        if path.startswith("figures/")
    }
    figures = dict(zip(stored, store.folder.for_each(Folder.read_bytes, stored.values()), strict=True))
    cancers = listing(cohort.cancers) if len(cohort.cancers) == 1 else counted(len(cohort.cancers), "cancer")
    page = render_page(
        figures=figures | files,
        name=name,
        subtitle=f"{counted(len(cohort), 'patient')}, {cancers}. hnsc-dist {__version__}, seed {seed}.",
        scopes=scopes,
        overview=overview,
        changes=[table_record(Table("Each is named in changes.tsv.", summarized(changed), 40))] if len(changed) else [],
        cohort=[table_record(table) for table in _cohort_tables(cohort, accounting) if len(table.rows)],
    )
    return files | {"report.html": page.encode()}
