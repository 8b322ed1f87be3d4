"""Cascade propagation: immune signaling branches split a cohort, and mutated subnetworks split those groups."""

from hnsc_dist.methods.casp.analysis import as_learner as as_learner
from hnsc_dist.methods.casp.analysis import run
from hnsc_dist.methods.casp.declaration import METHOD
from hnsc_dist.methods.casp.model import BranchModel as Model
from hnsc_dist.methods.casp.result import CaspResult
from hnsc_dist.methods.casp.settings import Settings

__all__ = ["METHOD", "CaspResult", "Model", "Settings", "run"]
