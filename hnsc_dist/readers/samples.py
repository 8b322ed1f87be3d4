"""Sample and patient identifiers: TCGA barcodes in any depth and spelling, and others as they are."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from hnsc_dist.readers.ledger import Ledger
from hnsc_dist.readers.portals import FILE_ENDINGS

_BARCODE = re.compile(r"TCGA[-._](\w\w)[-._]([^\W_]{4})(?:[-._](\d\d)[A-Z]?(?:[-._][\w.-]*)?)?", re.IGNORECASE)
_TUMOR_CODES = {"01": "primary", "03": "primary", "09": "primary", "05": "new primary"}
_TUMOR_CODES |= {"02": "recurrence", "04": "recurrence", "40": "recurrence", "06": "metastasis", "07": "metastasis"}
# TCGA's leukemias, all from one site, were sampled from blood (03); every other cancer's primary tumor is 01.
_LEUKEMIA_SITE = "AB"
_FILE_NAME = re.compile(r"\.(bam|sam|cram|results|counts|txt|tsv|gz)$", re.IGNORECASE)
_FILE_ENDING = re.compile(rf"(?:[-._/\\](?:{'|'.join(FILE_ENDINGS)})|Aligned)$", re.IGNORECASE)


class Sample(NamedTuple):
    name: str
    patient: str
    cancer: str
    """Empty where the patient has no clinical row."""
    kind: str


def patient_name(identifier: str) -> str:
    barcode = _BARCODE.fullmatch(identifier)
    return f"TCGA-{barcode[1]}-{barcode[2]}".upper() if barcode else identifier


def is_barcode(identifier: str) -> bool:
    return _BARCODE.fullmatch(identifier) is not None


def _kind(code: str) -> str:
    return _TUMOR_CODES.get(code, "normal" if code.startswith("1") else "other")


def barcode_kind(identifier: str) -> str:
    barcode = _BARCODE.fullmatch(identifier)
    return _kind(barcode[3] or "01") if barcode else "tumor"


def _as_r_writes(name: str) -> str:
    """R's make.names turns punctuation into points, and puts an X before a digit."""
    return re.sub(r"^x(?=[\d._])", "", re.sub(r"\W", ".", name.casefold()))


def _names_within(identifier: str) -> list[str]:
    """What a column that is headed by a file's path may be called, longest first: S1 of bams/S1.sorted.bam."""
    if not _FILE_NAME.search(identifier):
        return []
    names = []
    while ending := _FILE_ENDING.search(identifier):
        identifier = identifier[: ending.start()]
        # R has turned the slashes of a path into points.
        starts = re.finditer(r"[/\\]" if re.search(r"[/\\]", identifier) else r"\.", identifier)
        names += [identifier, *(identifier[start.end() :] for start in starts)]
    return names


def _unambiguous(names: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    keyed = [(key(name), name) for name in names]
    uses = Counter(key for key, _ in keyed)
    return {key: name for key, name in keyed if uses[key] == 1}


class SampleNames:
    """Ties the identifiers in omics files to the patients of the clinical table."""

    def __init__(
        self, cancers: Mapping[str, str], listed: Mapping[str, tuple[str, str]], other_names: Mapping[str, str]
    ) -> None:
        """`cancers` is by patient; `listed` gives the patient and kind of each sample that the table names."""
        self.patients = list(cancers)
        self._cancers = cancers
        self._listed = {patient: (patient, "tumor") for patient in cancers} | dict(listed)
        self._names = dict(other_names) | {name: name for name in self._listed}
        self._by_case = _unambiguous(self._names, str.casefold)
        self._by_r_name = _unambiguous(self._names, _as_r_writes)

    def _known_as(self, given: str) -> str | None:
        if is_barcode(given):
            return given
        name = given if given in self._names else self._by_case.get(given.casefold())
        return self._names.get(name or self._by_r_name.get(_as_r_writes(given), ""))

    def identify(self, identifier: str) -> Sample:
        name = self._known_as(identifier) or next(
            filter(None, map(self._known_as, _names_within(identifier))), identifier
        )
        if barcode := _BARCODE.fullmatch(name):
            patient = patient_name(name)
            cancer = self._cancers.get(patient, "")
            code = barcode[3] or ("03" if cancer == "LAML" or barcode[1].upper() == _LEUKEMIA_SITE else "01")
            return Sample(f"{patient}-{code}", patient, cancer, _kind(code))
        patient, kind = self._listed.get(name, (name, "tumor"))
        return Sample(name, patient, self._cancers.get(patient, ""), kind)

    def identify_normal(self, identifier: str) -> Sample:
        """A sample of a file of normals. It needs no clinical row where the study has one cancer."""
        sample = self.identify(identifier)
        if sample.cancer and sample.kind != "normal":
            return sample._replace(name=f"{sample.name} (normal)", kind="normal")
        donor = sample if sample.cancer else self.identify(re.sub(r"[-_. ][^-_. ]+$", "", identifier))
        if donor.cancer:
            return Sample(sample.name, donor.patient, donor.cancer, "normal")
        return sample._replace(cancer=self._only_cancer, kind="normal")

    @cached_property
    def _only_cancer(self) -> str:
        cancers = set(self._cancers.values())
        return cancers.pop() if len(cancers) == 1 else ""

    def count_known(self, identifiers: Sequence[str]) -> int:
        return sum(bool(self.identify(identifier).cancer) for identifier in identifiers)

    def pick_replicates(
        self, identifiers: Sequence[str], layer: str, ledger: Ledger, *, normals: bool = False
    ) -> dict[Sample, str]:
        """One identifier a sample: of several aliquots, the first in alphabetical order, so vial A before B."""
        replicates = defaultdict(list)
        for identifier in identifiers:
            replicates[self.identify_normal(identifier) if normals else self.identify(identifier)].append(identifier)
        picks = {}
        for sample, found in replicates.items():
            picks[sample], *others = sorted(found, key=lambda name: re.sub("[._]", "-", name.upper()))
            others = [name for name in others if name.upper() != picks[sample].upper()]
            ledger.record(layer, "sample", others, "dropped", "a replicate; the first barcode in order is kept")
        return picks
