"""How often each method reports a finding at 0.05: in null studies, in real data with shuffled survival, and planted.

Only the steps that give a p-value are run, with one repeat of the folds. The paper's column reruns each selection under
``protocol: paper``, and takes the in-sample test that the paper reports. NULL_STUDIES sets their number.
"""

import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import hnsc_dist as hd
from benchmarks.harness import SHARED
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.prognosis import evaluate_endpoints
from hnsc_dist.methods.autoencoder.classes import Training, high_risk, prognostic_points
from hnsc_dist.methods.autoencoder.preprocessing import MOST_ABSENT, imputed
from hnsc_dist.methods.casp.branches import calibrated_p
from hnsc_dist.methods.iwhmb.associations import associations
from hnsc_dist.methods.tci.comparison import TARGET_DEGS
from hnsc_dist.stats.roles import Column, Role
from hnsc_dist.stats.survival import logrank_p

HNSC = SHARED / "studies/hnsc.yaml"
OUTCOMES = ["os_days", "os_event", "pfi_days", "pfi_event"]


def held_out(name, x, learner, cohort, settings):
    prognosis = evaluate_endpoints(learner, x, cohort, settings, 0)
    rows = [own.row(name) for own in prognosis.evaluations]
    return {"p": min(row["p"] for row in rows), "C": rows[0]["c_index"]}, prognosis.main


def casp(cohort):
    settings = hd.casp.Settings(repeats=1, permutations=99)
    x, learner = hd.casp.as_learner(cohort, settings)
    found, main = held_out("casp", x, learner, cohort, settings)
    raw, z = np.array([main.model.stage.branches[0].p]), layers.standardized(x.loc[main.outcome.index]).to_numpy()
    p = calibrated_p(raw, z, learner.args[1], main.outcome, settings, 0)[0][0]
    return found | {"p": min(p, found["p"]), "paper": raw[0]}


def gene_pairs(cohort):
    settings = hd.gene_pairs.Settings(repeats=1)
    found, main = held_out("gene_pairs", *hd.gene_pairs.as_learner(cohort, settings), cohort, settings)
    x, learner = hd.gene_pairs.as_learner(cohort, hd.gene_pairs.Settings(protocol="paper"))
    groups = learner(x.loc[main.outcome.index], main.outcome, 0)(x)[Column(Role.GROUP, "gene_pairs")]
    return found | {"paper": logrank_p(groups, main.outcome) if groups.nunique() > 1 else 1}


def autoencoder(cohort):
    settings = hd.autoencoder.Settings(repeats=1)
    x, learner = hd.autoencoder.as_learner(cohort, settings)
    found, main = held_out("autoencoder", x, learner, cohort, settings)
    values, rng = x.loc[main.outcome.index].to_numpy(), np.random.default_rng(0)
    training = Training(
        imputed(values[:, layers.is_detected(values, 1 - MOST_ABSENT)]),
        main.outcome,
        hd.autoencoder.Settings(protocol="paper"),
    )
    high = high_risk(prognostic_points(training.bottleneck(rng), training), training, rng)
    return found | {"paper": 1 if high is None else logrank_p(pd.Series(high, main.outcome.index), main.outcome)}


def combined(cohort):
    rows = [own.row("combined") for own in hd.combined.run(cohort, repeats=1).prognosis.evaluations]
    return {"p": min(row["p"] for row in rows), "C": rows[0]["c_index"]}


def least(findings):
    return {
        "p": pd.Series([own.p for own in findings]).min(),
        "paper": pd.Series([own.p_paper for own in findings]).min(),
    }


def prognostic(cohort):
    found = {}
    for method in (casp, gene_pairs, autoencoder, combined):
        try:
            found[method.__name__] = method(cohort)
        except hd.Unsupported:
            found[method.__name__] = {"p": 1.0, "paper": 1.0}
    return found


def simulated(seed, null):
    with tempfile.TemporaryDirectory() as folder, hd.use_engine(workers=1):
        size = {"tumors": 200, "genes": 600} if null else {"tumors": 400, "genes": 2000}
        cohort = hd.cohort(
            hd.ingest(hd.simulate(Path(folder, "study"), seed=seed, null=null, **size), Path(folder, "cube"))
        )
        # Without a response column, since its test needs bridge genes and takes longest.
        iwhmb = hd.iwhmb.run(replace(cohort, clinical=cohort.clinical.drop(columns="response")))
        tci, genes = hd.tci.run(cohort, isa_runs=1), iwhmb.related.genes
        loci = tci.drivers["locus_genes"].str.split(",").map(set)
        truth = {
            name: pd.read_csv(Path(folder, f"study/truth/{name}.tsv"), sep="\t")
            for name in ("drivers", "related_genes", "bridge_genes")
        }
        drivers, related = set(truth["drivers"]["driver"]), truth["related_genes"]["gene"]
        bridges = getattr(getattr(iwhmb.programs, "bridges", None), "names", [])
        return prognostic(cohort) | {
            "subtypes": {"p": hd.subtypes.run(cohort).subtypes.p},
            "tci": least(tci.findings),
            "iwhmb": least(iwhmb.findings),
            "drivers": {
                "found": len(loci),
                "false": sum(not own & drivers for own in loci),
                "recall": len(drivers & set().union(*loci)) / max(len(drivers), 1),
            },
            "related genes": {
                "found": genes["related"].sum(),
                "p": genes["q"].min(),
                "by the paper's cut": genes["by_paper"].sum(),
                "recall": related.isin(iwhmb.related.names).mean(),
            },
            "bridge genes": {"found": len(bridges), "recall": truth["bridge_genes"]["gene"].isin(bridges).mean()},
        }


@cache
def blind_to_survival(cube):
    """The subtypes, and TCI's and IWHMB's groups and scores do not depend on survival, so they are found once."""
    cohort = hd.cohort(hd.open_cube(cube))
    return cohort, hd.subtypes.run(cohort), hd.tci.run(cohort), hd.iwhmb.run(cohort)


def shuffled(cube, seed):
    with hd.use_engine(workers=1):
        cohort, subtypes, tci, iwhmb = blind_to_survival(cube)
        clinical = cohort.clinical.copy()
        clinical[OUTCOMES] = clinical[OUTCOMES].sample(frac=1, random_state=seed).to_numpy()
        cohort = replace(cohort, clinical=clinical)
        outcome, survival_only = cohort.outcome("os"), replace(cohort, clinical=clinical[["cancer", *OUTCOMES]])
        modules = associations(iwhmb.programs.communities.modules, survival_only, 0)
        iwhmb = replace(
            iwhmb,
            subtypes=iwhmb.subtypes.regrouped(iwhmb.subtypes.groups.to_numpy(), outcome),
            p_best_k=iwhmb.subtypes.p_by_k(outcome).min(),
            associations=associations(iwhmb.scores, survival_only, 0),
            programs=replace(iwhmb.programs, associations=modules),
        )
        papers = tci.consequences.comparison.subtypings[TARGET_DEGS].groups
        return prognostic(cohort) | {
            "subtypes": {"p": logrank_p(subtypes.subtypes.groups, outcome)},
            "tci": {"p": logrank_p(tci.subtypes.groups, outcome), "paper": logrank_p(papers, outcome)},
            "iwhmb": least(list(iwhmb.survival_findings())),
        }


def report(title, studies):
    rows = {}
    for name in studies[0]:
        table = pd.DataFrame([study[name] for study in studies])
        tests = table.filter(["p", "paper"])
        rows[name] = {
            **(tests <= 0.05).sum().add_suffix(" <= 0.05"),
            **table.drop(columns=tests.columns).mean().add_prefix("mean "),
        }
    print(f"\n{len(studies)} {title}\n{pd.DataFrame(rows).T.round(3).to_string(na_rep='')}", flush=True)


def main(quick):
    nulls, planted = (4, 2) if quick else (int(os.environ.get("NULL_STUDIES", 100)), 10)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool, tempfile.TemporaryDirectory() as folder:
        report("null studies", list(pool.map(partial(simulated, null=True), range(1000, 1000 + nulls))))
        if HNSC.exists():
            hd.ingest(HNSC, cube := Path(folder, "cube"))
            report("shuffles of TCGA-HNSC's survival", list(pool.map(partial(shuffled, cube), range(nulls))))
        report("planted studies", list(pool.map(partial(simulated, null=False), range(2000, 2000 + planted))))
