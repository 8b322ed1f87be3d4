"""Where Cell Ranger puts a sample's files, and what their names say of the sample."""

import re
from collections.abc import Sequence
from pathlib import Path

_MATRIX = "*matrix.mtx*"
_PLACES = ("", "filtered_feature_bc_matrix", "outs/filtered_feature_bc_matrix", "filtered_gene_bc_matrices/*", "*")
_FORMAT = re.compile(r"(\.(h5ad|h5|mtx|csv|tsv|txt|xlsx|parquet))?(\.(gz|bz2|xz|zip))?$", re.IGNORECASE)
_CONTENT = re.compile(
    r"(^|[._-])((sample_)?(filtered|raw)_(feature|gene)_bc_matri(x|ces)(_h5)?|matrix|(filtered|all)_contig_annotations"
    r"|airr(_rearrangements?)?|tr[abgd])$",
    re.IGNORECASE,
)
_NOT_A_SAMPLE = re.compile(r"|outs|count|vdj_t|(hg|mm|grch|grcm)\d+", re.IGNORECASE)


def matrices_in(folder: Path) -> list[Path]:
    """A 10x folder's matrix; of a folder as GEO serves them, each sample's."""
    for place in _PLACES:
        if found := sorted(folder.glob(str(Path(place, _MATRIX)))):
            return found
    raise ValueError(f"{folder} holds no matrix.mtx. Give a 10x folder, a .h5 file or a .h5ad file.")


def companions(matrix: Path) -> list[Path]:
    """The genes and the barcodes of a ``matrix.mtx``; nothing for a file that stands alone."""
    prefix, is_matrix, _ = matrix.name.rpartition("matrix.mtx")
    if not is_matrix:
        return []
    found = []
    for names in (("features", "genes"), ("barcodes",)):
        choices = [matrix.with_name(f"{prefix}{name}.tsv{ending}") for name in names for ending in (".gz", "")]
        if not (there := [path for path in choices if path.is_file()]):
            raise ValueError(f"{matrix} has no {choices[0].name} beside it. Keep the three files together.")
        found.append(there[0])
    return found


def _sample_name(path: Path) -> str:
    names = (_CONTENT.sub("", _FORMAT.sub("", part, count=1)) for part in reversed(path.resolve().parts[1:]))
    return next((name for name in names if not _NOT_A_SAMPLE.fullmatch(name)), "sample")


def by_sample(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """``S1_filtered_contig_annotations.csv`` and ``S1/outs/filtered_feature_bc_matrix`` are both of S1."""
    samples: dict[str, list[Path]] = {}
    for path in paths:
        files = samples.setdefault(_sample_name(path), [])
        if twins := [other for other in files if other.name == path.name]:
            raise ValueError(f"the names of {twins[0]} and {path} tell no samples apart. Write {{SAMPLE: PATH, ...}}.")
        files.append(path)
    return samples
