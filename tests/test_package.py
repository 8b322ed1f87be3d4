"""What holds across the whole package."""

import ast
import re
import subprocess
import sys
import tomllib

import pytest

import hnsc_dist as hd
from hnsc_dist import methods, versions
from tests.conftest import ROOT

PACKAGE = ROOT / "hnsc_dist"


def names_for_type_checkers(file):
    block = next(node for node in ast.parse(file.read_text()).body if isinstance(node, ast.If))
    return {name.name for statement in block.body for name in statement.names}


def test_type_checkers_see_every_public_name():
    assert names_for_type_checkers(PACKAGE / "methods/__init__.py") == set(methods.__all__)
    assert names_for_type_checkers(PACKAGE / "__init__.py") - {"*"} | set(methods.__all__) == set(dir(hd))


def test_a_name_that_does_not_exist_fails_mypy(tmp_path):
    script = f"import hnsc_dist as hd\nhd.{methods.__all__[0]}\nhd.prune\nhd.nonsense.run(1)\n"
    # The indexes alone: following every import takes a minute without a cache.
    indexes = [PACKAGE / "__init__.py", PACKAGE / "methods/__init__.py"]
    (tmp_path / "use.py").write_text(script)
    options = ["--follow-imports=skip", "--cache-dir", tmp_path, tmp_path / "use.py", *indexes]
    checked = subprocess.run([sys.executable, "-m", "mypy", *options], cwd=ROOT, capture_output=True, text=True)
    assert re.findall(r"use\.py:(\d): error", checked.stdout) == ["4"]


@pytest.mark.parametrize("name", methods.__all__)
def test_the_pipeline_the_command_and_the_page_name_no_method(name):
    shared = ["pipeline/*.py", "cli/*.py", "engine/*.py", "report/*.*", "contracts/method.py", "__init__.py"]
    naming = re.compile(rf"""["'.]{name}["'.\n]|import {name}\b""")
    files = [file for pattern in shared for file in PACKAGE.glob(pattern)]
    assert [file.name for file in files if naming.search(re.sub(r"(>>>|\.\.\.) .*", "", file.read_text()))] == []


def test_the_libraries_in_a_steps_key_are_dependencies():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert set(versions.library_versions()) <= {re.match(r"[\w-]+", line)[0] for line in declared}
