"""Graphs and embeddings are made of a few thousand cells, the landmarks. Every other cell follows those nearest it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

NEIGHBORS = 15
_LANDMARKS, _EMBEDDED = 5000, 3000
_LEAST_OF_A_GROUP = 50
_AXES = 30
_TSNE_STEPS = 500


def draw(groups: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """True for about `most` cells: the same share of each group, but enough of a rare one. All, if they are no more."""
    drawn, share = np.zeros(len(groups), bool), most / len(groups)
    names, codes = np.unique(groups, return_inverse=True)
    least = min(_LEAST_OF_A_GROUP, most // len(names))
    for members in np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1]):
        drawn[rng.permutation(members)[: max(least, round(share * len(members)))]] = True
    return drawn


@dataclass(frozen=True)
class Landmarks:
    axes: np.ndarray
    """Every cell, on the landmarks' principal axes."""
    drawn: np.ndarray
    """Whether each cell is a landmark."""

    @staticmethod
    def of(values: sparse.csr_array, groups: np.ndarray, rng: np.random.Generator) -> "Landmarks":
        """`values` is cell by variable gene."""
        from sklearn.decomposition import PCA

        drawn = draw(groups, _LANDMARKS, rng)
        dense = values[np.flatnonzero(drawn)].toarray()
        count = min(_AXES, *dense.shape)
        fitted = PCA(count, svd_solver="randomized", random_state=int(rng.integers(2**31))).fit(dense)
        return Landmarks(values @ fitted.components_.T - fitted.mean_ @ fitted.components_.T, drawn)

    @property
    def points(self) -> np.ndarray:
        return self.axes[self.drawn]

    def nearest(self, points: np.ndarray, count: int) -> np.ndarray:
        """For each point, the numbers of the nearest landmarks."""
        from sklearn.neighbors import NearestNeighbors

        search = NearestNeighbors(n_neighbors=min(count, self.drawn.sum()), algorithm="brute").fit(self.points)
        with threadpool_limits(1, "openmp"):
            return np.asarray(search.kneighbors(points, return_distance=False))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value for each landmark to one for each cell: that of its nearest landmark."""
        everyone = np.empty(len(self.drawn), values.dtype)
        everyone[self.drawn] = values
        if not self.drawn.all():
            everyone[~self.drawn] = values[self.nearest(self.axes[~self.drawn], 1)[:, 0]]
        return everyone

    def embedding(self, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A t-SNE of enough cells for a picture, and NaN for the rest. UMAP would first compile for a minute."""
        from sklearn.manifold import TSNE

        shown, places = draw(groups, _EMBEDDED, rng), np.full((len(groups), 2), np.nan, np.float32)
        perplexity = min(30, (shown.sum() - 1) / 3)
        tsne = TSNE(perplexity=perplexity, max_iter=_TSNE_STEPS, random_state=int(rng.integers(2**31)))
        # Its sums are rounded differently for each number of threads.
        with threadpool_limits(1, "openmp"):
            places[shown] = tsne.fit_transform(self.axes[shown])
        return places
