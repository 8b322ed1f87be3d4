"""Single-base substitutions by their two neighbors: the 96 classes of mutational signatures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import pandas as pd

from hnsc_dist.errors import UserError

CONTEXTS = [
    f"{before}[{change}]{after}"
    for change, before, after in product(["C>A", "C>G", "C>T", "T>A", "T>C", "T>G"], "ACGT", "ACGT")
]
_COLUMNS = ["reference", "allele", "around", "chromosome", "position"]
Genome = Callable[[str, str], str]
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
# Both strands of a change are one class, named by the strand with the pyrimidine.
_CLASSES = {name[0] + name[2] + name[6] + name[4]: name for name in CONTEXTS}
_CLASSES |= {(key[2::-1] + key[3]).translate(_COMPLEMENT): name for key, name in _CLASSES.items()}


@contextmanager
def open_genome(fasta: Path, scratch: Path) -> Iterator[Genome]:
    """Yields a function from a chromosome and a position to the three bases there."""
    import pyfaidx

    try:
        # The index goes to scratch: the genome's own folder may be shared or read-only.
        sequences = pyfaidx.Fasta(fasta, indexname=str(scratch / "genome.fai"), as_raw=True)
    except (pyfaidx.FastaIndexingError, pyfaidx.UnsupportedCompressionFormat, ImportError, ValueError) as error:
        raise UserError(f"{fasta} cannot be read as a genome ({error}). Give an unpacked FASTA file.") from None
    names = {name.removeprefix("chr"): name for name in sequences.keys()}  # noqa: SIM118 - it iterates over records

    def around(chromosome: str, position: str) -> str:
        name = names.get(chromosome.removeprefix("chr"))
        known = name and position.isdigit() and 1 < int(position) < len(sequences[name])
        return str(sequences[name][int(position) - 2 : int(position) + 1]) if known else ""

    with sequences:
        yield around


def classify(variants: pd.DataFrame, genome: Genome | None) -> pd.Series:
    """The class of each substitution that has a context; empty where that contradicts its reference allele."""
    classes = {}
    for line, reference, allele, around, chromosome, position in variants[_COLUMNS].itertuples():
        if len(reference) == len(allele) == 1 and "-" not in (reference, allele):
            around = (genome(chromosome, position) if genome and len(around) < 3 else around).upper()
            if len(around) >= 3:
                three = around[len(around) // 2 - 1 : len(around) // 2 + 2]
                classes[line] = _CLASSES.get(three + allele.upper(), "") if three[1] == reference.upper() else ""
    return pd.Series(classes, dtype=object)
