"""A step, and the record of what came of it."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from hnsc_dist.versions import digest

POOLED = "PANCAN"


class Kind(StrEnum):
    INGEST = "ingest"
    COHORT = "cohort"
    COHORT_FIGURES = "cohort figures"
    ANALYSIS = "analysis"
    FIGURES = "figures"
    COMPARISON = "comparison"
    REPORT = "report"


class Status(StrEnum):
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"


class Place(NamedTuple):
    """Which step it is, in any run. A folder shows one result for each place."""

    kind: Kind
    scope: str = ""
    """A cancer, or `POOLED`."""
    method: str = ""

    @property
    def is_pooled(self) -> bool:
        return self.scope == POOLED

    @property
    def name(self) -> str:
        return self.method if self.kind == Kind.ANALYSIS else f"{self.method} {self.kind}".strip()


@dataclass(frozen=True)
class Step:
    place: Place
    depends_on: dict[str, Any]

    @cached_property
    def key(self) -> str:
        return digest([self.place, self.depends_on])


class Claim(NamedTuple):
    """A finding as JSON can hold it."""

    claim: str
    p: float | None = None
    p_paper: float | None = None


@dataclass(frozen=True)
class Output:
    """What a step's work makes, as contents by path."""

    published: dict[str, bytes] = field(default_factory=dict)
    """Copied to the top of the folder."""
    private: dict[str, bytes] = field(default_factory=dict)
    """For later steps."""
    findings: list[Claim] = field(default_factory=list)
    section: str = ""
    """The part of the report that draws it."""


@dataclass(frozen=True)
class Job:
    """Addresses rather than data, so that it is small to send."""

    step: Step
    work: Callable[[], Output]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    place: Place
    key: str
    depends_on: dict[str, Any]
    status: Status
    reason: str = ""
    stored: str = Field(default="", pattern=r"^([0-9a-f]{20}-[0-9a-f]{8}(\.zip)?)?$")
    """The name of its archive, or its cube, under ``steps/``; empty where it has none."""
    files: dict[str, str] = {}
    """The checksums of the files that it publishes."""
    findings: list[Claim] = []
    section: str = ""
    times: dict[str, float] = {}
    node: str = ""
    reused: bool = False
    run: int = 0
    """The last run that made it, or found it up to date."""
    traceback: str = Field(default="", exclude=True)

    def summary(self) -> dict[str, Any]:
        """Its entry in ``summary.json``."""
        entry = {"step": self.place.name, "cancer": self.place.scope, "status": str(self.status), "reused": self.reused}
        known = {"reason": self.reason, "folder": self.stored and f"steps/{self.stored}", "node": self.node}
        return entry | {key: text for key, text in known.items() if text} | self.times | {"depends_on": self.depends_on}


def json_bytes(content: Any) -> bytes:
    return json.dumps(content, indent=1, allow_nan=False).encode() + b"\n"
