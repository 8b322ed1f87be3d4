"""Names and lists as a sentence has them."""

from collections import Counter
from collections.abc import Iterable, Mapping

import pandas as pd

from hnsc_dist.stats.roles import Column, Role


def in_prose(items: Iterable[str]) -> str:
    *first, last = list(items) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def layer_title(layer: str) -> str:
    return "miRNA" if layer == "mirna" else layer.replace("_", " ")


def model_titles(titles: Mapping[str, str]) -> dict[str, str]:
    """From the methods' titles, those of the rows of an evaluation."""
    roles = (Role.MODEL, Role.WITH_CLINIC)
    return {Column(role, name).name: Column(role, title).name for name, title in titles.items() for role in roles}


def main_endpoint(models: pd.DataFrame) -> str:
    """The one for which most models were made, or of several such the first."""
    return str(Counter(models["endpoint"]).most_common(1)[0][0])
