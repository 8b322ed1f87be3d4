"""One prognostic model from the clinic, each omics layer, and the other methods' out-of-fold scores."""

from hnsc_dist.methods.combined.analysis import CombinedResult, run
from hnsc_dist.methods.combined.declaration import METHOD
from hnsc_dist.methods.combined.model import StackModel as Model
from hnsc_dist.methods.combined.settings import Settings

__all__ = ["METHOD", "CombinedResult", "Model", "Settings", "run"]
