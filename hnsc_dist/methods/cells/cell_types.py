"""Cell types for cells that come without any: Louvain clusters, each named by the marker set that it expresses most."""

import networkx as nx
import numpy as np
import pandas as pd

from hnsc_dist.errors import Unsupported, suggest
from hnsc_dist.methods.cells.expression import Expression
from hnsc_dist.methods.cells.landmarks import NEIGHBORS, Landmarks
from hnsc_dist.stats.consensus import number_by_size

# Textbook markers of the broad lineages in a solid tumor. Malignant carcinoma cells are among the epithelial ones.
MARKERS = {
    "Epithelial": "EPCAM KRT5 KRT8 KRT14 KRT17 KRT18 KRT19 CDH1",
    "Fibroblast": "COL1A1 COL1A2 COL3A1 DCN LUM PDGFRB FAP ACTA2",
    "Endothelial": "PECAM1 VWF CDH5 CLDN5 RAMP2 EGFL7",
    "T cell": "CD2 CD3D CD3E CD3G TRAC",
    "NK cell": "KLRD1 KLRF1 NCR1 NCAM1 GNLY SH2D1B",
    "B cell": "CD79A CD79B MS4A1 CD19 BANK1",
    "Plasma cell": "MZB1 DERL3 TNFRSF17 SDC1 CD79A",
    "Myeloid": "CD14 CD68 CD163 AIF1 LYZ CSF1R C1QA",
    "Mast cell": "TPSAB1 CPA3 MS4A2 KIT CMA1",
    "Melanocytic": "PMEL MLANA TYR TYRP1 DCT SOX10",
}
_LEAST_SHARE = 0.2


def _clusters(landmarks: Landmarks, rng: np.random.Generator) -> np.ndarray:
    # Among few cells, so many neighbors would reach across a small type.
    nearest = landmarks.nearest(landmarks.points, int(np.clip(np.sqrt(landmarks.drawn.sum()) / 2, 5, NEIGHBORS)))
    graph = nx.Graph((cell, other) for cell, others in enumerate(nearest.tolist()) for other in others if other != cell)
    labels = np.empty(len(nearest), int)
    for label, members in enumerate(nx.community.louvain_communities(graph, seed=int(rng.integers(2**31)))):
        labels[list(members)] = label
    return number_by_size(landmarks.spread(labels))


def _marker_columns(expression: Expression) -> dict[str, np.ndarray]:
    """Of the sets that have half of their genes here: a few stray markers name nothing."""
    if (given := expression.given.tables.get("markers")) is not None:
        sets = given.groupby("set", sort=False)["gene"].agg(list).to_dict()
    else:
        sets = {name: genes.split() for name, genes in MARKERS.items()}
    places = {name: expression.places(genes) for name, genes in sets.items()}
    return {name: columns[columns >= 0] for name, columns in places.items() if (columns >= 0).mean() >= 0.5}


def find_types(
    expression: Expression, landmarks: Landmarks, rng: np.random.Generator
) -> tuple[np.ndarray, pd.DataFrame]:
    """Each cell's type, and the evidence for each cluster's.

    Expression is judged as it is, not against other clusters, so that sorted T cells are all called T cells. A cluster
    that shows its best set's markers in under a fifth of its cells keeps its number for a name.
    """
    clusters = _clusters(landmarks, rng)
    sums, markers, rows = expression.sums(clusters - 1, clusters.max()), _marker_columns(expression), []
    for number, (means, shares) in enumerate(zip(sums.mean, sums.share, strict=True), 1):
        best, second, *_ = [*sorted(markers, key=lambda name: -means[markers[name]].mean()), "", ""]
        share, second_share = (shares[markers[name]].mean() if name else np.nan for name in (best, second))
        name = best if share >= _LEAST_SHARE else f"cluster {number}"
        rows.append((number, (clusters == number).sum(), name, best, share, second, second_share))
    columns = ["cluster", "cells", "cell_type", "best_markers", "best_share", "second_markers", "second_share"]
    table = pd.DataFrame(rows, columns=columns)
    return table["cell_type"].to_numpy()[clusters - 1], table


def among_types(types: pd.Series, names: list[str] | None, setting: str) -> np.ndarray:
    """Whether each cell is of one of the types that a setting names, in any letter case; without names, all are."""
    known = {name.casefold(): name for name in types.unique()}
    for name in names or []:
        if name.casefold() not in known:
            raise Unsupported(f"{setting} names '{name}', which is no cell type. {suggest(name, known.values())}")
    return np.asarray(types.isin([known[name.casefold()] for name in names or known]))
