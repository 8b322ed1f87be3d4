"""Diffusion pseudotime (Haghverdi et al. 2016) by scanpy, and the genes and scores that change along it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.engine import batches
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.methods.cells.cell_types import among_types
from hnsc_dist.methods.cells.expression import Expression
from hnsc_dist.methods.cells.landmarks import NEIGHBORS, Landmarks
from hnsc_dist.methods.cells.settings import Settings
from hnsc_dist.methods.cells.sums import Sums
from hnsc_dist.stats.association import ranks, unit_columns

STEPS = 20
_LEAST_CELLS = 2 * STEPS
_COMPONENTS = 10
_DOUBT = 5
_LEAST_SHARE = 0.05
_GENES_AT_ONCE = 1000


@dataclass(frozen=True)
class Trajectory:
    root: str
    """In words."""
    pseudotime: np.ndarray
    """Of each cell, from 0 to 1; NaN for one of another type, or with no path to the root."""
    unreached: int
    diffusion: pd.DataFrame
    """Of the landmarks: the first two diffusion components, `cell_type` and `pseudotime`."""
    genes: pd.DataFrame
    scores: pd.DataFrame
    """Both hold Spearman's `rho` with pseudotime, then the means in equally many cells, from `step 1` on."""


def _aligned(landmarks: Landmarks, cells: pd.DataFrame) -> Landmarks:
    """Tumors differ so much that pseudotime would run from one patient to the next.

    A patient's few cells of a type say little of an offset, so it counts as among `_DOUBT` more cells that have none.
    """
    axes, (types, patients) = pd.DataFrame(landmarks.axes), cells[["cell_type", "patient"]].to_numpy().T
    own = (axes - axes.groupby(types).transform("mean")).groupby([types, patients])
    offsets = own.transform("sum").div(own.transform("size") + _DOUBT, axis=0)
    return replace(landmarks, axes=(axes - offsets).to_numpy(np.float32))


def _diffusion_map(points: np.ndarray, seed: int) -> Any:
    import scanpy
    from anndata import AnnData

    data = AnnData(points)
    # Exact neighbors and a Gaussian kernel, which need no compiling. scanpy would change NumPy's print options.
    with np.printoptions():
        scanpy.pp.neighbors(data, NEIGHBORS, use_rep="X", method="gauss", transformer="sklearn")
        scanpy.tl.diffmap(data, n_comps=_COMPONENTS, random_state=seed)
    return data


def _pseudotime(data: Any, root: int) -> np.ndarray:
    import scanpy

    data.uns["iroot"] = root
    scanpy.tl.dpt(data, n_dcs=_COMPONENTS)
    time = data.obs["dpt_pseudotime"].to_numpy(float)
    return np.where(np.isfinite(time), time, np.nan)


def _root_landmark(
    root: str, cells: pd.DataFrame, landmarks: Landmarks, values: sparse.csr_array, expression: Expression
) -> tuple[int, str]:
    """`values` is landmark by gene. A type's or a gene's cell is judged with its neighbors, to avoid an outlier."""
    points, around = landmarks.points, landmarks.nearest(landmarks.points, NEIGHBORS)
    of_type = np.asarray(cells["cell_type"][landmarks.drawn].str.casefold() == root.casefold())
    if of_type.all():
        raise Unsupported(f"all its cells are {root}, so give a gene or a cell as the 'root'")
    if of_type.any():
        away = points @ (points[of_type].mean(axis=0) - points[~of_type].mean(axis=0))
        best = np.where(of_type, away[around].mean(axis=1), -np.inf).argmax()
        return int(best), f"the {root} cell that is least like the other types"
    if (column := expression.places([root])[0]) >= 0:
        level = values[:, [column]].toarray().ravel()
        return int(level[around].mean(axis=1).argmax()), f"the cells that are highest in {expression.genes[column]}"
    if (named := np.asarray(cells["cell"] == root)).any():
        return int(landmarks.nearest(landmarks.axes[named], 1)[0, 0]), "the cell that was named"
    raise Unsupported(
        f"the root '{root}' is no expressed gene, nor a cell or type on it ({listing(cells['cell_type'].unique(), 10)})"
    )


def _along(values: sparse.csr_array, names: pd.Index, time: np.ndarray) -> pd.DataFrame:
    order, by_feature = unit_columns(ranks(time)), values.tocsc()
    parts = (by_feature[:, part].toarray() for part in batches(len(names), _GENES_AT_ONCE))
    rho = np.concatenate([np.empty(0), *(order @ unit_columns(ranks(part)) for part in parts)])
    steps = np.argsort(np.argsort(time, kind="stable")) * STEPS // len(time)
    means = pd.DataFrame(Sums.of(values, steps, STEPS).mean.T, names, [f"step {step + 1}" for step in range(STEPS)])
    means.insert(0, "rho", rho)
    return means.sort_values("rho", ascending=False, kind="stable")


def find_trajectory(
    expression: Expression,
    variable: sparse.csr_array,
    cells: pd.DataFrame,
    scores: pd.DataFrame,
    settings: Settings,
    rng: np.random.Generator,
) -> Trajectory:
    """`variable` is cell by variable gene, and `scores` cell by gene set."""
    if settings.root is None:
        raise Unsupported("no start was given. Name a cell type, a gene or a cell as the setting 'root'")
    rows = np.flatnonzero(among_types(cells["cell_type"], settings.trajectory_types, "trajectory_types"))
    if len(rows) < _LEAST_CELLS:
        raise Unsupported(f"it needs {_LEAST_CELLS} cells, and there are {len(rows)}")
    types = cells["cell_type"].to_numpy()[rows]
    landmarks = Landmarks.of(variable[rows], types, rng)
    if settings.align_patients:
        landmarks = _aligned(landmarks, cells.iloc[rows])
    values = expression.of_cells(np.isin(np.arange(len(cells)), rows[landmarks.drawn]))
    root, described = _root_landmark(settings.root, cells.iloc[rows], landmarks, values, expression)
    data = _diffusion_map(landmarks.points, int(rng.integers(2**31)))
    time = _pseudotime(data, root)
    if len(reached := np.flatnonzero(~np.isnan(time))) < _LEAST_CELLS:
        raise Unsupported(f"only {len(reached)} cells are connected to the root")
    pseudotime = np.full(len(cells), np.nan)
    pseudotime[rows] = landmarks.spread(time)
    # Each part of the graph has one constant component, of eigenvalue 1.
    first = min((data.uns["diffmap_evals"] > 1 - 1e-5).sum(), _COMPONENTS - 2)
    diffusion = pd.DataFrame(data.obsm["X_diffmap"][:, first : first + 2], columns=["x", "y"])
    values = values[reached]
    shown = np.flatnonzero(Sums.of(values, np.zeros(len(reached)), 1).share[0] >= _LEAST_SHARE)
    scored = sparse.csr_array(scores.to_numpy()[rows[landmarks.drawn][reached]])
    return Trajectory(
        root=described,
        pseudotime=pseudotime,
        unreached=int(np.isnan(pseudotime[rows]).sum()),
        diffusion=diffusion.assign(cell_type=types[landmarks.drawn], pseudotime=time).dropna(),
        genes=_along(values[:, shown], expression.genes[shown].rename("gene"), time[reached]),
        scores=_along(scored, scores.columns.rename("gene_set"), time[reached]),
    )
