from typing import Literal

from pydantic import Field

from hnsc_dist.contracts.settings import MethodSettings
from hnsc_dist.stats.consensus import Algorithm


class Settings(MethodSettings):
    deg_z: float = Field(default=2.576, gt=0, description="deviations from the reference that make a DEG")
    low_variance: float = Field(
        default=0.1, ge=0, description="reference variance under which `fold_change` applies instead"
    )
    fold_change: float = Field(default=3, gt=1, description="change that makes a DEG of a gene that hardly varies")
    clear_own_copy_number: bool = Field(
        default=True, description="a gene is no DEG where it is itself amplified or deleted"
    )
    tissue_correlation: float = Field(
        default=0.9, gt=0, le=1, description="drop DEGs that follow one cancer more than this"
    )
    mixed_direction: float = Field(
        default=0.25,
        gt=0,
        le=1,
        description="drop a gene's copy-number events in a cancer where this share go the other way",
    )
    merge_loci: bool = Field(default=True, description="test genes that are amplified or deleted together as one locus")
    gene_weights: dict[str, float] = Field(default={}, description="multipliers on genes' prior weights")
    filter_a0: bool = Field(default=False, description="put the non-specific cause through the direction filter")
    shuffles: int = Field(default=1000, ge=200, le=10_000, description="shuffles behind a likely driver's p-value")
    permutations: int = Field(default=5, ge=5, le=1000, description="reruns on shuffled tumors, for the paper's rule")
    min_altered: int = Field(default=5, ge=1, description="tumors in which an SGA must occur to be tested")
    selection: Literal["fdr", "call_rate"] = Field(default="fdr", description="how drivers and targets are chosen")
    fdr: float = Field(
        default=0.1, gt=0, lt=1, description="false discovery rate of drivers, and of each one's targets"
    )
    edge_null: Literal["tumors", "genes"] = Field(
        default="tumors", description="shuffle whole tumors or each DEG for edge p"
    )
    edge_p: float = Field(default=0.05, gt=0, lt=1, description="p-value at which a tumor's SGA-DEG edge counts")
    min_edges: int = Field(default=5, ge=1, description="edges with which the paper calls an SGA a driver of one tumor")
    min_calls: int = Field(default=30, ge=1, description="tumors that the call-rate rule needs")
    clustering: Algorithm = Field(default="spectral", description="how each resample is clustered")
    k: int | None = Field(default=None, ge=2, le=20, description="number of subtypes; by default chosen by stability")
    resamples: int = Field(default=100, ge=10, le=10_000, description="resamples of 80% of the tumors")
    clamp: bool = Field(default=True, description="an altered tumor always counts as active")
    labelings: list[str] | None = Field(
        default=None,
        description="clinical columns to compare with; by default those with 'subtype' or 'cluster' in their names",
    )
    isa_runs: int = Field(default=100, ge=1, le=10_000, description="biclustering runs in the consensus")
    isa_seeds: int = Field(default=20, ge=1, le=1000, description="starts in each run, at each pair of thresholds")
    isa_two_sided: bool = Field(default=True, description="a bicluster may hold lowered targets as well as raised ones")

    PAPER = {  # noqa: RUF012 - declared as a ClassVar in the base class
        "merge_loci": False,
        "filter_a0": True,
        "selection": "call_rate",
        "edge_null": "genes",
        "clustering": "average",
        "k": 4,
        "isa_seeds": 100,
        "isa_two_sided": False,
    }
