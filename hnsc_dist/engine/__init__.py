"""Where work runs: threads, a private Ray, or a Ray cluster. The only code that knows a scheduler."""

from concurrent.futures import CancelledError as Cancelled

from hnsc_dist.engine.base import OtherCode, one_blas_thread
from hnsc_dist.engine.resume import forget_batches, saved_batches, saving_batches
from hnsc_dist.engine.select import describe_engine, this_node, use_engine
from hnsc_dist.engine.steps import step_queue
from hnsc_dist.engine.tasks import batches, compute, map_tasks, random_stream
from hnsc_dist.engine.timing import Stopwatch, stopwatch

__all__ = [
    "Cancelled",
    "OtherCode",
    "Stopwatch",
    "batches",
    "compute",
    "describe_engine",
    "forget_batches",
    "map_tasks",
    "one_blas_thread",
    "random_stream",
    "saved_batches",
    "saving_batches",
    "step_queue",
    "stopwatch",
    "this_node",
    "use_engine",
]
