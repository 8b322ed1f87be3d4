"""The commands. Each imports what it needs only when it runs, so that help is instant."""

import gc
import logging
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated, Any

import typer

import hnsc_dist as hd
from hnsc_dist.errors import UserError

_SECONDS_TO_UNWIND = 3

app = typer.Typer(
    help="Cancer drivers, subtypes and prognosis from a cohort's omics files.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Source = Annotated[
    str,
    typer.Argument(
        metavar="STUDY_OR_CUBE", help="A study file, a cBioPortal folder or archive, or a cube (a path or s3://)."
    ),
]
Out = Annotated[str, typer.Option("--out", metavar="OUT", help="The folder to write (a path or s3://).")]
Results = Annotated[str, typer.Argument(metavar="OUT", help="A run's folder (a path or s3://).")]
Methods = Annotated[list[str] | None, typer.Option("--method", metavar="M", help="Run only this method. Repeatable.")]
Cancers = Annotated[list[str] | None, typer.Option("--cancer", metavar="C", help="Use only this cancer. Repeatable.")]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="'local' for a private Ray; 'auto' or an address for a cluster.")
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Tasks that run at once. The default is every core.")]
Seed = Annotated[int, typer.Option(metavar="S", help="Seed of every random draw.")]


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(hd.__version__)
        raise typer.Exit


class _AboveTheBars(logging.Handler):
    """While progress bars show, they replace ``sys.stderr``, and a StreamHandler would keep the old one."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of each step that fails.")] = False,
) -> None:
    log = logging.getLogger("hnsc_dist")
    log.handlers = [_AboveTheBars()]
    log.setLevel(logging.DEBUG if debug else logging.INFO)


@app.command()
def demo(
    out: Annotated[str, typer.Argument(help="A local folder.")],
    ray: Ray = None,
    workers: Workers = None,
    seed: Seed = 0,
) -> None:
    """Simulate a small study and run it."""
    run(
        str(hd.simulate(Path(out, "study"), tumors=300, cells=1200, seed=seed)),
        out,
        ray=ray,
        workers=workers,
        seed=seed,
    )


@app.command()
def simulate(
    folder: Annotated[str, typer.Argument(metavar="DIR")],
    tumors: Annotated[int, typer.Option(metavar="N")] = 400,
    genes: Annotated[int, typer.Option(metavar="G")] = 2000,
    cancers: Annotated[int, typer.Option(metavar="C")] = 1,
    cells: Annotated[int, typer.Option(metavar="N", help="Add single cells, T-cell receptors and cell lines.")] = 0,
    seed: Seed = 0,
    null: Annotated[
        bool, typer.Option("--null", help="Unlink survival from everything, and alterations from expression.")
    ] = False,
) -> None:
    """Write ordinary input files, DIR/study.yaml, and the planted truth."""
    typer.echo(hd.simulate(folder, tumors=tumors, genes=genes, cancers=cancers, cells=cells, seed=seed, null=null))


@app.command()
def download(
    cancers: Annotated[list[str], typer.Argument(metavar="CANCER...", help="TCGA's codes, such as HNSC, or 'all'.")],
    to: Annotated[str, typer.Option("--to", metavar="DIR", help="A local folder. Files already there are kept.")],
    methylation: Annotated[bool, typer.Option("--methylation", help="Also fetch methylation, which is large.")] = False,
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="Fetch from this host instead.")] = None,
) -> None:
    """Fetch TCGA data with the gene sets and networks that the methods need, and write DIR/study.yaml."""
    typer.echo(hd.download(cancers, to, methylation=methylation, mirror=mirror))


@app.command()
def init(folder: Annotated[str, typer.Argument(help="A local folder of data files.")]) -> None:
    """Write FOLDER/study.yaml, with comments, from the files that are there."""
    typer.echo(hd.init(folder))


@app.command()
def ingest(
    study: Annotated[str, typer.Argument(help="A study file, or a cBioPortal folder or archive.")],
    cube: Annotated[str, typer.Argument(help="A path or s3://.")],
    add: Annotated[bool, typer.Option("--add", help="Add the study's patients to the cube that is there.")] = False,
) -> None:
    """Read a study's files into a cube."""
    from hnsc_dist.cli.display import print_cube

    print_cube(hd.ingest(study, cube, add=add))


@app.command()
def info(cube: Annotated[str, typer.Argument(help="A path or s3://.")]) -> None:
    """Show a cube's layers, patients and overlaps, and what was left out and why."""
    from hnsc_dist.cli.display import print_cube

    print_cube(hd.open_cube(cube))


@app.command()
def run(
    source: Source,
    out: Out,
    method: Methods = None,
    cancer: Cancers = None,
    protocol: Annotated[str | None, typer.Option(metavar="paper", help="Use each paper's exact settings.")] = None,
    ray: Ray = None,
    workers: Workers = None,
    seed: Seed = 0,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would be computed, and why.")] = False,
) -> None:
    """Run the methods, and write tables, figures and report.html. Exits with 1 if a step failed."""
    from hnsc_dist.cli.display import print_table

    options: dict[str, Any] = {"methods": method, "cancers": cancer, "protocol": protocol, "seed": seed}
    if not dry_run:
        with hd.use_engine(ray=ray, workers=workers):
            finished = hd.run(source, out, **options)
        _conclude(finished, out)
    elif len(steps := hd.run(source, out, dry_run=True, **options)):
        print_table("Would be computed", steps)
    else:
        typer.echo("Nothing would be computed.")


@app.command()
def report(
    out: Results,
    file_format: Annotated[
        str, typer.Option("--format", metavar="svg|pdf|png", help="Put such a file beside each SVG under figures/.")
    ] = "svg",
    width: Annotated[
        float | None, typer.Option(metavar="MM", help="Also lay out every figure at this width, such as 85 or 180.")
    ] = None,
) -> None:
    """Draw the report and its figures again from the stored results. No analysis is run."""
    from hnsc_dist.cli.display import print_sentences

    print_sentences("In short", hd.redraw(out, format=file_format, width=width))
    typer.echo(f"\nReport: {out.rstrip('/')}/report.html")


@app.command()
def explain(
    out: Results,
    gene: Annotated[str | None, typer.Option(metavar="G", help="A gene's symbol.")] = None,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="A patient's identifier.")] = None,
    cancer: Cancers = None,
    cube: Annotated[str | None, typer.Option(metavar="PATH", help="The run's cube, if it has moved.")] = None,
) -> None:
    """Print what all methods say of one gene or one patient, and write it as a page."""
    from hnsc_dist.cli.display import print_sentences

    found = hd.explain(out, gene=gene, patient=patient, cancers=cancer, cube=cube)
    for title, sentences in found.by_topic().items():
        print_sentences(title, sentences)
    typer.echo(f"\nPage: {found.page}")


@app.command()
def prune(
    out: Results,
    keep: Annotated[int, typer.Option(metavar="N", help="How many of the newest runs stay.")],
) -> None:
    """Remove a folder's older runs, and the steps that only they used."""
    typer.echo(f"Removed {len(hd.prune(out, keep=keep))} run(s).")


@app.command()
def predict(
    model: Annotated[
        str,
        typer.Argument(help="A model's folder, a folder of models such as OUT/models/HNSC, or 'published'."),
    ],
    source: Source,
    out: Out,
    cancer: Cancers = None,
    other_platform: Annotated[
        bool,
        typer.Option(
            "--other-platform",
            help="The cohort is from another platform or unit: scale it among its own patients, who must be 20 or more "
            "and unselected.",
        ),
    ] = False,
) -> None:
    """Apply a saved model to new patients, and validate it where they have outcomes."""
    _conclude(hd.predict(model, source, out, cancers=cancer, other_platform=other_platform), out)


def _conclude(finished: Any, out: str) -> None:
    from hnsc_dist.cli.display import print_findings, print_sentences, print_table
    from hnsc_dist.pipeline.shown import Shown
    from hnsc_dist.report.comparison import summarized

    print_findings(finished.findings)
    print_table("\nChanged since the last run", summarized(finished.changes).head(20))
    print_sentences("In short", Shown(out, finished.summary["run"]).first_screen)
    typer.echo(f"\nReport: {out.rstrip('/')}/report.html")
    for step in finished.failed:
        typer.echo(f"Failed: {step['step']} of {step['cancer'] or 'the run'}. {step['reason']}", err=True)
    if finished.failed:
        raise typer.Exit(1)


def _stop(number: int, _: Any) -> None:
    """Unwind, so that a private Ray is shut down; but do not wait for a long computation to return."""
    typer.echo("\nStopped. Finished steps are kept: run the same command again to go on.", err=True)
    timer = threading.Timer(_SECONDS_TO_UNWIND, os._exit, [128 + number])
    timer.daemon = True
    timer.start()
    sys.exit(128 + number)


def main() -> None:
    # With the libraries loaded, each full collection takes a quarter of a second, and by default they are frequent.
    gc.set_threshold(50_000, 20, 100)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        app(prog_name="hnsc-dist")
    except UserError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except (PermissionError, FileNotFoundError, NotADirectoryError, FileExistsError) as error:
        typer.echo(f"Error: {error}. Check the path, and that you may read and write there.", err=True)
        sys.exit(2)
    except OSError as error:
        typer.echo(f"Error: {error}. Finished steps are kept: run the same command again to go on.", err=True)
        sys.exit(1)
    except Exception as error:
        from botocore.exceptions import BotoCoreError

        if not isinstance(error, BotoCoreError):
            raise
        typer.echo(f"Error: S3: {error}. Check the address, your AWS credentials and AWS_ENDPOINT_URL.", err=True)
        sys.exit(2)
