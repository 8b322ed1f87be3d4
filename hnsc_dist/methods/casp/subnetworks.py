"""Stage two: smoothed mutation profiles, and the subnetworks that NMF finds in one group of patients."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hnsc_dist.annotation.describe import Describer
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.result import patients_left_out
from hnsc_dist.cube.batches import refuse_batches
from hnsc_dist.errors import Skipped, Unsupported, attempt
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
    describer: Describer,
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
    explain = describer.lookalikes(of_mutations=True)
    subtypes = from_consensus(consensus, outcome, settings.k, like, explain)
    p = subtypes.p_by_k(outcome)
    chosen_by_survival = settings.k_by_survival and settings.k is None and len(p) > 0
    if chosen_by_survival:
        subtypes = from_consensus(consensus, outcome, int(p.idxmin()), like, explain)
    refuse_batches(describer.cohort, subtypes.groups)
    tables, graphs = {}, {}
    for group in range(1, subtypes.k + 1):
        inside = (subtypes.groups == group).to_numpy()
        t = moderated_t(smooth, inside)["t"].nlargest(_GENES_SHOWN)
        shares = mutated[inside].mean().reindex(t.index, fill_value=0.0)
        tables[group], graphs[group] = pd.DataFrame({"t": t, "share_mutated": shares}), network.linked(t.index)
    genes = pd.concat(tables, names=["subnetwork", "gene"]).reset_index()
    return Subnetworks(subtypes, p.min(), len(p) if chosen_by_survival else 1, genes, graphs)


def stage_two(
    describer: Describer,
    status: pd.Series,
    outcome: pd.DataFrame,
    settings: Settings,
    seed: int,
    earlier: pd.DataFrame | None,
) -> tuple[dict[str, Subnetworks | Skipped], pd.DataFrame]:
    """For each status, its subnetworks; and the patients left out."""
    cohort = describer.cohort
    try:
        network = Network.of(layers.need_knowledge(cohort, "interactions", "stage two"))
        mutated = layers.load(cohort, "mutations").fillna(0)
    except Unsupported as reason:
        nobody = patients_left_out(cohort, np.zeros(len(cohort), bool), "")
        return dict.fromkeys(sorted(status.unique()), Skipped(str(reason).rstrip("."))), nobody
    mutated = mutated[mutated.sum(axis=1) >= settings.min_mutations]
    like = None if earlier is None else earlier.set_index("patient")["subnetwork"].str.split().str[-1]
    found = {
        name: attempt(
            _split, describer, mutated[mutated.index.isin(members.index)], network, outcome, settings, seed, like
        )
        for name, members in status.groupby(status)
    }
    few = cohort.patients.isin(status.index) & ~cohort.patients.isin(mutated.index)
    return found, patients_left_out(
        cohort, few, f"not in stage two: not sequenced, or under {settings.min_mutations} mutated genes"
    )
