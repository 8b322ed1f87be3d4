from typing import Literal

from pydantic import Field

from hnsc_dist.contracts.settings import MethodSettings
from hnsc_dist.stats.consensus import Algorithm


class Settings(MethodSettings):
    min_correlation: float = Field(
        default=0.4, ge=0, le=1, description="correlation that an edge needs, in both networks"
    )
    centrality: Literal["closeness", "eigenvector"] = Field(
        default="closeness", description="beside degree and betweenness"
    )
    k: int | None = Field(default=None, ge=2, le=20, description="subtypes; by default 2 to 8, by stability")
    clustering: Algorithm = Field(default="spectral", description="inside the consensus")
    predictors: list[str] | None = Field(
        default=None, description="the SVR's gene sets; by default those often mutated"
    )
    fdr: float = Field(default=0.05, gt=0, le=0.5, description="for associations, related genes and bridge genes")
    held_out: bool = Field(default=True, description="choose related genes out of fold; otherwise by in-sample r > 0.2")
    confirm_in: str | None = Field(
        default=None, description="the one of other_cohorts in which to confirm related genes"
    )
    communities: int | None = Field(default=None, ge=2, le=30, description="by default 2 to 10, by modularity")
    community: int | None = Field(
        default=None, ge=1, description="where the walk starts; by default the most immune-linked"
    )
    top: int = Field(default=500, ge=10, description="genes kept of each walk, and at most 5% of the network")
    check_bridges: bool = Field(
        default=True, description="keep only bridge genes that beat degree-matched random seeds"
    )
    bootstraps: int = Field(
        default=100, ge=20, le=10_000, description="resamples behind each edge of a pathway's network"
    )
    random_sets: int = Field(default=39, ge=19, le=1000, description="random gene sets beside the bridge genes")
    repeats: int = Field(default=2, ge=1, le=100, description="repeats of the five outer folds of response prediction")

    PAPER = {"k": 12, "clustering": "complete", "held_out": False, "communities": 5, "check_bridges": False}  # noqa: RUF012
