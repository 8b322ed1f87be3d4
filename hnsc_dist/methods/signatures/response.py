"""Response to treatment: each signature as it was published, and all of them in a model trained across cohorts.

Nothing is fitted within a cohort, whose few dozen patients could only add noise. The model is a ridge logistic
regression with an intercept a cohort, taken one Newton step from zero. That is linear in the responses, so the whole
training can be repeated on a thousand shuffles of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.annotation.published import score_signatures
from hnsc_dist.annotation.treated import AUC_COLUMNS, auc_precision, auc_row, aucs, pooled_auc, responded
from hnsc_dist.contracts import layers
from hnsc_dist.cube.batches import aligned
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import random_stream
from hnsc_dist.errors import Skipped, Unsupported, attempt
from hnsc_dist.methods.signatures.random_sets import Trial, p_against_random, q_against_random
from hnsc_dist.methods.signatures.settings import Settings
from hnsc_dist.stats.copies import copies_among
from hnsc_dist.stats.fdr import empirical_p, q_values

RESPONSE = "response"
# Of the log odds that the signatures explain together: the prior that the combined model has for a layer.
_PRIOR_VARIANCE = 0.4
_SHUFFLES = 1999


@dataclass(frozen=True)
class AcrossCohorts:
    left_out: pd.DataFrame
    """Each cohort's AUC, by the model of the others."""
    p: float
    """For those, weighed by their precision, against the same training on shuffled responses."""
    weights: pd.DataFrame
    """Of the model of all cohorts: log odds per standard deviation of each signature."""


@dataclass(frozen=True)
class Response:
    by_cohort: pd.DataFrame
    pooled: pd.DataFrame
    across: AcrossCohorts | Skipped
    coverage: pd.DataFrame
    notes: dict[str, str]
    """By cohort: why it, or some of its patients, are left out."""


def gene_pool(cohort: Cohort) -> pd.DataFrame:
    return layers.standardized(layers.load(cohort, "expression", detected=layers.DETECTED))


def _across_cohorts(scores: Mapping[str, pd.DataFrame], responses: Mapping[str, pd.Series], seed: int) -> AcrossCohorts:
    if len(scores) < 2:
        raise Unsupported("that needs a second cohort with response, under other_cohorts")
    # A signature that a cohort cannot measure counts as average in it.
    x = pd.concat({name: (table - table.mean()) / table.std() for name, table in scores.items()}).fillna(0)
    shuffled, gradients, information = {}, {}, {}
    for number, (name, response) in enumerate(responses.items()):
        values, rate = x.loc[name].to_numpy(), response.mean()
        # The first column is the responses as they are.
        shuffled[name] = np.tile(response.to_numpy(float)[:, None], 1 + _SHUFFLES)
        shuffled[name][:, 1:] = random_stream(seed, "shuffles", number).permuted(shuffled[name][:, 1:], axis=0)
        gradients[name], information[name] = values.T @ (shuffled[name] - rate), rate * (1 - rate) * values.T @ values
    all_gradients = np.sum(list(gradients.values()), axis=0)
    all_information = sum(information.values(), np.eye(x.shape[1]) * x.shape[1] / _PRIOR_VARIANCE)
    rows, by_shuffle = [], []
    for name, response in responses.items():
        odds = x.loc[name].to_numpy() @ np.linalg.solve(
            all_information - information[name], all_gradients - gradients[name]
        )
        rows.append([name, *auc_row(pd.Series(odds[:, 0], response.index), response)])
        by_shuffle.append(aucs(odds, shuffled[name]))
    left_out = pd.DataFrame(rows, columns=["cohort", *AUC_COLUMNS])
    means = np.average(by_shuffle, axis=0, weights=auc_precision(left_out))
    weights = pd.DataFrame({"signature": x.columns, "weight": np.linalg.solve(all_information, all_gradients[:, 0])})
    return AcrossCohorts(
        left_out,
        float(empirical_p(means[0], means[1:])),
        weights.sort_values("weight", ascending=False),
    )


def against_response(
    cohorts: Mapping[str, Cohort], signatures: pd.DataFrame, settings: Settings, seed: int
) -> Response | Skipped:
    trials: dict[str, Trial] = {}
    responses, coverage, notes = {}, {}, {}
    for name, cohort in cohorts.items():
        try:
            pool = gene_pool(cohort := aligned(cohort))
            # A tumor in two cohorts would help to train the model that is tested on it.
            copies = {patient for earlier in trials.values() for patient in copies_among(pool, earlier.pool)}
            if copies:
                notes[name] = f"{len(copies)} of its tumors are also in an earlier cohort, and count only there"
            response = responded(cohort, pool.index.drop(list(copies)))
        except Unsupported as reason:
            notes.setdefault(name, str(reason).rstrip("."))
            continue
        scored = score_signatures(cohort, signatures, settings.min_coverage)
        coverage[name] = scored.coverage
        if scored.formulas:
            trials[name], responses[name] = (
                Trial(scored, pool, (response - response.mean()).to_frame(RESPONSE)),
                response,
            )
        else:
            notes[name] = "no signature can be scored in it"
    if not trials:
        return Skipped("; ".join(f"in {name}, {why}" for name, why in notes.items()))
    scores = {name: trial.scored.scores.loc[responses[name].index] for name, trial in trials.items()}
    rows = [
        [signature, name, *auc_row(score, responses[name])]
        for name, table in scores.items()
        for signature, score in table.items()
    ]
    by_cohort = pd.DataFrame(rows, columns=["signature", "cohort", *AUC_COLUMNS])
    pooled = pd.DataFrame([{"signature": name} | pooled_auc(rows) for name, rows in by_cohort.groupby("signature")])
    p_random = pooled["signature"].map(p_against_random(list(trials.values()), settings.random_sets, seed)[RESPONSE])
    pooled = pooled.assign(q=q_values(pooled["p"]), p_random=p_random, q_random=q_against_random(pooled["p"], p_random))
    return Response(
        by_cohort,
        pooled.sort_values("p", kind="stable"),
        attempt(_across_cohorts, scores, responses, seed),
        pd.concat(coverage, names=["cohort"]).reset_index("cohort"),
        notes,
    )
