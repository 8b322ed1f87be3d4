"""Build a signature from training patients: gene screen, pairs, pair screen, lasso, and a frozen cut-off."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.methods.gene_pairs.model import Pair, PairModel, indicators
from hnsc_dist.methods.gene_pairs.settings import Settings
from hnsc_dist.stats.cox_models import LinearRisk, backward_elimination, fit_linear_risk
from hnsc_dist.stats.penalized import Response, cross_validate
from hnsc_dist.stats.screens import cox_screen, pair_screen

MODEL, NOMOGRAM, GROUP = "gene_pairs", "gene_pairs + clinical", "gene_pairs group"


def screen(x: pd.DataFrame, outcome: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    time, event = outcome["time"].to_numpy(), outcome["event"].to_numpy()
    p = cox_screen(x, time, event)["p"]
    genes = p[p <= settings.gene_p].nsmallest(settings.max_genes).index.sort_values()
    if len(genes) < 2:
        return pd.DataFrame({"first": [], "second": [], "share": []}, index=pd.RangeIndex(0))
    pairs = pair_screen(x[genes], time, event)
    passed = (pairs["p"] <= settings.pair_p) & pairs["share"].between(settings.min_share, 1 - settings.min_share)
    return pairs[passed].nsmallest(settings.max_pairs, "p")


@dataclass(frozen=True)
class Signature:
    model: PairModel
    nomogram: LinearRisk
    rivals: dict[str, LinearRisk]

    def __call__(self, x: pd.DataFrame) -> pd.DataFrame:
        risk = self.model.risk(x["gene"])
        given = x.drop(columns="gene", level=0).droplevel(0, axis=1)
        risks = {
            MODEL: risk,
            NOMOGRAM: self.nomogram(given.assign(risk=risk)),
            GROUP: (risk > self.model.cutoff).astype(float),
        }
        return pd.DataFrame(risks | {name: rival(given) for name, rival in self.rivals.items()})


def learn(settings: Settings, x: pd.DataFrame, outcome: pd.DataFrame, seed: int) -> Signature:
    """`x` has the columns of "gene", "clinical" and "rival" (other signatures' scores)."""
    genes = x["gene"]
    screened = screen(genes, outcome, settings)

    def features(training: np.ndarray) -> tuple[np.ndarray, pd.Index]:
        pairs = (
            screen(genes[training], outcome[training], settings)
            if settings.rescreen and not training.all()
            else screened
        )
        values = indicators(genes, pairs["first"].tolist(), pairs["second"].tolist())
        return np.where(np.isnan(values), pairs["share"].to_numpy(), values), pairs.index

    response = Response(outcome["event"].to_numpy(float), outcome["time"].to_numpy())
    # If any pair passes the screens the signature keeps one: whether it has signal is for the held-out folds to say.
    lasso = cross_validate(features, response, folds=settings.lasso_folds, seed=seed, never_empty=True)
    weights = lasso.coef[lasso.coef.abs() > 1e-12]
    if settings.stepwise and len(weights):
        values, names = features(np.ones(len(x), bool))
        weights = backward_elimination(pd.DataFrame(values, x.index, names)[weights.index], outcome).coef
    chosen = screened.loc[weights.index, ["first", "second", "share"]].assign(weight=weights)
    model = PairModel(
        pairs=[Pair(**row) for row in chosen.sort_values("weight", ascending=False).to_dict("records")], cutoff=None
    )
    risk = model.risk(genes)

    def part(name: str) -> pd.DataFrame:
        return x[name] if name in x else x.iloc[:, :0].droplevel(0, axis=1)

    # The score's weight beside the clinic comes from cross-validated scores: in-sample ones would take all the credit.
    honest = pd.Series(lasso.held_out, x.index) if settings.rescreen and not settings.stepwise else risk
    honest = (honest - honest.mean()) * (risk.std() / honest.std() if honest.std() > 1e-9 else 0)
    nomogram = fit_linear_risk(part("clinical").assign(risk=honest), outcome)
    rivals = {name: fit_linear_risk(part("rival")[[name]], outcome) for name in part("rival")}
    return Signature(model.model_copy(update={"cutoff": float(risk.median())}), nomogram, rivals)
