"""Scores of each tumor from the reference tables under ``knowledge``: purity, cell fractions, stemness, signatures."""

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import batches, map_tasks
from hnsc_dist.stats.association import ranks, unit_columns
from hnsc_dist.stats.enrichment import ssgsea

_LEAST_MEASURED = 0.5
_LEAST_SUBSTITUTIONS = 20
# ESTIMATE ranks about this many genes, and scales the ranks to it.
_GENOME_WIDE = 10_000


def _profiles(cohort: Cohort, name: str, rows: str, measured: pd.Index) -> pd.DataFrame | None:
    """A reference table as a matrix, if the cube has it and most of its rows are measured."""
    if (table := cohort.knowledge(name)) is None:
        return None
    matrix = table.pivot_table("weight", rows, "set", sort=False).fillna(0)
    return matrix[matrix.index.isin(measured)] if matrix.index.isin(measured).mean() >= _LEAST_MEASURED else None


def estimate(expression: pd.DataFrame, sets: pd.DataFrame) -> pd.DataFrame:
    """Yoshihara et al. 2013. The purity formula was calibrated on Affymetrix arrays, and elsewhere only ranks."""
    scores = ssgsea(expression, sets, normalize=False) * _GENOME_WIDE / expression.shape[1]
    if scores.shape[1] == 2:
        purity = np.cos(0.6049872018 + 0.0001467884 * scores.sum(axis=1))
        scores["purity"] = purity.where(purity >= 0)
    return scores


def _deconvolve(tumors: slice, mixtures: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    from sklearn.svm import NuSVR

    fractions = []
    for mixture in mixtures[tumors]:
        fits = [NuSVR(nu=nu, kernel="linear").fit(profiles, mixture).coef_[0].clip(0) for nu in (0.25, 0.5, 0.75)]
        shares = [weights / max(weights.sum(), 1e-12) for weights in fits]
        fractions.append(min(shares, key=lambda share: ((profiles @ share - mixture) ** 2).sum()))
    return np.array(fractions)


def cell_fractions(expression: pd.DataFrame, profiles: pd.DataFrame) -> pd.DataFrame:
    """Shares of the profiles' cell types by nu-SVR (Newman et al. 2015), from log2 values and linear profiles."""
    mixtures, reference = 2.0 ** expression[profiles.index].to_numpy(float), profiles.to_numpy(float)
    mixtures = unit_columns(mixtures.T).T * len(profiles) ** 0.5
    reference = (reference - reference.mean()) / reference.std()
    parts = map_tasks(_deconvolve, batches(len(mixtures), 32), mixtures, reference, label="Cell fractions")
    return pd.DataFrame(np.vstack(list(parts)), expression.index, profiles.columns)


def stemness(expression: pd.DataFrame, weights: pd.Series) -> pd.Series:
    """Spearman's correlation of each tumor with the weights (Malta et al. 2018), not rescaled within the cohort."""
    tumors = unit_columns(ranks(expression[weights.index].to_numpy().T))
    return pd.Series(unit_columns(ranks(weights.to_numpy())) @ tumors, expression.index, name="stemness")


def exposures(spectrum: pd.DataFrame, signatures: pd.DataFrame) -> pd.DataFrame:
    """Each signature's share of a tumor's substitutions, by non-negative least squares."""
    from scipy.optimize import nnls

    counts = spectrum.loc[spectrum.sum(axis=1) >= _LEAST_SUBSTITUTIONS, signatures.index].astype(float)
    reference = (signatures / signatures.sum()).to_numpy()
    fitted = pd.DataFrame([nnls(reference, tumor)[0] for tumor in counts.to_numpy()], counts.index, signatures.columns)
    return fitted.div(fitted.sum(axis=1), axis=0)


def tumor_scores(cohort: Cohort, expression: pd.DataFrame | None = None) -> pd.DataFrame:
    """Patient by score, for each reference table that the cube has and its data can support.

    Z-scores support none of the expression scores, and ESTIMATE needs a genome-wide profile.
    """
    parts, spectrum = [pd.DataFrame(index=cohort.patients)], cohort.spectrum()
    wanted = any(cohort.knowledge(name) is not None for name in ("estimate", "cell_profiles", "stemness"))
    if wanted and "expression" in cohort.layers and layers.scale_of(cohort, "expression") == "log2":
        values = (layers.load(cohort, "expression") if expression is None else expression).dropna(axis=1, how="all")
        values = values.fillna(values.median()) if values.isna().any(axis=None) else values
        if (sets := cohort.knowledge("estimate")) is not None and values.shape[1] >= _GENOME_WIDE // 2:
            parts.append(estimate(values, sets).add_prefix("ESTIMATE "))
        if (profiles := _profiles(cohort, "cell_profiles", "gene", values.columns)) is not None:
            parts.append(cell_fractions(values, profiles).add_prefix("share of "))
        if (weights := _profiles(cohort, "stemness", "gene", values.columns)) is not None:
            parts.append(stemness(values, weights.iloc[:, 0]).to_frame())
    if (signatures := _profiles(cohort, "mutational_signatures", "context", spectrum.columns)) is not None:
        parts.append(exposures(spectrum, signatures).add_prefix("exposure to "))
    return pd.concat(parts, axis=1).astype(float)
