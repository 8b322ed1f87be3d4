"""The paper's Methods, in order, with the whole signature rebuilt inside every held-out fold."""

from functools import partial

import numpy as np
import pandas as pd

from hnsc_dist.annotation import factors
from hnsc_dist.annotation.describe import enriched_sets
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.covariates import coding_of
from hnsc_dist.contracts.options import RunOptions, takes
from hnsc_dist.contracts.platforms import shared
from hnsc_dist.contracts.prognosis import evaluate_endpoints
from hnsc_dist.contracts.result import genes_left_out
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported, attempt
from hnsc_dist.methods.gene_pairs import context
from hnsc_dist.methods.gene_pairs.model import pair_expression
from hnsc_dist.methods.gene_pairs.result import GenePairsResult
from hnsc_dist.methods.gene_pairs.settings import Settings
from hnsc_dist.methods.gene_pairs.signature import MODEL, learn
from hnsc_dist.stats.held_out import Learner
from hnsc_dist.stats.survival import compare_survival


def _immune_list(cohort: Cohort) -> pd.Index:
    return pd.Index(layers.need_knowledge(cohort, "immune_genes", "The gene-pair signature")["gene"])


def _immune_columns(expression: pd.DataFrame, immune: pd.Index) -> pd.DataFrame:
    genes = expression.loc[:, expression.columns.isin(immune)]
    if genes.shape[1] < 2:
        raise Unsupported(
            f"Only {genes.shape[1]} of the {len(immune):,} immune genes are expressed. Check that the "
            f"identifiers match."
        )
    return genes


def as_learner(cohort: Cohort, settings: Settings) -> tuple[pd.DataFrame, Learner]:
    immune = _immune_list(cohort)
    genes = _immune_columns(pair_expression(shared(cohort), immune.tolist(), detected=layers.DETECTED), immune)
    return pd.concat({"gene": genes}, axis=1), partial(learn, settings)


class Options(RunOptions, Settings):
    pass


@takes(Options, "gene_pairs")
def run(cohort: Cohort, options: Options) -> GenePairsResult:
    """Build a signature from the cube's immune genes, and measure how well it predicts in held-out patients.

    Parameters
    ----------
    cohort
        With expression that is not centered by gene, follow-up, and `immune_genes` among its knowledge.

    Returns
    -------
    GenePairsResult
        With the `model`, its held-out `evaluation`, and the `patients` with their risks.

    Examples
    --------
    >>> result = hd.gene_pairs.run(cohort, endpoints=["os"], repeats=1)
    >>> list(result.model.table)
    ['first', 'second', 'weight', 'share']
    """
    settings, seed = options.only(Settings), options.seed
    immune, expression = _immune_list(cohort), pair_expression(cohort, detected=layers.DETECTED)
    modeled = shared(cohort)
    usable = modeled.features("expression") if "expression" in modeled.layers else []
    genes = _immune_columns(expression.loc[:, expression.columns.isin(usable)], immune)
    expression = expression.fillna(expression.median()) if expression.isna().any(axis=None) else expression
    parts = {
        "gene": genes,
        "clinical": coding_of(cohort).encode(cohort.clinical.loc[genes.index]),
    }
    x = pd.concat(parts, axis=1)
    prognosis = evaluate_endpoints(partial(learn, settings), x, cohort, settings, seed)

    main, outcome = prognosis.main, prognosis.main.outcome
    risk = main.model.model.risk(genes)
    model = main.model.model.fitted_on(cohort, risk, main)
    held_out = main.held_out[0]
    patients = pd.DataFrame({"group": np.where(risk > model.cutoff, "high", "low"), "risk": risk})
    groups = main.risk_groups(MODEL)
    left_out = [
        prognosis.left_out(cohort, x),
        genes_left_out(immune.difference(genes.columns), "not measured in every cohort, or not expressed in half"),
    ]
    return GenePairsResult(
        model=model,
        prognosis=prognosis,
        patients=patients.assign(held_out_group=groups, held_out_risk=held_out[MODEL])
        .rename_axis("patient")
        .reset_index(),
        covariates=parts["clinical"].assign(risk=risk),
        in_sample=attempt(compare_survival, patients["group"], outcome),
        held_out=attempt(compare_survival, groups, outcome),
        subgroups=context.subgroup_survival(groups, factors.usual_factors(cohort), outcome),
        hazard_ratios=factors.hazard_ratios(groups, factors.known_factors(cohort), outcome),
        enrichment=enriched_sets(cohort, {"signature": model.genes}, genes.columns),
        set_scores=context.set_scores_against_risk(cohort, expression, risk),
        left_out=pd.concat(left_out, ignore_index=True),
    )
