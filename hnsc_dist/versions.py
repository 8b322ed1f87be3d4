"""Which code is running: digests of the source that a module can reach, and the versions of the libraries."""

import hashlib
import json
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hnsc_dist import __version__

_ROOT = Path(__file__).parent
# These two only hand out names, and through them every module would reach every other.
_INDEXES = ("hnsc_dist", "hnsc_dist.methods")
# The linter allows no relative import. Parsing the source instead would add half a second to each start.
_IMPORT = re.compile(r"^ *(?:from (hnsc_dist[\w.]*) import (\([^)]*\)|.*)|import (hnsc_dist[\w.]*))", re.MULTILINE)
_NUMERICAL = "numpy scipy pandas pyarrow numba jax optax scikit-learn lifelines networkx gseapy xarray zarr dask"


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()[:20]


@cache
def _sources() -> dict[str, str]:
    """By module. Read once and together, so that an edit during a run cannot change a key."""
    sources = {}
    for file in _ROOT.rglob("*.py"):
        name = ".".join(file.relative_to(_ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
        parts = (file.with_suffix(suffix) for suffix in (".py", ".html", ".css", ".js"))
        sources[name] = "".join(part.read_text(encoding="utf-8") for part in parts if part.exists())
    return sources


@cache
def imports_of(module: str) -> frozenset[str]:
    """The modules of this package that it imports, wherever in its file."""
    found = set()
    for package, names, whole in _IMPORT.findall(_sources()[module]):
        for name in re.findall(r"(\w+)(?: as \w+)?", re.sub("#.*", "", names)):
            found.add(f"{package}.{name}" if f"{package}.{name}" in _sources() else package)
        found.add(whole)
    return frozenset(found.intersection(_sources()).difference(_INDEXES))


def reach(*modules: str) -> set[str]:
    """These modules, and all that they import, directly or not."""
    reached, waiting = set(), set(modules).intersection(_sources())
    while waiting:
        reached |= waiting
        waiting = {name for module in waiting for name in imports_of(module)} - reached
    return reached


@cache
def source_digest(*modules: str) -> str:
    return digest({name: _sources()[name] for name in reach(*modules)})


def code_version(*modules: str) -> str:
    """The release, and a digest of the source that these modules reach, by default of all."""
    return f"{__version__}+{source_digest(*modules or _sources())[:10]}"


@cache
def library_versions() -> dict[str, str]:
    """Of those that a number in a result may depend on."""
    return {name: version(name) for name in _NUMERICAL.split()}
