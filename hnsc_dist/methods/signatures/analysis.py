"""Score the signatures, and test them against whichever outcomes the study records."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from pydantic import Field, InstanceOf

from hnsc_dist.annotation.published import Scored, score_signatures
from hnsc_dist.annotation.treated import treated_cohorts
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.covariates import coding_of
from hnsc_dist.contracts.model import is_high
from hnsc_dist.contracts.options import RunOptions, takes
from hnsc_dist.contracts.platforms import shared
from hnsc_dist.contracts.prognosis import evaluate_endpoints
from hnsc_dist.contracts.result import genes_left_out, patients_left_out
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Skipped, Unsupported, attempt
from hnsc_dist.methods.signatures.learner import learn
from hnsc_dist.methods.signatures.model import MODEL, SignatureModel
from hnsc_dist.methods.signatures.response import Response, against_response, gene_pool
from hnsc_dist.methods.signatures.result import Best, SignaturesResult
from hnsc_dist.methods.signatures.settings import Settings
from hnsc_dist.methods.signatures.survival import hazard_ratios, median_splits
from hnsc_dist.stats.survival import compare_survival

MAX_SIGNATURES = 500


class Options(RunOptions, Settings):
    signatures: dict[str, list[str] | set[str] | dict[str, float] | InstanceOf[pd.Series]] | None = Field(
        default=None, min_length=1, description="by name, genes or each gene's weight; by default the study's"
    )
    others: dict[str, InstanceOf[Cohort]] | None = Field(
        default=None, description="further cohorts with response, by name; by default the study's `other_cohorts`"
    )


def _given_signatures(cohort: Cohort, options: Options) -> pd.DataFrame:
    if options.signatures is None:
        table = layers.need_knowledge(cohort, "signatures", "Testing your own signatures")
    else:
        names = cohort.features("expression") if "expression" in cohort.layers else []
        spelled, rows = {name.casefold(): name for name in names}, []
        for name, genes in options.signatures.items():
            if not len(genes):
                raise Unsupported(f"The signature '{name}' has no genes.")
            weights = dict.fromkeys(sorted(genes), np.nan) if isinstance(genes, list | set) else genes
            rows += [
                (name, spelled.get(str(gene).strip().casefold(), gene), float(weight))
                for gene, weight in weights.items()
            ]
        table = pd.DataFrame(rows, columns=["set", "gene", "weight"])
    if (count := table["set"].nunique()) > MAX_SIGNATURES:
        raise Unsupported(
            f"There are {count:,} signatures, and the limit is {MAX_SIGNATURES}, since each makes two models. "
            "Give a whole library of gene sets as knowledge.enrichment instead."
        )
    return table


def _best(cohort: Cohort, scored: Scored, settings: Settings, seed: int) -> Best:
    learner = partial(learn, coding_of(cohort).encode(cohort.clinical))
    prognosis = evaluate_endpoints(learner, scored.scores, cohort, settings, seed)
    main = prognosis.main
    name, cutoff = main.model.best, main.model.cutoff
    fit, groups = main.model.alone[name], main.risk_groups(MODEL)
    risk = fit(scored.scores)
    model = SignatureModel(
        scale=scored.scale,
        formulas=scored.formulas,
        best=name,
        slope=fit.coef[name],
        mean=fit.mean[name],
        cutoff=cutoff,
    )
    patients = pd.DataFrame({"group": np.where(is_high(risk, cutoff), "high", "low"), "risk": risk})
    patients = patients.assign(held_out_group=groups, held_out_risk=main.held_out[0][MODEL])
    return Best(
        model=model.fitted_on(cohort, risk, main),
        prognosis=prognosis,
        patients=patients.rename_axis("patient").reset_index(),
        held_out=attempt(compare_survival, groups, main.outcome),
    )


def _corrected_together(
    ratios: pd.DataFrame | Skipped, response: Response | Skipped | None
) -> tuple[pd.DataFrame | Skipped, Response | Skipped | None]:
    """Survival, response and the model across cohorts are up to three tries at a finding."""
    if not response:
        return ratios, response
    tries = 1 + sum(not isinstance(answer, Skipped) for answer in (ratios, response.across))
    if not isinstance(ratios, Skipped):
        ratios = ratios.assign(q=(ratios["q"] * tries).clip(upper=1))
    if response.across:
        response = replace(response, across=replace(response.across, p=min(response.across.p * tries, 1)))
    return ratios, replace(response, pooled=response.pooled.assign(q=(response.pooled["q"] * tries).clip(upper=1)))


def _left_out(cohort: Cohort, scored: Scored, best: Best | Skipped) -> pd.DataFrame:
    unused = scored.coverage[~scored.coverage["used"]]
    signatures = genes_left_out(pd.Index(unused["signature"]), "")
    if best:
        patients = best.prognosis.left_out(cohort, scored.scores)
    else:
        patients = patients_left_out(cohort, ~cohort.patients.isin(scored.scores.index), "not assayed")
    return pd.concat([signatures.assign(kind="signature", reason=unused["reason"].to_numpy()), patients])


@takes(Options, "signatures")
def run(cohort: Cohort, options: Options) -> SignaturesResult:
    """Test gene lists or weighted signatures: alone, beside the clinic, and against random sets of the same size.

    They are tested against survival, and against response in each cohort that records it.

    Parameters
    ----------
    cohort
        With expression on any scale, and `signatures` among its knowledge unless they are given here.

    Returns
    -------
    SignaturesResult
        With each signature's `coverage`, `scores` and `hazard_ratios`, the held-out `evaluation`, and the `model`.

    Examples
    --------
    >>> genes = cohort.features("expression")
    >>> mine = {"a list": list(genes[:8]), "weighted": {genes[8]: 0.4, genes[9]: -0.1}}
    >>> result = hd.signatures.run(cohort, signatures=mine, endpoints=["os"], repeats=1)
    >>> result.coverage["measured"].tolist()
    [8, 2]
    """
    settings, seed = options.only(Settings), options.seed
    signatures, measured = _given_signatures(cohort, options), shared(cohort)
    scored = score_signatures(measured, signatures, settings.min_coverage)
    ratios: pd.DataFrame | Skipped = Skipped("none can be scored")
    best: Best | Skipped = Skipped("none can be scored")
    if scored.formulas:
        ratios = attempt(hazard_ratios, cohort, scored, gene_pool(measured), settings, seed)
        best = attempt(_best, cohort, scored, settings, seed)
    treated = treated_cohorts(cohort, cohort.others() if options.others is None else options.others)
    response = against_response(treated, signatures, settings, seed) if treated else None
    ratios, response = _corrected_together(ratios, response)
    return SignaturesResult(
        coverage=scored.coverage,
        scores=scored.scores,
        hazard_ratios=ratios,
        curves={} if isinstance(ratios, Skipped) else median_splits(cohort, scored.scores, ratios),
        best=best,
        response=response,
        left_out=_left_out(cohort, scored, best),
    )
