from hnsc_dist.contracts.method import Method, Reads
from hnsc_dist.methods.iwhmb.analysis import check, run
from hnsc_dist.methods.iwhmb.settings import Settings

METHOD = Method(
    name="iwhmb",
    title="IWHMB",
    settings=Settings,
    run=run,
    reads=Reads(layers=("expression", "mutations", "copy_number"), other_cohorts=True, cell_lines=True),
    check=check,
    effort=3,
    numbers_groups=True,
)
