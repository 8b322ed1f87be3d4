"""Two progression-risk classes from an autoencoder of expression, miRNA and methylation, carried on by an SVM."""

from hnsc_dist.methods.autoencoder.analysis import as_learner as as_learner
from hnsc_dist.methods.autoencoder.analysis import run
from hnsc_dist.methods.autoencoder.declaration import METHOD
from hnsc_dist.methods.autoencoder.model import ClassModel as Model
from hnsc_dist.methods.autoencoder.result import AutoencoderResult
from hnsc_dist.methods.autoencoder.settings import Settings

__all__ = ["METHOD", "AutoencoderResult", "Model", "Settings", "run"]
