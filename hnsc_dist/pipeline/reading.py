"""The one version of a cube that a run reads, the part of it that a step sees, and the digests of that part."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Lock

from hnsc_dist.contracts.method import Reads
from hnsc_dist.cube.cohort import Cohort, all_patients
from hnsc_dist.cube.question import KEYS, Question
from hnsc_dist.cube.schema import LAYERS, OTHER_COHORTS
from hnsc_dist.cube.single_cell import CELL_LINES, SINGLE_CELL
from hnsc_dist.cube.store import cube_seal, open_version, require_chunks
from hnsc_dist.sealed import Replaced, Seal
from hnsc_dist.storage import Folder
from hnsc_dist.versions import digest

EVERYTHING = Reads(other_cohorts=True, single_cell=True, cell_lines=True)
# The groups that a step reads whole or not at all, as its `Reads` says under the same name.
_GROUPS = {OTHER_COHORTS: "other cohorts", SINGLE_CELL: "single cells", CELL_LINES: "cell lines"}
# What the study file says under these keys reaches a step only through the cube's values, or its own settings.
_KEYS_OF_INGEST = {"name", "methods", "cancer", "clinical", "knowledge", "layers", *_GROUPS, *LAYERS, *KEYS}
_opening = Lock()


@dataclass(frozen=True)
class PinnedCube:
    address: str
    identity: str
    question: str = ""
    """A `Question` as JSON. Without one, the cube's own holds."""

    @classmethod
    def at(cls, folder: Folder, question: Question | None = None) -> "PinnedCube":
        seal = cube_seal(folder)
        pinned = cls(folder.address, seal.identity, question.model_dump_json() if question else "")
        require_chunks(pinned.everyone.cube, folder, seal)
        return pinned

    def _opened(self) -> tuple[Seal, Cohort]:
        with _opening:
            return _open(self)

    @property
    def everyone(self) -> Cohort:
        return self._opened()[1]

    @contextmanager
    def reading(self, cancers: list[str], reads: Reads) -> Iterator[Cohort]:
        """Whatever comes of the block, it is an error if the cube was replaced meanwhile."""
        seal, everyone = self._opened()
        try:
            yield visible(everyone.select(everyone.clinical["cancer"].isin(cancers)), reads)
        except Exception:
            seal.require_current(Folder(self.address))
            raise
        seal.require_current(Folder(self.address))

    def values_digest(self, other: Cohort) -> str:
        """Of the layers and the patients of one of the other cohorts, and of nothing in its clinical table."""
        layers = [_digest_of_group(self, f"{other.cube.path.lstrip('/')}/{layer}") for layer in other.layers]
        return digest([layers, other.patients.tolist()])

    def digests(self, patients: Cohort) -> "Digests":
        cube, cancers = patients.cube, patients.cancers
        samples = patients.samples[patients.samples["cancer"].isin(cancers)]
        layers = {
            layer: {
                layer: digest([cube.attrs["digests"][layer].get(name) for name in cancers]),
                # Which of a patient's tumors is used depends on the other layers too.
                f"{layer} samples": digest(samples["left_out"][samples["layer"] == layer].tolist()),
            }
            for layer in patients.layers
        }
        knowledge = cube["knowledge"].children if "knowledge" in cube.children else ()
        study = {key: value for key, value in cube.attrs["study"].items() if key not in _KEYS_OF_INGEST and value}
        own_subsets = {name: other.get("subset") for name, other in cube.attrs["study"].get(OTHER_COHORTS, {}).items()}
        groups = {name: _digest_of_group(self, name) for name in _GROUPS if name in cube.children}
        if own_subsets:
            groups[OTHER_COHORTS] = digest([_digest_of_group(self, OTHER_COHORTS), own_subsets])
        return Digests(
            layers,
            knowledge={name: _digest_of_group(self, f"knowledge/{name}") for name in knowledge},
            clinical=digest(patients.clinical.dropna(axis=1, how="all").to_csv()),
            patients=digest(patients.clinical["cancer"].to_csv()),
            groups=groups,
            question={"covariates": digest(patients.question.covariates), "endpoint": patients.endpoint},
            study=digest(study),
        )


@dataclass(frozen=True)
class Digests:
    """Of all that a step on some patients could read."""

    layers: dict[str, dict[str, str]]
    knowledge: dict[str, str]
    clinical: str
    patients: str
    groups: dict[str, str]
    question: dict[str, str]
    study: str

    def of(self, reads: Reads) -> dict[str, str]:
        """Each under a name that a user would know it by."""
        data: dict[str, str] = {}
        for layer in reads.among_layers(self.layers):
            data |= self.layers[layer]
        data |= {"clinical data": self.clinical, **self.question} if reads.clinical else {"patients": self.patients}
        data |= {f"knowledge.{name}": self.knowledge[name] for name in reads.among_knowledge(self.knowledge)}
        data |= {_GROUPS[name]: found for name, found in self.groups.items() if getattr(reads, name)}
        return data | {"study file": self.study}


@lru_cache(64)
def _digest_of_group(pinned: PinnedCube, group: str) -> str:
    """Of its files. In a cube without checksums, any change counts as one to every group."""
    checksums, prefix = _open(pinned)[0].checksums, f"{group}/"
    if checksums is None:
        return pinned.identity
    return digest({path: found for path, found in checksums.items() if path.startswith(prefix)})


@lru_cache(2)
def _open(pinned: PinnedCube) -> tuple[Seal, Cohort]:
    """Once a process, not once a step. A step may read a second cube beside its own."""
    folder = Folder(pinned.address)
    seal = Seal.read(folder)
    if seal is None or seal.identity != pinned.identity:
        raise Replaced.at(folder)
    cube = open_version(folder, seal)
    asked = Question.model_validate_json(pinned.question) if pinned.question else Question.of_study(cube.attrs["study"])
    everyone = all_patients(cube).asked(asked)
    seal.require_current(folder)
    return seal, everyone


def visible(patients: Cohort, reads: Reads) -> Cohort:
    """Without what a method has not declared, so that its key cannot miss anything that it reads."""
    cube = patients.cube
    hidden = [name for name in _GROUPS if name in cube.children and not getattr(reads, name)]
    knowledge = set(cube["knowledge"].children) if "knowledge" in cube.children else set()
    hidden += [f"knowledge/{name}" for name in knowledge.difference(reads.among_knowledge(knowledge))]
    if hidden:
        cube = cube.copy()
        for path in hidden:
            cube[path].orphan()
    rows = {layer: patients.rows[layer] for layer in reads.among_layers(patients.rows)}
    return replace(patients, cube=cube, rows=rows)
