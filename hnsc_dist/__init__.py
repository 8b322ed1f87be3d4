"""Cancer drivers, subtypes and prognosis from a cohort's omics files.

Every name below is imported on first use, so that importing the package is quick and compiles nothing.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

_METHODS = _import_module("hnsc_dist.methods").__all__
_MODULES = {name: f"hnsc_dist.methods.{name}" for name in _METHODS} | {"stats": "hnsc_dist.stats"}
_OBJECTS = {
    "Cohort": "hnsc_dist.cube.cohort",
    "cohort": "hnsc_dist.cube.cohort",
    "describe_groups": "hnsc_dist.annotation.describe",
    "evaluate": "hnsc_dist.contracts.own_model",
    "open_cube": "hnsc_dist.cube.store",
    "ingest": "hnsc_dist.pipeline.study",
    "run": "hnsc_dist.pipeline.run",
    "load_model": "hnsc_dist.pipeline.predict",
    "predict": "hnsc_dist.pipeline.predict",
    "prune": "hnsc_dist.pipeline.prune",
    "open_results": "hnsc_dist.pipeline.results",
    "plot": "hnsc_dist.pipeline.plotting",
    "redraw": "hnsc_dist.pipeline.redraw",
    "explain": "hnsc_dist.pipeline.explain",
    "download": "hnsc_dist.datasets.download",
    "init": "hnsc_dist.readers.draft",
    "simulate": "hnsc_dist.datasets.simulate",
    "use_engine": "hnsc_dist.engine",
    "Skipped": "hnsc_dist.errors",
    "UserError": "hnsc_dist.errors",
    "Unsupported": "hnsc_dist.errors",
}

# Editors and type checkers see the same names, and no others.
if TYPE_CHECKING:
    from hnsc_dist import stats as stats
    from hnsc_dist.annotation.describe import describe_groups as describe_groups
    from hnsc_dist.contracts.own_model import evaluate as evaluate
    from hnsc_dist.cube.cohort import Cohort as Cohort
    from hnsc_dist.cube.cohort import cohort as cohort
    from hnsc_dist.cube.store import open_cube as open_cube
    from hnsc_dist.datasets.download import download as download
    from hnsc_dist.datasets.simulate import simulate as simulate
    from hnsc_dist.engine import use_engine as use_engine
    from hnsc_dist.errors import Skipped as Skipped
    from hnsc_dist.errors import Unsupported as Unsupported
    from hnsc_dist.errors import UserError as UserError
    from hnsc_dist.methods import *  # noqa: F403
    from hnsc_dist.pipeline.explain import explain as explain
    from hnsc_dist.pipeline.plotting import plot as plot
    from hnsc_dist.pipeline.predict import load_model as load_model
    from hnsc_dist.pipeline.predict import predict as predict
    from hnsc_dist.pipeline.prune import prune as prune
    from hnsc_dist.pipeline.redraw import redraw as redraw
    from hnsc_dist.pipeline.results import open_results as open_results
    from hnsc_dist.pipeline.run import run as run
    from hnsc_dist.pipeline.study import ingest as ingest
    from hnsc_dist.readers.draft import init as init
else:
    __all__ = sorted([*_MODULES, *_OBJECTS])

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return _import_module(_MODULES[name])
        if name in _OBJECTS:
            return getattr(_import_module(_OBJECTS[name]), name)
        raise AttributeError(f"module 'hnsc_dist' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_MODULES, *_OBJECTS])
