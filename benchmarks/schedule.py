"""python -m benchmarks.schedule OUT: how far the work of a folder's newest run could be shared, from its records."""

import sys
from collections import Counter
from time import perf_counter

import hnsc_dist as hd
from hnsc_dist.pipeline import runs
from hnsc_dist.pipeline.execute import TASKS
from hnsc_dist.pipeline.records import Kind
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.storage import Folder


def needs(record, records):
    kind, scope, _ = record.place
    if kind == Kind.REPORT:
        return [other for other in records if other is not record]
    analyses = [other for other in records if other.place.kind == Kind.ANALYSIS]
    if kind == Kind.ANALYSIS:
        return [other for other in analyses if other.key in record.depends_on.values()]
    if kind == Kind.FIGURES:
        return [other for other in analyses if other.place[1:] == record.place[1:]]
    return [other for other in analyses if kind == Kind.COMPARISON and other.place.scope == scope]


def seconds(chain):
    return sum(record.times["chain_seconds"] for record in chain)


def longest_chain(record, records):
    return [*max((longest_chain(need, records) for need in needs(record, records)), key=seconds, default=[]), record]


def in_flight(store, records):
    """The labels of the tasks that were running, at each moment when one started."""
    events = []
    for record in (record for record in records if record.stored):
        for label, tasks in store.read_json(record, TASKS):
            events += [event for start, end, _ in tasks for event in ((start, 1, label), (end, -1, label))]
    running = Counter()
    for _, change, label in sorted(events):
        running[label] += change
        yield +running


def main(out):
    folder = Folder(out)
    shown = runs.newest_manifest(folder).records
    ingest = [record for record in shown if record.place.kind == Kind.INGEST]
    records = [record for record in shown if record.place.kind != Kind.INGEST]
    total = sum(record.times["serial_seconds"] + record.times["task_seconds"] for record in records)
    chain = longest_chain(next(record for record in records if record.place.kind == Kind.REPORT), records)
    print(f"Longest chain: {seconds(chain):.1f} of {total:.1f} CPU seconds, {seconds(chain) / total:.1%}")
    for record in chain:
        print(f"  {record.place.scope} {record.place.name}: {record.times}")
    for record in ingest:
        print(f"Ingest, before it: {record.times['seconds']:.1f} s")
    moments = list(in_flight(StepStore(folder), records))
    for label in sorted({label for moment in moments for label in moment}):
        busiest = max((moment for moment in moments if label in moment), key=Counter.total)
        print(f"Most tasks in flight with '{label}' among them: {busiest.total()}")
    open_results, started = hd.open_results, perf_counter()
    open_results(out)
    print(f"open_results: {perf_counter() - started:.2f} s; files: {len(folder.files()):,}")


if __name__ == "__main__":
    main(sys.argv[1])
