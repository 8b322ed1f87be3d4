"""A model's file carries a checksum of its values, since a damaged list of numbers can still be good JSON."""

import json
from typing import Any

from pydantic import BaseModel

from hnsc_dist.errors import UserError
from hnsc_dist.versions import digest

_CHECKSUM = "checksum"


def model_bytes(model: BaseModel) -> bytes:
    content = json.loads(model.model_dump_json())
    return json.dumps({_CHECKSUM: digest(content), **content}, indent=1, ensure_ascii=False).encode()


def verified(content: dict[str, Any], where: str) -> dict[str, Any]:
    """A file's values. One of format 1 has no checksum."""
    values = {key: value for key, value in content.items() if key != _CHECKSUM}
    if _CHECKSUM in content and content[_CHECKSUM] != digest(values):
        raise UserError(
            f"{where} is damaged or was edited. Run the command that made it again, which restores it. "
            f"To use an edited model, remove its '{_CHECKSUM}' line."
        )
    return values
