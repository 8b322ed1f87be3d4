"""Subtypes learned in TCGA's lung cancers, called with a microarray's genes: ``python -m benchmarks.classifier``."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import hnsc_dist as hd
from benchmarks.harness import SHARED
from hnsc_dist.contracts.layers import load

_FOLDS = 3


def calls(model, cohort):
    return model.predict(cohort).patients.set_index("patient")


def main(folder):
    tcga, beer = (
        hd.cohort(hd.ingest(SHARED / f"studies/{name}.yaml", folder / name)) for name in ("luad", "luad_beer")
    )
    expression = load(tcga, "expression", beer.features("expression"))
    study = {
        "clinical": pd.DataFrame({"patient": expression.index}),
        "expression": {"path": expression.T, "scale": "log2"},
    }
    on_array = hd.cohort(hd.ingest(study, folder / "on_array"))
    tables = []
    for fold in range(_FOLDS):
        held_out = tcga.patients[np.arange(len(tcga)) % _FOLDS == fold]
        model = hd.subtypes.run(tcga.select(~tcga.patients.isin(held_out))).model
        full, part = (calls(model, cohort.select(cohort.patients.isin(held_out))) for cohort in (tcga, on_array))
        tables.append(pd.DataFrame({"full": full["nearest"].astype(str), "part": part["group"]}))
    both = pd.concat(tables)
    called = both[both["part"] != "unclassified"]
    print(
        f"With Beer's genes alone, {len(called)} of {len(both)} held-out TCGA tumors are called, and "
        f"{(called['part'] == called['full']).mean():.1%} of those as with all genes."
    )
    print(hd.subtypes.run(tcga).model.predict(beer))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, hd.use_engine(workers=1):
        main(Path(temporary))
