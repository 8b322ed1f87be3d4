"""What every section shows about a prognostic model."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from hnsc_dist.contracts.wording import counted, format_p
from hnsc_dist.errors import Skipped
from hnsc_dist.report.blocks import Block, Picture, Table
from hnsc_dist.report.figures import prognosis
from hnsc_dist.report.sections.groups import survival_blocks
from hnsc_dist.stats.evaluation import CLINICAL, Evaluation
from hnsc_dist.stats.survival import GroupSurvival


def with_interval(table: pd.DataFrame, name: str, low: str, high: str) -> list[str]:
    rows = table[[name, low, high]].astype(float).itertuples(index=False)
    return [
        "" if pd.isna(value) else f"{value:z.2f} ({a:z.2f} to {b:z.2f})".replace(" ", "\N{NO-BREAK SPACE}")
        for value, a, b in rows
    ]


def accuracy_table(table: pd.DataFrame) -> Table:
    shown = table[["model", "endpoint", "patients", "events"]].assign(
        **{"Harrell's C": with_interval(table, "c_index", "low", "high")}
    )
    shown["endpoint"] = shown["endpoint"].str.upper()
    shown["in-sample"] = table["c_index_in_sample"].astype(float).round(2)
    if "gain" in table:
        shown["gain over clinical"] = with_interval(table, "gain", "gain_low", "gain_high")
    shown[["Uno's C", "Brier"]] = table[["c_uno", "brier"]].astype(float).round(3)
    if "c_ties_dropped" in table:
        shown["Without ties, as in the paper"] = table["c_ties_dropped"].astype(float).round(2)
    caption = (
        "Accuracy in patients whom the model had not seen, with 95% intervals. A C of 0.5 is a coin toss; a lower "
        "Brier score is better."
    )
    if len(covariates := table.reindex(columns=["covariates"])["covariates"].replace("", None).dropna()):
        caption += f" The clinical model uses {covariates.iloc[0]}."
    return Table(caption, shown, 20)


def horizon_blocks(table: pd.DataFrame, models: list[str]) -> Iterator[Block]:
    table = table[table["model"].isin([*models, CLINICAL])]
    table = table.assign(
        endpoint=table["endpoint"].str.upper(),
        model=table["model"].str.replace("_", " "),
        years=[counted(years, "year") for years in table["years"]],
        cell=with_interval(table, "auc", "auc_low", "auc_high"),
    )
    gaps = table[table["undefined"] != ""].drop_duplicates(["endpoint", "years"])
    why = "".join(f" None for {row.endpoint} at {row.years}: {row.undefined}." for row in gaps.itertuples())
    wide = table.pivot(index=["endpoint", "model"], columns="years", values="cell").reset_index()
    yield Table(f"Time-dependent AUC in patients whom the model had not seen.{why}", wide)


def held_out_blocks(survival: GroupSurvival | Skipped, evaluation: Evaluation, model: str) -> Iterator[Block]:
    what, p = "held-out risk groups, each patient placed by a model built without them", evaluation.row(model)["p"]
    yield from survival_blocks(survival, "survival", what, evaluation.endpoint, f"Held-out p = {format_p(p)}")


def variant_blocks(table: pd.DataFrame, main: Evaluation, caption: str) -> Iterator[Block]:
    """A method's model beside its own variants, for its first endpoint."""
    table = table[table["endpoint"] == main.endpoint]
    table = table.assign(model=[(main.columns[name].detail or name).replace("_", " ") for name in table["model"]])
    yield Picture("variants", caption, partial(prognosis.accuracy, table))
    yield accuracy_table(table)


def forest_blocks(ratios: pd.DataFrame) -> Iterator[Block]:
    if len(ratios):
        doubtful = ratios["covariate"][(ratios["model"] == "multivariable") & (ratios["p_proportional"] < 0.05)]
        check = (
            f"Hazards may not be proportional for: {', '.join(doubtful)}."
            if len(doubtful)
            else "No test rejects proportional hazards."
        )
        yield Picture("forest", f"Hazard ratios with 95% intervals. {check}", partial(prognosis.forest, ratios))
