"""Stage two: smoothed mutation profiles, and the subnetworks that NMF finds in one group of patients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.result import patients_left_out
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.casp.settings import Settings
from hnsc_dist.stats.association import moderated_t
from hnsc_dist.stats.networks import Network, propagate
from hnsc_dist.stats.nmf import nmf_consensus, quantile_normalize
from hnsc_dist.stats.subtypes import Subtypes, candidate_ks, from_consensus

LARGEST_K = 5
_GENES_SHOWN = 15


@dataclass(frozen=True)
class Subnetworks:
    subtypes: Subtypes
    p_paper: float
    """The smallest survival p-value over all k."""
    tests: int
    """How many of those p-values had a say in k."""
    genes: pd.DataFrame
    graphs: dict[int, Any]


def _split(
    mutated: pd.DataFrame,
    network: Network,
    outcome: pd.DataFrame,
    settings: Settings,
    seed: int,
    like: pd.Series | None,
) -> Subnetworks:
    ks = candidate_ks(len(mutated), LARGEST_K, settings.k)
    smooth = quantile_normalize(propagate(mutated, network, restart=1 - settings.alpha).astype(np.float32))
    consensus = nmf_consensus(smooth, ks, resamples=settings.resamples, seed=seed)
    subtypes = from_consensus(consensus, outcome, settings.k, like)
    p = subtypes.p_by_k(outcome)
    chosen_by_survival = settings.k_by_survival and settings.k is None and len(p) > 0
    if chosen_by_survival:
        subtypes = from_consensus(consensus, outcome, int(p.idxmin()), like)
    tables, graphs = {}, {}
    for group in range(1, subtypes.k + 1):
        inside = (subtypes.groups == group).to_numpy()
        t = moderated_t(smooth, inside)["t"].nlargest(_GENES_SHOWN)
        shares = mutated[inside].mean().reindex(t.index, fill_value=0.0)
        tables[group], graphs[group] = pd.DataFrame({"t": t, "share_mutated": shares}), network.linked(t.index)
    genes = pd.concat(tables, names=["subnetwork", "gene"]).reset_index()
    return Subnetworks(subtypes, p.min(), len(p) if chosen_by_survival else 1, genes, graphs)


def stage_two(
    cohort: Cohort,
    status: pd.Series,
    outcome: pd.DataFrame,
    settings: Settings,
    seed: int,
    earlier: pd.DataFrame | None,
) -> tuple[dict[str, Subnetworks | str], pd.DataFrame]:
    """For each status, its subnetworks or why there are none; and the patients left out."""
    found: dict[str, Subnetworks | str] = {}
    try:
        network = Network.of(layers.need_knowledge(cohort, "interactions", "stage two"))
        mutated = layers.load(cohort, "mutations").fillna(0)
    except Unsupported as reason:
        return dict.fromkeys(sorted(status.unique()), str(reason).rstrip(".")), patients_left_out(
            cohort, np.zeros(len(cohort), bool), ""
        )
    mutated = mutated[mutated.sum(axis=1) >= settings.min_mutations]
    like = None if earlier is None else earlier.set_index("patient")["subnetwork"].str.split().str[-1]
    for name, members in status.groupby(status):
        try:
            found[name] = _split(mutated[mutated.index.isin(members.index)], network, outcome, settings, seed, like)
        except Unsupported as reason:
            found[name] = str(reason).rstrip(".")
    few = cohort.patients.isin(status.index) & ~cohort.patients.isin(mutated.index)
    return found, patients_left_out(
        cohort, few, f"not in stage two: not sequenced, or under {settings.min_mutations} mutated genes"
    )
