"""Every variable of the cube, declared once. The writer, the checks and the reference page follow from this."""

from collections.abc import Iterable
from dataclasses import dataclass

import xarray as xr

from hnsc_dist.errors import UserError, listing

FORMAT = "hnsc-dist cube"
FORMAT_VERSION = 2
OTHER_COHORTS = "other_cohorts"
DUPLICATES = "duplicates"

MAX_SAMPLES = 65_000
# Samples are sorted by cancer, so one cancer is a few rows of chunks and one gene block is one column of them.
SAMPLE_CHUNK = 256
FEATURE_CHUNK = 1024
NOT_ASSAYED_INT = -128


@dataclass(frozen=True)
class Layer:
    name: str
    axis: str
    dtype: str
    meaning: str

    @property
    def has_unit(self) -> bool:
        """Whether its values are measurements, which platforms scale differently, rather than calls."""
        return self.dtype == "float32"


LAYERS = {
    layer.name: layer
    for layer in (
        Layer("expression", "gene", "float32", "log2 abundance, or z-scores where they came as such"),
        Layer("mirna", "feature", "float32", "log2 abundance, or z-scores where they came as such"),
        Layer("methylation", "feature", "float32", "beta values or M-values, as given"),
        Layer("copy_number", "gene", "int8", "GISTIC call, from -2 (deep deletion) to 2 (amplification)"),
        Layer("mutations", "gene", "int8", "1 for a protein-altering variant, otherwise 0"),
    )
}


def layer_named(name: str) -> Layer:
    """One of the `LAYERS`, or a further one of the user's."""
    return LAYERS.get(name) or Layer(name, "feature", "float32", "log2 abundance, or values as they were given")


def stored_layers(cube: xr.DataTree) -> list[str]:
    """The usual layers first."""
    found = {name for name, group in cube.children.items() if name in group.data_vars and "sample" in group.dims}
    return [*(name for name in LAYERS if name in found), *sorted(found.difference(LAYERS))]


SAMPLE_COORDINATES = {
    "patient": "the patient whom the sample came from",
    "cancer": "the patient's cancer; empty without a clinical row",
    "kind": "primary, tumor (not further specified), new primary, recurrence, metastasis, normal or other",
    "source": "the file that the sample came from",
    "source_id": "the sample's identifier in the input file",
    "library_size": "total reads, where the layer came as counts",
    "variants": "number of protein-altering variants, in the mutations layer",
    "panel": "the gene panel, in the mutations layer; empty for an exome or genome",
}

VARIANTS = "variants"
EFFECTS = ("noncoding", "silent", "missense", "in-frame", "nonsense", "frameshift", "splice", "other")
VARIANT_COLUMNS = {
    "sample": "the sample's row in the mutations layer",
    "gene": "the gene's column in the mutations layer",
    "effect": f"from 0: {', '.join(EFFECTS)}; all but the first two alter the protein",
    "position": "the first base on its chromosome; 0 where not given",
    "residue": "the first amino acid changed; 0 where not given",
}

CLINICAL = {
    "cancer": "the cancer or cohort",
    "os_days": "days to death or last contact",
    "os_event": "1 for death, 0 for censored",
    "pfi_days": "days to progression or last contact",
    "pfi_event": "1 for progression, 0 for censored",
    "age": "years",
    "sex": "female or male",
    "stage": "0, I, II, III or IV; pathologic where given, else clinical",
    "hpv": "positive or negative",
    "response": "R (complete or partial response) or NR",
}

ENDPOINTS = {
    "os": "overall survival",
    "pfi": "progression-free interval",
    "dss": "disease-specific survival",
    "dfi": "disease-free interval",
    "pfs": "progression-free survival",
}
# The methods ask for these by default, so a study may lack them without that being a mistake.
_DEFAULT_ENDPOINTS = ("os", "pfi")


def endpoint_title(name: str) -> str:
    """In words. A user's own endpoint goes by its name."""
    return ENDPOINTS.get(name, name.replace("_", " "))


def endpoint_name(given: str, further: Iterable[str] = ()) -> str:
    """`further` are those that one study has beside overall survival and the progression-free interval."""
    name, known = given.strip().lower(), [*_DEFAULT_ENDPOINTS, *further]
    if name not in known:
        raise UserError(f"The study has no endpoint '{given}'. Choose from: {listing(dict.fromkeys(known), 20)}.")
    return name
