"""Sentences that several methods' findings share."""

import pandas as pd

from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import Skipped, listing
from hnsc_dist.stats.confounding import Explanation
from hnsc_dist.stats.covariates import in_words
from hnsc_dist.stats.stability import CONTINUUM, DISTINCT
from hnsc_dist.stats.subtypes import ARTIFACT, Subtypes
from hnsc_dist.stats.survival import GroupSurvival

ALPHA = 0.05


def format_p(p: float) -> str:
    return f"{p:.2g}" if p >= 0.001 else f"{p:.1e}" if p > 1e-300 else "1e-300 or less"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def corrected_sentence(p: float) -> str:
    """To follow a sentence about groups; nothing where their survival was not compared."""
    verdict = "differs" if p <= ALPHA else "does not differ detectably"
    return f" Their survival {verdict} (corrected p = {format_p(p)})." if pd.notna(p) else ""


def survival_sentence(survival: GroupSurvival | Skipped, endpoint: str) -> str:
    if not isinstance(survival, GroupSurvival):
        return f"Their survival was not compared: {survival}."
    verdict = "differs" if survival.p <= ALPHA else "does not differ detectably"
    return f"Their {endpoint_title(endpoint)} {verdict} (log-rank p = {format_p(survival.p)})."


def groups_sentence(subtypes: Subtypes, basis: str) -> str:
    """The grade of the groups in words, what else they follow, and the other numbers of groups that are supported."""
    sizes = f"({', '.join(map(str, subtypes.groups.value_counts().sort_index()))} patients)"
    k, follows = subtypes.k, subtypes.follows
    distinct, reproducible = subtypes.other_ks(DISTINCT), subtypes.other_ks(CONTINUUM)
    if subtypes.stable:
        verdict = f"the tumors form {k} stable subtypes {sizes}"
    elif subtypes.grade == ARTIFACT:
        verdict = f"the {k} groups {sizes} only follow {follows}, and are no subtypes"
    elif subtypes.grade == CONTINUUM and distinct:
        verdict = f"the {k} groups asked for {sizes} are reproducible, but not all are distinct"
    elif subtypes.grade == CONTINUUM:
        verdict = f"the tumors form no stable clusters but a continuum, with {k} reproducible groups {sizes}"
    elif distinct or reproducible:
        verdict = f"the {k} groups asked for {sizes} are not stable"
    else:
        verdict = f"the tumors form no stable clusters, so the {k} groups shown {sizes} are exploratory"
    sentences = [f"By {basis}, {verdict}."]
    if follows and subtypes.grade != ARTIFACT:
        sentences.append(f"They follow {follows}.")
    if distinct:
        sentences.append(f"There are distinct groups at k = {listing(distinct, 8)}.")
    if reproducible:
        sentences.append(f"The division is also reproducible at k = {listing(reproducible, 8)}.")
    return " ".join(sentences)


def explained_groups(explanation: Explanation | None) -> str:
    """To follow a sentence on the survival of groups; nothing where no covariate explains it."""
    if explanation is None:
        return ""
    return (
        f" Much of that is explained by {in_words([explanation.covariate])}: between patients who are alike in it, "
        f"p = {format_p(explanation.p)}."
    )


def explained_accuracy(within: pd.DataFrame) -> str:
    """To follow an `accuracy_sentence`, from one model's `accuracy_within`."""
    sentences = []
    for row in within[within["explains"].astype(bool)].itertuples():
        share = "Most" if row.c_within - 0.5 < (row.c_index - 0.5) / 2 else "Part"
        sentences.append(
            f" {share} of its accuracy is explained by {in_words([row.covariate])}: between patients who are alike in "
            f"it, C = {row.c_within:.2f} ({row.low:.2f} to {row.high:.2f})."
        )
    return "".join(sentences)


def accuracy_sentence(row: pd.Series, subject: str, endpoint: str, where: str = "in held-out patients") -> str:
    verdict = "predicts" if row["p"] <= ALPHA else "does not detectably predict"
    # The test is one-sided, so it can pass while the interval reaches a coin toss.
    narrowly = f"; one-sided p = {format_p(row['p'])}" if row["p"] <= ALPHA and row["low"] < 0.505 else ""
    sentence = (
        f"{subject} {verdict} {endpoint} {where}: C = {row['c_index']:.2f} (95% interval {row['low']:.2f} to "
        f"{row['high']:.2f}{narrowly})"
    )
    if pd.notna(row["c_index_in_sample"]):
        sentence += f", against {row['c_index_in_sample']:.2f} in-sample"
    if "gain" not in row:
        return f"{sentence}."
    comparison = (
        "better than" if row["gain_low"] > 0 else "worse than" if row["gain_high"] < 0 else "not distinguishable from"
    )
    return f"{sentence}. That is {comparison} the clinical model (C = {row['c_index'] - row['gain']:.2f})."
