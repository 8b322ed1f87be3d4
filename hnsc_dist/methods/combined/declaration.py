from hnsc_dist.contracts.method import Method
from hnsc_dist.methods.combined.analysis import check, run
from hnsc_dist.methods.combined.model import StackModel
from hnsc_dist.methods.combined.settings import Settings

METHOD = Method(
    name="combined",
    title="Combined",
    settings=Settings,
    run=run,
    outside=("borrow_from",),
    check=check,
    effort=2,
    model=StackModel,
)
