"""A study: which files hold which layers."""

import glob
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, ValidationInfo, model_validator

from hnsc_dist.readers.cell_files import by_sample, companions, matrices_in
from hnsc_dist.settings import StrictModel


def _matching(given: Any, info: ValidationInfo, exists: Callable[[Path], bool]) -> list[Path]:
    folder: Path = info.context or Path()
    found: list[Path] = []
    for entry in given if isinstance(given, list) else [given]:
        if not isinstance(entry, str | Path):
            raise ValueError(f"expected a path, a glob or a list of them, not {entry!r}.")
        pattern = Path(entry).expanduser()
        if exists(folder / pattern):
            matches = [folder / pattern]
        else:
            names = glob.glob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207 - it may be absolute
            matches = sorted(path for name in names if exists(path := folder / name))
        if not matches:
            raise ValueError(f"no file matches {folder / pattern}. Paths are relative to the file that holds them.")
        found += matches
    if not found:
        raise ValueError("the list of files is empty. Name a file, or remove the key.")
    return list(dict.fromkeys(found))


def _existing_files(given: Any, info: ValidationInfo) -> list[Path]:
    return _matching(given, info, Path.is_file)


def _existing_matrices(given: Any, info: ValidationInfo) -> list[Path]:
    """A 10x folder stands for its matrix."""
    found = _matching(given, info, Path.exists)
    matrices = [file for path in found for file in (matrices_in(path) if path.is_dir() else [path])]
    for matrix in matrices:
        companions(matrix)
    return matrices


def _of_samples(find: Callable[[Any, ValidationInfo], list[Path]]) -> BeforeValidator:
    """Files under their samples' names, which the user gives or the paths tell."""

    def named(given: Any, info: ValidationInfo) -> dict[str, list[Path]]:
        if isinstance(given, dict):
            return {str(sample): find(paths, info) for sample, paths in given.items()}
        return by_sample(find(given, info))

    return BeforeValidator(named)


def _lower(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


Files = Annotated[list[Path], BeforeValidator(_existing_files)]
Words = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class Source(StrictModel):
    path: Files
    decimal: Literal[".", ","] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | list) else given


def _codes(given: Any) -> Any:
    """As text. YAML reads a bare yes, no, true or false as a Boolean, which stands for any of its spellings."""
    if not isinstance(given, dict):
        return given
    codes: dict[str, Any] = {}
    for code, meaning in given.items():
        spellings = [code] if not isinstance(code, bool) else ["true", "yes"] if code else ["false", "no"]
        text = ("yes" if meaning else "no") if isinstance(meaning, bool) else meaning
        codes |= dict.fromkeys(map(str, spellings), text)
    return codes


class Endpoint(StrictModel):
    days: str | None = None
    weeks: str | None = None
    months: str | None = None
    years: str | None = None
    event: str

    @model_validator(mode="after")
    def _one_time(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 2:
            raise ValueError("name the column of times under one of days, weeks, months and years.")
        return self


class ClinicalSource(Source):
    columns: dict[str, str | None] = Field(default_factory=dict)
    values: dict[str, Annotated[dict[str, str | None], BeforeValidator(_codes)]] = Field(default_factory=dict)
    endpoints: dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], Endpoint] = Field(default_factory=dict)
    dates: Annotated[Literal["day first", "month first"] | None, BeforeValidator(_lower)] = None


class PanelSource(Source):
    panel: str | None = None
    panel_matrix: Files | None = None
    panels: Files | None = None


class MutationSource(PanelSource):
    sequenced: Files | None = None
    genome: Files | None = None
    keep: Words = Field(default_factory=list)


class MatrixSource(Source):
    probes: Files | None = None
    sample_sheet: Files | None = None
    normals: Files | None = None
    samples: Annotated[Literal["rows", "columns"] | None, BeforeValidator(_lower)] = None


class CopyNumberSource(MatrixSource, PanelSource):
    pass


class AbundanceSource(MatrixSource):
    scale: Annotated[Literal["counts", "linear", "log2", "zscore"], BeforeValidator(_lower)]


class MethylationSource(MatrixSource):
    scale: Annotated[Literal["beta", "m"], BeforeValidator(_lower)]


class CellSource(StrictModel):
    path: Annotated[dict[str, list[Path]], _of_samples(_existing_matrices)] | None = None
    scale: Annotated[Literal["counts", "linear", "log", "log2", "log1p"] | None, BeforeValidator(_lower)] = None
    layer: str | None = None
    cell_type: str | None = None
    patient: str | None = None
    sample: str | None = None
    condition: str | None = None
    annotations: Files | None = None
    tcr: Annotated[dict[str, list[Path]], _of_samples(_existing_files)] | None = None
    orthologs: Files | None = None
    markers: Files | None = None
    ligand_receptors: Files | None = None
    cancer: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | list) else given

    def files(self) -> Iterator[Path]:
        for paths in [*(self.path or {}).values(), *(self.tcr or {}).values()]:
            yield from (file for path in paths for file in (path, *companions(path)))
        for listed in (self.annotations, self.orthologs, self.markers, self.ligand_receptors):
            yield from listed or []


class CellLineSource(Source):
    scale: Annotated[Literal["effect", "dependency"], BeforeValidator(_lower)]
    models: Files
    lineage: str | dict[str, str]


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
    proteins: Files | None = None
    estimate: Files | None = None
    cell_profiles: Files | None = None
    stemness: Files | None = None
    mutational_signatures: Files | None = None


class Range(StrictModel):
    min: float | None = None
    max: float | None = None


def _layer_name(given: str) -> str:
    # A layer is a group of the cube, and a variable within that group.
    taken = "ledger variants duplicates sample feature patient cancer kind source source_id library_size panel"
    if given in Study.model_fields or given in taken.split() or not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", given):
        raise ValueError(f"'{given}' cannot name a further layer. Choose a short word of your own, such as 'protein'.")
    return given


LayerName = Annotated[str, BeforeValidator(_lower), AfterValidator(_layer_name)]


class Study(StrictModel):
    name: str = "study"
    cancer: str | None = None
    clinical: ClinicalSource
    expression: AbundanceSource | None = None
    mirna: AbundanceSource | None = None
    methylation: MethylationSource | None = None
    copy_number: CopyNumberSource | None = None
    mutations: MutationSource | None = None
    layers: dict[LayerName, AbundanceSource] = Field(default_factory=dict)
    single_cell: CellSource | None = None
    cell_lines: CellLineSource | None = None
    knowledge: Annotated[Knowledge, BeforeValidator(lambda given: given or {})] = Knowledge()
    other_cohorts: dict[str, "Study"] = Field(default_factory=dict)
    subset: dict[str, Range | bool | float | str | list[bool | float | str]] = Field(default_factory=dict)
    covariates: Words | None = None
    endpoints: Words = Field(default_factory=list)
    validate_in: Words = Field(default_factory=list)
    methods: dict[str, dict[str, Any] | None] = Field(default_factory=dict)
    _unread: list[str] = PrivateAttr([])

    @property
    def unread(self) -> list[str]:
        """The files of a portal's study that hold nothing for a cube."""
        return self._unread

    def with_unread(self, files: list[str]) -> Self:
        self._unread = files
        return self

    @property
    def sources(self) -> dict[str, Any]:
        """Of each layer, the usual ones first."""
        usual = {key: source for key, source in self if isinstance(source, MatrixSource | MutationSource)}
        return usual | self.layers

    def files(self) -> Iterator[tuple[str, Path]]:
        """Every input file, with the key that names it."""
        for key, source in [*self, *self.layers.items()]:
            if isinstance(source, Source):
                listed = (item for _, value in source if isinstance(value, list) for item in value)
                yield from ((key, item) for item in listed if isinstance(item, Path))
        yield from (("single_cell", path) for path in (self.single_cell.files() if self.single_cell else ()))
        for key, paths in self.knowledge:
            yield from ((f"knowledge.{key}", path) for path in paths or [])
        for name, other in self.other_cohorts.items():
            yield from ((f"other_cohorts.{name}.{key}", path) for key, path in other.files())
