"""A prognostic signature of immune gene pairs: each asks whether one gene is expressed below another in one tumor."""

from hnsc_dist.methods.gene_pairs.analysis import as_learner as as_learner
from hnsc_dist.methods.gene_pairs.analysis import run
from hnsc_dist.methods.gene_pairs.declaration import METHOD
from hnsc_dist.methods.gene_pairs.model import PairModel as Model
from hnsc_dist.methods.gene_pairs.published import PUBLISHED
from hnsc_dist.methods.gene_pairs.result import GenePairsResult
from hnsc_dist.methods.gene_pairs.settings import Settings

__all__ = ["METHOD", "PUBLISHED", "GenePairsResult", "Model", "Settings", "run"]
