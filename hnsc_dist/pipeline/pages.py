"""The work of the last step: stored steps become pages, with every test corrected for all the others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist import __version__
from hnsc_dist.annotation.portrait import Facts
from hnsc_dist.pipeline import packing
from hnsc_dist.pipeline.files import BLOCKS, folder_of, tsv_bytes
from hnsc_dist.pipeline.records import POOLED, Claim, Kind, Output, Place, Record, Status
from hnsc_dist.pipeline.rendering import FACTS, MODELS, Drawings, claims_of, findings_table
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.report.blocks import Stored, record_blocks
from hnsc_dist.report.chapters import Chapter, Part, cancer_sections, methods_section, methods_text
from hnsc_dist.report.cohort import accounting_blocks
from hnsc_dist.report.comparison import change_blocks
from hnsc_dist.report.overview import overview_sections, page_of
from hnsc_dist.report.page import Section, render_page
from hnsc_dist.report.procedures import Procedure
from hnsc_dist.stats.correction import corrected_gains
from hnsc_dist.stats.fdr import q_values

CHANGES = "changes.tsv"
_PREDICTION = "prediction"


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
    exports: list[str]


class _Chapters:
    """Reads the stored steps, and gathers their SVG figures on the way."""

    def __init__(self, contents: Contents, store: StepStore) -> None:
        self._contents, self._store = contents, store
        self._drawn = {record.place: record for record in contents.drawn if record.stored}
        self.figures: dict[str, bytes] = {}
        findings = findings_table(contents.analyses)
        self.findings = findings.assign(q=q_values(findings["p"]))
        self._analysis_of_row = np.array(
            [step for step, record in enumerate(contents.analyses) for _ in claims_of(record)]
        )
        models = [
            row | {"cancer": place.scope}
            for place, record in self._drawn.items()
            if place.kind == Kind.COMPARISON
            for row in store.read_json(record, MODELS)
        ]
        self._models = (
            corrected_gains(pd.DataFrame(models).astype({"clinical": float, "gain_low": float}))
            if models
            else pd.DataFrame(columns=["cancer"])
        )

    def _blocks(self, place: Place) -> list[Stored]:
        if not (record := self._drawn.get(place)):
            return []
        blocks = list(self._store.read_json(record, BLOCKS))
        self.figures |= self._store.read(record, [block["file"] for block in blocks if block["type"] == "picture"])
        return blocks

    def _note(self, record: Record) -> str:
        if record.key not in self._contents.earlier:
            return ""
        run, outdated = self._contents.earlier[record.key]
        return f"From run {run}, on data that have changed since." if outdated else f"From run {run}."

    def _part(self, step: int, record: Record) -> Part:
        method, made = record.place.method, record.depends_on
        title = self._contents.titles.get(method, method)
        blocks = self._blocks(record.place._replace(kind=Kind.FIGURES)) if record.status == Status.DONE else []
        about: Stored = next((block for block in blocks if block["type"] == "method"), {})
        procedure = Procedure(
            title=title,
            settings=made.get("settings", {}),
            release=made.get("code", __version__).partition("+")[0],
            seed=made.get("seed"),
            text=about.get("procedure", ""),
            references=about.get("references", []),
        )
        findings = self.findings[self._analysis_of_row == step]
        return Part(
            method, title, about.get("question", ""), record.status, findings, blocks, self._note(record), procedure
        )

    def of(self, scope: str) -> Chapter:
        described = self._drawn.get(Place(Kind.COHORT, scope))
        analyses = enumerate(self._contents.analyses)
        return Chapter(
            name=scope,
            parts=[self._part(step, record) for step, record in analyses if record.place.scope == scope],
            facts=Facts(**self._store.read_json(described, FACTS)) if described else None,
            cohort=self._blocks(Place(Kind.COHORT_FIGURES, scope)),
            comparison=self._blocks(Place(Kind.COMPARISON, scope)),
            models=self._models[self._models["cancer"] == scope],
        )

    def accounting(self) -> list[Stored]:
        record = self._drawn.get(Place(Kind.COHORT))
        return record_blocks(
            accounting_blocks(packing.unpack(self._store.read(record, packing.PATHS)) if record else {})
        )


def _tables(findings: pd.DataFrame, changes: pd.DataFrame) -> dict[str, bytes]:
    """A cancer's own table has no `q`, which would change whenever another cancer is run."""
    files = {CHANGES: tsv_bytes(changes), "tables/findings.tsv": tsv_bytes(findings)}
    for scope, rows in findings.groupby("cancer", sort=False):
        folder = folder_of(Place(Kind.COMPARISON, str(scope)))
        files[f"tables/{folder}/findings.tsv"] = tsv_bytes(rows.drop(columns=["cancer", "q"]))
    return files


def write_report(contents: Contents, store: StepStore) -> Output:
    """Its findings are the sentences of the first screen."""
    stored, drawings = _Chapters(contents, store), Drawings("", contents.exports)
    chapters = [stored.of(scope) for scope in stored.findings["cancer"].unique()]
    cancers = [chapter for chapter in chapters if chapter.name != POOLED] or chapters
    tests, files = int(stored.findings["p"].count()), _tables(stored.findings, contents.changes)
    predicted = any(record.section == _PREDICTION for record in contents.analyses)
    subtitle = f"hnsc-dist {__version__}, seed {contents.seed}."
    if len(chapters) == 1:
        sections = cancer_sections(chapters[0], predicted, stored.accounting())
    else:
        for chapter in cancers:
            own = [*cancer_sections(chapter, predicted, []), methods_section([chapter], tests)]
            title = f"{chapter.name} in {contents.name}"
            files[page_of(chapter.name)] = render_page(title, subtitle, own, stored.figures, "../report.html#cancers")
        pooled = [chapter for chapter in chapters if chapter.name == POOLED]
        sections = overview_sections(
            cancers, pooled, predicted=predicted, tests=tests, accounting=stored.accounting(), save=drawings.save
        )
    sections.insert(
        1, Section("changes", "What changed since the last run", record_blocks(change_blocks(contents.changes)))
    )
    sections.append(methods_section(chapters, tests))
    text, references = methods_text(chapters, tests)
    numbered = [f"[{number}] {reference}" for number, reference in enumerate(references, 1)]
    files["report/methods.txt"] = "\n".join([text, "", *numbered, ""]).encode()
    files["report.html"] = render_page(contents.name, subtitle, sections, stored.figures | drawings.files)
    sentences = [Claim(f"{label}: {sentence}") for label, sentence in sections[0].blocks[0]["rows"]]
    return Output(files | drawings.files, findings=sentences)
