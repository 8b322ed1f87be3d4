"""Tables and findings in a terminal. Users' text is never read as markup."""

from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hnsc_dist.pipeline.registry import TITLES
from hnsc_dist.report.blocks import format_cell
from hnsc_dist.report.cohort import duplicates_note

console = Console(markup=False, highlight=False, emoji=False)
_MOST_CANCERS_SHOWN = 3
_LONGEST_CELL = 90


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"


def print_table(title: str, rows: Any) -> None:
    if rows.empty:
        return
    table = Table(title=Text(title, "bold"), title_justify="left", box=None, pad_edge=False, min_width=len(title))
    for name, kind in rows.dtypes.items():
        table.add_column(Text(str(name)), justify="right" if kind.kind in "iuf" else "left", overflow="fold")
    for row in rows.itertuples(index=False):
        table.add_row(*(Text(_shortened(format_cell(cell))) for cell in row))
    # A pipe has no width of its own, and a folded line would defeat grep.
    (console if console.is_terminal else Console(width=250)).print(table, "")


def print_cube(cube: Any) -> None:
    from hnsc_dist.cube import describe
    from hnsc_dist.cube.cohort import cohort
    from hnsc_dist.cube.understood import understood

    everyone = cohort(cube)
    console.print(f"{cube.attrs['study']['name']} (cube format {cube.attrs['format_version']})\n")
    console.print(understood(cube) + "\n", soft_wrap=True)
    print_table("Layers", describe.layer_table(cube))
    print_table("Patients", describe.patient_table(everyone))
    if len(everyone.duplicates):
        console.print(duplicates_note(len(everyone.duplicates)) + "\n")
    print_table("Overlap of layers", describe.overlap_table(everyone))
    print_table("Genes that the knowledge shares with each layer", describe.knowledge_table(everyone))
    print_table("Left out, merged or renamed", describe.accounting_summary(describe.accounting(everyone)))


def print_findings(findings: Any) -> None:
    cancers = findings["cancer"].unique()
    shown = cancers if len(cancers) <= _MOST_CANCERS_SHOWN else cancers[:1]
    for cancer in shown:
        console.print(f"\n{cancer}", style="bold")
        for method, claims in findings[findings["cancer"] == cancer].groupby("method", sort=False)["claim"]:
            console.print(f"  {TITLES.get(method, method)}", style="cyan")
            console.print("\n".join(f"  - {claim}" for claim in claims), soft_wrap=True)
    if len(shown) < len(cancers):
        console.print(f"\nThe report has {len(cancers) - len(shown)} more cancers.")


def print_sentences(title: str, sentences: list[str]) -> None:
    if sentences:
        console.print(f"\n{title}", style="bold")
        console.print("\n".join(f"  {sentence}" for sentence in sentences), soft_wrap=True)
