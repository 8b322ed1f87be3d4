"""A folder's results as one run left them, for the commands that only read."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

import pandas as pd
import xarray as xr

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.question import Question
from hnsc_dist.errors import UserError
from hnsc_dist.frames import to_frame
from hnsc_dist.pipeline import format_1, runs
from hnsc_dist.pipeline.files import CUBE, stored_groups
from hnsc_dist.pipeline.reading import PinnedCube
from hnsc_dist.pipeline.records import Kind, Place, Record
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.storage import Folder, Uri


class Tables(Mapping[str, pd.DataFrame]):
    """A result's tables by name. Each is read when it is asked for."""

    def __init__(self, groups: dict[str, xr.Dataset]) -> None:
        self._groups = {name: group for name, group in groups.items() if "columns" in group.attrs}

    def __getitem__(self, name: str) -> pd.DataFrame:
        return to_frame(self._groups[name])

    def __contains__(self, name: object) -> bool:
        return name in self._groups

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)


class Shown:
    def __init__(self, out: Uri, run: int | None = None) -> None:
        self.folder = Folder(out)
        numbers = runs.run_numbers(self.folder)
        if not numbers or run not in (None, *numbers):
            raise UserError(
                f"{out} has no finished run{'' if run is None else f' {run}'}. Make one with 'hnsc-dist run'."
            )
        self.manifest, self.store = runs.read_manifest(self.folder, run or numbers[-1]), StepStore(self.folder)

    @cached_property
    def records(self) -> dict[Place, Record]:
        records = format_1.analyses(self.manifest) if self.manifest.version == 1 else self.manifest.records
        return {record.place: record for record in records}

    @property
    def analyses(self) -> list[Record]:
        """Those that have a result."""
        return [record for record in self.records.values() if record.place.kind == Kind.ANALYSIS and record.stored]

    def groups_of(self, record: Record) -> dict[str, xr.Dataset]:
        if self.manifest.version == 1:
            return format_1.stored_groups(self.folder, record)
        return stored_groups(self.store, record)

    def cohort(self, elsewhere: Uri | None = None) -> Cohort | None:
        """The run's patients, from its cube. None where that is gone or has been replaced."""
        described = self.records.get(Place(Kind.COHORT))
        pinned = self.store.read_json(described, CUBE) if described and described.stored else {}
        steps = self.manifest.summary["steps"]
        inside = [(self.folder / step["folder"]).address for step in steps if step["step"] == Kind.INGEST]
        question = Question.model_validate_json(pinned["question"]) if pinned.get("question") else None
        if elsewhere:
            return PinnedCube.at(Folder(elsewhere), question).everyone
        for address in filter(None, [*inside, pinned.get("address")]):
            with suppress(UserError):
                if (cube := PinnedCube.at(Folder(address), question)).identity == pinned.get("identity", cube.identity):
                    return cube.everyone
        return None

    def require_drawable(self) -> None:
        if self.manifest.version == 1:
            raise UserError(
                f"{self.folder.uri} is of format 1, which did not store what its figures are drawn from. Its "
                "report.html and the SVG files under figures/ stay as they are, and 'hnsc-dist explain' reads it. To "
                "get today's report, run the study again into this folder."
            )

    @property
    def first_screen(self) -> list[str]:
        """The sentences that open the report."""
        report = self.records.get(Place(Kind.REPORT))
        return [finding.claim for finding in report.findings] if report else []
