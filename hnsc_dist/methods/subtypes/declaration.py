from hnsc_dist.contracts.method import Method
from hnsc_dist.methods.subtypes.analysis import check, run
from hnsc_dist.methods.subtypes.model import SubtypesModel
from hnsc_dist.methods.subtypes.settings import Settings

METHOD = Method(
    name="subtypes",
    title="Subtypes",
    settings=Settings,
    run=run,
    check=check,
    numbers_groups=True,
    model=SubtypesModel,
)
