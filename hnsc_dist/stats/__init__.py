"""Labeled building blocks. Each takes a DataFrame or DataArray with samples in rows, and leaves it unchanged."""

from hnsc_dist.stats.consensus import consensus_cluster, consensus_matrix
from hnsc_dist.stats.survival import compare_survival

__all__ = ["compare_survival", "consensus_cluster", "consensus_matrix"]
