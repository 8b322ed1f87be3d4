"""The drivers of several cancers: each one's own, and those that only pooling reveals.

Tumors are never compared across cancers. Each cancer gives its own z-score for an alteration, and these are combined
with weights that follow its carriers there (Stouffer's method).
"""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp, ndtr

from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import map_tasks
from hnsc_dist.errors import Skipped, Unsupported, attempt
from hnsc_dist.methods.tci.association import Association
from hnsc_dist.methods.tci.cancer import Cancer, read_cancer
from hnsc_dist.methods.tci.events import COPY_NUMBER, MIN_TUMORS, Alterations, Calls, find_alterations, usable_tumors
from hnsc_dist.methods.tci.evidence import candidate_table
from hnsc_dist.methods.tci.own_drivers import Drivers, contrasts, find_drivers
from hnsc_dist.methods.tci.screen import SHORTLIST_Q, companions, hypotheses, needs_own_effect, q_of
from hnsc_dist.methods.tci.selection import chance_selected
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.methods.tci.targets import Effects

LEAST_TO_POOL = 15
POOLED = "pooled"
_LEAST_CARRIERS = 3
# The shares of cancers in which a driver may be selected.
_SHARES_OF_CANCERS = np.array([0.1, 0.3, 0.6])


@dataclass(frozen=True)
class _Part:
    cancer: Cancer
    association: Association
    drivers: Drivers | Skipped

    @property
    def name(self) -> str:
        return self.cancer.cohort.cancers[0]

    @property
    def driver_carriers(self) -> np.ndarray:
        return self.cancer.calls.codes(self.drivers.selected["kinds"] if self.drivers else pd.Series()) > 0


def _own_part(name: str, cohort: Cohort, settings: Settings, seed: int) -> _Part:
    cancer = read_cancer(cohort.within(name), settings)
    profiles = cancer.profiles()
    association = Association.of(profiles, settings.shuffles, seed)
    enough = len(cancer.cohort) >= MIN_TUMORS
    drivers = (
        attempt(find_drivers, cancer, profiles, association, settings, seed) if enough else Skipped("too few tumors")
    )
    return _Part(cancer, association, drivers)


def _pooled_selection(parts: list[_Part]) -> pd.Series:
    """A gene is selected in some share of the cancers. One in which it is hardly mutated says nothing."""
    factors = pd.concat([part.cancer.log_selection for part in parts], axis=1).fillna(0).astype(float)
    mixed = [np.logaddexp(factors + np.log(share), np.log(1 - share)).sum(axis=1) for share in _SHARES_OF_CANCERS]
    return chance_selected(pd.Series(logsumexp(mixed, axis=0, b=1 / len(mixed)), factors.index))


def _shuffled_in(job: tuple[Association, np.ndarray, np.ndarray], tests: pd.DataFrame) -> np.ndarray:
    association, carriers, drivers = job
    z = np.zeros(len(tests))
    for column in np.flatnonzero(carriers.sum(axis=0) >= _LEAST_CARRIERS).tolist():
        test, altered = tests.iloc[column], carriers[:, column]
        given = drivers[:, companions(association, altered, drivers)] if needs_own_effect(test) else None
        z[column] = association.shuffled(altered, test["quarter"], given)
    return z


def _pooled_tests(
    parts: list[_Part], tests: pd.DataFrame, carriers: list[sparse.csc_array], fdr: float
) -> pd.DataFrame:
    counts = np.array([np.diff(in_cancer.indptr) for in_cancer in carriers])
    sizes = np.array([[len(part.cancer.cohort)] for part in parts])
    weights = np.where(counts >= _LEAST_CARRIERS, counts * (1 - counts / sizes), 0)
    weights /= np.linalg.norm(weights, axis=0).clip(1e-9)
    quarters = tests["quarter"].to_numpy()
    each = [part.association.rough(in_cancer, quarters) for part, in_cancer in zip(parts, carriers, strict=True)]
    z = (weights * each).sum(axis=0)

    shortlist = np.flatnonzero(q_of(z, tests) <= max(SHORTLIST_Q, fdr))
    jobs = [
        (part.association, in_cancer[:, shortlist].toarray(), part.driver_carriers)
        for part, in_cancer in zip(parts, carriers, strict=True)
    ]
    each = list(map_tasks(_shuffled_in, jobs, tests.iloc[shortlist], label="Pooled drivers"))
    z[shortlist] = (weights[:, shortlist] * each).sum(axis=0)
    return tests.assign(score=z, p=ndtr(-z), q=q_of(z, tests), allowed_for="")


def _pooled_effects(part: _Part, drivers: pd.DataFrame) -> Effects:
    profiles = part.cancer.profiles()
    return Effects.of(profiles, contrasts(part.cancer, profiles, drivers), part.driver_carriers)


def _own_rows(found: dict[str, Drivers]) -> pd.DataFrame:
    """A row for each gene that is some cancer's own driver, with the evidence from where it is strongest."""
    rows = pd.concat([drivers.selected.assign(cancers=name) for name, drivers in found.items()])
    rows = rows.sort_values(["q", "score"], ascending=[True, False], kind="stable")
    by_driver, table = rows.groupby(level=0), rows[~rows.index.duplicated()]
    return table.assign(
        evidence="In " + table["cancers"] + ": " + table["evidence"],
        cancers=by_driver["cancers"].agg(",".join),
        kinds=by_driver["kinds"].agg(np.bitwise_or.reduce),
        locus_genes=by_driver["locus_genes"].agg(
            lambda loci: next((locus for locus in loci if "," in locus), loci.iloc[0])
        ),
    )


def _not_yet_found(tests: pd.DataFrame, alterations: Alterations, own: pd.DataFrame) -> np.ndarray:
    """A locus may go by another name where all cancers are taken together."""
    by_copy_number = set(own.index[own["kinds"] & COPY_NUMBER > 0])
    same_locus = [locus[0] for locus in alterations.loci if by_copy_number.intersection(locus)]
    repeated = tests["driver"].isin(own.index) | (tests["driver"].isin(same_locus) & (tests["kinds"] == COPY_NUMBER))
    return np.flatnonzero(~repeated)


def pool_drivers(whole: Cohort, calls: Calls, settings: Settings, seed: int) -> tuple[Drivers, Alterations]:
    """`calls` are those of the usable tumors. Also gives the SGAs of all cancers together."""
    cohort = usable_tumors(whole)[0]
    cancers = cohort.clinical["cancer"]
    names = [name for name in cohort.cancers if (cancers == name).sum() >= LEAST_TO_POOL]
    if not names:
        raise Unsupported(f"TCI needs a cancer with {LEAST_TO_POOL} tumors that have expression and alterations.")
    parts = list(map_tasks(_own_part, names, whole, settings, seed, label="Drivers of each cancer"))
    found = {part.name: part.drivers for part in parts if part.drivers}

    selected = _pooled_selection(parts)
    alterations = find_alterations(cohort, calls, selected, settings)
    tests, carriers = hypotheses(cohort, alterations, selected, settings)
    own = _own_rows(found) if found else pd.DataFrame({"kinds": []}, dtype=int)
    new = _not_yet_found(tests, alterations, own)
    carriers = [carriers[:, new][np.flatnonzero(cancers == name)] for name in names]
    tests = _pooled_tests(parts, tests.iloc[new].reset_index(drop=True), carriers, settings.fdr)

    variants = pd.concat([part.cancer.variants for part in parts], ignore_index=True)
    pooled = candidate_table(tests, cohort, alterations, selected, variants, settings.fdr)
    pooled["cancers"] = np.where(pooled["selected"], POOLED, "")
    pooled.loc[pooled["selected"], "evidence"] = "Only with the cancers pooled: " + pooled["evidence"]
    effects = [drivers.effects for drivers in found.values()]
    if (revealed := pooled[pooled["selected"]]).size or not effects:
        effects += map_tasks(_pooled_effects, parts, revealed, label="Pooled targets")

    rows = [drivers.calls for drivers in found.values()] or [pd.DataFrame(columns=["patient", "driver"])]
    candidates = pd.concat([own, pooled]) if len(own) else pooled
    return Drivers(candidates, reduce(add, effects), {}, pd.concat(rows, ignore_index=True)), alterations
