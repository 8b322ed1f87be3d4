"""The study file: which files hold which layers."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from hnsc_dist.errors import UserError
from hnsc_dist.readers.text import open_text
from hnsc_dist.settings import StrictModel


def _existing_files(given: Any, info: ValidationInfo) -> list[Path]:
    folder: Path = info.context or Path()
    found: list[Path] = []
    for entry in given if isinstance(given, list) else [given]:
        if not isinstance(entry, str):
            raise ValueError(f"expected a path, a glob or a list of them, not {entry!r}.")
        pattern = Path(entry).expanduser()
        if (folder / pattern).is_file():
            matches = [folder / pattern]
        else:
            names = glob.glob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207 - it may be absolute
            matches = sorted(path for name in names if (path := folder / name).is_file())
        if not matches:
            raise ValueError(f"no file matches {folder / pattern}. Paths are relative to the file that holds them.")
        found += matches
    if not found:
        raise ValueError("the list of files is empty. Name a file, or remove the key.")
    return list(dict.fromkeys(found))


def _lower(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


Files = Annotated[list[Path], BeforeValidator(_existing_files)]


class Source(StrictModel):
    path: Files
    decimal: Literal[".", ","] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | list) else given


class ClinicalSource(Source):
    columns: dict[str, str | None] = Field(default_factory=dict)


class MutationSource(Source):
    sequenced: Files | None = None


class AbundanceSource(Source):
    scale: Annotated[Literal["counts", "linear", "log2", "zscore"], BeforeValidator(_lower)]


class MethylationSource(Source):
    scale: Annotated[Literal["beta", "m"], BeforeValidator(_lower)]


class Knowledge(StrictModel):
    genes: Files | None = None
    interactions: Files | None = None
    regulons: Files | None = None
    immune_genes: Files | None = None
    immune_interactions: Files | None = None
    pathways: Files | None = None
    enrichment: Files | None = None
    immune_cells: Files | None = None
    signatures: Files | None = None


class Study(StrictModel):
    name: str
    cancer: str | None = None
    clinical: ClinicalSource
    expression: AbundanceSource | None = None
    mirna: AbundanceSource | None = None
    methylation: MethylationSource | None = None
    copy_number: Source | None = None
    mutations: MutationSource | None = None
    knowledge: Knowledge = Knowledge()
    methods: dict[str, dict[str, Any] | None] = Field(default_factory=dict)

    @field_validator("knowledge", mode="before")
    @classmethod
    def _knowledge_file(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, str):
            return given or {}
        path = _existing_files(given, info)[0]
        return Knowledge.parse(_read_yaml(path), where=str(path), context=path.parent)

    def files(self) -> Iterator[tuple[str, Path]]:
        """Every input file, with the key that names it."""
        for key, source in self:
            if isinstance(source, Source):
                yield from ((key, path) for path in source.path + (getattr(source, "sequenced", None) or []))
        for key, paths in self.knowledge:
            yield from ((f"knowledge.{key}", path) for path in paths or [])


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a layer in silence."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read_yaml(path: Path) -> Any:
    with open_text(path) as text:
        try:
            return yaml.load(text, _UniqueKeyLoader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            place = f", line {mark.line + 1}" if mark else ""
            raise UserError(f"{path}{place}: {getattr(error, 'problem', error)}. Correct the YAML there.") from None


def read_study(path: Path) -> Study:
    given = _read_yaml(path)
    if isinstance(given, dict):
        given = {"name": path.stem, **given}
    return Study.parse(given, where=str(path), context=path.parent)
