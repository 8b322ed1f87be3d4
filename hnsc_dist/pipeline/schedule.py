"""Work through a graph: a step starts when those that it needs have ended."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from graphlib import TopologicalSorter
from math import inf

from hnsc_dist.engine import step_queue
from hnsc_dist.engine.progress import progress_bar
from hnsc_dist.pipeline.execute import execute
from hnsc_dist.pipeline.records import Job, Kind, Place, Record, Status
from hnsc_dist.pipeline.registry import TITLES
from hnsc_dist.storage import Folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Node:
    place: Place
    job: Callable[[list[Record]], Job | None]
    """From the records of its `needs`. None where they leave nothing to do."""
    needs: Sequence[Place] = ()
    memory: float = 0
    urgency: float = inf


def _announce(record: Record) -> None:
    _, scope, method = record.place
    if record.place.kind == Kind.ANALYSIS and record.status != Status.SKIPPED and not record.reused:
        log.info("%s, %s: %s in %.1f s", scope, TITLES.get(method, method), record.status, record.times["seconds"])
    if record.traceback:
        log.debug("%s of %s failed:\n%s", record.place.name, scope, record.traceback)


def carry_out(graph: Sequence[Node], out: Folder, known: Mapping[Place, Record]) -> dict[Place, Record]:
    """The records, in the order of the graph. The steps that are `known` from an earlier pass are not done again."""
    nodes = {node.place: node for node in graph}
    order = TopologicalSorter({node.place: node.needs for node in graph})
    order.prepare()
    records: dict[Place, Record] = {}
    with step_queue() as queue, progress_bar("Steps", len(nodes)) as advance:

        def end(place: Place) -> None:
            order.done(place)
            advance(1)

        def add_ready() -> None:
            while ready := order.get_ready():
                for node in map(nodes.__getitem__, ready):
                    job = node.job([records[place] for place in node.needs if place in records])
                    if job is None:
                        end(node.place)
                    elif node.place in known and known[node.place].key == job.step.key:
                        records[node.place] = known[node.place]
                        end(node.place)
                    else:
                        step = partial(execute, job, out.address)
                        queue.add(node.place, step, memory=node.memory, urgency=node.urgency)

        add_ready()
        for place, record in queue:
            records[place] = record
            _announce(record)
            end(place)
            add_ready()
    return {place: records[place] for place in nodes if place in records}
