from typing import Literal

from pydantic import Field

from hnsc_dist.contracts.prognosis import Endpoint, PrognosticSettings

Member = Literal["gene_pairs", "casp", "autoencoder"]


class Settings(PrognosticSettings):
    endpoints: list[Endpoint] = Field(
        default=["os"], min_length=1, description="the saved model is for the first that the cohort supports"
    )
    layers: list[str] | None = Field(default=None, description="each gets a ridge model; by default all")
    methods: list[Member] = Field(default=[], description="any of gene_pairs, casp and autoencoder, as further parts")
    max_features: int = Field(default=5000, ge=10, le=100_000, description="most features of a layer")
    borrow_from: str | None = Field(
        default=None, min_length=1, description="a cube or study whose other cancers lend a prior"
    )
