"""A method's keyword options, written once as the fields of a class, and so known to editors, mypy and `help`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from pydantic import ConfigDict, Field

from hnsc_dist.cube.batches import aligned
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import one_blas_thread
from hnsc_dist.errors import UserError
from hnsc_dist.settings import StrictModel

P = ParamSpec("P")
Found = TypeVar("Found", covariant=True)
Settings = TypeVar("Settings", bound=StrictModel)


class RunOptions(StrictModel):
    """What a call takes beside the settings of a study file. Mix it in: ``class Options(RunOptions, Settings)``.

    Give each default as ``Field(default=...)``: type checkers do not see one that is given by position.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    seed: int = Field(default=0, description="the same seed gives the same result on every engine")

    def only(self, settings: type[Settings]) -> Settings:
        """The settings alone, which are small enough to send to every task."""
        return settings.model_construct(**{name: getattr(self, name) for name in settings.model_fields})


Options = TypeVar("Options", bound=RunOptions)


class Analysis(Protocol[P, Found]):
    def __call__(self, cohort: Cohort, *args: P.args, **kwargs: P.kwargs) -> Found: ...


def _signature(analysis: Callable[..., Any], options: type[RunOptions]) -> inspect.Signature:
    written = inspect.signature(analysis)
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.annotation)
        for name, field in options.model_fields.items()
    ]
    return written.replace(parameters=[next(iter(written.parameters.values())), *keywords])


def _docstring(analysis: Callable[..., Any], options: type[RunOptions]) -> str:
    """The options join the end of the Parameters section."""
    entries = ""
    for name, field in options.model_fields.items():
        meaning = field.description or ""
        entries += f"\n{name}\n    {meaning[:1].upper()}{meaning[1:]}."
    return (inspect.getdoc(analysis) or "").replace("\n\nReturns\n", f"{entries}\n\nReturns\n", 1)


def show_keywords(public: Callable[..., Any], analysis: Callable[..., Any], options: type[RunOptions]) -> None:
    """Give `public` the signature and docstring of ``analysis(data, options)``, with a keyword for each option."""
    public.__doc__ = _docstring(analysis, options)
    public.__dict__["__signature__"] = _signature(analysis, options)


def takes(
    options: Callable[P, Options], method: str
) -> Callable[[Callable[[Cohort, Options], Found]], Analysis[P, Found]]:
    """Turn ``run(cohort, options)`` into the public ``run(cohort, *, seed=0, ...)``, with a keyword for each field.

    The options are checked, the cohort's batches are aligned, and the analysis runs on one BLAS thread.
    """
    fields = cast(type[Options], options)

    def decorate(analysis: Callable[[Cohort, Options], Found]) -> Analysis[P, Found]:
        @wraps(analysis)
        @one_blas_thread
        def public(cohort: Cohort, **given: Any) -> Found:
            if not isinstance(cohort, Cohort):
                raise UserError(f"{method} takes a cohort: hd.cohort(hd.open_cube(path), cancer).")
            if "endpoints" in fields.model_fields and cohort.question.endpoints:
                given = {"endpoints": cohort.question.endpoints} | given
            checked = fields.parse(given, where=f"The {method} settings")
            return analysis(aligned(cohort), checked)

        show_keywords(public, analysis, fields)
        return cast(Analysis[P, Found], public)

    return decorate
