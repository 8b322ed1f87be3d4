"""The section of a method that has none of its own: its tables."""

from collections.abc import Iterator

from hnsc_dist.contracts.result import Result
from hnsc_dist.report.blocks import Block, Table


def blocks(result: Result) -> Iterator[Block]:
    for name, table in result.tables().items():
        yield Table(f"{name.replace('_', ' ').capitalize()}.", table)
