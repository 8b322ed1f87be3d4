from hnsc_dist.contracts.method import Method, Reads
from hnsc_dist.methods.signatures.analysis import run
from hnsc_dist.methods.signatures.model import SignatureModel
from hnsc_dist.methods.signatures.settings import Settings

METHOD = Method(
    name="signatures",
    title="Signatures",
    settings=Settings,
    run=run,
    reads=Reads(layers=("expression",), knowledge=("signatures",), other_cohorts=True),
    model=SignatureModel,
)
