"""A Bayesian network of the bridge genes in each pathway that is rich in them.

An edge says that two genes go together in a way that the others do not explain. Expression across tumors cannot say
which acts on which: many directions fit equally well.
"""

import numpy as np
import pandas as pd

from hnsc_dist.engine import batches, map_tasks, random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.kernels.bayes_net import hill_climb
from hnsc_dist.methods.iwhmb.settings import Settings
from hnsc_dist.stats.association import unit_columns

SUPPORTED = 0.5
_MOST_PATHWAYS = 10
_LEAST_GENES, _MOST_GENES = 4, 25
_BOOTSTRAPS_A_TASK = 25


def _count_edges(numbers: slice, z: np.ndarray, pathways: list[np.ndarray], seed: int) -> list[np.ndarray]:
    """For each pathway, parent by child: the resamples of the tumors whose network has that edge."""
    counts = [np.zeros((len(genes), len(genes)), int) for genes in pathways]
    for number in range(numbers.start, numbers.stop):
        rng = random_stream(seed, "pathway networks", number)
        unit = unit_columns(z[rng.integers(len(z), size=len(z))])
        correlations = unit.T @ unit
        for genes, count in zip(pathways, counts, strict=True):
            # The genes' order settles ties between directions, so it is drawn too.
            order = rng.permutation(len(genes))
            drawn = genes[order]
            count[order[:, None], order] += hill_climb(correlations[drawn[:, None], drawn], len(z))
    return counts


def _edges(counts: np.ndarray, z: pd.DataFrame, bootstraps: int) -> pd.DataFrame:
    first, second = np.triu_indices(len(counts), 1)
    either, unit = (counts + counts.T)[first, second], unit_columns(z.to_numpy(float))
    columns = {
        "gene_a": z.columns[first],
        "gene_b": z.columns[second],
        "support": either / bootstraps,
        "from_a": counts[first, second] / either.clip(1),
        "r": (unit.T @ unit)[first, second],
    }
    return pd.DataFrame(columns)[either > 0].sort_values("support", ascending=False, kind="stable")


def pathway_networks(z: pd.DataFrame, enriched: pd.DataFrame, settings: Settings, seed: int) -> pd.DataFrame:
    """`z` is the bridge genes' standardized expression, with the strongest first.

    By `pathway` and pair of genes: the `support`, or share of bootstraps with an edge, and of those, the share in which
    it points `from_a`.
    """
    distinct = enriched[(enriched["q"] <= settings.fdr) & (enriched["overlap"] >= _LEAST_GENES)].drop_duplicates(
        "genes"
    )
    members = {
        name: np.flatnonzero(z.columns.isin(genes.split(",")))[:_MOST_GENES]
        for name, genes in distinct[["set", "genes"]].head(_MOST_PATHWAYS).to_numpy()
    }
    if not members:
        raise Unsupported(f"no pathway is rich in bridge genes and has {_LEAST_GENES} of them with expression")
    used = np.unique(np.concatenate(list(members.values())))
    shared = z.to_numpy(float)[:, used], [np.searchsorted(used, genes) for genes in members.values()], seed
    parts = map_tasks(_count_edges, batches(settings.bootstraps, _BOOTSTRAPS_A_TASK), *shared, label="Pathway networks")
    tables = {
        name: _edges(np.sum(counts, axis=0), z.iloc[:, genes], settings.bootstraps)
        for (name, genes), counts in zip(members.items(), zip(*parts, strict=True), strict=True)
    }
    return pd.concat(tables, names=["pathway", None]).reset_index("pathway").reset_index(drop=True)
