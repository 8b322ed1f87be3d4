"""Which genes follow each driver, up or down, judged on continuous expression."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from hnsc_dist.methods.tci.profiles import Profiles, without
from hnsc_dist.stats.fdr import q_values

# A driver that marks a whole subtype goes with most of the genome, and nobody reads past the strongest.
MOST_TARGETS = 1000
_STRONGEST, _SHARE_OF_BEST = 150, 0.4
_FAR_CLOSER = 1.5
# The least share of its program's variance that an alteration is taken to mark.
_LEAST_MARKED = 0.2


@dataclass(frozen=True)
class Contrast:
    """One driver's carriers against the other tumors of a cancer."""

    driver: str
    carriers: np.ndarray
    eligible: np.ndarray
    """By gene. Not the driver itself, nor what is gained or lost with it."""


def _borrowed(closeness: np.ndarray, together: np.ndarray) -> np.ndarray:
    """Driver by gene: it follows another driver more closely, and that could lend this one all of its association.

    `closeness` is each driver's correlation with each gene, up to a factor, and `together` with each other driver.
    Regression would not do: an alteration marks only some of the tumors in which its program is on, and weak drivers
    of one subtype would between them take away the targets of its strong one.
    """
    # Drivers of the same tumors may well share a target, so one of them must follow it far more closely.
    lending = (together / _LEAST_MARKED).clip(-1, 1 / _FAR_CLOSER)
    borrowed = np.zeros(closeness.shape, bool)
    for row, direct in enumerate(closeness):
        borrowed[row] = (lending[row, :, None] * closeness * np.sign(direct) > np.abs(direct)).any(axis=0)
    return borrowed


@dataclass(frozen=True)
class Effects:
    """Driver by gene: the sums behind a score test, which add up over cancers."""

    product: pd.DataFrame
    variance: pd.DataFrame
    tumors: pd.Series

    @classmethod
    def of(cls, profiles: Profiles, contrasts: list[Contrast], known: np.ndarray | None = None) -> "Effects":
        """`known` has further drivers' carriers in columns, which get no row."""
        names, (tumors, genes) = [contrast.driver for contrast in contrasts], profiles.scores.shape
        columns = [*(contrast.carriers for contrast in contrasts), np.zeros((tumors, 0)) if known is None else known]
        residuals = without(np.column_stack(columns).astype(np.float32), profiles.confounders)
        lengths = np.linalg.norm(residuals, axis=0).clip(1e-3)[:, None]
        product = residuals.T @ profiles.scores
        kept = ~_borrowed(product / lengths, residuals.T @ residuals / lengths / lengths.T)[: len(names)]

        eligible = np.array([contrast.eligible for contrast in contrasts], bool).reshape(len(names), genes)
        squares = (profiles.scores**2).sum(axis=0) - ((profiles.confounders.T @ profiles.scores) ** 2).sum(axis=0)
        variance = lengths[: len(names)] ** 2 * squares / max(tumors - profiles.confounders.shape[1], 1)
        return cls(
            pd.DataFrame(product[: len(names)] * eligible * kept, names, profiles.genes),
            pd.DataFrame(variance * eligible, names, profiles.genes),
            pd.Series(tumors, names, dtype=float),
        )

    def __add__(self, other: "Effects") -> "Effects":
        return Effects(
            self.product.add(other.product, fill_value=0),
            self.variance.add(other.variance, fill_value=0),
            self.tumors.add(other.tumors, fill_value=0),
        )

    def targets(self, drivers: pd.Index, fdr: float) -> pd.DataFrame:
        """Each driver's targets at its own false discovery rate, strongest first."""
        tables = [
            pd.DataFrame({"driver": [], "target": []}, dtype=object).assign(
                q=0.0, log_bayes_factor=0.0, correlation=0.0
            )
        ]
        for driver in drivers:
            variance, tumors = self.variance.loc[driver], self.tumors[driver]
            z = (self.product.loc[driver] / np.sqrt(variance.where(variance > 1e-3))).dropna().astype(float)
            table = pd.DataFrame({"driver": driver, "target": z.index, "q": q_values(2 * ndtr(-np.abs(z.to_numpy())))})
            # Schwarz's approximation.
            table["log_bayes_factor"] = (z.to_numpy() ** 2 - np.log(tumors)) / 2
            table["correlation"] = (z.to_numpy() / np.sqrt(tumors)).round(5)
            tables.append(table[table["q"] <= fdr].nlargest(MOST_TARGETS, "log_bayes_factor"))
        return pd.concat(tables, ignore_index=True)


def strongest(targets: pd.DataFrame, each: int = _STRONGEST) -> pd.DataFrame:
    """By default the rows that biclusters and enriched gene sets rest on. Weak targets are mostly indirect."""
    strength = targets["correlation"].abs()
    strong = strength >= _SHARE_OF_BEST * strength.groupby(targets["driver"]).transform("max")
    return targets[strong].groupby("driver", sort=False).head(each)
