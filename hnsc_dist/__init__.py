"""Cancer drivers, subtypes and prognosis from a cohort's omics files.

Every name below is imported on first use, so that importing the package is quick and compiles nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "autoencoder": "hnsc_dist.methods.autoencoder",
    "combined": "hnsc_dist.methods.combined",
    "iwhmb": "hnsc_dist.methods.iwhmb",
    "casp": "hnsc_dist.methods.casp",
    "gene_pairs": "hnsc_dist.methods.gene_pairs",
    "stats": "hnsc_dist.stats",
    "tci": "hnsc_dist.methods.tci",
}
_OBJECTS = {
    "Cohort": "hnsc_dist.cube.cohort",
    "cohort": "hnsc_dist.cube.cohort",
    "describe_groups": "hnsc_dist.annotation.describe",
    "open_cube": "hnsc_dist.cube.store",
    "ingest": "hnsc_dist.pipeline.study",
    "run": "hnsc_dist.pipeline.run",
    "load_model": "hnsc_dist.pipeline.predict",
    "predict": "hnsc_dist.pipeline.predict",
    "prune": "hnsc_dist.pipeline.prune",
    "open_results": "hnsc_dist.pipeline.runs",
    "plot": "hnsc_dist.report.sections",
    "download": "hnsc_dist.datasets.download",
    "simulate": "hnsc_dist.datasets.simulate",
    "use_engine": "hnsc_dist.engine",
    "UserError": "hnsc_dist.errors",
    "Unsupported": "hnsc_dist.errors",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name in _OBJECTS:
        return getattr(import_module(_OBJECTS[name]), name)
    raise AttributeError(f"module 'hnsc_dist' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_MODULES, *_OBJECTS])
