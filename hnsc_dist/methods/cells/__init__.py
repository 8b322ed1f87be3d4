"""Gene sets in single cells: who expresses them, in which states, along which trajectory, and with which signals."""

from hnsc_dist.methods.cells.analysis import run
from hnsc_dist.methods.cells.declaration import METHOD
from hnsc_dist.methods.cells.result import CellsResult
from hnsc_dist.methods.cells.settings import Settings

__all__ = ["METHOD", "CellsResult", "Settings", "run"]
