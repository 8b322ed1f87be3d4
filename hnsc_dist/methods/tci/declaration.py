from hnsc_dist.contracts.method import Method, Need, Pooled, Reads
from hnsc_dist.methods.tci.analysis import run
from hnsc_dist.methods.tci.discovery import discover
from hnsc_dist.methods.tci.model import TciModel
from hnsc_dist.methods.tci.settings import Settings

_LAYERS = ("expression", "mutations", "copy_number")


def _needs(settings: Settings) -> dict[str, Need]:
    """The paper takes each cancer's drivers from all cancers together. By default a cancer finds its own."""
    return {"pooled": Need("tci", pooled=True)} if settings.selection == "call_rate" else {}


METHOD = Method(
    name="tci",
    title="Drivers (TCI)",
    settings=Settings,
    run=run,
    reads=Reads(layers=_LAYERS),
    needs=_needs,
    pooled=Pooled(discover, Reads(layers=_LAYERS)),
    effort=2,
    numbers_groups=True,
    model=TciModel,
)
