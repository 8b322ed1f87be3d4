from hnsc_dist.contracts.method import Method, Reads
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.methods.casp.analysis import run
from hnsc_dist.methods.casp.branches import MAX_EDGES
from hnsc_dist.methods.casp.model import BranchModel
from hnsc_dist.methods.casp.settings import Settings


def _tree_bytes(cohort: Cohort) -> float:
    """A fit holds the distance between every two immune interactions."""
    edges = cohort.knowledge("immune_interactions")
    return 0 if edges is None else 4 * min(len(edges), MAX_EDGES) ** 2


METHOD = Method(
    name="casp",
    title="CasP",
    settings=Settings,
    run=run,
    reads=Reads(layers=("expression", "mutations", "copy_number")),
    memory=_tree_bytes,
    effort=6,
    numbers_groups=True,
    model=BranchModel,
)
