from hnsc_dist.contracts.method import Method, Reads
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.methods.casp.analysis import run
from hnsc_dist.methods.casp.branches import MAX_EDGES, tree_bytes
from hnsc_dist.methods.casp.model import BranchModel
from hnsc_dist.methods.casp.settings import Settings


def _tree_bytes(cohort: Cohort) -> float:
    edges = cohort.knowledge("immune_interactions")
    return 0 if edges is None else tree_bytes(edges.iloc[:MAX_EDGES, :2].to_numpy())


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
