"""What each layer adds to the subtypes, and the features that show them best."""

from math import ceil

import numpy as np
import pandas as pd

from hnsc_dist.annotation.describe import agreement
from hnsc_dist.engine import map_tasks, random_stream
from hnsc_dist.methods.subtypes.integration import CALLS, Space
from hnsc_dist.stats.association import unit_columns
from hnsc_dist.stats.neighbors import Neighbors

_FEATURES_DRAWN, _CALLS_DRAWN = 16, 8
_CANDIDATES, _SAME_STORY = 300, 0.9


def _agreement_of(layers: list[str], space: Space, groups: pd.Series, seed: int) -> float:
    """The adjusted Rand index of the groups with as many clusters from these layers only."""
    k, axes = groups.nunique(), space.axes.loc[groups.index, layers].dropna(how="all")
    if len(axes) < 2 * k:
        return np.nan
    points = Space(axes).points(axes.index).to_numpy(np.float32)
    neighbors, everyone = Neighbors.of(np.ascontiguousarray(points), for_subsets=False), np.arange(len(points))
    labels = neighbors.split(neighbors.graph(everyone), everyone, [k], random_stream(seed, "layers"))[0]
    return float(agreement(pd.DataFrame({"all": groups[axes.index], "these": labels})).iloc[0, 1])


def _between_groups(axes: pd.DataFrame, groups: pd.Series) -> float:
    axes = axes.loc[groups.index].dropna()
    return float(axes.groupby(groups).transform("mean").var().sum() / axes.var().sum()) if len(axes) > 1 else np.nan


def contributions(space: Space, prepared: dict[str, pd.DataFrame], groups: pd.Series, seed: int) -> pd.DataFrame:
    """Each layer's `weight`, its share of variance `between_groups`, and the agreement `alone` and `without` it."""
    names = list(prepared)
    table = pd.DataFrame([values.shape for values in prepared.values()], names, ["patients", "features"])
    table["weight"] = space.weights
    table["between_groups"] = [_between_groups(space.axes[name], groups) for name in names]
    table["alone"], table["without"] = 1.0, np.nan
    if len(names) > 1:
        choices = [[name] for name in names] + [[other for other in names if other != name] for name in names]
        found = list(map_tasks(_agreement_of, choices, space, groups, seed, label="Layers"))
        table["alone"], table["without"] = found[: len(names)], found[len(names) :]
    return table.rename_axis("layer").reset_index()


def telling_features(layer: str, prepared: pd.DataFrame, groups: pd.Series) -> list[str]:
    """For each group in turn, the features most raised in it. Of features that move as one, only the first."""
    groups = groups[prepared.index]
    columns, members = unit_columns(prepared.to_numpy()), pd.get_dummies(groups).to_numpy(np.float32)
    strengths = unit_columns(members).T @ columns
    if layer == "copy_number":
        strengths = np.abs(strengths)
    a_group = ceil((_CALLS_DRAWN if layer in CALLS else _FEATURES_DRAWN) / len(strengths))
    chosen: list[int] = []
    for strength in strengths:
        wanted = len(chosen) + a_group
        for column in np.argsort(-strength, kind="stable")[:_CANDIDATES]:
            if len(chosen) == wanted:
                break
            if not (np.abs(columns[:, column] @ columns[:, chosen]) > _SAME_STORY).any():
                chosen.append(column)
    return list(prepared.columns[chosen])
