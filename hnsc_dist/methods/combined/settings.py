from typing import Literal

from pydantic import Field

from hnsc_dist.contracts.prognosis import Endpoint, PrognosticSettings

Layer = Literal["expression", "mirna", "methylation", "copy_number", "mutations"]
Member = Literal["gene_pairs", "casp", "autoencoder"]


class Settings(PrognosticSettings):
    endpoints: list[Endpoint] = Field(
        default=["os"], min_length=1, description="the saved model is for the first that the cohort supports"
    )
    layers: list[Layer] = Field(
        default=["expression", "mirna", "methylation", "copy_number", "mutations"],
        description="each gets a ridge model, if it is there",
    )
    methods: list[Member] = Field(
        default=["gene_pairs", "casp", "autoencoder"], description="each gives a score, if it can"
    )
    max_features: int = Field(default=5000, ge=10, le=100_000, description="most features of a layer")
