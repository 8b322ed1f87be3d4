"""Pathway mutation burden, the expression programs that follow from it, and their bridges to the immune system."""

from hnsc_dist.methods.iwhmb.analysis import run
from hnsc_dist.methods.iwhmb.burden import scores
from hnsc_dist.methods.iwhmb.declaration import METHOD
from hnsc_dist.methods.iwhmb.result import IwhmbResult
from hnsc_dist.methods.iwhmb.settings import Settings

__all__ = ["METHOD", "IwhmbResult", "Settings", "run", "scores"]
