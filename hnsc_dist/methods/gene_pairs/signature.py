"""Build a signature from training patients: gene screen, pairs, pair screen, lasso, and a frozen cut-off."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from hnsc_dist.methods.gene_pairs.model import Pair, PairModel, indicators
from hnsc_dist.methods.gene_pairs.settings import Settings
from hnsc_dist.stats.cox_models import LinearRisk, backward_elimination, fit_linear_risk
from hnsc_dist.stats.outcome import RiskSets, risk_sets
from hnsc_dist.stats.penalized import Response, cross_validate
from hnsc_dist.stats.roles import Column, Role
from hnsc_dist.stats.screens import screen_features, screen_pairs, smallest

MODEL = "gene_pairs"
NOMOGRAM = Column(Role.WITH_CLINIC, MODEL).name


class Candidates(NamedTuple):
    """Pairs by their genes' columns, the smallest p first."""

    first: np.ndarray
    second: np.ndarray
    share: np.ndarray


def screen(values: np.ndarray, sets: RiskSets, settings: Settings) -> Candidates:
    """The columns of `values` are in order of name, so a pair's `first` is the earlier name."""
    p = screen_features(values, sets).p
    genes = np.sort(smallest(p, settings.max_genes, p <= settings.gene_p))
    if len(genes) < 2:
        return Candidates(genes[:0], genes[:0], np.empty(0))
    pairs = screen_pairs(values[:, genes], sets)
    p, varied = pairs.p, (pairs.share >= settings.min_share) & (pairs.share <= 1 - settings.min_share)
    best = smallest(p, settings.max_pairs, varied & (p <= settings.pair_p))
    first, second = np.triu_indices(len(genes), 1)
    return Candidates(genes[first[best]], genes[second[best]], pairs.share[best])


@dataclass(frozen=True)
class Signature:
    model: PairModel
    nomogram: LinearRisk

    def __call__(self, x: pd.DataFrame) -> pd.DataFrame:
        risk = self.model.risk(x["gene"])
        risks = {
            MODEL: risk,
            Column(Role.WITH_CLINIC, MODEL): self.nomogram(_part(x, "clinical").assign(risk=risk)),
            Column(Role.GROUP, MODEL): (risk > self.model.cutoff).astype(float),
        }
        return pd.DataFrame(risks)


def _part(x: pd.DataFrame, name: str) -> pd.DataFrame:
    return x[name] if name in x else pd.DataFrame(index=x.index)


def learn(settings: Settings, x: pd.DataFrame, outcome: pd.DataFrame, seed: int) -> Signature:
    """`x` has the columns of "gene" and "clinical"."""
    genes = x["gene"].sort_index(axis=1)
    expression = np.ascontiguousarray(genes.to_numpy())
    response = Response(outcome["event"].to_numpy(float), outcome["time"].to_numpy())
    screened = screen(expression, risk_sets(outcome), settings)

    def features(training: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        again = settings.rescreen and not training.all()
        pairs = screen(expression[training], response[training].sets, settings) if again else screened
        values = indicators(expression[:, pairs.first], expression[:, pairs.second])
        return np.where(np.isnan(values), pairs.share, values), pd.RangeIndex(len(pairs.share))

    # If any pair passes the screens the signature keeps one: whether it has signal is for the held-out folds to say.
    lasso = cross_validate(features, response, folds=settings.lasso_folds, seed=seed, never_empty=True)
    weights = lasso.coef[lasso.coef.abs() > 1e-12]
    if settings.stepwise and len(weights):
        values, names = features(np.ones(len(x), bool))
        weights = backward_elimination(pd.DataFrame(values, x.index, names)[weights.index], outcome).coef
    first, second = genes.columns[screened.first], genes.columns[screened.second]
    chosen = [
        Pair(first=first[place], second=second[place], weight=weight, share=screened.share[place])
        for place, weight in weights.sort_values(ascending=False).items()
    ]
    model = PairModel(pairs=chosen, cutoff=None)
    risk = model.risk(genes)

    # The score's weight beside the clinic comes from cross-validated scores: in-sample ones would take all the credit.
    honest = pd.Series(lasso.held_out, x.index) if settings.rescreen and not settings.stepwise else risk
    honest = (honest - honest.mean()) * (risk.std() / honest.std() if honest.std() > 1e-9 else 0)
    nomogram = fit_linear_risk(_part(x, "clinical").assign(risk=honest), outcome)
    return Signature(model.model_copy(update={"cutoff": float(risk.median())}), nomogram)
