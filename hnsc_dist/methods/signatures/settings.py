from pydantic import Field

from hnsc_dist.annotation.published import LEAST_COVERAGE
from hnsc_dist.contracts.prognosis import PrognosticSettings


class Settings(PrognosticSettings):
    min_coverage: float = Field(
        default=LEAST_COVERAGE, ge=0, le=1, description="share of a signature's genes that must be measured"
    )
    random_sets: int = Field(default=999, ge=19, le=100_000, description="random gene sets beside each signature")
