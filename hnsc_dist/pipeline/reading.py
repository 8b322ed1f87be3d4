"""The one version of a cube that a run reads, the part of it that a step sees, and the digests of that part."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Lock

from hnsc_dist.contracts.method import Reads
from hnsc_dist.cube.cohort import Cohort, cohort
from hnsc_dist.cube.schema import LAYERS, OTHER_COHORTS
from hnsc_dist.cube.store import cube_seal, open_version, require_chunks
from hnsc_dist.sealed import Replaced, Seal
from hnsc_dist.storage import Folder
from hnsc_dist.versions import digest

EVERYTHING = Reads(other_cohorts=True)
# What the study file says under these keys reaches a step only through the cube's values, or its own settings.
_KEYS_OF_INGEST = {"name", "methods", "cancer", "clinical", "knowledge", OTHER_COHORTS, *LAYERS}
_opening = Lock()


@dataclass(frozen=True)
class PinnedCube:
    address: str
    identity: str

    @classmethod
    def at(cls, folder: Folder) -> "PinnedCube":
        seal = cube_seal(folder)
        pinned = cls(folder.address, seal.identity)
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

    def _digest_of_group(self, group: str) -> str:
        seal = self._opened()[0]
        if seal.checksums is None:
            return self.identity
        return digest({path: found for path, found in seal.checksums.items() if path.startswith(f"{group}/")})

    def digests(self, patients: Cohort, reads: Reads) -> dict[str, str]:
        """Of each thing that a step on these patients can read, under a name that a user would know it by."""
        seen = visible(patients, reads)
        cube, cancers = seen.cube, seen.cancers
        data = {layer: digest([cube.attrs["digests"][layer].get(name) for name in cancers]) for layer in seen.layers}
        samples = seen.samples[seen.samples["cancer"].isin(cancers)]
        # Which of a patient's tumors is used depends on the other layers too.
        for layer in seen.layers:
            data[f"{layer} samples"] = digest(samples["left_out"][samples["layer"] == layer].tolist())
        if reads.clinical:
            data["clinical data"] = digest(seen.clinical.dropna(axis=1, how="all").to_csv())
        else:
            data["patients"] = digest(seen.clinical["cancer"].to_csv())
        for name in cube["knowledge"].children if "knowledge" in cube.children else ():
            data[f"knowledge.{name}"] = self._digest_of_group(f"knowledge/{name}")
        if OTHER_COHORTS in cube.children:
            data["other cohorts"] = self._digest_of_group(OTHER_COHORTS)
        study = {key: value for key, value in cube.attrs["study"].items() if key not in _KEYS_OF_INGEST and value}
        return data | {"study file": digest(study)}


@lru_cache(1)
def _open(pinned: PinnedCube) -> tuple[Seal, Cohort]:
    """Once a process, not once a step."""
    folder = Folder(pinned.address)
    seal = Seal.read(folder)
    if seal is None or seal.identity != pinned.identity:
        raise Replaced.at(folder)
    everyone = cohort(open_version(folder, seal))
    seal.require_current(folder)
    return seal, everyone


def visible(patients: Cohort, reads: Reads) -> Cohort:
    """Without what a method has not declared, so that its key cannot miss anything that it reads."""
    cube = patients.cube
    hidden = [OTHER_COHORTS] if OTHER_COHORTS in cube.children and not reads.other_cohorts else []
    if reads.knowledge is not None and "knowledge" in cube.children:
        hidden += [f"knowledge/{name}" for name in cube["knowledge"].children if name not in reads.knowledge]
    if hidden:
        cube = cube.copy()
        for path in hidden:
            cube[path].orphan()
    rows = {layer: rows for layer, rows in patients.rows.items() if reads.layers is None or layer in reads.layers}
    return replace(patients, cube=cube, rows=rows)
