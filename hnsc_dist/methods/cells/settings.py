from typing import Annotated, Any

import pandas as pd
from pydantic import BeforeValidator, Field

from hnsc_dist.contracts.settings import MethodSettings


def _as_lists(sets: Any) -> Any:
    if isinstance(sets, pd.DataFrame):
        if not {"set", "gene"} <= set(sets):
            raise ValueError("a table of gene sets needs the columns 'set' and 'gene'.")
        return sets.groupby("set", sort=False)["gene"].agg(list).to_dict()
    if isinstance(sets, dict):
        return {name: sorted(genes) if isinstance(genes, set) else _listed(genes) for name, genes in sets.items()}
    return sets


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


GeneSets = Annotated[dict[str, list[str]], BeforeValidator(_as_lists)]
Names = Annotated[list[str], BeforeValidator(_listed)]


class Settings(MethodSettings):
    gene_sets: GeneSets | None = Field(default=None, description="genes by set, to follow beside IWHMB's communities")
    min_genes: int | None = Field(
        default=None, ge=1, description="genes that a cell must show; by default 200, or 2% of a smaller matrix"
    )
    max_mitochondrial: float = Field(
        default=0.2, gt=0, le=1, description="share of a cell's counts that may be mitochondrial"
    )
    states: int = Field(default=8, ge=2, le=20, description="k-means states")
    states_on: str | None = Field(default=None, description="the gene set that defines them; by default the first")
    state_types: Names | None = Field(default=None, description="the cell types to divide into states; by default all")
    root: str | None = Field(
        default=None, description="where pseudotime starts: a cell type, a gene that is highest there, or a cell"
    )
    trajectory_types: Names | None = Field(default=None, description="the cell types on the trajectory; by default all")
    align_patients: bool = Field(
        default=True, description="before the trajectory, take off each patient's own offset within each type"
    )
    resource: str = Field(default="cellphonedb", description="which of LIANA's ligand-receptor tables to use")
    permutations: int = Field(default=1000, ge=20, le=100_000, description="of the cells' labels, for those pairs")
    fdr: float = Field(default=0.05, gt=0, le=0.5, description="for differences between conditions")
