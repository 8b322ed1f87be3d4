"""The first screen: what the data are and what limits them, the drivers, the subtypes, and what predicts."""

from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass

import pandas as pd

from hnsc_dist.annotation.portrait import Facts
from hnsc_dist.contracts.wording import ALPHA, counted, format_p
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import listing
from hnsc_dist.report.blocks import Answer
from hnsc_dist.report.wording import in_prose, layer_title, main_endpoint
from hnsc_dist.stats.stability import CONTINUUM, DISTINCT

_GENOME_WIDE = 10_000
_FEW_EVENTS = 50
_MOST_LIMITS = 3


@dataclass(frozen=True)
class Coverage:
    """Of the analyses that were asked for."""

    skipped: int
    done: int
    """Both count methods."""
    failed: list[str]
    validated: bool
    """Whether anything was tested in patients from elsewhere."""
    predicted: bool = False
    """Whether the results are those of saved models on new patients, in whom nothing is sought."""


def data_sentence(cancers: Mapping[str, Facts]) -> str:
    all_facts = list(cancers.values())
    first, patients = all_facts[0], sum(facts.patients for facts in all_facts)
    layers = pd.DataFrame(sorted((facts.layers for facts in all_facts), key=len, reverse=True)).sum().astype(int)
    measured = in_prose(
        layer_title(name) + (f" ({count:,})" if count < patients else "") for name, count in layers.items()
    )
    sentence = (
        f"{counted(patients, 'patient')} with {listing(cancers) if len(cancers) == 1 else f'{len(cancers)} cancers'}"
    )
    sentence += f" (only those with {first.subgroup})" if first.subgroup else ""
    sentence += f", measured for {measured}" if measured else ""
    if events := sum(facts.events for facts in all_facts):
        count = counted(events, "death") if first.endpoint == "os" else counted(events, "event")
        sentence += f"; {count}" + ("" if first.endpoint == "os" else f" of {endpoint_title(first.endpoint)}")
        if len(cancers) == 1 and first.years_followed:
            sentence += f" in a median follow-up of {first.years_followed:.1f} years"
    return f"{sentence}."


def _where(affected: Sized, cancers: Sized) -> str:
    return "" if len(affected) == len(cancers) else f"in {len(affected)} of {len(cancers)} cancers "


def _gaps_in_layers(cancers: Mapping[str, Facts]) -> Iterator[str]:
    if panels := {name: facts.genes for name, facts in cancers.items() if 0 < facts.genes < _GENOME_WIDE}:
        genes = f"{'at most' if len(set(panels.values())) > 1 else 'only'} {max(panels.values()):,} genes"
        yield f"{_where(panels, cancers)}expression covers {genes}, so effects on other genes are missed"
    if lacking := [name for name, facts in cancers.items() if not facts.genes]:
        yield f"{_where(lacking, cancers)}there is no expression data"
    if lacking := [name for name, facts in cancers.items() if not {"mutations", "copy_number"} & facts.layers.keys()]:
        yield f"{_where(lacking, cancers)}there are no mutations or copy number in which to look for drivers"
    if on_panels := sum(facts.on_panels for facts in cancers.values()):
        yield f"mutations come from a gene panel in {counted(on_panels, 'tumor')}"


def _limits(cancers: Mapping[str, Facts], coverage: Coverage) -> Iterator[str]:
    """The gravest first."""
    if coverage.failed:
        yield f"{in_prose(coverage.failed)} failed"
    if not coverage.predicted:
        yield from _gaps_in_layers(cancers)
    if not any(facts.events for facts in cancers.values()):
        yield "no outcome is known, so nothing can be said of survival"
    elif few := [name for name, facts in cancers.items() if facts.events < _FEW_EVENTS]:
        yield f"{_where(few, cancers)}there are under {_FEW_EVENTS} events, too few to detect a modest effect"
    if not coverage.validated:
        yield "no prognostic model was tested in an independent cohort"
    if coverage.skipped > coverage.done:
        yield f"{coverage.skipped} of {counted(coverage.skipped + coverage.done, 'method')} could not run on these data"


def limits_sentence(cancers: Mapping[str, Facts], coverage: Coverage) -> str:
    text = "; ".join(list(_limits(cancers, coverage))[:_MOST_LIMITS])
    return f"{text[0].upper()}{text[1:]}." if text else ""


def answer_sentence(answer: Answer, q: float | None) -> str:
    if q is None:
        return f"{answer.text}."
    verdict = "differs" if q <= ALPHA else "does not differ detectably"
    return f"{answer.text}; {answer.compared} {verdict} (q = {format_p(q)})."


def groups_across_cancers(answers: Mapping[str, Answer]) -> str:
    distinct, continuum = (
        [name for name in answers if answers[name].grade == grade] for grade in (DISTINCT, CONTINUUM)
    )
    named = f" ({listing(distinct, 10)})" if distinct else ""
    return (
        f"Of the {counted(len(answers), 'cancer')} that could be clustered, distinct subtypes are found in "
        f"{len(distinct) or 'none'}{named}, and reproducible groups along a continuum in {len(continuum) or 'none'}."
    )


def better_than_clinic(models: pd.DataFrame) -> pd.DataFrame:
    return models[models["gain_q"] <= ALPHA].sort_values("gain_q", kind="stable")


def best_model(models: pd.DataFrame) -> pd.Series:
    """One that beats the clinic, if any does; else the most accurate for the main endpoint."""
    if len(better := better_than_clinic(models)):
        models = better
    return models[models["endpoint"] == main_endpoint(models)].nlargest(1, "c_index").iloc[0]


def prediction_sentence(models: pd.DataFrame, covariates: str, where: str) -> str:
    """`models` are one cancer's, as ``correction.corrected_gains`` gives them. `where` is as "in held-out patients"."""
    best, better = best_model(models), better_than_clinic(models)
    endpoint, accuracy = endpoint_title(best["endpoint"]), f"C = {best['c_index']:.2f}"
    if pd.isna(best["gain"]):
        return (
            f"There is no clinical model to compare with; {best['label']} reaches {accuracy} (95% interval "
            f"{best['low']:.2f} to {best['high']:.2f}) for {endpoint} {where}."
        )
    clinic = f"the clinical model ({covariates})" if covariates else "the clinical model"
    against = f"against {best['c_index'] - best['gain']:.2f}"
    if better.empty:
        lost = ", a gain that does not survive correction for the number of models" if best["gain_low"] > 0 else ""
        return (
            f"No model predicts detectably better than {clinic}: for {endpoint} the best, {best['label']}, reaches "
            f"{accuracy} {where}, {against}{lost}."
        )
    others = better["label"][better["label"] != best["label"]].unique()
    also = f", and so {'does' if len(others) == 1 else 'do'} {listing(others, 3)}" if len(others) else ""
    return (
        f"{best['label']} predicts {endpoint} better than {clinic} {where} ({accuracy} {against}; "
        f"q = {format_p(best['gain_q'])}){also}."
    )


def prediction_across_cancers(models: pd.DataFrame) -> str:
    compared, better = models.dropna(subset="gain"), better_than_clinic(models)["cancer"].unique()
    if compared.empty:
        return "There is no clinical model with which to compare the prognostic models."
    named = f" ({listing(better, 10)})" if len(better) else ""
    lost = [name for name in compared["cancer"][compared["gain_low"] > 0].unique() if name not in better]
    before = f"; uncorrected, it would in {listing(lost)}{' too' if len(better) else ''}" if lost else ""
    return (
        f"A model predicts better than the clinical model in {len(better) or 'none'} of the "
        f"{counted(compared['cancer'].nunique(), 'cancer')} where that could be tested{named}, after correction for "
        f"all {counted(len(compared), 'comparison')}{before}."
    )
