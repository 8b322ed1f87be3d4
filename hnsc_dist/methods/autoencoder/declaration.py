from hnsc_dist.contracts.method import Method
from hnsc_dist.methods.autoencoder.analysis import run
from hnsc_dist.methods.autoencoder.model import ClassModel
from hnsc_dist.methods.autoencoder.preprocessing import check
from hnsc_dist.methods.autoencoder.settings import Settings

METHOD = Method(
    name="autoencoder", title="Autoencoder", settings=Settings, run=run, check=check, effort=4, model=ClassModel
)
