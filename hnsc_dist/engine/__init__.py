"""Where work runs: threads, a private Ray, or a Ray cluster. The only code that knows a scheduler."""

from concurrent.futures import CancelledError as Cancelled

from hnsc_dist.engine.base import one_blas_thread
from hnsc_dist.engine.resume import saving_batches
from hnsc_dist.engine.select import describe_engine, this_node, use_engine
from hnsc_dist.engine.tasks import batches, compute, map_tasks, overlapped, random_stream

__all__ = [
    "Cancelled",
    "batches",
    "compute",
    "describe_engine",
    "map_tasks",
    "one_blas_thread",
    "overlapped",
    "random_stream",
    "saving_batches",
    "this_node",
    "use_engine",
]
