"""The paper's Methods, in order, with the choice of the best branch calibrated by permutation."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from hnsc_dist.annotation.describe import Describer, enriched_sets
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.options import RunOptions, takes
from hnsc_dist.contracts.platforms import shared
from hnsc_dist.contracts.prognosis import check_patients, evaluate_endpoints
from hnsc_dist.contracts.result import genes_left_out
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.methods.casp.branches import Branch, calibrated_p, check_size, tree_bytes
from hnsc_dist.methods.casp.model import STATUS, learn
from hnsc_dist.methods.casp.result import CaspResult
from hnsc_dist.methods.casp.settings import Settings
from hnsc_dist.methods.casp.subnetworks import stage_two
from hnsc_dist.stats.association import count_test
from hnsc_dist.stats.cox_models import clinical_covariates, fit_linear_risk
from hnsc_dist.stats.held_out import Learner
from hnsc_dist.stats.networks import Network

_BRANCHES_ENRICHED = 3


def _branch_row(branch: Branch, genes: pd.Index, hpv: pd.Series, outcome: pd.DataFrame) -> dict[str, Any]:
    positive = pd.Series(branch.positive[branch.clusters], outcome.index)
    row = {
        "branch": branch.number,
        "genes": ",".join(genes),
        "edges": len(branch.edges),
        "positive": int(positive.sum()),
        "hazard_ratio": np.exp(branch.coef),
        "p_paper": branch.p,
    }
    counts = pd.crosstab(positive, hpv)
    if counts.shape == (2, 2):
        adjusted = fit_linear_risk(pd.DataFrame({"positive": positive.astype(float), "hpv": hpv}).dropna(), outcome)
        shares = hpv.groupby(positive).mean()
        row |= {
            "hpv_in_positive": shares[True],
            "hpv_in_negative": shares[False],
            "p_hpv": count_test(counts.to_numpy())[1],
        }
        row["hazard_ratio_given_hpv"] = np.exp(adjusted.coef["positive"])
    return row


def _immune_edges(cohort: Cohort, settings: Settings) -> tuple[Network, pd.DataFrame, np.ndarray]:
    """The whole network, the expression of its usable genes, and the edges among those."""
    immune = Network.of(layers.need_knowledge(cohort, "immune_interactions", "CasP"))
    x = layers.load(shared(cohort), "expression", immune.nodes, detected=layers.DETECTED)
    network = immune.among(x.columns)
    network = network.among(network.nodes[network.degree > 0])
    x, ends = x[network.nodes], np.stack(network.edges, axis=1)
    check_size(len(ends), settings)
    check_patients(len(x), "CasP's clustering")
    return immune, x, ends


def as_learner(cohort: Cohort, settings: Settings) -> tuple[pd.DataFrame, Learner]:
    _, x, ends = _immune_edges(cohort, settings)
    return x, partial(learn, settings, ends)


class Options(RunOptions, Settings):
    earlier: pd.DataFrame | None = Field(
        default=None, description="the `patients` of an earlier result, which lends its subnetworks' numbers"
    )


@takes(Options, "casp")
def run(cohort: Cohort, options: Options) -> CaspResult:
    """Find the immune branch that best splits a cohort by survival, then each half's mutated subnetworks.

    Parameters
    ----------
    cohort
        With expression, follow-up, and `immune_interactions` among its knowledge. Subnetworks also need mutations and
        `interactions`.

    Returns
    -------
    CaspResult
        With the `branches`, the `patients` by status and subnetwork, and the `model`.

    Examples
    --------
    >>> result = hd.casp.run(cohort, permutations=19, repeats=1, k=2, resamples=10)
    >>> sorted(result.patients["group"].unique())
    ['negative', 'positive']
    """
    settings, seed = options.only(Settings), options.seed
    immune, x, ends = _immune_edges(cohort, settings)
    prognosis = evaluate_endpoints(partial(learn, settings, ends), x, cohort, settings, seed, memory=tree_bytes(ends))

    main = prognosis.main
    outcome, stage, model = main.outcome, main.model.stage, main.model.model
    hpv = clinical_covariates(cohort.clinical.loc[outcome.index])["HPV-positive"]
    genes = {branch.number: x.columns[np.unique(ends[branch.edges])] for branch in stage.branches}
    table = pd.DataFrame([_branch_row(branch, genes[branch.number], hpv, outcome) for branch in stage.branches])
    p, permutations = calibrated_p(
        table["p_paper"].to_numpy(), layers.standardized(x.loc[outcome.index]).to_numpy(), ends, outcome, settings, seed
    )
    table.insert(6, "p", p)

    best, z = stage.branches[0], model.scale.apply(x)
    patients = model.assign(z)
    model = model.fitted_on(cohort, patients["risk"], main)
    # The patients who were clustered keep their cluster's status; the rest go to the nearest cluster.
    patients.loc[outcome.index, "group"] = STATUS[best.positive[best.clusters].astype(int)]
    patients["risk"] = model.log_hazard_ratio * ((patients["group"] == "positive") - model.share_positive)
    describer = Describer(cohort, main.endpoint)
    subnetworks, unsequenced = stage_two(describer, patients["group"], outcome, settings, seed, options.earlier)
    unused = genes_left_out(immune.nodes.difference(x.columns), "not expressed in every cohort, or no partner of it is")
    return CaspResult(
        model=model,
        prognosis=prognosis,
        branches=table,
        tests=stage.tests,
        permutations=permutations,
        tree=stage.tree,
        edges=pd.DataFrame({"gene_a": x.columns[ends[:, 0]], "gene_b": x.columns[ends[:, 1]], "branch": stage.labels}),
        status=patients,
        edge_values=model.edge_values(z),
        clinical=cohort.clinical.loc[x.index],
        description=describer(patients["group"]),
        enrichment=enriched_sets(
            cohort, {f"branch {n}": genes[n] for n in table["branch"][:_BRANCHES_ENRICHED]}, x.columns
        ),
        subnetworks=subnetworks,
        left_out=pd.concat([prognosis.left_out(cohort, x), unsequenced, unused], ignore_index=True),
    )
