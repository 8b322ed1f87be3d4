"""One cancer's expression, made ready to be set against its alterations, and what must be allowed for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg

from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.tci.loci import chromosomes_of
from hnsc_dist.stats.association import normal_scores

# Low enough for a gene that one driver switches on.
_DETECTED = 0.2
_KNOTS = (0.5, 0.85, 0.25, 0.7)
_TUMORS_A_KNOT = 50
_STRATA, _TUMORS_A_STRATUM = 10, 15
_ANEUPLOID = 0.05
_GISTIC_CALLS = (-2, -1, 0, 1, 2)


@dataclass(frozen=True)
class Profiles:
    expression: pd.DataFrame
    chromosomes: np.ndarray
    scores: np.ndarray
    """Tumor by gene: normal scores, less what the gene's own copy number explains."""
    confounders: np.ndarray
    """Orthonormal columns that span the burden of alterations, aneuploidy, sex and the kind of assay."""
    strata: np.ndarray
    """Tumors of like burden and assay, among which shuffles stay."""

    @property
    def genes(self) -> pd.Index:
        return self.expression.columns


def orthonormal(*columns: np.ndarray) -> np.ndarray:
    return linalg.orth(np.column_stack(columns).astype(float), rcond=1e-7).astype(np.float32)


def without(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The residuals of a regression on an orthonormal basis."""
    return values - basis @ (basis.T @ values)


def _remove_own_copy_number(by_gene: np.ndarray, calls: np.ndarray) -> None:
    """Center each gene within each of its GISTIC calls: that an amplicon raises its own genes shows nothing."""
    for call in _GISTIC_CALLS:
        has_call = calls == call
        means = (by_gene * has_call).sum(axis=1) / has_call.sum(axis=1, dtype=np.float32).clip(1)
        by_gene -= has_call * means[:, None]


def _smooth_terms(counts: np.ndarray, knots: tuple[float, ...]) -> np.ndarray:
    """A broken line in the log of a count, with as many bends as the cohort can afford."""
    logs = np.log1p(counts)
    bends = np.quantile(logs, knots[: len(counts) // _TUMORS_A_KNOT])
    return np.column_stack([logs, np.maximum(logs[:, None] - bends, 0)])


def read_profiles(cohort: Cohort, mutations: np.ndarray, copy_events: np.ndarray, assays: pd.Series) -> Profiles:
    """`mutations` and `copy_events` count each tumor's altered genes and loci; `assays` labels how it was assayed."""
    expression = layers.load(cohort, "expression", detected=_DETECTED)
    if expression.empty:
        raise Unsupported("TCI found no gene whose expression varies.")
    by_gene = np.ascontiguousarray(normal_scores(expression.to_numpy(np.float32)).T)
    calls = layers.load_or_empty(cohort, "copy_number", expression.columns)
    calls = calls.reindex_like(expression).to_numpy(np.float32).T
    _remove_own_copy_number(by_gene, calls)
    aneuploidy = (np.abs(calls) == 1).mean(axis=0)
    # Where most genomes are quiet, the few gains are the flanks of the very loci under test.
    aneuploidy *= np.median(aneuploidy) >= _ANEUPLOID

    assay = pd.factorize(assays[cohort.patients])[0]
    sex = pd.get_dummies(cohort.clinical.reindex(columns=["sex"])["sex"]).to_numpy()
    burden = [_smooth_terms(mutations, _KNOTS), _smooth_terms(copy_events, _KNOTS[:1])]
    confounders = orthonormal(np.eye(assay.max() + 1)[assay], sex, aneuploidy, *burden)

    by_assay = pd.Series(mutations + copy_events / (1 + copy_events.max())).groupby(assay)
    steps = (by_assay.transform("size") // _TUMORS_A_STRATUM).clip(1, _STRATA)
    strata = assay * (_STRATA + 1) + np.ceil(by_assay.rank(pct=True) * steps).to_numpy(int)
    return Profiles(expression, chromosomes_of(cohort, expression.columns), by_gene.T, confounders, strata)
