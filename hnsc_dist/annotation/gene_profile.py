"""One gene in each cancer: how it is altered, and whether survival follows its mutation or its expression."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from hnsc_dist.annotation.landscape import CLASSES, variant_classes
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.covariates import coding_of
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.schema import layer_named
from hnsc_dist.errors import attempt
from hnsc_dist.stats.accuracy import Z95
from hnsc_dist.stats.cox_models import fit_linear_risk, informative_covariates
from hnsc_dist.stats.fdr import q_values
from hnsc_dist.stats.survival import MIN_EVENTS, GroupSurvival, compare_survival

_LEAST_CARRIERS, _LEAST_AT_HOTSPOT = 10, 3
_SURVIVAL = ["cancer", "of", "endpoint", "patients", "events", "hazard_ratio", "low", "high", "p"]


@dataclass(frozen=True)
class GeneProfile:
    alterations: pd.DataFrame
    """By cancer, in tumors."""
    survival: pd.DataFrame
    covariates: dict[str, list[str]]
    """By cancer, what its hazard ratios are adjusted for."""
    endpoint: str
    curves: dict[tuple[str, str], GroupSurvival]
    """For a single cancer: by it, and by "mutation" or "expression"."""


def genes_of(cohort: Cohort) -> list[str]:
    names = (cohort.features(layer) for layer in cohort.layers if layer_named(layer).axis == "gene")
    return list(dict.fromkeys(gene for of_layer in names for gene in of_layer))


def _hotspot(variants: pd.DataFrame) -> str:
    residues = variants["residue"][(variants["residue"] > 0) & (variants["effect"] == "missense")].value_counts()
    return (
        f"{residues.iloc[0]} missense at residue {residues.index[0]}" if (residues >= _LEAST_AT_HOTSPOT).any() else ""
    )


def _alterations(values: pd.DataFrame, variants: pd.DataFrame) -> dict[str, object]:
    return {
        "sequenced": values["mutations"].count(),
        "mutated": (values["mutations"] == 1).sum(),
        **{name: (values["class"] == code).sum() for code, name in enumerate(CLASSES, 1)},
        "hotspot": _hotspot(variants[variants["patient"].isin(values.index)]),
        "with copy number": values["copy_number"].count(),
        "amplified": (values["copy_number"] == 2).sum(),
        "deleted": (values["copy_number"] == -2).sum(),
    }


def _predictors(values: pd.DataFrame) -> Iterator[tuple[str, pd.Series, pd.Series]]:
    """Each with its two groups."""
    mutated, expression = values["mutations"].dropna(), values["expression"].dropna()
    if min(mutated.sum(), (1 - mutated).sum()) >= _LEAST_CARRIERS:
        yield "mutation", mutated, mutated.map({0: "wild type", 1: "mutated"})
    if expression.std() > 0:
        z = ((expression - expression.mean()) / expression.std()).clip(-layers.LARGEST_Z, layers.LARGEST_Z)
        yield "expression", z, (z > z.median()).map({False: "low", True: "high"})


def _hazard_ratio(predictor: pd.Series, covariates: pd.DataFrame, outcome: pd.DataFrame) -> list[float]:
    """With its interval and Wald's p-value; empty where there is no fit."""
    fit = fit_linear_risk(covariates.loc[predictor.index].assign(**{"": predictor}), outcome)
    if "" not in fit.coef:
        return []
    coef, error = fit.coef[""], fit.se[""]
    return [*np.exp([coef, coef - Z95 * error, coef + Z95 * error]), 2 * ndtr(-abs(coef) / error)]


def gene_profile(cohort: Cohort, gene: str) -> GeneProfile:
    read = {name: layers.load_or_empty(cohort, name, [gene]) for name in ("mutations", "copy_number", "expression")}
    values = pd.DataFrame({name: table.get(gene) for name, table in read.items()}, cohort.patients, dtype=float)
    variants = cohort.variants().query("gene == @gene")
    values["class"] = variant_classes(variants, values["mutations"].to_frame(gene))[gene]
    alterations, rows, adjusted, curves = {}, [], {}, {}
    for name in cohort.cancers:
        cancer = cohort.within(name)
        alterations[name] = _alterations(values.loc[cancer.patients], variants)
        outcome, coding = cancer.outcome(cohort.endpoint), coding_of(cancer)
        adjusted[name] = list(informative_covariates(coding, cancer.clinical))
        for of, predictor, groups in _predictors(values.loc[outcome.index]):
            events = int(outcome["event"][predictor.index].sum())
            if events >= MIN_EVENTS and (estimate := _hazard_ratio(predictor, coding.encode(cancer.clinical), outcome)):
                rows.append((name, of, cohort.endpoint, len(predictor), events, *estimate))
            if len(cohort.cancers) == 1 and (compared := attempt(compare_survival, groups, outcome)):
                curves[name, of] = compared
    survival = pd.DataFrame(rows, columns=_SURVIVAL)
    survival["q"] = q_values(survival["p"])
    return GeneProfile(pd.DataFrame.from_dict(alterations, "index"), survival, adjusted, cohort.endpoint, curves)
