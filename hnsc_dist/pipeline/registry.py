"""The declarations of the registered methods, by the names that users type."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from hnsc_dist import methods
from hnsc_dist.contracts.method import Method
from hnsc_dist.contracts.prognosis import PrognosticSettings
from hnsc_dist.contracts.validation import VALIDATION
from hnsc_dist.errors import UserError, suggest

METHODS: dict[str, Method[Any]] = {name: import_module(f"{methods.__name__}.{name}").METHOD for name in methods.__all__}
TITLES = {name: method.title for name, method in METHODS.items()} | {"clinical": "Clinical", VALIDATION: "Validation"}
PROGNOSTIC = [name for name, method in METHODS.items() if issubclass(method.settings, PrognosticSettings)]


def method_name(given: str, where: str) -> str:
    name = given.strip().lower().replace("-", "_")
    if name not in METHODS:
        raise UserError(f"{where}: unknown method '{given}'. {suggest(given, METHODS)}")
    return name


def checked_options(given: Mapping[str, Any], where: str) -> dict[str, dict[str, Any]]:
    """A study file's `methods`, with every key checked before any work starts."""
    options = {method_name(name, f"{where}, at methods"): settings or {} for name, settings in given.items()}
    for name, settings in options.items():
        METHODS[name].settings.parse(settings, where=f"{where}, under methods.{name}")
    return options


def choose(names: Sequence[str] | None) -> list[Method[Any]]:
    wanted = {method_name(name, "--method") for name in names or METHODS}
    return [method for name, method in METHODS.items() if name in wanted]
