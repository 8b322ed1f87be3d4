from typing import Literal

from pydantic import Field

from hnsc_dist.contracts.prognosis import Endpoint, PrognosticSettings


class Settings(PrognosticSettings):
    endpoints: list[Endpoint] = Field(
        default=["pfi", "os"], min_length=1, description="the classes are for the first that the cohort supports"
    )
    layers: list[str] | None = Field(
        default=None, min_length=1, description="by default, the measured ones that most patients have"
    )
    max_features: int = Field(
        default=25_000, ge=10, le=100_000, description="most features of a layer, the most variable first"
    )
    network: Literal["axes", "published"] = Field(
        default="axes", description="on principal axes by Adam, or the paper's"
    )
    epochs: int = Field(default=30, ge=0, le=10_000, description="passes over the training patients")
    node_p: float = Field(default=0.05, gt=0, le=1, description="Cox p-value that a bottleneck node needs")
    weigh_nodes: bool = Field(default=True, description="weigh each node by its Cox statistic before k-means")
    full_grid: bool = Field(default=False, description="search the paper's 160 SVMs, not three linear ones")
    alternatives: bool = Field(
        default=True, description="also evaluate PCA, Cox features, a random projection and the 10 splits"
    )

    PAPER = {"network": "published", "epochs": 10, "weigh_nodes": False, "full_grid": True}  # noqa: RUF012
