"""One cancer's own drivers, their targets and signatures, and the tumors that each one drives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.contracts import layers
from hnsc_dist.methods.tci.association import Association
from hnsc_dist.methods.tci.cancer import Cancer
from hnsc_dist.methods.tci.events import COPY_NUMBER
from hnsc_dist.methods.tci.evidence import candidate_table
from hnsc_dist.methods.tci.loci import chromosomes_of
from hnsc_dist.methods.tci.profiles import Profiles
from hnsc_dist.methods.tci.screen import screen
from hnsc_dist.methods.tci.selection import chance_selected
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.methods.tci.signatures import Fitted, driven, fit_signature
from hnsc_dist.methods.tci.targets import Contrast, Effects


@dataclass(frozen=True)
class Drivers:
    candidates: pd.DataFrame
    """As `candidate_table` gives it."""
    effects: Effects
    signatures: dict[str, Fitted]
    calls: pd.DataFrame
    """A row for each `patient` and `driver` that drives their tumor."""

    @property
    def selected(self) -> pd.DataFrame:
        return self.candidates[self.candidates["selected"]]


def contrasts(cancer: Cancer, profiles: Profiles, drivers: pd.DataFrame) -> list[Contrast]:
    carriers, found = cancer.calls.codes(drivers["kinds"]) > 0, []
    chromosomes = chromosomes_of(cancer.cohort, drivers.index)
    for column, driver in enumerate(drivers.itertuples()):
        near = profiles.genes.isin(driver.locus_genes.split(","))
        if driver.kinds & COPY_NUMBER and chromosomes[column] >= 0:
            near |= profiles.chromosomes == chromosomes[column]
        found.append(Contrast(driver.Index, carriers[:, column], ~near))
    return found


def find_drivers(
    cancer: Cancer, profiles: Profiles, association: Association, settings: Settings, seed: int
) -> Drivers:
    tests, selected = screen(cancer, association, settings), chance_selected(cancer.log_selection)
    candidates = candidate_table(tests, cancer.cohort, cancer.alterations, selected, cancer.variants, settings.fdr)
    drivers = candidates[candidates["selected"]]
    patients = cancer.cohort.patients
    each = contrasts(cancer, profiles, drivers)
    effects = Effects.of(profiles, each)

    targets, z = effects.targets(drivers.index, settings.fdr), layers.standardized(profiles.expression)
    fits = {}
    for contrast in each:
        if fit := fit_signature(profiles, z, contrast, targets["target"][targets["driver"] == contrast.driver], seed):
            fits[contrast.driver] = fit
    codes = pd.DataFrame(cancer.calls.codes(drivers["kinds"]), patients, drivers.index)
    return Drivers(
        candidates, effects, fits, call_rows(driven(codes, {name: fit.signature for name, fit in fits.items()}, z))
    )


def call_rows(drives: pd.DataFrame) -> pd.DataFrame:
    rows, columns = np.nonzero(drives.to_numpy())
    return pd.DataFrame({"patient": drives.index[rows], "driver": drives.columns[columns]}, dtype=object)
