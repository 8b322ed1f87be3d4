"""The methods that a run knows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any

from hnsc_dist.errors import UserError, suggest


@dataclass(frozen=True)
class Method:
    """Its package has ``Settings`` and ``run``; one that pools cancers also has ``discover`` and ``Discovery``."""

    name: str
    title: str
    effort: int = 1
    """How long a cancer takes, beside the other methods. The longest start first."""
    pools_cancers: bool = False
    numbers_groups: bool = False
    """Its ``run`` takes `earlier`, so that its numbered groups keep their names between runs."""
    reads_other_cohorts: bool = False

    @property
    def package(self) -> ModuleType:
        return import_module(f"hnsc_dist.methods.{self.name}")


METHODS = {
    method.name: method
    for method in (
        Method("tci", "Drivers (TCI)", effort=2, pools_cancers=True, numbers_groups=True),
        Method("casp", "CasP", effort=6, numbers_groups=True),
        Method("iwhmb", "IWHMB", effort=3, numbers_groups=True, reads_other_cohorts=True),
        Method("autoencoder", "Autoencoder", effort=4),
        Method("gene_pairs", "Gene pairs"),
        Method("combined", "Combined", effort=5),
    )
}
TITLES = {name: method.title for name, method in METHODS.items()} | {"clinical": "Clinical"}


def method_name(given: str, where: str) -> str:
    name = given.strip().lower().replace("-", "_")
    if name not in METHODS:
        raise UserError(f"{where}: unknown method '{given}'. {suggest(given, METHODS)}")
    return name


def checked_options(given: Mapping[str, Any], where: str) -> dict[str, dict[str, Any]]:
    """A study file's `methods`, with every key checked before any work starts."""
    options = {method_name(name, f"{where}, at methods"): own or {} for name, own in given.items()}
    for name, own in options.items():
        METHODS[name].package.Settings.parse(own, where=f"{where}, under methods.{name}")
    return options


def choose(names: Sequence[str] | None) -> list[Method]:
    wanted = {method_name(name, "--method") for name in names or METHODS}
    return [method for name, method in METHODS.items() if name in wanted]
