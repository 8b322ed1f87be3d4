"""What every method's settings have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from hnsc_dist.settings import StrictModel


class MethodSettings(StrictModel):
    protocol: Literal["default", "paper"] = Field(
        default="default", description="'paper' switches to the paper's own settings"
    )
    PAPER: ClassVar[Mapping[str, Any]] = {}
    """What ``protocol: paper`` changes. A setting that the user gives still wins."""

    @model_validator(mode="before")
    @classmethod
    def _apply_protocol(cls, given: Any) -> Any:
        return {**cls.PAPER, **given} if isinstance(given, dict) and given.get("protocol") == "paper" else given
