"""The work of the steps that make the report. All but the cohort's description read stored steps only."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hnsc_dist.annotation.describe import agreement
from hnsc_dist.cube import describe
from hnsc_dist.pipeline import packing
from hnsc_dist.pipeline.comparison import accuracy_of, groups_of
from hnsc_dist.pipeline.files import BLOCKS, Highlights, folder_of, stored_result, tsv_bytes
from hnsc_dist.pipeline.reading import EVERYTHING, PinnedCube
from hnsc_dist.pipeline.records import Claim, Kind, Output, Place, Record, Status, json_bytes
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.report import overview
from hnsc_dist.report.blocks import Block
from hnsc_dist.report.page import Chapter, Part, record_blocks, render_page
from hnsc_dist.report.sections import blocks_of


def _drawn(blocks: Iterable[Block], folder: str) -> tuple[list[dict[str, Any]], dict[str, bytes]]:
    """The blocks as plain data, and their figures by path."""
    figures = {}

    def save_figure(name: str, svg: bytes) -> str:
        figures[path := f"{folder}/{name}.svg"] = svg
        return path

    return record_blocks(blocks, save_figure), figures


def describe_cohort(cube: PinnedCube, cancers: list[str]) -> Output:
    with cube.reading(cancers, EVERYTHING) as cohort:
        accounting = describe.accounting(cohort)
        copies = cohort.duplicates[cohort.duplicates.isin(cohort.patients)]
        tables = {
            "duplicates": pd.DataFrame({"patient": copies.index, "copy_of": copies.to_numpy()}),
            "patients": describe.patient_table(cohort),
            "knowledge": describe.knowledge_table(cohort),
            "left_out": describe.accounting_summary(accounting),
        }
    files = {"tables/left_out.tsv": tsv_bytes(accounting)}
    if len(copies):
        files["tables/duplicates.tsv"] = tsv_bytes(tables["duplicates"])
    return Output(files, packing.pack(tables))


def draw_figures(analysis: Record, store: StepStore) -> Output:
    blocks, figures = _drawn(blocks_of(stored_result(store, analysis)), f"figures/{folder_of(analysis.place)}")
    return Output(figures, {BLOCKS: json_bytes(blocks)})


def compare(place: Place, analyses: list[Record], titles: dict[str, str], store: StepStore) -> Output:
    methods = {record.place.method: Highlights.read(store, record) for record in analyses}
    accuracy, groups = accuracy_of(methods), groups_of(methods)
    overlap, tables = agreement(groups), {"evaluation": accuracy} if len(accuracy) else {}
    if len(overlap) > 1:
        tables["overlap"] = overlap.rename_axis("method").reset_index()
        tables["groups"] = groups.sort_index().rename_axis("patient").reset_index()
    blocks, figures = _drawn(overview.comparison_blocks(accuracy, overlap, titles), f"figures/{folder_of(place)}")
    files = {f"tables/{folder_of(place)}/{name}.tsv": tsv_bytes(table) for name, table in tables.items()}
    return Output(files | figures, {BLOCKS: json_bytes(blocks)})


def findings_table(analyses: list[Record]) -> pd.DataFrame:
    rows = [
        (record.place.scope, record.place.method, *claim)
        for record in analyses
        for claim in record.findings or [Claim(overview.no_result(record.status, record.reason))]
    ]
    table = pd.DataFrame(rows, columns=["cancer", "method", "claim", "p", "p_paper"])
    return table.astype({"p": float, "p_paper": float})


@dataclass(frozen=True)
class Contents:
    """All that a report is made of."""

    name: str
    seed: int
    titles: dict[str, str]
    analyses: list[Record]
    earlier: dict[str, tuple[int, bool]]
    """By key, for the analyses of earlier runs: the run, and whether the data have changed since."""
    drawn: list[Record]
    """The steps for the cohort, the figures and the comparisons."""
    changes: pd.DataFrame


def write_report(contents: Contents, store: StepStore) -> Output:
    drawn = {record.place: record for record in contents.drawn if record.stored}
    figures: dict[str, bytes] = {}

    def blocks_at(place: Place) -> list[dict[str, Any]]:
        if not (record := drawn.get(place)):
            return []
        figures.update(store.read(record, [path for path in record.files if path.startswith("figures/")]))
        return list(store.read_json(record, BLOCKS))

    def part(record: Record) -> Part:
        _, scope, method = record.place
        blocks = blocks_at(Place(Kind.FIGURES, scope, method)) if record.status == Status.DONE else []
        note = overview.earlier_note(*contents.earlier[record.key]) if record.key in contents.earlier else ""
        findings = [claim._asdict() for claim in record.findings]
        return Part(method, contents.titles.get(method, method), record.status, record.reason, findings, blocks, note)

    findings, chapters = findings_table(contents.analyses), []
    files = {"changes.tsv": tsv_bytes(contents.changes)}
    for scope, rows in findings.groupby("cancer", sort=False):
        place = Place(Kind.COMPARISON, str(scope))
        files[f"tables/{folder_of(place)}/findings.tsv"] = tsv_bytes(rows.drop(columns="cancer"))
        parts = [part(record) for record in contents.analyses if record.place.scope == scope]
        chapters.append(Chapter(place.scope, place.is_pooled, parts, blocks_at(place)))
    described = drawn.get(Place(Kind.COHORT))
    cohort = packing.unpack(store.read(described, packing.PATHS)) if described else {}
    cancers = [chapter.name for chapter in chapters if not chapter.pooled]
    evaluation = [
        {"cancer": record.place.scope, **row}
        for record in (contents.analyses if len(cancers) > 1 else [])
        for row in Highlights.read(store, record).evaluation
    ]
    blocks = overview.across_cancers(findings[findings["cancer"].isin(cancers)], evaluation, cohort, contents.titles)
    across, overview_figures = _drawn(blocks, "figures")
    page = render_page(
        figures=figures | overview_figures,
        name=contents.name,
        subtitle=overview.subtitle(cohort, contents.seed),
        chapters=chapters,
        overview=across,
        changes=_drawn(overview.change_blocks(contents.changes), "")[0],
        cohort=_drawn(overview.cohort_blocks(cohort), "")[0],
    )
    return Output(files | overview_figures | {"report.html": page.encode()})
