"""Gather the parts that a cohort supports, and evaluate their stack on the folds that every method shares."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module
from math import ceil

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.options import RunOptions, takes
from hnsc_dist.contracts.prognosis import Prognosis, check_patients, evaluate_endpoints
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Skipped, Unsupported, attempt
from hnsc_dist.methods import casp
from hnsc_dist.methods.combined.model import MODEL, StackModel
from hnsc_dist.methods.combined.settings import Settings
from hnsc_dist.methods.combined.stacking import Fitter, fit_clinical, fit_method, fit_ridge, learn
from hnsc_dist.stats.cox_models import clinical_covariates
from hnsc_dist.stats.evaluation import CLINICAL
from hnsc_dist.stats.held_out import Learner
from hnsc_dist.stats.survival import GroupSurvival, compare_survival

_LEAST_MUTATED = 0.03


@dataclass(frozen=True, repr=False)
class CombinedResult(Result):
    method = "combined"

    model: StackModel
    prognosis: Prognosis
    patients: pd.DataFrame
    held_out: GroupSurvival | Skipped
    left_out: pd.DataFrame

    @property
    def evaluation(self) -> pd.DataFrame:
        return self.prognosis.tables()["evaluation"]

    @property
    def weights(self) -> pd.DataFrame:
        rows = [(name, part.weight, part.weight * part.spread) for name, part in self.model.parts.items()]
        table = pd.DataFrame(rows, columns=["part", "weight", "share"]).sort_values("share", ascending=False)
        return table.assign(share=table["share"] / table["share"].sum())

    @property
    def findings(self) -> list[Finding]:
        shares = ", ".join(f"{part.replace('_', ' ')} {share:.0%}" for part, _, share in self.weights.to_numpy())
        claim = (
            f"The saved model rests on: {shares}." if shares else "No part predicts out of fold, so no model is saved."
        )
        return [*self.prognosis.findings(MODEL, "The combined model"), Finding(claim)]

    def saved_model(self) -> StackModel | None:
        return self.model if self.model.parts else None

    def tables(self) -> dict[str, pd.DataFrame]:
        return self.prognosis.tables() | {"patients": self.patients, "weights": self.weights, "left_out": self.left_out}


def _features(cohort: Cohort, layer: str, most: int) -> pd.DataFrame:
    """Chosen without a look at any outcome."""
    if layer == "mutations":
        values = layers.load(cohort, layer)
        share = values.mean()
        values = values[share[share >= _LEAST_MUTATED].nlargest(most).index]
    elif layer == "copy_number":
        # Neighbors share their calls, and the most variable genes would all lie on a few arms.
        values = layers.load(cohort, layer).dropna(axis=1, how="all")
        values = values.iloc[:, :: max(1, ceil(values.shape[1] / most))]
    else:
        values = layers.load(cohort, layer, detected=layers.DETECTED, most=most)
    if not values.shape[1]:
        raise Unsupported("No feature varies enough.")
    return values


def as_learner(cohort: Cohort, settings: Settings) -> tuple[pd.DataFrame, Learner, pd.DataFrame]:
    """The patients, a learner that holds their features, and the parts that the cohort cannot support."""
    check_patients(len(cohort), "The combined model")
    fitters: dict[str, Fitter] = {CLINICAL: partial(fit_clinical, clinical_covariates(cohort.clinical))}
    unused = {}
    for name in dict.fromkeys([*settings.layers, *settings.methods]):
        try:
            if name in settings.layers:
                fitters[name] = partial(fit_ridge, name, _features(cohort, name, settings.max_features))
            else:
                package = import_module(f"hnsc_dist.methods.{name}")
                fitters[name] = partial(fit_method, name, *package.as_learner(cohort, package.Settings()))
        except Unsupported as reason:
            unused[name] = str(reason)
    if len(fitters) == 1:
        raise Unsupported("There is no omics layer to combine with the clinic.")
    return (
        pd.DataFrame(index=cohort.patients),
        partial(learn, fitters),
        pd.DataFrame({"kind": "part", "name": list(unused), "cancer": "", "reason": list(unused.values())}),
    )


class Options(RunOptions, Settings):
    pass


@takes(Options, "combined")
def run(cohort: Cohort, options: Options) -> CombinedResult:
    """Stack the clinical model, a ridge model of each layer, and the prognostic methods at their default settings.

    Parameters
    ----------
    cohort
        With follow-up and any omics layer. A patient who lacks a layer counts as average in it.

    Returns
    -------
    CombinedResult
        With the held-out `evaluation`, the parts' `weights`, the `patients` with their risks, and the `model`.

    Examples
    --------
    >>> result = hd.combined.run(cohort, layers=["expression", "mirna"], methods=[], repeats=1)
    >>> list(result.weights)
    ['part', 'weight', 'share']
    """
    settings = options.only(Settings)
    everyone, learner, unused = as_learner(cohort, settings)
    memory = casp.METHOD.memory(cohort) if "casp" in settings.methods else 0
    prognosis = evaluate_endpoints(learner, everyone, cohort, settings, options.seed, memory=memory)
    main = prognosis.main
    risk, held_out = main.model.model.combine(main.model.scores.reindex(cohort.patients)), main.held_out[0]
    groups = main.risk_groups(MODEL)
    patients = pd.DataFrame({"group": np.where(risk > main.model.model.cutoff, "high", "low"), "risk": risk})
    return CombinedResult(
        model=main.model.model.fitted_on(cohort, risk, main),
        prognosis=prognosis,
        patients=patients.assign(held_out_group=groups, held_out_risk=held_out[MODEL]).reset_index(),
        held_out=attempt(compare_survival, groups, main.outcome),
        left_out=pd.concat([prognosis.left_out(cohort, everyone), unused], ignore_index=True),
    )
