"""One prognostic model from the clinic and each omics layer, with a prior from other cancers if it is given one."""

from hnsc_dist.methods.combined.analysis import run
from hnsc_dist.methods.combined.declaration import METHOD
from hnsc_dist.methods.combined.model import StackModel as Model
from hnsc_dist.methods.combined.result import CombinedResult
from hnsc_dist.methods.combined.settings import Settings

__all__ = ["METHOD", "CombinedResult", "Model", "Settings", "run"]
