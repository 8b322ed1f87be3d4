"""The light page above the cancers' own."""

from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import quote

import pandas as pd

from hnsc_dist.contracts.wording import ALPHA, counted
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.report import answers
from hnsc_dist.report.blocks import Block, Picture, Stored, Table, Topic, picture_named, record_blocks
from hnsc_dist.report.chapters import Chapter, coverage, first_screen, method_sections
from hnsc_dist.report.comparison import HEADLINE
from hnsc_dist.report.page import Section
from hnsc_dist.report.wording import main_endpoint
from hnsc_dist.storage import path_segment

_LONGEST_STEM = 250


def page_of(cancer: str) -> str:
    return f"report/{path_segment(cancer)[:_LONGEST_STEM]}.html"


def _pictures(models: pd.DataFrame) -> Iterator[Block]:
    from hnsc_dist.report.figures import heatmaps, prognosis

    if models.empty:
        return
    endpoint = main_endpoint(models)
    rows, title = models[models["endpoint"] == endpoint], endpoint_title(endpoint)
    best = rows.sort_values("c_index", ascending=False, kind="stable").drop_duplicates("cancer")
    caption = "Each cancer's best model. The best of several looks a little better than it is."
    yield Picture(
        HEADLINE, caption, partial(prognosis.against_clinic, best.assign(label=best["cancer"]), title.capitalize())
    )
    c_index = rows[rows["role"] == "model"].pivot_table("c_index", "cancer", "label")
    c_index["Clinical"] = rows.sort_values("patients").groupby("cancer")["clinical"].last()
    draw = partial(heatmaps.labeled_heatmap, c_index, label="Held-out C", limits=(0.5, 0.9), numbers=".2f")
    yield Picture("accuracy", f"Held-out C for {title}; 0.5 is a coin toss, and a blank was not evaluated.", draw)


def _summary(
    cancers: list[Chapter], pooled: list[Chapter], models: pd.DataFrame, predicted: bool
) -> list[tuple[str, str]]:
    rows, parts = [], [part for chapter in pooled + cancers for part in chapter.parts]
    if facts := {chapter.name: chapter.facts for chapter in cancers if chapter.facts}:
        rows.append(("Data", answers.data_sentence(facts)))
        rows.append(("Limits", answers.limits_sentence(facts, coverage(parts, predicted))))
    rows += [("Drivers", f"{found[1].text}.") for chapter in pooled if (found := chapter.answer(Topic.DRIVERS))]
    if groups := {chapter.name: found[1] for chapter in cancers if (found := chapter.answer(Topic.GROUPS))}:
        rows.append(("Subtypes", answers.groups_across_cancers(groups)))
    return [*rows, ("Prediction", answers.prediction_across_cancers(models))] if len(models) else rows


def _cancer_row(chapter: Chapter) -> dict[str, object]:
    row: dict[str, object] = {"cancer": chapter.name}
    if chapter.facts:
        row |= {"patients": chapter.facts.patients, "events": chapter.facts.events}
    for topic, title in {Topic.DRIVERS: "Drivers", Topic.GROUPS: "Subtypes"}.items():
        row[title] = found[1].brief if (found := chapter.answer(topic)) else None
    if len(chapter.models):
        best = answers.best_model(chapter.models)
        row |= {"best model": best["label"], "endpoint": best["endpoint"].upper()}
        row |= {"Held-out C": round(best["c_index"], 2), "Clinical C": round(best["clinical"], 2)}
        uncorrected = "before correction" if best["gain_low"] > 0 else "no" if pd.notna(best["gain"]) else None
        row["better than the clinic"] = "yes" if best["gain_q"] <= ALPHA else uncorrected
    return row


def _cancer_table(cancers: list[Chapter]) -> Table:
    table = pd.DataFrame(map(_cancer_row, cancers)).dropna(axis=1, how="all")
    links = [quote(page_of(chapter.name)) for chapter in cancers]
    return Table("Each cancer's name leads to its own page. A blank could not be analyzed.", table, len(table), links)


def _findings_table(chapters: list[Chapter], pooled: list[Chapter], tests: int) -> Table:
    tables, links = [], []
    for chapter in chapters:
        page = "" if any(chapter is other for other in pooled) else quote(page_of(chapter.name))
        for part in chapter.parts:
            claims = (part.findings["claim"] + f" {part.note}").str.strip()
            tables.append(
                pd.DataFrame({"cancer": chapter.name, "method": part.title, "finding": claims, "q": part.findings["q"]})
            )
            links += [f"{page}#{part.method if part.is_done else 'not-run'}"] * len(claims)
    table = pd.concat(tables, ignore_index=True).sort_values("q", kind="stable")
    table["beyond chance"] = (table["q"] <= ALPHA).where(table["q"].notna())
    caption = (
        f"The strongest first. A finding is beyond chance at q <= {ALPHA}, corrected for all {counted(tests, 'test')}."
    )
    return Table(caption, table, 10, [links[row] for row in table.index])


def overview_sections(
    cancers: list[Chapter],
    pooled: list[Chapter],
    *,
    predicted: bool,
    tests: int,
    accounting: list[Stored],
    save: Callable[[Picture], str],
) -> list[Section]:
    with_models = [chapter.models for chapter in cancers if len(chapter.models)]
    models = pd.concat(with_models, ignore_index=True) if with_models else pd.DataFrame()
    drawn = record_blocks(_pictures(models), save)
    pictures = [
        picture
        for chapter in pooled
        if (found := chapter.answer(Topic.DRIVERS))
        for picture in picture_named(found[0].blocks, found[1].picture)
    ]
    screen = first_screen(_summary(cancers, pooled, models, predicted), pictures + picture_named(drawn, HEADLINE))
    across = [section for chapter in pooled for section in method_sections(chapter)]
    return [
        Section("summary", "Summary", [screen]),
        Section("cancers", "Each cancer", record_blocks([_cancer_table(cancers)]) + accounting),
        Section("compared", "Methods compared", picture_named(drawn, "accuracy")),
        *(Section(section.anchor, f"{section.title}, all cancers", section.blocks) for section in across),
        Section("findings", "All findings", record_blocks([_findings_table(pooled + cancers, pooled, tests)])),
    ]
