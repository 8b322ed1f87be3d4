"""Published signatures and mutation burden in six checkpoint-inhibitor cohorts, and signatures on shuffled outcomes."""

import tempfile
from pathlib import Path

import pandas as pd

import hnsc_dist as hd
from benchmarks.borrowing import with_shuffled_outcomes
from benchmarks.harness import SHARED
from hnsc_dist.methods.iwhmb.total_burden import against_outcomes

ICI = SHARED / "data/ici"
SCALES = {
    "imvigor210": "log2",
    "hugo2016": "log2",
    "liu2019": "log2",
    "nathanson2017": "log2",
    "prat2017": "log2",
    "riaz2017": "counts",
}


def treated_study():
    studies = {}
    for name, scale in SCALES.items():
        folder = ICI / name
        expression = {"path": folder / "expression.tsv.gz", "scale": scale}
        studies[name] = {"cancer": "ICI", "clinical": folder / "clinical.tsv", "expression": expression}
        if (mutations := folder / "mutations.tsv.gz").exists():
            studies[name]["mutations"] = mutations
    knowledge = {"genes": SHARED / "data/genes/hgnc.tsv.gz", "signatures": SHARED / "data/genesets/ici_signatures.gmt"}
    return studies.pop("imvigor210") | {"knowledge": knowledge, "other_cohorts": studies}


def shuffled(cohort, seed):
    others = {name: with_shuffled_outcomes(other, seed + 1000) for name, other in cohort.others().items()}
    result = hd.signatures.run(
        with_shuffled_outcomes(cohort, seed), others=others, repeats=1, random_sets=99, seed=seed
    )
    row = {"a finding": pd.Series([finding.p for finding in result.findings]).min() <= 0.05}
    row["C of the best"] = result.best.prognosis.main.row("signatures")["c_index"]
    if result.response:
        row["AUC left out"] = result.response.across.left_out["auc"].mean()
    return row


def main(quick):
    if not ICI.exists():
        print("Signatures are measured on real data, which are not here.")
        return
    with tempfile.TemporaryDirectory() as folder:
        treated = hd.cohort(hd.ingest(treated_study(), Path(folder, "treated")))
        result = hd.signatures.run(treated)
        print(result, result.response.across.left_out.round(2), result.response.pooled.head(10).round(3), sep="\n")
        for finding in against_outcomes(treated, treated.others()).findings():
            print(finding.claim)
        head_and_neck = hd.cohort(hd.ingest(SHARED / "studies/hnsc_hpv_negative.yaml", Path(folder, "hnsc")))
        shuffles = 2 if quick else 100
        for name, cohort in {"checkpoint-inhibitor cohorts": treated, "HPV-negative HNSC": head_and_neck}.items():
            means = pd.DataFrame([shuffled(cohort, seed) for seed in range(shuffles)]).mean()
            print(f"{shuffles} shuffles of the {name}: {means.round(3).to_dict()}", flush=True)
