"""A cBioPortal study, as a folder or an archive, described in the terms of a study file."""

import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hnsc_dist.errors import UserError
from hnsc_dist.readers.matrix_forms import is_long
from hnsc_dist.readers.panels import panel_column
from hnsc_dist.readers.portals import ANNOTATION_COLUMNS, CBIOPORTAL_LAYERS, FEATURE_COLUMNS
from hnsc_dist.readers.table import read_named
from hnsc_dist.readers.text import column_key, find_layout, read_properties

ARCHIVES = (".tar.gz", ".tgz", ".tar", ".zip")
MAX_UNPACKED_BYTES = 100 * 10**9


def _unpacked(archive: Path, scratch: Path) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    room = min(MAX_UNPACKED_BYTES, shutil.disk_usage(folder).free)
    too_large = UserError(f"{archive} unpacks to over {room / 1e9:.0f} GB. Unpack what you need, and give the folder.")
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                if sum(member.file_size for member in zipped.infolist()) > room:
                    raise too_large
                zipped.extractall(folder)
        else:
            with tarfile.open(archive) as tar:
                for member in filter(tarfile.TarInfo.isfile, tar):
                    if (room := room - member.size) < 0:
                        raise too_large
                    tar.extract(member, folder, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise UserError(f"{archive} cannot be unpacked ({str(error).splitlines()[0]}). Download it again.") from None
    return folder


@dataclass(frozen=True)
class _Profile:
    """A data file, as its meta file describes it."""

    path: Path
    meta: dict[str, str]

    @property
    def layer(self) -> str | None:
        kind = self.meta.get("generic_assay_type") or self.meta.get("datatype", "")
        layer = CBIOPORTAL_LAYERS.get((self.meta.get("genetic_alteration_type", "").upper(), kind.upper()))
        return "mirna" if layer == "expression" and "mirna" in self.meta.get("stable_id", "") else layer

    @property
    def scale(self) -> str | None:
        """Like any declared scale, it is checked against the values."""
        if self.layer not in ("expression", "mirna"):
            return "beta" if self.layer == "methylation" else None
        if self.meta["datatype"].upper() == "Z-SCORE":
            return "zscore"
        words = " ".join(self.meta.get(key, "") for key in ("stable_id", "profile_name", "profile_description"))
        return "log2" if re.search(r"log2|\blog\b|_log|array", words.lower()) else "linear"

    @property
    def of_normals(self) -> bool:
        # Z-scores "ref_normal_samples" are of tumors.
        return self.path.parent.name == "normals" or bool(re.search("(?<!ref_)normal(?!i[sz])", self.path.name))

    def samples(self) -> int:
        layout = find_layout(self.path, known_columns=FEATURE_COLUMNS)
        if is_long(layout):
            return read_named(self.path, {"sample": ["sample_id"]})["sample"].nunique()
        return sum(column_key(name) not in (*FEATURE_COLUMNS, *ANNOTATION_COLUMNS) for name in layout.header)


def _profiles(folder: Path) -> tuple[list[_Profile], list[str]]:
    """With the names of the data files that are not there."""
    profiles, absent = [], []
    for meta_file in sorted([*folder.glob("*meta*.txt"), *folder.glob("normals/*meta*.txt")]):
        if "data_filename" in (meta := read_properties(meta_file, lines=100)):
            path = meta_file.parent / meta["data_filename"]
            if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
                profiles.append(_Profile(path, meta))
            else:
                absent.append(f"{meta['data_filename']} (not in the study's folder)")
    return profiles, absent


def _best(profiles: list[_Profile]) -> _Profile:
    """Values before z-scores; then the most samples; then sequencing before arrays."""
    if len(profiles) == 1:
        return profiles[0]
    return min(profiles, key=lambda p: (p.scale == "zscore", -p.samples(), "seq" not in p.meta.get("stable_id", "")))


def _normals_of(tumors: _Profile, profiles: list[_Profile]) -> list[_Profile]:
    """Those of the same platform and scale. Normals' z-scores have a reference of their own."""
    alike = [p for p in profiles if p.of_normals and (p.layer, p.scale) == (tumors.layer, tumors.scale)]
    named_after = [
        profile
        for profile in alike
        if profile.path.stem.startswith(tumors.path.stem)
        or profile.meta.get("stable_id", "").startswith(tumors.meta.get("stable_id", "?"))
    ]
    return named_after[:1] if tumors.scale not in (None, "zscore") else []


def _panels(profile: _Profile, tables: list[Path], folder: Path, study: str) -> dict[str, Any]:
    assert profile.layer is not None
    matrices = [str(path) for path in tables if panel_column(path, profile.layer, study)]
    files = [
        str(path) for path in sorted(folder.rglob("*panel*.txt")) if "gene_list" in read_properties(path, lines=20)
    ]
    keys = {"panel": profile.meta.get("gene_panel"), "panel_matrix": matrices, "panels": files}
    declared = keys["panel"] or matrices or profile.layer == "mutations"
    return {key: value for key, value in keys.items() if value and declared}


def _sequenced(mutations: _Profile, folder: Path) -> list[str]:
    in_comment = "#sequenced_samples" in read_properties(mutations.path, lines=20)
    return [*map(str, folder.glob("case_lists/*_sequenced.txt")), *[str(mutations.path)] * in_comment]


def describe(source: Path, scratch: Path) -> tuple[dict[str, Any], list[str]]:
    """The keys of a study file, and the data files that are not read."""
    if not source.exists():
        raise UserError(f"{source}: no such file. Check the path.")
    root = source.absolute() if source.is_dir() else _unpacked(source, scratch)
    found = [*root.glob("meta_study.txt")] or [*root.glob("*/meta_study.txt")]
    if len(found) != 1:
        raise UserError(
            f"{source} is not a cube, and holds neither a study.yaml nor one cBioPortal study (meta_study.txt). "
            "Name a study file, a cube, or one study's folder; 'hnsc-dist init FOLDER' drafts a study file."
        )
    folder, about = found[0].parent, read_properties(found[0])
    profiles, absent = _profiles(folder)
    clinical, matrices = ([p.path for p in profiles if p.layer == layer] for layer in ("clinical", "panel_matrix"))
    if not clinical:
        raise UserError(f"{source} has no clinical data file. Download the whole study again.")
    name = about.get("cancer_study_identifier", folder.name)
    study: dict[str, Any] = {"name": name, "clinical": {"path": list(map(str, clinical))}}
    read = {*clinical, *matrices}
    # The sample table comes last and so wins: a matrix may name one panel for a study that used an older one too.
    panel_tables = matrices + [path for path in clinical if "GENE_PANEL" in find_layout(path).header]
    for layer in ("expression", "mirna", "methylation", "copy_number", "mutations"):
        if candidates := [p for p in profiles if p.layer == layer and not p.of_normals]:
            best = _best(candidates)
            normals = [profile.path for profile in _normals_of(best, profiles)]
            keys: dict[str, Any] = {"path": str(best.path), "scale": best.scale, "normals": list(map(str, normals))}
            if best.scale is None:
                keys |= _panels(best, panel_tables, folder, name)
            if layer == "mutations":
                keys["sequenced"] = _sequenced(best, folder)
            study[layer] = {key: value for key, value in keys.items() if value}
            read |= {best.path, *normals}
    if about.get("type_of_cancer", "mixed") != "mixed":
        study["cancer"] = about["type_of_cancer"].upper()
    return study, absent + [profile.path.name for profile in profiles if profile.path not in read]
