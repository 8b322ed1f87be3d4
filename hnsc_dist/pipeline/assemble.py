"""The files that span a run's steps: the report, each cancer's findings, and the account of what was left out."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hnsc_dist import __version__
from hnsc_dist.cube import describe
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import listing
from hnsc_dist.methods.wording import ALPHA, counted
from hnsc_dist.pipeline.files import RESULTS, RESULTS_FORMAT, RESULTS_VERSION, json_bytes, tsv_bytes
from hnsc_dist.pipeline.plan import POOLED
from hnsc_dist.pipeline.registry import METHODS
from hnsc_dist.pipeline.steps import Record, StepStore
from hnsc_dist.report.blocks import Picture, Table, table_record
from hnsc_dist.report.page import record_blocks, render_page
from hnsc_dist.stats.evaluation import CLINICAL, NOTHING
from hnsc_dist.storage import path_segment


def findings_table(records: list[Record]) -> pd.DataFrame:
    rows = [
        {"cancer": record["scope"], "method": record["method"], **finding}
        for record in records
        for finding in record["findings"] or [{"claim": f"{record['status'].capitalize()}. {record['reason']}"}]
    ]
    return pd.DataFrame(rows, columns=["cancer", "method", "claim", "p", "p_paper"]).astype(
        {"p": float, "p_paper": float}
    )


def _overview(findings: pd.DataFrame) -> list[Table]:
    own = findings[findings["cancer"] != POOLED]
    if own["cancer"].nunique() < 2:
        return []
    least = (
        own.groupby(["cancer", "method"], sort=False)["p"].min().unstack().dropna(axis=1, how="all").dropna(how="all")
    )
    caption = (
        f"The smallest valid p-value of each method in each cancer. These are not corrected for the {own['p'].count()} "
        f"tests behind them: by chance alone about {ALPHA * own['p'].count():.0f} would fall below {ALPHA}. A "
        f"blank means "
        "that the cancer's data could not support the test."
    )
    return [Table(caption, least.rename(columns=lambda name: METHODS[name].title).reset_index(), len(least))]


def _comparison(records: list[Record], scope: str, files: dict[str, bytes]) -> list[dict[str, Any]]:
    """All of a cancer's prognostic models in one table and one figure. They share their folds."""
    from hnsc_dist.report.figures.prognosis import accuracy
    from hnsc_dist.report.sections.prognosis import accuracy_table

    table = pd.DataFrame([row for record in records for row in record["evaluation"]])
    if table.empty:
        return []
    table = table.drop_duplicates(["model", "endpoint", "patients"])
    baseline = table["model"].isin([CLINICAL, NOTHING])
    table = table.iloc[np.lexsort((baseline, table["endpoint"]))]
    files[f"tables/{path_segment(scope)}/evaluation.tsv"] = tsv_bytes(table)

    def save_figure(name: str, svg: bytes) -> str:
        files[path := f"figures/{path_segment(scope)}/{name}.svg"] = svg
        return path

    picture = Picture("accuracy", "Every prognostic model, on the same folds.", partial(accuracy, table))
    return record_blocks([picture, accuracy_table(table)], save_figure)


def assemble(name: str, cohort: Cohort, records: list[Record], store: StepStore, seed: int) -> dict[str, bytes]:
    findings, accounting = findings_table(records), describe.accounting(cohort)
    files = {"tables/left_out.tsv": tsv_bytes(accounting)}
    scopes: list[dict[str, Any]] = []
    group = {"zarr_format": 3, "node_type": "group"}
    files[f"{RESULTS}/zarr.json"] = json_bytes(
        {**group, "attributes": {"format": RESULTS_FORMAT, "format_version": RESULTS_VERSION}}
    )
    for place, scope in enumerate(dict.fromkeys(record["scope"] for record in records)):
        own = findings[findings["cancer"] == scope].drop(columns="cancer")
        files[f"tables/{path_segment(scope)}/findings.tsv"] = tsv_bytes(own)
        comparison = _comparison([record for record in records if record["scope"] == scope], scope, files)
        steps = [
            {**record, "title": METHODS[record["method"]].title, "anchor": f"part{place}-{record['method']}"}
            for record in records
            if record["scope"] == scope
        ]
        scopes.append(
            {
                "name": scope,
                "anchor": f"part{place}",
                "pooled": scope not in cohort.cancers,
                "steps": steps,
                "comparison": comparison,
            }
        )

    patients = describe.patient_table(cohort)
    about = [
        Table("Patients with a tumor in each layer.", patients, len(patients)),
        Table(
            "Left out, merged or renamed. Each is named in tables/left_out.tsv.",
            describe.accounting_summary(accounting),
            50,
        ),
    ]
    holder = {path: record for record in records for path in record["files"]}
    cancers = listing(cohort.cancers) if len(cohort.cancers) == 1 else counted(len(cohort.cancers), "cancer")
    page = render_page(
        read_figure=lambda path: files.get(path) or (store.files_of(holder[path]) / path).read_bytes(),
        name=name,
        subtitle=f"{counted(len(cohort), 'patient')}, {cancers}. hnsc-dist {__version__}, seed {seed}.",
        scopes=scopes,
        overview=[table_record(table) for table in _overview(findings) if len(table.rows)],
        changes=[],
        cohort=[table_record(table) for table in about if len(table.rows)],
    )
    return files | {"report.html": page.encode()}
