"""The work of the steps that describe the cohort and draw. All but the descriptions read stored steps only."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

import pandas as pd

from hnsc_dist.annotation.describe import agreement
from hnsc_dist.annotation.portrait import Portrait, portrait
from hnsc_dist.contracts.method import Reads
from hnsc_dist.cube import describe
from hnsc_dist.pipeline import packing
from hnsc_dist.pipeline.comparison import accuracy_of, groups_of
from hnsc_dist.pipeline.files import BLOCKS, CUBE, Highlights, folder_of, stored_result, tsv_bytes
from hnsc_dist.pipeline.reading import EVERYTHING, PinnedCube
from hnsc_dist.pipeline.records import Claim, Output, Place, Record, json_bytes
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.report.blocks import Block, Picture, Stored, record_blocks
from hnsc_dist.report.cohort import portrait_blocks
from hnsc_dist.report.comparison import comparison_blocks
from hnsc_dist.report.sections import about_method, blocks_of
from hnsc_dist.report.wording import model_titles
from hnsc_dist.stats.roles import Role

FACTS, MODELS = "facts.json", "models.json"
PORTRAYED = Reads(knowledge=())
_RIVALS_OF_THE_CLINIC = (Role.MODEL, Role.WITH_CLINIC, Role.RIVAL)


class Drawings:
    """Collects figures by path: each as SVG, and in each of the `exports`, which are endings such as ``85mm.pdf``."""

    def __init__(self, folder: str, exports: Sequence[str]) -> None:
        self._folder, self._exports = f"figures/{folder}".rstrip("/"), exports
        self.files: dict[str, bytes] = {}

    def save(self, picture: Picture) -> str:
        from hnsc_dist.report.figures.style import as_file

        stem = f"{self._folder}/{picture.name}"
        for ending in ("svg", *self._exports):
            width, _, file_format = ending.rpartition("mm.")
            self.files[f"{stem}.{ending}"] = as_file(picture.draw, file_format, float(width) if width else None)
        return f"{stem}.svg"


def _drawn(blocks: Iterable[Block], place: Place, exports: Sequence[str], *further: Stored) -> Output:
    drawings = Drawings(folder_of(place), exports)
    records = [*record_blocks(blocks, drawings.save), *further]
    return Output(drawings.files, {BLOCKS: json.dumps(records).encode()})


def account_for_cohort(cube: PinnedCube, cancers: list[str]) -> Output:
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
    return Output(files, packing.pack(tables) | {CUBE: json_bytes(asdict(cube))})


def portray(place: Place, cube: PinnedCube) -> Output:
    with cube.reading([place.scope], PORTRAYED) as cohort:
        found = portrait(cohort)
    table = {f"tables/{folder_of(place)}/characteristics.tsv": tsv_bytes(found.characteristics)}
    return Output(table, packing.pack(found) | {FACTS: json_bytes(asdict(found.facts))})


def stored_portrait(store: StepStore, record: Record) -> Portrait:
    found: Portrait = packing.unpack(store.read(record, packing.PATHS))
    return found


def draw_portrait(record: Record, store: StepStore, exports: Sequence[str]) -> Output:
    return _drawn(portrait_blocks(stored_portrait(store, record)), record.place, exports)


def draw_figures(analysis: Record, store: StepStore, exports: Sequence[str]) -> Output:
    about = about_method(analysis.section, analysis.depends_on.get("settings", {}))
    return _drawn(blocks_of(stored_result(store, analysis)), analysis.place, exports, about)


class Comparison:
    """One cancer's methods, side by side."""

    def __init__(self, analyses: list[Record], titles: dict[str, str], store: StepStore) -> None:
        methods = {record.place.method: Highlights.read(store, record) for record in analyses}
        self.accuracy, self.groups, self._titles = accuracy_of(methods), groups_of(methods), titles
        self.overlap = agreement(self.groups)
        rows = [row for found in methods.values() for row in found.evaluation if row["role"] in _RIVALS_OF_THE_CLINIC]
        columns = ["model", "endpoint", "role", "patients", "c_index", "low", "high", "gain", "gain_low"]
        models = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[4:], float)).dropna(subset="c_index")
        self.models = models.drop_duplicates(["model", "endpoint"]).assign(
            label=lambda table: table["model"].replace(model_titles(titles)),
            clinical=lambda table: table["c_index"] - table["gain"],
        )

    def blocks(self) -> Iterator[Block]:
        return comparison_blocks(self.accuracy, self.models, self.overlap, self._titles)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"evaluation": self.accuracy} if len(self.accuracy) else {}
        if len(self.overlap) > 1:
            tables["overlap"] = self.overlap.rename_axis("method").reset_index()
            tables["groups"] = self.groups.sort_index().rename_axis("patient").reset_index()
        return tables


def compare(
    place: Place, analyses: list[Record], titles: dict[str, str], store: StepStore, exports: Sequence[str]
) -> Output:
    comparison = Comparison(analyses, titles, store)
    drawn = _drawn(comparison.blocks(), place, exports)
    files = {f"tables/{folder_of(place)}/{name}.tsv": tsv_bytes(table) for name, table in comparison.tables().items()}
    return Output(
        files | drawn.published, drawn.private | {MODELS: comparison.models.to_json(orient="records").encode()}
    )


def claims_of(record: Record) -> list[Claim]:
    return record.findings or [Claim(f"{record.status.capitalize()}. {record.reason}")]


def findings_table(analyses: list[Record]) -> pd.DataFrame:
    rows = [(record.place.scope, record.place.method, *claim) for record in analyses for claim in claims_of(record)]
    table = pd.DataFrame(rows, columns=["cancer", "method", "claim", "p", "p_paper"])
    return table.astype({"p": float, "p_paper": float})
