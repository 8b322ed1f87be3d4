"""Simulated patients: their hidden states, and the clinical course that follows from them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.datasets.catalogue import CANCERS
from hnsc_dist.datasets.genome import EFFECTIVE_PATHWAYS, SUBNETWORKS, SUBTYPES, Genome

_PENETRANCE = 0.9
_ACTIVE_WITHOUT_ALTERATION = 0.06
_IN_MOST_TUMORS = 0.8
_HYPERMUTATED = 0.06


@dataclass(frozen=True)
class Patients:
    table: pd.DataFrame
    """`cancer`, `subtype`, `subnetwork`, `risk_class`, `hpv`, `exposure` and `hypermutated`, by patient.

    Exposure, like smoking, and hypermutation each raise the number of passengers and have an expression program.
    """
    altered: np.ndarray
    active: np.ndarray
    immune_high: np.ndarray
    pathway_hits: np.ndarray
    pathway_activity: np.ndarray
    """What a pathway's related genes follow: its mutations, and as much again of other causes that they share."""


def plant_patients(genome: Genome, tumors: int, cancers: int, rng: np.random.Generator) -> Patients:
    # TCGA's cancers differ in size about as much as this.
    shares = np.linspace(1, 0.25 if cancers > 1 else 1, cancers) ** 2
    cancer = np.searchsorted(shares.cumsum() / shares.sum(), (np.arange(tumors) + 0.5) / tumors)
    subtype = rng.choice(SUBTYPES, tumors, p=(0.42, 0.33, 0.25))
    immune_high = rng.random((tumors, len(genome.immune_modules))) < 0.35
    hpv = (cancer == 0) & (rng.random(tumors) < np.where(immune_high[:, 0], 0.3, 0.07))

    home = genome.drivers["subtype"].to_numpy()
    frequency = np.where(home < 0, rng.uniform(0.08, 0.25, len(home)), np.where(home == subtype[:, None], 0.45, 0.03))
    frequency = frequency * rng.lognormal(0, 0.25, (cancers, len(home)))[cancer]
    # Like IDH1 in glioma. A small genome has only the subtypes' drivers.
    frequency[:, np.flatnonzero(home < 0)[:1]] = _IN_MOST_TUMORS
    altered = rng.random(frequency.shape) < frequency
    active = rng.random(altered.shape) < np.where(altered, _PENETRANCE, _ACTIVE_WITHOUT_ALTERATION)
    pathway_hits = rng.poisson(1.0, (tumors, EFFECTIVE_PATHWAYS))
    table = pd.DataFrame(
        {
            "cancer": np.array(CANCERS)[cancer],
            "subtype": subtype + 1,
            "subnetwork": rng.integers(1, SUBNETWORKS + 1, tumors),
            "risk_class": (rng.random(tumors) < 0.4).astype(int),
            "hpv": hpv,
        },
        pd.Index([f"P{number:0{len(str(tumors))}}" for number in range(1, tumors + 1)], name="patient"),
    )
    other_causes = rng.standard_normal(pathway_hits.shape)
    # The first pathway's genes also follow the first immune module, to which the bridge genes link them.
    other_causes[:, 0] = 2 * immune_high[:, 0]
    table["exposure"] = rng.standard_normal(tumors).round(3)
    table["hypermutated"] = rng.random(tumors) < _HYPERMUTATED
    return Patients(table, altered, active, immune_high, pathway_hits, pathway_hits - 1 + other_causes)


def clinical_table(patients: Patients, rng: np.random.Generator, *, null: bool) -> pd.DataFrame:
    table, n = patients.table, len(patients.table)
    age, stage = rng.normal(61, 11, n).clip(20, 90).round(), rng.choice(4, n, p=(0.1, 0.2, 0.2, 0.5))
    log_hazard = (
        0.02 * (age - 61)
        + 0.2 * stage
        - 0.4 * table["hpv"].to_numpy()
        + np.array([0.0, 0.6, -0.5])[table["subtype"] - 1]
        + np.array([0.0, 0.4, -0.4])[table["subnetwork"] - 1]
        - 0.9 * patients.immune_high[:, 0]
        + 0.5 * patients.immune_high[:, 1]
        + 0.7 * table["risk_class"].to_numpy()
    )

    def event_days(typical: float, log_ratio: np.ndarray) -> np.ndarray:
        return np.ceil(typical * (rng.exponential(size=n) / np.exp(log_ratio - log_ratio.mean())) ** (1 / 1.1))

    death = event_days(2400, log_hazard)
    progression = np.minimum(event_days(3000, log_hazard + 0.5 * table["risk_class"].to_numpy()), death)
    last_contact = np.ceil(rng.gamma(2.2, 750, n))
    outcome = pd.DataFrame(
        {
            "os_days": np.minimum(death, last_contact),
            "os_event": death <= last_contact,
            "pfi_days": np.minimum(progression, last_contact),
            "pfi_event": progression <= last_contact,
            "response": rng.random(n) < np.where(patients.immune_high[:, 0], 0.55, 0.15),
        }
    ).astype(int)
    outcome = (outcome.sample(frac=1, random_state=rng) if null else outcome).set_axis(table.index)
    return table[["cancer"]].assign(
        **outcome.assign(response=np.where(outcome["response"], "R", "NR")),
        age=age.astype(int),
        sex=rng.choice(["female", "male"], n, p=(0.3, 0.7)),
        stage=np.array(["I", "II", "III", "IV"])[stage],
        hpv=np.where(table["cancer"] == CANCERS[0], np.where(table["hpv"], "positive", "negative"), ""),
        smoking=rng.choice(["never", "former", "current"], n),
    )
