"""How much each community's genes vary in other cohorts, and whether they go together there as they do here."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hnsc_dist.annotation.treated import THIS_COHORT
from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import random_stream
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.iwhmb.communities import MIN_COMMUNITY, Communities
from hnsc_dist.methods.iwhmb.related import Related
from hnsc_dist.stats.association import unit_columns
from hnsc_dist.stats.fdr import empirical_p, q_values

_LEAST_TUMORS = 20
_OTHER_GENES, _RANDOM_SETS = 500, 999
_MOST_COMPARED = 300


def _mean_correlation(unit: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Between the genes of each row of `members`, from the length of their sum."""
    sizes = members.sum(axis=1)
    return np.asarray((((members @ unit.T) ** 2).sum(axis=1) - sizes) / (sizes * (sizes - 1)))


def _stability(here: pd.DataFrame, there: pd.DataFrame) -> float:
    """The correlation between two cohorts' gene-gene correlations."""
    genes = there.columns[:_MOST_COMPARED]
    pairs = np.triu_indices(len(genes), 1)
    one, other = (unit_columns((unit.T @ unit)[pairs]) for unit in (here[genes].to_numpy(), there[genes].to_numpy()))
    return float(one @ other)


def _variation(values: pd.DataFrame) -> pd.Series:
    return values.std() / values.mean().where(values.mean() > 0)


def _in_cohort(
    values: pd.DataFrame, is_z: bool, here: pd.DataFrame, communities: Communities, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """`here` has this cohort's genes as unit columns."""
    unit = pd.DataFrame(unit_columns(layers.standardized(values).to_numpy()), columns=values.columns)
    variation = pd.Series(np.nan, values.columns) if is_z else _variation(values)
    unrelated = values.columns.difference(communities.genes.index)
    for number in communities.modules:
        if len(genes := communities.members(number).intersection(values.columns)) < MIN_COMMUNITY:
            continue
        mean_r = _mean_correlation(unit[genes].to_numpy(), np.ones((1, len(genes)), np.float32))[0]
        row = {"community": number, "tumors": len(values), "genes": len(genes), "cv": variation[genes].median()}
        row |= {"cv_other_genes": variation[unrelated].median(), "stability": _stability(here, unit[genes])}
        row |= {"mean_r": mean_r, "mean_r_random": np.nan, "p": np.nan}
        # Random sets of more than half of the genes would be much alike.
        if (size := min(len(genes), len(unrelated) // 2)) >= MIN_COMMUNITY:
            drawn = rng.permuted(np.tile(np.arange(len(unrelated)) < size, (_RANDOM_SETS, 1)), axis=1)
            null = _mean_correlation(unit[unrelated].to_numpy(), drawn.astype(np.float32))
            row |= {"mean_r_random": null.mean(), "p": float(empirical_p(mean_r, null))}
        yield row


def preservation(
    cohort: Cohort, others: Mapping[str, Cohort], communities: Communities, related: Related, seed: int
) -> pd.DataFrame:
    """By `cohort` and `community`.

    `cv` is the median coefficient of variation of log2 expression. `p` is how often sets of unrelated genes reach the
    community's `mean_r`; there is none for this cohort, where the genes were chosen for going together.
    """
    usable = {name: other for name, other in others.items() if len(other.having("expression")) >= _LEAST_TUMORS}
    if not usable:
        raise Unsupported(f"no other cohort has expression of {_LEAST_TUMORS} tumors")
    rng, unrelated, rows = random_stream(seed, "preservation"), related.genes.index.difference(related.names), []
    own = layers.standardized(layers.load(cohort, "expression", communities.genes.index))
    here = pd.DataFrame(unit_columns(own.to_numpy()), columns=own.columns)
    for name, patients in {THIS_COHORT: cohort, **usable}.items():
        compared = rng.permutation(unrelated.intersection(patients.features("expression")))[:_OTHER_GENES]
        values = layers.load(patients, "expression", [*communities.genes.index, *compared], detected=layers.DETECTED)
        if values.shape[1]:
            is_z = layers.scale_of(patients, "expression") == "zscore"
            rows += [{"cohort": name, **row} for row in _in_cohort(values, is_z, here, communities, rng)]
    if all(row["cohort"] == THIS_COHORT for row in rows):
        raise Unsupported(f"no other cohort measures {MIN_COMMUNITY} genes of a community")
    table = pd.DataFrame(rows)
    table.loc[table["cohort"] == THIS_COHORT, ["stability", "p"]] = np.nan
    return table.assign(q=q_values(table["p"]))
