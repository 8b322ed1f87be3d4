"""A user's own estimator, judged as the methods are: on the same folds, and beside the same clinical model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from hnsc_dist.contracts import estimators
from hnsc_dist.contracts.covariates import coding_of
from hnsc_dist.contracts.layers import load
from hnsc_dist.contracts.model import Model, Scores
from hnsc_dist.contracts.platforms import shared
from hnsc_dist.contracts.prognosis import Prognosis, PrognosticSettings, evaluate_endpoints
from hnsc_dist.contracts.result import Finding, Result, genes_left_out
from hnsc_dist.contracts.validation import Validation, validation_of
from hnsc_dist.cube.batches import aligned
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import one_blas_thread
from hnsc_dist.errors import Skipped, Unsupported, UserError, attempt, listing, suggest
from hnsc_dist.stats.evaluation import CLINICAL, NOTHING
from hnsc_dist.stats.survival import GroupSurvival, compare_survival


def _names(given: Sequence[str] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def _side_by_side(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The patients who have every layer. Of several layers, a column is named as "protein: EGFR"."""
    named = [table.add_prefix(f"{layer}: ") if len(tables) > 1 else table for layer, table in tables.items()]
    return pd.concat(named, axis=1, join="inner")


class _Fitted(Model):
    """Lets the estimator be tested in other cohorts like a saved model. It holds code, and so is never saved."""

    fit: Any = Field(exclude=True)
    read: dict[str, list[str]]

    def features(self) -> dict[str, list[str]]:
        return self.read

    def score(self, cohort: Cohort) -> Scores:
        x = _side_by_side({layer: load(cohort, layer, names) for layer, names in self.read.items()})
        return Scores(self.fit.risk(x).to_frame("risk"))


@dataclass(frozen=True, repr=False)
class EstimatorResult(Result):
    method = "estimator"

    name: str
    estimator: Any
    """A copy, fitted on all patients for the first endpoint."""
    prognosis: Prognosis
    patients: pd.DataFrame
    held_out: GroupSurvival | Skipped
    validation: Validation | None
    """In the cohorts of `validate_in`."""
    left_out: pd.DataFrame

    @property
    def evaluation(self) -> pd.DataFrame:
        return self.prognosis.tables()["evaluation"]

    @property
    def findings(self) -> list[Finding]:
        given = Finding(f"{self.name} was fitted to {estimators.TARGETS[estimators.kind_of(self.estimator)]}.")
        elsewhere = self.validation.findings if self.validation else []
        return [*self.prognosis.findings(self.name, self.name), *elsewhere, given]

    def tables(self) -> dict[str, pd.DataFrame]:
        elsewhere = {"validation": self.validation.table} if self.validation else {}
        return self.prognosis.tables() | elsewhere | {"patients": self.patients, "left_out": self.left_out}


def _tables(cohort: Cohort, layers: Sequence[str], features: Sequence[str] | None) -> dict[str, pd.DataFrame]:
    for layer in [layer for layer in layers if layer not in cohort.layers]:
        raise Unsupported(f"{listing(cohort.cancers)} has no layer '{layer}'. {suggest(layer, cohort.layers)}")
    modeled = shared(cohort)
    tables = {layer: load(modeled, layer, features).dropna(axis=1, how="all") for layer in layers}
    if not (tables := {layer: table for layer, table in tables.items() if table.shape[1]}):
        raise Unsupported(f"None of the features is measured in {listing(layers) or 'the layers, which are empty'}.")
    return tables


@one_blas_thread
def evaluate(
    estimator: Any,
    cohort: Cohort,
    *,
    layers: Sequence[str] = ("expression",),
    features: Sequence[str] | None = None,
    name: str | None = None,
    endpoints: Sequence[str] | None = None,
    folds: int = 5,
    repeats: int = 3,
    seed: int = 0,
) -> EstimatorResult:
    """Evaluate a scikit-learn or scikit-survival estimator on the methods' folds, beside their clinical model.

    A survival estimator is given each patient's event and time. A regressor is given martingale residuals: the event,
    less the Nelson-Aalen hazard at the end of follow-up, so that censored patients count for as long as they were
    followed. A classifier is given whether the event came by the median follow-up time, without those censored earlier.

    Parameters
    ----------
    estimator
        It is copied and fitted in each fold, on a table of the cube's values in which a missing one is the training
        median. Put any scaling or selection of features in a ``Pipeline``, so that it is refitted too.
    cohort
        With follow-up. Its `covariates` make the clinical model, and the estimator is also tested in its `validate_in`.
    layers
        The patients must have all of them.
    features
        The genes or features to use; by default all.
    name
        For the tables; by default the estimator's class.
    endpoints
        By default the study's, or else overall survival.
    folds, repeats, seed
        Of the cross-validation. The defaults are the methods'. The seed also sets each `random_state` that is None.

    Returns
    -------
    EstimatorResult
        With the held-out `evaluation`, alone and with the clinic, the `patients`, and the fitted `estimator`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> hd.evaluate(Ridge(alpha=1000), cohort, repeats=1).evaluation["model"].tolist()
    ['Ridge', 'Ridge + clinical', 'clinical', 'no covariates']
    """
    if isinstance(estimator, type) or not all(hasattr(estimator, part) for part in ("fit", "predict", "get_params")):
        raise UserError("evaluate() takes an estimator, such as Ridge(), and then a cohort.")
    if not isinstance(cohort, Cohort):
        raise UserError("evaluate() takes a cohort after the estimator: hd.cohort(hd.open_cube(path), cancer).")
    name = name or type(estimators.innermost(estimator)).__name__
    if name in (CLINICAL, NOTHING):
        raise UserError(f"'{name}' names a model that stands beside yours. Choose another name.")
    given = {"endpoints": _names(endpoints) or cohort.question.endpoints or ["os"], "folds": folds, "repeats": repeats}
    settings, cohort = PrognosticSettings.parse(given, where="evaluate()"), aligned(cohort)

    tables = _tables(cohort, _names(layers), None if features is None else _names(features))
    values = _side_by_side(tables)
    x = pd.concat({"feature": values, "clinical": coding_of(cohort).encode(cohort.clinical.loc[values.index])}, axis=1)
    prognosis = evaluate_endpoints(partial(estimators.learn, estimator, name), x, cohort, settings, seed)

    main = prognosis.main
    risk, groups = main.model.risk(values), main.risk_groups(name)
    patients = pd.DataFrame({"group": np.where(risk > main.model.cutoff, "high", "low"), "risk": risk})
    patients = patients.assign(held_out_group=groups, held_out_risk=main.held_out[0][name])
    read = {layer: table.columns.tolist() for layer, table in tables.items()}
    validation = None
    if cohort.of_same_cancer(cohort.platforms):
        model = _Fitted(method=name, fit=main.model, read=read).fitted_on(cohort, risk, main)
        validation = validation_of({name: model}, cohort, {})
    absent = pd.Index(_names(features)).difference([feature for names in read.values() for feature in names])
    left_out = [prognosis.left_out(cohort, x, "lacks a layer"), genes_left_out(absent, "not measured in every cohort")]
    if len(absent):
        prognosis = replace(prognosis, notes=[*prognosis.notes, f"Not measured, and left out: {listing(absent, 10)}."])
    return EstimatorResult(
        name=name,
        estimator=main.model.scorer.estimator,
        prognosis=prognosis,
        patients=patients.rename_axis("patient").reset_index(),
        held_out=attempt(compare_survival, groups, main.outcome),
        validation=validation,
        left_out=pd.concat(left_out, ignore_index=True),
    )
