"""The signed driver-target network, and its biclusters."""

import numpy as np
import pandas as pd

from hnsc_dist.contracts.layers import bounded
from hnsc_dist.cube import reductions
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.stats.association import unit_columns
from hnsc_dist.stats.biclusters import bicluster
from hnsc_dist.stats.inputs import as_frame


def point_biserial(cohort: Cohort, altered: pd.DataFrame, targets: pd.DataFrame) -> np.ndarray:
    """Each edge's correlation between the alteration and the target's z-score within its cancer."""
    if targets.empty:
        return np.zeros(0)
    place, genes = pd.factorize(targets["target"])
    z = as_frame(reductions.z_scores(cohort, normals=False).sel(gene=list(genes))).to_numpy()
    r = unit_columns(altered.to_numpy(np.float32)).T @ unit_columns(bounded(z))
    return r[altered.columns.get_indexer(targets["driver"]), place].astype(float).round(5)


def _correlations(targets: pd.DataFrame) -> pd.DataFrame:
    return targets.pivot(index="driver", columns="target", values="correlation").astype(float).fillna(0)


def signed_matrix(targets: pd.DataFrame) -> pd.DataFrame:
    """Driver by target: 1 where the driver raises it, -1 where it lowers it."""
    return np.sign(_correlations(targets))


def biclusters(targets: pd.DataFrame, settings: Settings, seed: int) -> pd.DataFrame:
    """The paper knows only signs, by which a subtype's program also joins the drivers of the subtypes it excludes."""
    found = bicluster(
        signed_matrix(targets) if settings.selection == "call_rate" else _correlations(targets),
        runs=settings.isa_runs,
        seeds=settings.isa_seeds,
        two_sided=settings.isa_two_sided,
        seed=seed,
    )
    return pd.concat(dict(zip(("driver", "target"), found, strict=True)), names=["kind", "gene"]).reset_index()
