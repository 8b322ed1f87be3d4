"""The user's own gene lists and weighted signatures, against survival and against response to treatment."""

from hnsc_dist.methods.signatures.analysis import run
from hnsc_dist.methods.signatures.declaration import METHOD
from hnsc_dist.methods.signatures.model import SignatureModel as Model
from hnsc_dist.methods.signatures.result import SignaturesResult
from hnsc_dist.methods.signatures.settings import Settings

__all__ = ["METHOD", "Model", "Settings", "SignaturesResult", "run"]
