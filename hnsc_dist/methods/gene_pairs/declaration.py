from hnsc_dist.contracts.method import Method, Reads
from hnsc_dist.methods.gene_pairs.analysis import run
from hnsc_dist.methods.gene_pairs.model import PairModel
from hnsc_dist.methods.gene_pairs.published import PUBLISHED
from hnsc_dist.methods.gene_pairs.settings import Settings

METHOD = Method(
    name="gene_pairs",
    title="Gene pairs",
    settings=Settings,
    run=run,
    reads=Reads(layers=("expression", "mutations")),
    model=PairModel,
    named_models={"published": PUBLISHED},
)
