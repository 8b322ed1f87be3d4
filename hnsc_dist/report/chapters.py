"""What a report knows of one cancer, and that cancer's page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from hnsc_dist.annotation.portrait import Facts
from hnsc_dist.contracts.wording import ALPHA, format_p
from hnsc_dist.report import answers
from hnsc_dist.report.blocks import Answer, Heading, Stored, Table, Text, Topic, picture_named, record_blocks
from hnsc_dist.report.comparison import HEADLINE
from hnsc_dist.report.page import Section
from hnsc_dist.report.procedures import Procedure, paragraph, settings_table
from hnsc_dist.stats.covariates import in_words

VALIDATION = "validation"
_MOST_SENTENCES, _MOST_PICTURES = 6, 2


@dataclass(frozen=True)
class Part:
    """One method on one cancer."""

    method: str
    title: str
    question: str
    status: str
    findings: pd.DataFrame
    """`claim`, `p`, `q` and `p_paper`. Without a result, one row that says why."""
    blocks: list[Stored]
    note: str
    """Which run it is from, unless from this one."""
    procedure: Procedure

    @property
    def is_done(self) -> bool:
        return self.status == "done"

    @property
    def first_sentence(self) -> str:
        """Of the strongest finding."""
        claim = self.findings.sort_values("p", kind="stable")["claim"].iloc[0]
        return re.split(r"(?<=\.) (?=[A-Z])", claim)[0]

    def answers(self, topic: Topic) -> Iterator[Answer]:
        for block in self.blocks:
            if block["type"] == "answer" and block["topic"] == topic:
                yield Answer(**{name: value for name, value in block.items() if name != "type"})

    def sentence(self, answer: Answer) -> str:
        same_test = self.findings["q"][self.findings["p"] == answer.p]
        return answers.answer_sentence(answer, same_test.iloc[0] if len(same_test) else None)


@dataclass(frozen=True)
class Chapter:
    """One cancer, or all of them pooled."""

    name: str
    parts: list[Part]
    facts: Facts | None
    cohort: list[Stored]
    comparison: list[Stored]
    models: pd.DataFrame
    """Those that compete with the clinical model, with `label` and `gain_q`."""

    @property
    def done(self) -> list[Part]:
        return [part for part in self.parts if part.is_done]

    @property
    def covariates(self) -> str:
        return in_words(self.facts.covariates) if self.facts else ""

    def answer(self, topic: Topic) -> tuple[Part, Answer] | None:
        given = [(part, answer) for part in self.parts for answer in part.answers(topic)]
        return min(given, key=lambda pair: pair[1].rank, default=None)


def coverage(parts: list[Part], predicted: bool) -> answers.Coverage:
    """A method counts as skipped only if it has no result at all."""
    done = {part.title for part in parts if part.is_done}
    return answers.Coverage(
        skipped=len({part.title for part in parts if part.status == "skipped"} - done),
        done=len(done),
        failed=list(dict.fromkeys(part.title for part in parts if part.status == "failed")),
        validated=predicted or any(part.method == VALIDATION and part.findings["p"].count() for part in parts),
        predicted=predicted,
    )


def first_screen(rows: list[tuple[str, str]], pictures: list[Stored]) -> Stored:
    rows = [row for row in rows if row[1]]
    return {"type": "answers", "rows": rows[:_MOST_SENTENCES], "pictures": pictures[:_MOST_PICTURES]}


def _validation_sentence(part: Part) -> str:
    """The best of several tests must not stand for all of them."""
    q, best = part.findings["q"].dropna(), part.first_sentence
    if len(q) < 2:
        return best
    passed = f"{(q <= ALPHA).sum() or 'None'} of {len(q)} tests of the saved models are beyond chance"
    return f"{passed}; the best is that {best[0].lower()}{best[1:]}"


def summary(chapter: Chapter, predicted: bool) -> Stored:
    """`predicted` tells that the results are those of saved models on new patients."""
    rows: list[tuple[str, str]] = []
    pictures: dict[Topic, list[Stored]] = {}
    for topic, label in {Topic.DRIVERS: "Drivers", Topic.GROUPS: "Subtypes"}.items():
        if found := chapter.answer(topic):
            part, answer = found
            rows.append((label, part.sentence(answer)))
            pictures[topic] = picture_named(part.blocks, answer.picture)
    if len(chapter.models):
        where = "in this cohort" if predicted else "in held-out patients"
        rows.append(("Prediction", answers.prediction_sentence(chapter.models, chapter.covariates, where)))
    rows += [("Validation", _validation_sentence(part)) for part in chapter.done if part.method == VALIDATION]
    rows = rows or [(part.title, part.first_sentence) for part in chapter.done or chapter.parts]
    if chapter.facts:
        cancer = {chapter.name: chapter.facts}
        limits = answers.limits_sentence(cancer, coverage(chapter.parts, predicted))
        rows = [("Data", answers.data_sentence(cancer)), ("Limits", limits), *rows]
    shown = pictures.get(Topic.GROUPS, []) + picture_named(chapter.comparison, HEADLINE)
    return first_screen(rows, shown or pictures.get(Topic.DRIVERS, []))


def _finding(claim: str, p: float, q: float) -> Stored:
    if q <= ALPHA:
        verdict = f"Unlikely to be chance (q = {format_p(q)})."
    else:
        verdict = f"May be chance, given the number of tests (q = {format_p(q)})." if p <= ALPHA else ""
    return {"claim": claim, "holds": bool(q <= ALPHA), "verdict": verdict}


def _beside_the_paper(findings: pd.DataFrame) -> list[Stored]:
    compared = findings.dropna(subset="p_paper")[["claim", "p", "p_paper"]].rename(columns={"claim": "finding"})
    caption = (
        "The paper's procedure chooses and tests on the same patients, so its p-value is mostly too small. The one "
        "that is used here is held out, or allows for the search."
    )
    return record_blocks([Heading("Beside the paper's own p-values", folded=True), Table(caption, compared)])


def method_sections(chapter: Chapter) -> Iterator[Section]:
    for part in chapter.done:
        findings = [_finding(*row) for row in part.findings[["claim", "p", "q"]].to_numpy()]
        blocks: list[Stored] = [{"type": "note", "text": text} for text in (part.question, part.note) if text]
        blocks.append({"type": "findings", "rows": findings})
        yield Section(part.method, part.title, blocks + part.blocks + _beside_the_paper(part.findings))


def methods_text(chapters: list[Chapter], tests: int) -> tuple[str, list[str]]:
    procedures = [part.procedure for chapter in chapters for part in chapter.done]
    known = [name for chapter in chapters if chapter.facts for name in chapter.facts.covariates]
    return paragraph(procedures, in_words(dict.fromkeys(known)), tests) if procedures else ("", [])


def methods_section(chapters: list[Chapter], tests: int) -> Section:
    text, references = methods_text(chapters, tests)
    settings = settings_table([part.procedure for chapter in chapters for part in chapter.done])
    blocks: list[Stored] = [
        {"type": "note", "text": "For a paper, from this run's settings. It is also in report/methods.txt."},
        {"type": "text", "text": text},
        {"type": "references", "rows": references},
        *record_blocks([Heading("Every setting", folded=True), Table("By its name in the study file.", settings, 20)]),
    ]
    return Section("methods", "Methods", blocks if text else [])


def cancer_sections(chapter: Chapter, predicted: bool, accounting: list[Stored]) -> list[Section]:
    headline = picture_named(chapter.comparison, HEADLINE)
    not_run = [
        Text(f"{part.title}: {part.findings['claim'].iloc[0]} {part.note}")
        for part in chapter.parts
        if not part.is_done
    ]
    return [
        Section("summary", "Summary", [summary(chapter, predicted)]),
        Section("cohort", "The cohort", chapter.cohort + accounting),
        Section("compared", "Methods compared", [block for block in chapter.comparison if block not in headline]),
        *method_sections(chapter),
        Section("not-run", "Not run", record_blocks(not_run)),
    ]
