"""Gather the parts that a cohort supports, and evaluate their stack on the folds that every method shares."""

from functools import partial
from importlib import import_module
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field, InstanceOf

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.covariates import coding_of
from hnsc_dist.contracts.model import is_high
from hnsc_dist.contracts.options import RunOptions, takes
from hnsc_dist.contracts.platforms import shared
from hnsc_dist.contracts.prognosis import check_patients, evaluate_endpoints
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.schema import LAYERS, stored_layers
from hnsc_dist.errors import Unsupported, UserError, attempt, suggest
from hnsc_dist.methods import casp
from hnsc_dist.methods.combined.borrowing import Loan
from hnsc_dist.methods.combined.lenders import Borrowed, borrow, opened
from hnsc_dist.methods.combined.model import MODEL
from hnsc_dist.methods.combined.parts import Fitter, RidgeFitter, fit_clinical, fit_method
from hnsc_dist.methods.combined.result import CombinedResult
from hnsc_dist.methods.combined.settings import Settings
from hnsc_dist.methods.combined.stacking import learn
from hnsc_dist.stats.evaluation import CLINICAL
from hnsc_dist.stats.held_out import Learner
from hnsc_dist.stats.survival import compare_survival

_LEAST_MUTATED = 0.03


def check(cohort: Cohort, settings: Settings) -> None:
    """A usual layer that the cohort lacks is only left out; any other name is a mistake."""
    known = dict.fromkeys([*LAYERS, *stored_layers(cohort.cube)])
    for name in settings.layers or []:
        if name not in known:
            raise UserError(f"The combined model's layers name '{name}', which the study lacks. {suggest(name, known)}")


def _layers(cohort: Cohort, settings: Settings) -> list[str]:
    return list(dict.fromkeys(cohort.layers if settings.layers is None else settings.layers))


def _features(cohort: Cohort, layer: str, most: int) -> pd.DataFrame:
    """Chosen without a look at any outcome."""
    if layer == "mutations":
        values = layers.load(cohort, layer)
        share = values.mean()
        return values[share[share >= _LEAST_MUTATED].nlargest(most).index]
    if layer == "copy_number":
        # Neighbors share their calls, and the most variable genes would all lie on a few arms.
        values = layers.load(cohort, layer).dropna(axis=1, how="all")
        return values.iloc[:, :: max(1, ceil(values.shape[1] / most))]
    return layers.load(cohort, layer, detected=layers.DETECTED, most=most)


def _progression(cohort: Cohort) -> pd.DataFrame:
    interval = cohort.outcome("pfi")
    return cohort.outcome("pfs") if interval.empty and "pfs_days" in cohort.clinical else interval


def _ridge_fitter(cohort: Cohort, layer: str, most: int, loan: Loan | None) -> RidgeFitter:
    own = _features(cohort, layer, most)
    if not own.shape[1]:
        raise Unsupported("No feature varies enough.")
    x = own.join(layers.load(cohort, layer, loan.coef.index.difference(own.columns))) if loan else own
    return RidgeFitter(layer, x, own.columns, _progression(cohort), loan)


def _left_out(kind: str, reasons: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame({"kind": kind, "name": list(reasons), "cancer": "", "reason": list(reasons.values())})


def as_learner(
    cohort: Cohort, settings: Settings, borrowed: Borrowed | None = None
) -> tuple[pd.DataFrame, Learner, pd.DataFrame]:
    """The patients, a learner that holds their features, and the parts that the cohort cannot support."""
    check_patients(len(cohort), "The combined model")
    loans, unused = borrowed.loans if borrowed else {}, {}
    coding, measured = coding_of(cohort), shared(cohort)
    covariates = coding.encode(cohort.clinical)
    fitters: dict[str, Fitter] = {CLINICAL: partial(fit_clinical, coding, covariates, loans.get(CLINICAL))}
    for name in dict.fromkeys([*_layers(cohort, settings), *settings.methods]):
        try:
            if name in settings.methods:
                package = import_module(f"hnsc_dist.methods.{name}")
                fitters[name] = partial(fit_method, name, *package.as_learner(cohort, package.Settings()))
            else:
                fitters[name] = _ridge_fitter(measured, name, settings.max_features, loans.get(name))
        except Unsupported as reason:
            unused[name] = str(reason)
    if len(fitters) == 1:
        raise Unsupported("There is no omics layer to combine with the clinic.")
    return pd.DataFrame(index=cohort.patients), partial(learn, fitters), _left_out("part", unused)


class Options(RunOptions, Settings):
    borrow_from: InstanceOf[Cohort] | InstanceOf[xr.DataTree] | Path | str | None = Field(  # type: ignore[assignment]
        default=None, description="a cohort, a cube or a study whose other cancers lend a prior"
    )


@takes(Options, "combined")
def run(cohort: Cohort, options: Options) -> CombinedResult:
    """Stack the clinical model and a ridge model of each layer, weighed by how well each predicts out of fold.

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
    >>> result = hd.combined.run(cohort, layers=["expression", "mirna"], repeats=1)
    >>> list(result.weights)
    ['part', 'weight', 'share']
    """
    settings, borrowed = options.only(Settings), None
    check(cohort, settings)
    if options.borrow_from is not None:
        with opened(options.borrow_from) as lender:
            borrowed = borrow(shared(cohort), lender, _layers(cohort, settings), settings.endpoints[0])
    everyone, learner, unused = as_learner(cohort, settings, borrowed)
    memory = casp.METHOD.memory(cohort) if "casp" in settings.methods else 0
    prognosis = evaluate_endpoints(learner, everyone, cohort, settings, options.seed, memory=memory)
    main = prognosis.main
    model, risk = main.model.model, main.model.risk.reindex(cohort.patients, fill_value=0)
    groups = main.risk_groups(MODEL)
    patients = pd.DataFrame({"group": np.where(is_high(risk, model.cutoff), "high", "low"), "risk": risk})
    barred = _left_out("lender", borrowed.barred if borrowed else {})
    return CombinedResult(
        model=model.fitted_on(cohort, risk, main),
        prognosis=prognosis,
        patients=patients.assign(held_out_group=groups, held_out_risk=main.held_out[0][MODEL]).reset_index(),
        held_out=attempt(compare_survival, groups, main.outcome),
        borrowed=borrowed,
        left_out=pd.concat([prognosis.left_out(cohort, everyone), unused, barred], ignore_index=True),
    )
