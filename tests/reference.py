"""The reference page, made from the docstrings. Write it with ``python -m tests.reference``."""

import inspect
import re
from pathlib import Path

import hnsc_dist as hd
from hnsc_dist.contracts.model import Model

PAGE = Path(__file__).parent.parent / "docs/reference.md"
HEAD = """# Python reference

Made from the docstrings by `python -m tests.reference`; [Python](python.md) is the introduction. The examples use:

```python
{setup}```
"""
SETUP = """import numpy as np
import pandas as pd

import hnsc_dist as hd

study = hd.simulate("example", tumors=150, genes=400)
cube = hd.ingest(study, "example.zarr")
cohort = hd.cohort(cube, "HNSC")
x, outcome = cohort.expression.to_pandas(), cohort.outcome("os")
"""


def _has_example(value):
    return ">>>" in (inspect.getdoc(value) or "")


def _exported(module, prefix):
    for name in sorted(module.__all__, key=str.lower):
        yield f"{prefix}.{name}", getattr(module, name)


def public():
    """By name: each function, and each class and method that has an example."""
    exported = list(_exported(hd, "hd"))
    named = [*exported, ("Model", Model)]
    for prefix, value in exported:
        if inspect.ismodule(value):
            named += [entry for entry in _exported(value, prefix) if not entry[0].endswith(".Model")]
    found = {}
    for name, value in named:
        if inspect.isfunction(value) or (inspect.isclass(value) and _has_example(value)):
            found[name] = value
        if inspect.isclass(value):
            methods = {key: getattr(value, key) for key in vars(value) if not key.startswith("_")}
            found |= {
                f"{name}.{key}": method
                for key, method in methods.items()
                if inspect.isfunction(method) and _has_example(method)
            }
    return found


def sections(value):
    """A numpydoc docstring by heading; its opening is under the empty one."""
    opening, *rest = re.split(r"^(\w[\w ]*)\n-{4,}\n", inspect.getdoc(value) or "", flags=re.MULTILINE)
    return {"": opening.strip()} | {title: text.strip() for title, text in zip(rest[::2], rest[1::2], strict=True)}


def entries(section):
    """Each unindented line, with the text under it."""
    found = re.findall(r"^(\S.*)((?:\n .*)*)", section, flags=re.MULTILINE)
    return {head.split(" : ")[0]: " ".join(text.split()) for head, text in found}


def parameters(value):
    return [parameter for parameter in inspect.signature(value).parameters.values() if parameter.name != "self"]


def _entry(name, value):
    # Annotations are left to editors: as text they differ between versions of Python and pandas.
    call = inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters(value)])
    lines = (
        [f"## {name}", ""]
        if inspect.isclass(value) and "Parameters" not in sections(value)
        else [f"## {name}", "", f"`{name}{call}`", ""]
    )
    for title, text in sections(value).items():
        if title == "Examples":
            lines += ["```pycon", re.sub(r" +# doctest.*", "", text), "```", ""]
        elif title == "Parameters":
            lines += [*(f"- `{head}`: {meaning}" for head, meaning in entries(text).items()), ""]
        elif title in ("Returns", "Yields", "Raises"):
            lines += [*(f"**{title}** `{head}`. {meaning}" for head, meaning in entries(text).items()), ""]
        else:
            lines += [text, ""]
    return "\n".join(lines)


def page():
    return "\n".join([HEAD.format(setup=SETUP), *(_entry(name, value) for name, value in public().items())])


if __name__ == "__main__":
    PAGE.write_text(page())
