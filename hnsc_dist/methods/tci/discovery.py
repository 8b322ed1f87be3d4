"""Drivers and their targets, pooled over a cohort's cancers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.annotation.describe import enriched_sets
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import one_blas_thread
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.tci import drivers, network, targets
from hnsc_dist.methods.tci.events import Events, call_events
from hnsc_dist.methods.tci.inference import Edges, attribute_all, prepare, weight_multipliers
from hnsc_dist.methods.tci.permutations import Shuffler, null_runs, shuffle_strata
from hnsc_dist.methods.tci.pooled import Discovery
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.stats.fdr import q_values


def _candidates(
    events: Events, evidence: np.ndarray, null: np.ndarray, calls: sparse.csc_array, settings: Settings
) -> pd.DataFrame:
    altered, called = np.diff(events.alterations.indptr), np.diff(calls.indptr)
    table = pd.DataFrame({"driver": events.sgas, "locus_genes": [",".join(genes) for genes in events.loci]})
    table = table.assign(q=np.nan, altered=altered, calls=called, call_rate=called / altered)
    table["paper_rule"] = (table["call_rate"] >= drivers.PAPER_CALL_RATE) & (called >= settings.min_calls)
    tested = altered >= settings.min_altered
    if not tested.any():
        raise Unsupported(f"No alteration occurs in {settings.min_altered} or more tumors, so none can be tested.")
    score, p = drivers.driver_test(evidence[..., tested], null[..., tested])
    # Like TCI's own prior, the weights expect more of a frequent alteration; most rare ones could not be detected.
    table = table[tested].assign(score=score, p=p, q=q_values(p, weights=altered[tested]))
    table["selected"] = table["q"] <= settings.fdr if settings.selection == "fdr" else table["paper_rule"]
    return table.sort_values(["q", "score"], ascending=[True, False], kind="stable")


def _targets(
    events: Events,
    chosen: np.ndarray,
    edges: Edges,
    significant: Edges,
    calls: sparse.csc_array,
    shuffler: Shuffler,
    settings: Settings,
) -> pd.DataFrame:
    if not len(chosen):
        return pd.DataFrame(columns=["driver", "target", "q", "log_bayes_factor", "tumors"])
    table = targets.target_evidence(
        events.alterations[:, chosen].astype(bool), events.deg, shuffler, settings.permutations
    )
    wins = targets.wins(edges, chosen, len(events.sgas), len(events.degs))
    if settings.selection == "fdr":
        table = table[(table["q"] <= settings.fdr) & (wins[table["driver"], table["deg"]] > 0)]
    else:
        driver, deg = np.nonzero(targets.paper_targets(significant, calls, chosen, events.deg))
        table = pd.DataFrame({"driver": driver, "deg": deg}).merge(table, how="left")
    table = table.sort_values(["driver", "log_bayes_factor"], ascending=[True, False], kind="stable")
    return pd.DataFrame(
        {
            "driver": events.sgas[chosen[table["driver"]]],
            "target": events.degs[table["deg"]],
            "q": table["q"].to_numpy(),
            "log_bayes_factor": table["log_bayes_factor"].to_numpy(),
            "tumors": wins[table["driver"], table["deg"]],
        }
    )


@one_blas_thread
def discover(cohort: Cohort, *, seed: int = 0, **options: Any) -> Discovery:
    """Find drivers and their targets, pooled over the cohort's cancers. `options` are the fields of `Settings`."""
    settings = Settings.parse(options, where="The tci settings")
    events = call_events(cohort, settings)
    altered, patients = events.alterations.astype(bool), events.cohort.patients
    multipliers = weight_multipliers(events.sgas, settings.gene_weights)
    sgas = prepare(altered, filter_a0=settings.filter_a0, multipliers=multipliers)
    parts, added = zip(*attribute_all(sgas, events.deg), strict=True)
    edges, evidence = Edges.join(list(parts)), np.sum(added, axis=0)
    del parts

    shuffler = Shuffler(shuffle_strata(events.cohort.clinical["cancer"].to_numpy(), np.diff(sgas.altered_start)), seed)
    null_evidence, null_wins = null_runs(sgas, events.deg, shuffler, settings)
    significant = drivers.significant_edges(edges, drivers.first_significant_bins(null_wins, settings.edge_p))
    calls = drivers.tumor_calls(significant, altered.shape, settings.min_edges)
    candidates = _candidates(events, evidence, null_evidence, calls, settings)
    chosen = candidates.index[candidates["selected"]].to_numpy()

    controlled = _targets(events, chosen, edges, significant, calls, shuffler, settings)
    carried = pd.DataFrame(altered[:, chosen].toarray(), patients, events.sgas[chosen])
    controlled["correlation"] = network.point_biserial(events.cohort, carried, controlled)
    modules = network.biclusters(controlled, settings, seed)
    placed = modules[(modules["kind"] == "target") & (modules["bicluster"] > 0)]
    lists = {"all": controlled["target"]} | {
        f"bicluster {number}": own["gene"] for number, own in placed.groupby("bicluster")
    }

    called, carriers = calls.tocsr().tocoo(), events.alterations[:, chosen].tocoo()
    per_tumor = {
        "patient": patients[called.row],
        "driver": events.sgas[called.col],
        "edges": called.data,
        "cohort_driver": np.isin(called.col, chosen),
    }
    return Discovery(
        candidates.reset_index(drop=True),
        controlled,
        modules,
        enriched_sets(cohort, lists if len(controlled) else {}, events.degs),
        pd.DataFrame(per_tumor),
        pd.DataFrame(
            {"patient": patients[carriers.row], "driver": events.sgas[chosen[carriers.col]], "code": carriers.data}
        ),
        events.cohort.clinical[["cancer"]].reset_index(),
        events.left_out.reset_index(drop=True),
        settings,
    )
