"""Lung models in an independent microarray cohort, the same with outcomes shuffled, and the coverage of intervals."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hnsc_dist as hd
from benchmarks.borrowing import with_shuffled_outcomes
from benchmarks.harness import SHARED
from hnsc_dist.contracts.baseline import Baseline
from hnsc_dist.contracts.validation import Validation, risks_in, validation_of

METHODS = ("casp", "autoencoder", "gene_pairs", "combined")


def has_finding(result):
    return pd.Series([finding.p for finding in result.findings]).min() <= 0.05


def shuffled_validations(models, cohort, shuffles):
    other = cohort.validation_cohorts()["beer"]
    risks, rows = {name: risks_in(model, "beer", other) for name, model in models.items()}, []
    for seed in range(shuffles):
        validation, null = Validation({}), with_shuffled_outcomes(other, seed)
        for name, model in models.items():
            validation.add(model, risks[name], "beer", null)
        table = validation.table
        covered = ((table["low"] < 0.5) & (table["high"] > 0.5)).mean()
        rows.append({"a finding": has_finding(validation), "C": table["c_index"].mean(), "0.5 covered": covered})
    print(f"{shuffles} shuffles of the validation cohort: {pd.DataFrame(rows).mean().round(3).to_dict()}", flush=True)


def shuffled_estimators(cohort, shuffles):
    ridge, rows = make_pipeline(StandardScaler(), Ridge(alpha=5000)), []
    for seed in range(shuffles):
        result = hd.evaluate(ridge, with_shuffled_outcomes(cohort, seed), endpoints=["dss"], repeats=1, seed=seed)
        rows.append({"a finding": has_finding(result), "C": result.evaluation["c_index"][0]})
    print(f"{shuffles} shuffles for hd.evaluate: {pd.DataFrame(rows).mean().round(3).to_dict()}", flush=True)


def _overfitted(x, outcome, seed):
    coef = hd.stats.cox_screen(x, outcome)["coef"]
    return lambda new: ((new - x.mean()) @ coef).to_frame("model")


def interval_coverage(studies):
    """Against the true mean survival of new patients whose score is near its 10th, 50th or 90th percentile."""
    covered = []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        x, new = (pd.DataFrame(rng.standard_normal((size, 50))) for size in (250, 40_000))
        hazard, new_hazard = (np.exp(0.35 * table.iloc[:, :5].sum(axis=1)) / 1500 for table in (x, new))
        days, censoring = rng.exponential(1 / hazard), rng.uniform(300, 3000, len(x))
        outcome = pd.DataFrame({"time": np.minimum(days, censoring), "event": days < censoring})
        evaluation = hd.stats.evaluate(_overfitted, x, outcome, x[[]], repeats=1, seed=seed)
        baseline = Baseline.held_out(evaluation.in_sample["model"], [evaluation.held_out[0]["model"]], outcome)
        risk = evaluation.model(new)["model"]
        fiftieth = (risk.rank(pct=True) * 50).round()
        truth = np.exp(-new_hazard * 1096).groupby(fiftieth).mean()[[5, 25, 45]]
        found = baseline.at(risk.groupby(fiftieth).mean(), 1096)
        covered.append(truth.between(found["low"][truth.index], found["high"][truth.index]))
    print(f"3-year survival is within its 95% interval in {np.mean(covered):.1%} of {studies} simulated studies")


def main(quick):
    interval_coverage(5 if quick else 100)
    if not (SHARED / "studies").exists():
        print("Validation is measured on real data, which are not here.")
        return
    with tempfile.TemporaryDirectory() as folder:
        lung = hd.cohort(hd.ingest(SHARED / "studies/luad_validated.yaml", Path(folder, "lung")))
        models = {name: getattr(hd, name).run(lung).model for name in (METHODS[-1:] if quick else METHODS)}
        print(validation_of(models, lung, {}).table.dropna(axis=1, how="all").round(3).to_string())
        shuffled_validations(models, lung, 2 if quick else 200)
        head_and_neck = hd.cohort(hd.ingest(SHARED / "studies/hnsc_hpv_negative.yaml", Path(folder, "hnsc")))
        shuffled_estimators(head_and_neck, 2 if quick else 60)
