"""Labeled building blocks. Each takes a DataFrame or DataArray with samples in rows, and leaves it unchanged."""

from hnsc_dist.stats.accuracy import Followup
from hnsc_dist.stats.consensus import consensus_cluster, consensus_matrix
from hnsc_dist.stats.cox_models import cox_table
from hnsc_dist.stats.enrichment import gsea, gsva, over_representation, ssgsea
from hnsc_dist.stats.evaluation import evaluate
from hnsc_dist.stats.penalized import lasso_cox, ridge_cox
from hnsc_dist.stats.screens import cox_screen, pair_screen
from hnsc_dist.stats.survival import compare_survival

__all__ = [
    "Followup",
    "compare_survival",
    "consensus_cluster",
    "consensus_matrix",
    "cox_screen",
    "cox_table",
    "evaluate",
    "gsea",
    "gsva",
    "lasso_cox",
    "over_representation",
    "pair_screen",
    "ridge_cox",
    "ssgsea",
]
