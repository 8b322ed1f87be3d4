"""How the time of a default run follows the workers, the engine, and the size of the study."""

import hnsc_dist as hd
from benchmarks.whole import COMMAND, QUICK_SIZES, SIZES, measured, simulated_cube, tables, work_folder


def engines(folder, name, size):
    cube, first = simulated_cube(folder / name, size), folder / name / "threads1"
    for engine, options in {"threads": [], "Ray": ["--ray", "local"]}.items():
        outs = {workers: folder / name / f"{engine}{workers}" for workers in (1, 2)}
        one, two = (
            measured([*COMMAND, "run", cube, *options, "--out", out, "--workers", n])[0] for n, out in outs.items()
        )
        same = all(tables(out) == tables(first) for out in outs.values())
        print(
            f"{name}, {engine}: {one:.0f} s with one worker, {two:.0f} s with two, {one / two:.2f}x; same "
            f"tables: {same}",
            flush=True,
        )


def sizes(folder, quick):
    """Ingest, IWHMB and gene pairs, with their report."""
    tumors, genes = (100, 500) if quick else (500, 2000)
    seconds = {}
    for shape in ((tumors, genes), (10 * tumors, genes), (tumors, 10 * genes)):
        study = hd.simulate(folder / str(shape), tumors=shape[0], genes=shape[1])
        seconds[shape] = measured(
            [*COMMAND, "run", study, "--out", study.parent / "out", "--method", "iwhmb", "--method", "gene_pairs"]
        )[0]
        print(
            f"{shape[0]:,} x {shape[1]:,}: {seconds[shape]:.0f} s, {seconds[shape] / seconds[tumors, genes]:.1f}x",
            flush=True,
        )


def main(quick):
    with work_folder() as folder:
        for name, size in (QUICK_SIZES if quick else SIZES).items():
            engines(folder, name, size)
        sizes(folder / "sizes", quick)
