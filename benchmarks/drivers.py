"""TCI's driver test against what is known: on real studies, with their expression shuffled, and on simulations."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import hnsc_dist as hd
from benchmarks.harness import SHARED
from hnsc_dist.methods.tci.association import Association
from hnsc_dist.methods.tci.cancer import read_cancer
from hnsc_dist.methods.tci.screen import screen

DESIGNED_ON = {"BRCA", "HNSC", "LGG", "LUAD", "STAD"}
LONG_PASSENGERS = {"TTN", "MUC16", "CSMD3", "RYR2", "LRP1B", "ZFHX4", "PCLO"}
SETTINGS = hd.tci.Settings()


def against_known(drivers, known):
    mutated = drivers["driver"][drivers["mutated"] > drivers["altered"] / 2]
    return {
        "drivers": len(drivers),
        "distinct known": drivers["driver"][drivers["driver"].isin(known)].nunique(),
        "mostly mutated": len(mutated),
        "precision": round(mutated.isin(known).mean(), 3),
        "long passengers": ",".join(sorted(LONG_PASSENGERS & set(drivers["driver"]))),
    }


def shuffled_among_like_burden(cohort, shuffles):
    """Drivers found where each tumor has the expression of another in its tenth of mutation burden."""
    cancer = read_cancer(cohort, SETTINGS)
    profiles, burden = cancer.profiles(), cancer.calls.mutated.sum(axis=1, dtype=int)
    tenths = np.argsort(np.argsort(burden, kind="stable")) * 10 // len(burden)
    for seed in range(shuffles):
        order = np.empty(len(burden), int)
        order[np.argsort(tenths, kind="stable")] = np.lexsort((np.random.default_rng(seed).random(len(burden)), tenths))
        association = Association.of(replace(profiles, scores=profiles.scores[order]), SETTINGS.shuffles, 0)
        yield int((screen(cancer, association, SETTINGS)["q"] <= SETTINGS.fdr).sum())


def real(folder, shuffles):
    known, rows = set(pd.read_csv(SHARED / "data/reference/known_drivers.tsv", sep="\t")["gene"]), {}
    for study in ("luad", "hnsc"):
        cohort = hd.cohort(hd.ingest(SHARED / f"studies/{study}.yaml", folder / study))
        rows[study] = against_known(hd.tci.discover(cohort, isa_runs=1).drivers, known)
        counts = np.array(list(shuffled_among_like_burden(cohort, shuffles)))
        print(f"{study}, {shuffles} shuffles: {counts.mean():.2f} drivers each, and none in {(counts == 0).sum()}")

    pancan = hd.cohort(hd.ingest(SHARED / "studies/pancan.yaml", folder / "pancan"))
    pooled = hd.tci.discover(pancan, isa_runs=1)
    each = {
        name: hd.tci.discover(pancan.within(name), isa_runs=1).drivers for name in pooled.patients["cancer"].unique()
    }
    rows |= {f"pancan {name}": against_known(drivers, known) for name, drivers in each.items()}
    parts = {"designed on": DESIGNED_ON, "the others": each.keys() - DESIGNED_ON, "all pairs": each.keys()}
    for title, names in parts.items():
        rows[f"pancan, {title}"] = against_known(pd.concat([each[name] for name in names]), known)
    revealed = pooled.drivers[pooled.drivers["cancers"] == "pooled"]
    rows |= {"only pooled": against_known(revealed, known), "PANCAN": against_known(pooled.drivers, known)}
    print(pd.DataFrame(rows).T.to_string(), "\nOnly pooled:", ", ".join(revealed["driver"]), flush=True)


def simulated(folder, seeds, **size):
    """A pathway's genes have planted effects on expression too, so they count as neither found nor false."""
    rows = []
    for seed in seeds:
        study = hd.simulate(folder / f"study {seed}", seed=seed, **size)
        drivers = hd.tci.discover(hd.cohort(hd.ingest(study, folder / f"cube {seed}")), isa_runs=1).drivers
        loci = drivers["locus_genes"].str.split(",").map(set)
        planted = set(pd.read_csv(study.parent / "truth/drivers.tsv", sep="\t")["driver"])
        effective = planted | set(pd.read_csv(study.parent / "truth/pathway_genes.tsv", sep="\t")["gene"])
        false, found = sum(not locus & effective for locus in loci), len(planted & set().union(*loci))
        rows.append({"named": len(loci), "false": false, "planted": len(planted), "found": found})
    table = pd.DataFrame(rows)
    share = (table["false"] / table["named"].clip(1)).mean()
    print(f"{len(table)} studies {size}: {table.sum().to_dict()}; mean share false {share:.3f}", flush=True)


def main(quick):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        simulated(folder, range(3000, 3002 if quick else 3020), tumors=400, genes=2000)
        simulated(folder, range(4000, 4002 if quick else 4040), tumors=300, genes=800, null=True)
        if not quick:
            simulated(folder, range(5000, 5003), tumors=520, genes=21_000)
        if SHARED.exists():
            real(folder, 2 if quick else 20)
