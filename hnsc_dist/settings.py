"""Strict settings: an unknown key or a bad value is one message that says where it is and what would do."""

from collections.abc import Sized
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from hnsc_dist.errors import UserError, suggest


def require_equal_lengths(*lists: Sized) -> None:
    """For a validator of a stored model."""
    if len({len(values) for values in lists}) > 1:
        raise ValueError("its lists differ in length, so the file is damaged.")


class StrictModel(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'. {suggest(str(key), cls.model_fields)}")
        return given

    @classmethod
    def parse(cls, given: Any, *, where: str, context: Any = None) -> Self:
        try:
            return cls.model_validate(given, context=context)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(part) for part in first["loc"])
            problem = first["msg"].removeprefix("Value error, ")
            if first["type"] == "missing":
                problem = "this key is required. Add it."
            elif first["type"] == "model_type":
                problem = "expected lines of the form 'key: value'."
            elif first["type"] != "value_error":
                problem = f"{problem}, not {first['input']!r}."
            raise UserError(f"{where}{', at ' + place if place else ''}: {problem}") from None
