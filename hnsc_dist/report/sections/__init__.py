"""Each method's part of the report is the module of its name here. It has ``blocks(result)``, and may have:

- ``QUESTION``, which tells a reader what the method is for;
- ``procedure(settings)`` and ``REFERENCES``, for the methods paragraph;
- ``about_gene(tables, gene)`` and ``about_patient(tables, patient)``, which yield the `Fact`s of ``explain``. They
  read the stored tables, which unlike a result open in every later release.
"""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from hnsc_dist.contracts.result import Result
from hnsc_dist.report.blocks import Block, Stored


def section_module(section: str) -> str:
    """For a method without a section, the one that shows any result's tables."""
    module = f"{__name__}.{section}"
    return module if section.isidentifier() and find_spec(module) else f"{__name__}.tables"


def section_named(section: str) -> ModuleType:
    return import_module(section_module(section))


def blocks_of(result: Result) -> list[Block]:
    return list(section_named(result.section).blocks(result))


def about_method(section: str, settings: Mapping[str, Any]) -> Stored:
    module = section_named(section)
    return {
        "type": "method",
        "question": getattr(module, "QUESTION", ""),
        "procedure": module.procedure(settings) if hasattr(module, "procedure") else "",
        "references": list(getattr(module, "REFERENCES", ())),
    }
