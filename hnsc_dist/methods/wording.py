"""Sentences that several methods' findings share."""

from hnsc_dist.stats.subtypes import Subtypes
from hnsc_dist.stats.survival import GroupSurvival

ALPHA = 0.05


def format_p(p: float) -> str:
    return f"{p:.2g}" if p >= 0.001 else f"{p:.1e}" if p > 1e-300 else "1e-300 or less"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def survival_sentence(survival: GroupSurvival | str) -> str:
    if isinstance(survival, str):
        return f"Their survival was not compared: {survival}."
    verdict = "differs" if survival.p <= ALPHA else "does not differ detectably"
    return f"Their overall survival {verdict} (log-rank p = {format_p(survival.p)})."


def subtypes_sentence(subtypes: Subtypes, basis: str) -> str:
    sizes = ", ".join(map(str, subtypes.groups.value_counts().sort_index()))
    if subtypes.stable:
        verdict = f"By {basis}, the tumors form {subtypes.k} stable subtypes ({sizes} patients)."
    elif subtypes.consensus.attrs["stable"]:
        verdict = f"By {basis}, the {subtypes.k} groups asked for ({sizes} patients) are not stable."
    else:
        verdict = (
            f"By {basis}, the tumors form no stable clusters, so the {subtypes.k} groups shown ({sizes} patients) "
            "are exploratory."
        )
    return f"{verdict} {survival_sentence(subtypes.survival)}"
