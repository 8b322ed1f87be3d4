"""The best branch, as a rule for new patients."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from hnsc_dist.contracts.layers import standardized
from hnsc_dist.contracts.model import Model, Scores
from hnsc_dist.contracts.privacy import LEAST_IN_MEAN, group_means
from hnsc_dist.contracts.scaling import FrozenScale, nearest
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.casp.branches import Branch, Edges, StageOne, edge_values, stage_one
from hnsc_dist.methods.casp.settings import Settings
from hnsc_dist.stats.outcome import risk_sets

MODEL = "casp"
STATUS = np.array(["negative", "positive"], dtype=object)


class BranchModel(Model):
    """A patient takes the status of the nearest cluster, by expression of the branch's edges."""

    method: Literal["casp"] = "casp"
    scale: FrozenScale
    edges: list[tuple[str, str, float]]
    """Two genes, and the first one's weight."""
    centers: list[list[float]]
    positive: list[bool]
    log_hazard_ratio: float
    share_positive: float

    def edge_values(self, z: pd.DataFrame) -> pd.DataFrame:
        *genes, weight = map(np.array, zip(*self.edges, strict=True))
        ends = np.column_stack([z.columns.get_indexer(side) for side in genes])
        values = edge_values(z.to_numpy().T, ends, np.column_stack([weight, 1 - weight]))
        return pd.DataFrame(values, z.index, [f"{a} - {b}" for a, b, _ in self.edges])

    def is_positive(self, z: pd.DataFrame) -> np.ndarray:
        return np.array(self.positive)[nearest(self.edge_values(z).to_numpy(), np.array(self.centers))]

    def assign(self, z: pd.DataFrame) -> pd.DataFrame:
        positive = self.is_positive(z)
        return pd.DataFrame(
            {"group": STATUS[positive.astype(int)], "risk": self.log_hazard_ratio * (positive - self.share_positive)},
            z.index,
        )

    def score(self, cohort: Cohort) -> Scores:
        z, notes = self.scale.read(cohort)
        return Scores(self.assign(z), notes)


@dataclass(frozen=True)
class Fit:
    model: BranchModel
    stage: StageOne

    def __call__(self, x: pd.DataFrame) -> pd.DataFrame:
        return self.model.assign(self.model.scale.apply(x))["risk"].to_frame(MODEL)


def _large_clusters(branch: Branch) -> np.ndarray:
    """Two clusters of one status become one if either is too small for a model to hold its mean."""
    status, sizes = branch.positive[branch.clusters], np.bincount(branch.clusters)
    small = sizes.argmin()
    if sizes[small] >= LEAST_IN_MEAN:
        return branch.clusters
    return np.where(status == branch.positive[small], small, branch.clusters)


def learn(settings: Settings, ends: np.ndarray, x: pd.DataFrame, outcome: pd.DataFrame, seed: int) -> Fit:
    z = standardized(x).to_numpy()
    stage = stage_one(Edges.of(z, ends), risk_sets(outcome), settings)
    if not stage.branches:
        raise Unsupported(
            f"The tree of immune interactions has no branch of {settings.min_branch} edges that splits the "
            f"patients into groups of {LEAST_IN_MEAN} or more."
        )
    best = stage.branches[0]
    weights, (first, second) = stage.weights[best.edges], ends[best.edges].T
    centers = group_means(pd.DataFrame(edge_values(z.T, ends[best.edges], weights)), _large_clusters(best))
    model = BranchModel(
        scale=FrozenScale.fit(x.iloc[:, np.unique(ends[best.edges])]),
        edges=list(zip(x.columns[first], x.columns[second], weights[:, 0].tolist(), strict=True)),
        centers=centers.to_numpy().tolist(),
        positive=best.positive[centers.index].tolist(),
        # With no event in one group there is no finite estimate, and so no risk to carry to a new patient.
        log_hazard_ratio=float(np.nan_to_num(best.coef)),
        share_positive=float(best.positive[best.clusters].mean()),
    )
    return Fit(model, stage)
