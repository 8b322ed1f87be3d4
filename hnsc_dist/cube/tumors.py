"""Which of a cube's samples stands for each patient, and which patients are copies of another."""

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.cube.schema import DUPLICATES, stored_layers
from hnsc_dist.frames import to_frame

_PREFERENCE = {"primary": 0, "tumor": 1, "metastasis": 2, "new primary": 3, "recurrence": 4}


def sample_table(cube: xr.DataTree) -> pd.DataFrame:
    names = ["sample", "patient", "cancer", "kind", "source"]
    tables = [pd.DataFrame(columns=[*names, "layer", "row"], dtype=object)]
    for layer in stored_layers(cube):
        stored = cube[layer].to_dataset()
        table = to_frame(stored.assign_attrs(columns=[name for name in names if name in stored.variables]))
        tables.append(table.assign(layer=layer, row=np.arange(len(table))))
    return pd.concat(tables, ignore_index=True).astype({"row": int}).fillna({"source": ""})


def _of_melanoma(samples: pd.DataFrame) -> pd.Series:
    """Most of TCGA's melanomas were sampled as metastases; in its other cancers the clock starts at the primary."""
    unnamed = samples["cancer"] == "COHORT"
    kinds = samples["kind"][unnamed & samples["kind"].isin(list(_PREFERENCE))]
    return samples["cancer"].str.contains("(?i)skcm|melanoma") | (unnamed & ((kinds == "metastasis").mean() > 0.5))


def reasons_left_out(samples: pd.DataFrame) -> pd.Series:
    """Each patient's tumor is the eligible one in most layers; a tie goes to the primary, then to the first name."""
    any_tumor = ~samples["sample"].str.startswith("TCGA-") | _of_melanoma(samples)
    eligible = (samples["kind"] == "primary") | (any_tumor & samples["kind"].isin(list(_PREFERENCE)))
    ranked = samples[eligible].assign(
        missing=-samples.groupby("sample")["layer"].transform("size"), rank=samples["kind"].map(_PREFERENCE)
    )
    chosen = ranked.sort_values(["missing", "rank", "sample"]).drop_duplicates("patient")["sample"]
    is_chosen = samples["sample"].isin(chosen)
    reasons = {
        "no clinical row": samples["cancer"] == "",
        "normal tissue, kept as a reference": samples["kind"] == "normal",
        "not a primary tumor": ~eligible,
        "another tumor of this patient is used, and two tumors' layers are never paired": ~is_chosen,
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""), samples.index, dtype=object)


def copies(cube: xr.DataTree, clinical: pd.DataFrame, used: pd.DataFrame) -> pd.Series:
    """Of a patient's copies, the one counted has follow-up, then the most layers, then the first name."""
    if DUPLICATES not in cube.children:
        return pd.Series(dtype=object)
    sets = to_frame(cube[DUPLICATES].to_dataset())
    sets = sets[sets["patient"].isin(clinical.index)]
    followed = clinical.filter(like="_days").notna().any(axis=1)
    ranked = sets.assign(followed=sets["patient"].map(followed), layers=sets["patient"].map(used.index.value_counts()))
    ranked = ranked.sort_values(["followed", "layers", "patient"], ascending=[False, False, True])
    counted = ranked.groupby("first")["patient"].transform("first").set_axis(ranked["patient"])
    return counted[counted != counted.index].sort_index()
