import re
import shlex

import pytest

import hnsc_dist as hd
from hnsc_dist.pipeline.registry import METHODS
from tests.conftest import ROOT, command


def examples(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(examples("python.md", "python"), {})
    assert (tmp_path / "oncoprint.pdf").exists()


@pytest.mark.parametrize(
    ("page", "made"), [("your-data.md", "predictions/report.html"), ("clusters.md", "results/changes.tsv")]
)
def test_the_commands_run(tmp_path, page, made):
    for line in examples(page, "sh").splitlines():
        done = command(*shlex.split(line)[1:], cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert (tmp_path / made).exists()


@pytest.mark.parametrize("method", METHODS)
def test_every_setting_is_documented_with_its_default(method):
    page = (ROOT / f"docs/{method.replace('_', '-')}.md").read_text()
    for name, value in getattr(hd, method).Settings().model_dump().items():
        assert name == "protocol" or f"| `{name}` | {str(value).lower().replace('none', 'null')} |" in page.replace(
            '"', "'"
        )
