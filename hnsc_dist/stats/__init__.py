"""Labeled building blocks. Each takes a DataFrame or DataArray with samples in rows, and leaves it unchanged."""

from hnsc_dist.stats.accuracy import Followup
from hnsc_dist.stats.biclusters import bicluster
from hnsc_dist.stats.consensus import consensus_cluster, consensus_matrix
from hnsc_dist.stats.cox_models import cox_table
from hnsc_dist.stats.enrichment import gsea, gsva, over_representation, ssgsea
from hnsc_dist.stats.held_out import evaluate
from hnsc_dist.stats.networks import Network, propagate
from hnsc_dist.stats.nmf import nmf_consensus
from hnsc_dist.stats.penalized import lasso_cox, ridge_cox
from hnsc_dist.stats.screens import cox_screen, pair_screen
from hnsc_dist.stats.survival import compare_survival
from hnsc_dist.stats.svr import linear_svr
from hnsc_dist.stats.tree_cut import dynamic_tree_cut

__all__ = [
    "Followup",
    "Network",
    "bicluster",
    "compare_survival",
    "consensus_cluster",
    "consensus_matrix",
    "cox_screen",
    "cox_table",
    "dynamic_tree_cut",
    "evaluate",
    "gsea",
    "gsva",
    "lasso_cox",
    "linear_svr",
    "nmf_consensus",
    "over_representation",
    "pair_screen",
    "propagate",
    "ridge_cox",
    "ssgsea",
]
