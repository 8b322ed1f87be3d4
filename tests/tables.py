"""Small studies made of pandas tables, with patients in rows."""

import numpy as np
import pandas as pd

import hnsc_dist as hd


def names(prefix, count):
    return pd.Index([f"{prefix}{number:03}" for number in range(count)])


GENES = names("G", 120)
_LEVELS = np.random.default_rng(0).uniform(4, 12, len(GENES))


def tumors(patients, seed, prefix="P", effect=1.0):
    """Log expression and clinical data. The first 12 genes move together, and with the hazard by `effect`."""
    rng, index = np.random.default_rng(seed), names(prefix, patients)
    program = rng.standard_normal(patients)
    values = _LEVELS + rng.normal(0, 0.5, (patients, len(GENES)))
    values[:, :12] += 1.5 * program[:, None]
    age = rng.integers(35, 85, patients)
    days = rng.exponential(900 * np.exp((60 - age) / 20 - effect * program)).round() + 1
    died = (rng.random(patients) < 0.8) & (days < 5000)
    clinical = {"cancer": "X", "os_days": days.clip(max=5000), "os_event": died.astype(int), "age": age}
    return pd.DataFrame(values, index, GENES), pd.DataFrame(clinical, index)


def study_of(expression, clinical, scale="log2", **more):
    edges = pd.DataFrame({"gene_a": GENES[:59], "gene_b": GENES[1:60]})
    return {
        "clinical": clinical.rename_axis("patient").reset_index(),
        "expression": {"path": expression.T, "scale": scale},
        "knowledge": {"immune_genes": pd.DataFrame({"gene": GENES[:40]}), "immune_interactions": edges},
        **more,
    }


def cohort_of(folder, expression, clinical, scale="log2", **more):
    return hd.cohort(hd.ingest(study_of(expression, clinical, scale, **more), folder / "cube"))
