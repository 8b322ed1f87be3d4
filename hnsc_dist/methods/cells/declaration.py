from hnsc_dist.contracts.method import Method, Need, Reads
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.single_cell import SINGLE_CELL
from hnsc_dist.methods.cells.analysis import LIBRARIES, run
from hnsc_dist.methods.cells.settings import Settings

_BYTES_A_CELL = 10_000


def _has_cells(cohort: Cohort) -> bool:
    return SINGLE_CELL in cohort.cube.children


def _memory(cohort: Cohort) -> float:
    return _BYTES_A_CELL * cohort.cube[f"{SINGLE_CELL}/cells"].sizes["row"] if _has_cells(cohort) else 0


METHOD = Method(
    name="cells",
    title="Single cells",
    settings=Settings,
    run=run,
    reads=Reads(layers=(), knowledge=("pathways", "regulons", "repressions"), clinical=False, single_cell=True),
    needs=lambda settings: {"iwhmb": Need("iwhmb", optional=True, when=_has_cells)},
    memory=_memory,
    effort=3,
    libraries=LIBRARIES,
)
