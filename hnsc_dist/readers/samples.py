"""Sample and patient identifiers: TCGA barcodes in any depth and spelling, and others as they are."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hnsc_dist.readers.ledger import Ledger

_BARCODE = re.compile(r"TCGA[-._](\w\w)[-._]([^\W_]{4})(?:[-._](\d\d)[A-Z]?(?:[-._][\w.-]*)?)?", re.IGNORECASE)
_TUMOR_CODES = {"01": "primary", "03": "primary", "09": "primary", "05": "new primary"}
_TUMOR_CODES |= {"02": "recurrence", "04": "recurrence", "40": "recurrence", "06": "metastasis", "07": "metastasis"}
# TCGA's leukemias were sampled from blood; every other cancer's primary tumor is 01.
_PRIMARY_CODE = {"LAML": "03"}


class Sample(NamedTuple):
    name: str
    patient: str
    cancer: str
    """Empty where the patient has no clinical row."""
    kind: str


def patient_name(identifier: str) -> str:
    barcode = _BARCODE.fullmatch(identifier)
    return f"TCGA-{barcode[1]}-{barcode[2]}".upper() if barcode else identifier


def _kind(code: str) -> str:
    return _TUMOR_CODES.get(code, "normal" if code.startswith("1") else "other")


class SampleNames:
    """Ties the identifiers in omics files to the patients of the clinical table."""

    def __init__(self, cancers: Mapping[str, str], listed: Mapping[str, tuple[str, str]]) -> None:
        """`cancers` is by patient; `listed` gives the patient and kind of each sample that the table names."""
        self.patients = list(cancers)
        self._cancers = cancers
        self._listed = {patient: (patient, "tumor") for patient in cancers} | dict(listed)
        uses = Counter(name.casefold() for name in self._listed)
        self._by_case = {name.casefold(): name for name in self._listed if uses[name.casefold()] == 1}

    def identify(self, identifier: str) -> Sample:
        if barcode := _BARCODE.fullmatch(identifier):
            patient = patient_name(identifier)
            cancer = self._cancers.get(patient, "")
            code = barcode[3] or _PRIMARY_CODE.get(cancer, "01")
            return Sample(f"{patient}-{code}", patient, cancer, _kind(code))
        name = identifier if identifier in self._listed else self._by_case.get(identifier.casefold(), identifier)
        patient, kind = self._listed.get(name, (name, "tumor"))
        return Sample(name, patient, self._cancers.get(patient, ""), kind)

    def count_known(self, identifiers: Sequence[str]) -> int:
        return sum(bool(self.identify(identifier).cancer) for identifier in identifiers)

    def pick_replicates(self, identifiers: Sequence[str], layer: str, ledger: Ledger) -> dict[Sample, str]:
        """One identifier a sample: of several aliquots, the first in alphabetical order, so vial A before B."""
        replicates = defaultdict(list)
        for identifier in identifiers:
            replicates[self.identify(identifier)].append(identifier)
        picks = {}
        for sample, found in replicates.items():
            picks[sample], *others = sorted(found, key=lambda name: re.sub("[._]", "-", name.upper()))
            others = [name for name in others if name.upper() != picks[sample].upper()]
            ledger.record(layer, "sample", others, "dropped", "a replicate; the first barcode in order is kept")
        return picks
