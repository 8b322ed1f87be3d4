"""The test for one cancer's drivers.

Each gene's mutations, and each locus's amplifications or deletions, are tested for an effect on expression. What the
alterations themselves show, selection or recurrence, is never enough: it decides how the error rate is shared out. So a
selected gene needs modest evidence from expression, and a gene that looks like a passenger needs overwhelming evidence.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.tci.association import ALL_GENES, Association, quarters_of
from hnsc_dist.methods.tci.cancer import Cancer
from hnsc_dist.methods.tci.events import COPY_NUMBER, MUTATED, Alterations
from hnsc_dist.methods.tci.loci import chromosomes_of
from hnsc_dist.methods.tci.selection import chance_selected
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.stats.fdr import adaptive_q_values, q_values

# Tests this near to passing by the rough p-value get one from shuffles.
SHORTLIST_Q = 0.5
# A locus that is altered in this share of tumors weighs half as much as a gene that is surely selected.
_RECURRENT = 0.08
# A locus that peaks in one of the genes with most passenger mutations is likely a fragile site in a very long gene.
_LONGEST_GENES, _UNSELECTED, _FRAGILE_WEIGHT = 0.99, 0.1, 0.01
# Weights fall faster than the prior, which thousands of passengers would otherwise share a third of.
_SHARPNESS = 1.5
# A test with this many carriers gets half of its weight, since it could seldom use more.
_FEW_CARRIERS = 5
_TRAVELS_AT_Z, _MOST_COMPANIONS = 2.5, 4
_SURELY_SELECTED = 0.9


def hypotheses(
    cohort: Cohort, alterations: Alterations, selected: pd.Series, settings: Settings
) -> tuple[pd.DataFrame, sparse.csc_array]:
    """A row for each test, with its `driver`, `kinds`, `quarter` and `weight`; and tumor by test, the carriers."""
    names = alterations.names
    carriers = sparse.hstack([alterations.carriers(MUTATED), alterations.carriers(COPY_NUMBER)], format="csc")
    counts = np.diff(carriers.indptr)
    mutations = pd.DataFrame({"driver": names, "kinds": MUTATED, "quarter": ALL_GENES})
    mutations["prior"] = selected.reindex(names, fill_value=selected.median()).fillna(1).to_numpy()
    loci = pd.DataFrame({"driver": names, "kinds": COPY_NUMBER, "quarter": quarters_of(chromosomes_of(cohort, names))})
    share = counts[len(names) :] / len(cohort)
    mutated = counts[: len(names)]
    long_passenger = (mutated > np.quantile(mutated, _LONGEST_GENES)) & (mutations["prior"] < _UNSELECTED)
    loci["prior"] = share**2 / (share**2 + _RECURRENT**2) * np.where(long_passenger, _FRAGILE_WEIGHT, 1)

    table = pd.concat([mutations, loci], ignore_index=True)
    table["weight"] = table["prior"] ** _SHARPNESS * counts / (counts + _FEW_CARRIERS)
    tested = np.flatnonzero((counts >= settings.min_altered) & (counts < len(cohort)))
    if not len(tested):
        raise Unsupported(f"No alteration occurs in {settings.min_altered} or more tumors, so none can be tested.")
    return table.iloc[tested].reset_index(drop=True), carriers[:, tested]


def q_of(z: np.ndarray, tests: pd.DataFrame) -> np.ndarray:
    """Over all tests, and within each kind, so that weak loci cannot ride on many sure mutations, or the reverse.

    Loci get no credit for how many of them seem to have an effect: most copy-number events go with some state of the
    genome, so that share says little about how many drive.
    """
    p, weights, mutation = ndtr(-z), tests["weight"].to_numpy(), (tests["kinds"] == MUTATED).to_numpy()
    q = adaptive_q_values(p, weights)
    for alike, correct in ((mutation, adaptive_q_values), (~mutation, q_values)):
        if alike.any():
            q[alike] = np.maximum(q[alike], correct(p[alike], weights[alike]))
    return q


def companions(association: Association, carriers: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The columns of `others` that go most with the alteration, or most avoid it."""
    closeness = association.travel_with(carriers, others)
    closest = np.argsort(-closeness, kind="stable")[:_MOST_COMPANIONS]
    return closest[closeness[closest] >= _TRAVELS_AT_Z]


def needs_own_effect(test: pd.Series) -> bool:
    """Whether the alteration might only mark the tumors of another driver. A selected gene is no such passenger."""
    return bool(test["kinds"] != MUTATED or test["prior"] < _SURELY_SELECTED)


def screen(cancer: Cancer, association: Association, settings: Settings) -> pd.DataFrame:
    """The `hypotheses` with their `score` (a z-score), `p` and `q`, and the stronger drivers `allowed_for`."""
    tests, carriers = hypotheses(cancer.cohort, cancer.alterations, chance_selected(cancer.log_selection), settings)
    quarters = tests["quarter"].to_numpy()
    z = association.rough(carriers, quarters)
    shortlist = np.flatnonzero(q_of(z, tests) <= max(SHORTLIST_Q, settings.fdr))
    columns = carriers[:, shortlist].toarray()
    z[shortlist] = [association.shuffled(columns[:, place], quarters[test]) for place, test in enumerate(shortlist)]

    # From the strongest down, each must keep its effect beside the stronger drivers that it travels with.
    accepted: list[int] = []
    allowed_for, q = np.full(len(tests), "", object), q_of(z, tests)
    for place in np.argsort(-z[shortlist], kind="stable"):
        if q[test := shortlist[place]] > settings.fdr:
            continue
        rivals = np.array(
            [other for other in accepted if tests["driver"][shortlist[other]] != tests["driver"][test]], int
        )
        given = rivals[companions(association, columns[:, place], columns[:, rivals])]
        if len(given) and needs_own_effect(tests.iloc[test]):
            z[test] = min(z[test], association.shuffled(columns[:, place], quarters[test], columns[:, given]))
            allowed_for[test], q = ",".join(tests["driver"][shortlist[given]]), q_of(z, tests)
        if q[test] <= settings.fdr:
            accepted.append(place)
    return tests.assign(score=z, p=ndtr(-z), q=q, allowed_for=allowed_for)
