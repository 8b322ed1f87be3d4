"""Subtypes from all of a cohort's layers together, and a classifier that calls them from expression alone."""

from hnsc_dist.methods.subtypes.analysis import run
from hnsc_dist.methods.subtypes.declaration import METHOD
from hnsc_dist.methods.subtypes.model import SubtypesModel as Model
from hnsc_dist.methods.subtypes.result import SubtypesResult
from hnsc_dist.methods.subtypes.settings import Settings

__all__ = ["METHOD", "Model", "Settings", "SubtypesResult", "run"]
