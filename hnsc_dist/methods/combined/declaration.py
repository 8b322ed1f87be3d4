from hnsc_dist.contracts.method import Method
from hnsc_dist.methods import casp
from hnsc_dist.methods.combined.analysis import run
from hnsc_dist.methods.combined.model import StackModel
from hnsc_dist.methods.combined.settings import Settings

METHOD = Method(
    name="combined",
    title="Combined",
    settings=Settings,
    run=run,
    memory=casp.METHOD.memory,
    effort=5,
    model=StackModel,
)
