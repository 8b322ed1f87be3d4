from pydantic import Field

from hnsc_dist.contracts.prognosis import Endpoint, PrognosticSettings


class Settings(PrognosticSettings):
    endpoints: list[Endpoint] = Field(
        default=["os"], min_length=1, description="the branches are for the first that the cohort supports"
    )
    min_branch: int = Field(default=20, ge=3, description="edges that a branch needs")
    deep_split: int = Field(default=1, ge=0, le=4, description="how finely the edge tree is cut")
    min_group: int = Field(default=30, ge=2, description="a patient group under this size joins the nearest")
    permutations: int = Field(
        default=199, ge=19, le=100_000, description="most reruns of stage one on permuted survival"
    )
    min_mutations: int = Field(default=10, ge=1, description="mutated genes that a tumor needs for stage two")
    alpha: float = Field(default=0.5, ge=0, le=0.99, description="share of a gene's signal that goes to its neighbors")
    resamples: int = Field(default=200, ge=10, le=10_000, description="NMF resamples of 90% of the tumors, for each k")
    k: int | None = Field(
        default=None, ge=2, le=10, description="subnetworks in each group; by default 2 to 5, by stability"
    )
    k_by_survival: bool = Field(default=False, description="choose k by the smallest survival p-value instead")

    PAPER = {"k_by_survival": True, "resamples": 1000}  # noqa: RUF012
