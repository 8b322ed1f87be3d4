import doctest
import inspect
from contextlib import chdir

import pytest

from tests import reference

PUBLIC = reference.public()
every_name = pytest.mark.parametrize("name", PUBLIC)


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("examples"), {}
    with chdir(folder):
        exec(reference.SETUP, names)
    return names | {"study": folder / names["study"]}


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isfunction(value)])
def test_a_function_documents_each_parameter_and_its_result(name):
    function, sections = PUBLIC[name], reference.sections(PUBLIC[name])
    described = reference.entries(sections.get("Parameters", ""))
    named = {part.strip("* ") for head, meaning in described.items() if meaning.strip(".") for part in head.split(",")}
    assert named == {parameter.name for parameter in reference.parameters(function)}
    assert inspect.signature(function).return_annotation is None or sections.keys() & {"Returns", "Yields"}


@every_name
def test_the_example_runs(name, ready, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), dict(ready), name, None, 0)
    assert example.examples and not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed


def test_the_reference_page_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run: python -m tests.reference"
