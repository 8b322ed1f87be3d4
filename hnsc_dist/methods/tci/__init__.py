"""Tumor-specific causal inference: which genome alterations (SGAs) cause each tumor's expression changes (DEGs)."""

from hnsc_dist.methods.tci.analysis import run
from hnsc_dist.methods.tci.declaration import METHOD
from hnsc_dist.methods.tci.discovery import discover
from hnsc_dist.methods.tci.driver_tables import Discovery
from hnsc_dist.methods.tci.inference import infer
from hnsc_dist.methods.tci.model import TciModel as Model
from hnsc_dist.methods.tci.result import TciResult
from hnsc_dist.methods.tci.settings import Settings

__all__ = ["METHOD", "Discovery", "Model", "Settings", "TciResult", "discover", "infer", "run"]
