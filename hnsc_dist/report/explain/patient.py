"""What can be said of a patient without knowing the method."""

from collections.abc import Iterator, Mapping

import pandas as pd

from hnsc_dist.contracts.wording import ALPHA
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.report.blocks import Table, format_cell
from hnsc_dist.report.explain.facts import About, Fact, Tables, rows_with
from hnsc_dist.stats.evaluation import CLINICAL, YEAR
from hnsc_dist.stats.percentiles import model_variance, risk_percentiles
from hnsc_dist.stats.roles import Column, Role
from hnsc_dist.stats.stability import CONTINUUM, DISTINCT

_FIRST_FACTS = {"age": "age", "sex": "sex", "stage": "stage", "hpv": "HPV", "response": "response"}
_GRADES = {DISTINCT: "distinct subtypes", CONTINUUM: "parts of a continuum"}
_LEAST_FOR_PERCENTILES = 20
_RISKS = (
    "Percentiles of risk among this cancer's patients: at 90, nine in ten are at lower risk. The 95% interval covers "
    "how the percentile moves when the model is refitted, where that is known. Held-out C says how far to trust it."
)


def clinical_facts(row: pd.Series) -> Iterator[Fact]:
    known = row.dropna()
    listed = [f"{title} {format_cell(known[name])}" for name, title in _FIRST_FACTS.items() if name in known]
    yield Fact(About.CLINIC, f"{', '.join([known['cancer'], *listed])}.")
    for endpoint in (name.removesuffix("_days") for name in known.index if name.endswith("_days")):
        if f"{endpoint}_event" in known:
            ended = ("died" if endpoint == "os" else "an event") if known[f"{endpoint}_event"] else "no event"
            years = known[f"{endpoint}_days"] / YEAR
            yield Fact(About.CLINIC, f"{endpoint_title(endpoint).capitalize()}: {ended} after {years:.1f} years.")
    table = pd.DataFrame({"variable": known.index, "value": list(map(format_cell, known))})
    yield Fact(About.CLINIC, shown=Table("All that the clinical table holds.", table))


def group_facts(tables: Tables, patient: str, title: str) -> Iterator[Fact]:
    """Not for groups of risk, which a percentile tells better."""
    for _, row in rows_with(tables, "patients", "patient", patient).iterrows():
        if "risk" in row or pd.isna(row.get("group")) or row["group"] == "":
            continue
        size = (tables["patients"]["group"] == row["group"]).sum()
        text = f"{title}: group {row['group']} ({size:,} of {len(tables['patients']):,} patients)"
        text += f", with a confidence of {row['confidence']:.0%}." if pd.notna(row.get("confidence")) else "."
        evidence = tables.get("stability", pd.DataFrame())
        if "grade" in evidence:
            grade = evidence["grade"][evidence["chosen"]].iloc[0]
            text += f" These groups are {_GRADES.get(grade, 'not established, and only exploratory')}."
        yield Fact(About.GROUPS, text)


def _percentiles(
    tables: Tables, model: pd.Series, method: str, patient: str, is_saved: bool
) -> tuple[pd.Series, float] | None:
    """With the model's variance. A patient without follow-up has no held-out risk, but the saved model's."""
    variance, held_out = 0.0, tables.get("held_out", pd.DataFrame())
    if model["model"] in held_out:
        rows = held_out[held_out["endpoint"] == model["endpoint"]]
        risks = rows.pivot(index="patient", columns="repeat", values=model["model"])
        variance = model_variance(risks, rows["fold"].nunique())
        if patient in risks.index:
            return risk_percentiles(risks, variance).loc[patient], variance
    saved = tables.get("patients", pd.DataFrame()).reindex(columns=["patient", "risk"]).dropna().set_index("patient")
    if is_saved and model["model"] == method and patient in saved.index and len(saved) >= _LEAST_FOR_PERCENTILES:
        return risk_percentiles(saved, variance).loc[patient], variance
    return None


def _models(tables: Tables, method: str) -> pd.DataFrame:
    """New patients without outcomes have risks, and no evaluation."""
    unevaluated = pd.DataFrame({"model": [method], "endpoint": ""})
    models = tables.get("evaluation", unevaluated).reindex(columns=["model", "endpoint", "c_index", "p"])
    return models[models["model"].isin([method, Column(Role.WITH_CLINIC, method).name, CLINICAL])]


def _absolute_risks(tables: Tables, patient: str, title: str) -> Iterator[Fact]:
    """Those that ``predict`` gives."""
    for _, row in rows_with(tables, "patients", "patient", patient).iterrows():
        for name in row.dropna().filter(regex=r"event_free_\d+y$").index:
            endpoint, _, years = name.removesuffix("y").partition("event_free_")
            ends = row.reindex([f"{name}_low", f"{name}_high"]).dropna()
            interval = f" (95% interval {ends.iloc[0]:.0%} to {ends.iloc[1]:.0%})" if len(ends) == 2 else ""
            of = f", {endpoint_title(endpoint.rstrip('_'))}" if endpoint else ""
            yield Fact(About.RISK, f"{title}{of}: a chance of {row[name]:.0%} of no event by year {years}{interval}.")


def risk_facts(
    tables: Tables, patient: str, method: str, titles: Mapping[str, str], *, with_clinical: bool
) -> Iterator[Fact]:
    """Every method evaluates the clinical model too, and one of them is enough."""
    models = _models(tables, method)
    for _, model in models[with_clinical | (models["model"] != CLINICAL)].iterrows():
        is_saved = model["endpoint"] == models["endpoint"].iloc[0]
        if not (found := _percentiles(tables, model, method, patient, is_saved)):
            continue
        (percentile, low, high), variance = found[0].round().astype(int), found[1]
        title = titles.get(model["model"], model["model"])
        endpoint = endpoint_title(model["endpoint"]) if model["endpoint"] else ""
        ranking_only = "" if variance else ", from the cohort's size alone"
        text = f"{title}, {endpoint}" if endpoint else title
        text += f": risk at percentile {percentile} (95% interval {low} to {high}{ranking_only})."
        if pd.notna(model["c_index"]):
            doubt = "" if model["p"] <= ALPHA else ", no better than chance"
            text += f" The model has C = {model['c_index']:.2f}{doubt}."
        row = {
            "model": title,
            "endpoint": endpoint,
            "percentile": percentile,
            "low": low,
            "high": high,
            "Held-out C": model["c_index"],
        }
        yield Fact(About.RISK, text, Table(_RISKS, pd.DataFrame([row])))
    yield from _absolute_risks(tables, patient, titles.get(method, method))
