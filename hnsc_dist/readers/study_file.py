"""From what a user names as a study (a YAML file, a cBioPortal download, or a mapping in Python) to a `Study`."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import yaml

from hnsc_dist.errors import UserError
from hnsc_dist.readers import cbioportal
from hnsc_dist.readers.study import Knowledge, Study
from hnsc_dist.readers.text import open_text, write_frame
from hnsc_dist.storage import Uri

StudySource: TypeAlias = Uri | Mapping[str, Any]


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a layer in silence."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read_yaml(path: Path) -> Any:
    with open_text(path) as text:
        try:
            return yaml.load(text, _UniqueKeyLoader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            place = f", line {mark.line + 1}" if mark else ""
            raise UserError(f"{path}{place}: {getattr(error, 'problem', error)}. Correct the YAML there.") from None


def _as_paths(given: Any, name: str, scratch: Path) -> Any:
    """Each pandas table or AnnData becomes a file, so that it meets the same readers and checks."""
    if isinstance(given, pd.DataFrame):
        path = Path(tempfile.mkdtemp(dir=scratch), f"{name}.tsv")
        with path.open("wb") as file:
            write_frame(given, file)
        return str(path)
    if hasattr(given, "write_h5ad"):
        path = Path(tempfile.mkdtemp(dir=scratch), f"{name}.h5ad")
        # A copy, since writing turns the columns of text into categories.
        given.to_memory(copy=True).write_h5ad(path)
        return str(path)
    if isinstance(given, Mapping):
        names = {key: name if key == "path" or not str(key).isidentifier() else key for key in given}
        return {key: _as_paths(value, names[key], scratch) for key, value in given.items()}
    if isinstance(given, list):
        return [_as_paths(value, name, scratch) for value in given]
    return str(given) if isinstance(given, Path) else given


def _parse(given: Any, where: str, folder: Path, scratch: Path, nested: bool) -> Study:
    if not isinstance(given, dict):
        return Study.parse(given, where=where)
    given, unread = dict(given), list[str]()
    if "cbioportal" in given:
        found, unread = cbioportal.describe(folder / Path(str(given.pop("cbioportal"))).expanduser(), scratch)
        for key, portal in found.items():
            given[key] = portal | given[key] if isinstance(given.get(key), dict) else given.get(key, portal)
    if isinstance(given.get("knowledge"), str):
        path = folder / Path(given["knowledge"]).expanduser()
        given["knowledge"] = Knowledge.parse(_read_yaml(path), where=str(path), context=path.parent)
    if isinstance(others := given.get("other_cohorts"), dict):
        given["other_cohorts"] = {
            name: _read(folder / Path(other).expanduser(), scratch, True)
            if isinstance(other, str)
            else _parse(other, f"{where}, under other_cohorts.{name}", folder, scratch, True)
            for name, other in ({} if nested else others).items()
        }
    return Study.parse(given, where=where, context=folder).with_unread(unread)


def _read(path: Path, scratch: Path, nested: bool) -> Study:
    if (path / "study.yaml").is_file():
        path = path / "study.yaml"
    if path.is_dir() or path.name.lower().endswith(cbioportal.ARCHIVES):
        return _parse({"cbioportal": str(path)}, str(path), Path(), scratch, nested)
    given = _read_yaml(path)
    named = {"name": path.stem, **given} if isinstance(given, dict) else given
    return _parse(named, str(path), path.parent, scratch, nested)


@contextmanager
def open_study(source: StudySource) -> Iterator[Study]:
    """The study, while any files that had to be unpacked or written for it exist."""
    with tempfile.TemporaryDirectory(prefix="hnsc-dist-") as name:
        if isinstance(source, Mapping):
            yield _parse(_as_paths(source, "study", Path(name)), "The study", Path(), Path(name), False)
        else:
            yield _read(Path(source).expanduser(), Path(name), False)
