"""What borrowing from other cancers adds to the combined model of a small cohort, in TCGA.

Each draw trains on 80 patients and scores the rest of that cancer. It is done without lenders, with the other cancers
of the pan-cancer study, and with those after their outcomes were shuffled within each cancer.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import hnsc_dist as hd
from benchmarks.harness import SHARED
from hnsc_dist.methods.combined.analysis import as_learner
from hnsc_dist.methods.combined.lenders import borrow

PANCAN = SHARED / "studies/pancan.yaml"
CANCERS = ["BLCA", "BRCA", "COAD", "HNSC", "LGG", "LIHC", "LUAD", "STAD"]
TRAINING, LEAST_EVENTS = 80, 10


def with_shuffled_outcomes(cohort, seed):
    clinical = cohort.clinical.copy()
    outcomes = [name for name in clinical if name.endswith(("_days", "_event")) or name == "response"]
    # A cohort is in order of cancer, as the groups are.
    clinical[outcomes] = clinical.groupby("cancer").sample(frac=1, random_state=seed)[outcomes].set_axis(clinical.index)
    return replace(cohort, clinical=clinical)


def training_sets(outcome, draws):
    rng = np.random.default_rng(0)
    while draws:
        drawn = outcome.sample(TRAINING, random_state=rng).sort_index()
        if drawn["event"].sum() >= LEAST_EVENTS:
            draws -= 1
            yield drawn


def concordances(everyone, cancer, draws, seed):
    cohort = everyone.within(cancer)
    cohort = cohort.having("expression") if "expression" in cohort.layers else cohort
    lenders = {"own": None, "borrowed": everyone, "shuffled lenders": with_shuffled_outcomes(everyone, seed)}
    outcome, found = cohort.outcome("os"), {}
    for name, lender in lenders.items():
        borrowed = None if lender is None else borrow(cohort, lender, cohort.layers, "os")
        x, learner, _ = as_learner(cohort, hd.combined.Settings(), borrowed)
        scores = []
        for draw, training in enumerate(training_sets(outcome, draws)):
            risk = learner(x.loc[training.index], training, draw)(x)["combined"]
            scores.append(hd.stats.Followup(outcome.drop(training.index)).harrell(risk).value)
        found[name] = np.mean(scores)
    return found


def report(everyone, cancers, draws):
    table = pd.DataFrame({name: concordances(everyone, name, draws, seed) for seed, name in enumerate(cancers)}).T
    table.loc["mean"] = table.mean()
    table["gain"], table["cost"] = table["borrowed"] - table["own"], table["own"] - table["shuffled lenders"]
    print(f"Mean C over {draws} draws of {TRAINING} patients (targets: a gain of 0.02, a cost under 0.005)")
    print(table.round(3).to_string(), flush=True)


def main(quick):
    if not PANCAN.exists():
        print("Borrowing is measured on real data, which are not here.")
        return
    with tempfile.TemporaryDirectory() as folder:
        everyone = hd.cohort(hd.ingest(PANCAN, Path(folder, "cube")))
        report(everyone, CANCERS[:2] if quick else CANCERS, 2 if quick else 10)
