"""Whether groups are only a batch, a gene panel, sex, purity, mutation burden or the carriers of a gene."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.errors import listing
from hnsc_dist.stats.subtypes import Lookalike

MIN_KAPPA = 0.7
_LEAST_KNOWN, _MOST_LEVELS_A_PATIENT = 0.5, 0.2
_BATCH = re.compile(r"(?i)(?:^|[ ._])(?:batch|plate|platform|center|centre|sequencer|tissue.source.site)(?:$|[ ._]|id)")
_PURITY = re.compile(r"(?i)purity")


@dataclass(frozen=True)
class Suspect:
    """Something that groups might follow."""

    name: str
    values: pd.Series | pd.DataFrame
    """By patient: categories or numbers; or a table of genes, 1 for a carrier, whose names then follow `name`."""
    explains_away: bool = True


def _kappa(counts: np.ndarray) -> float:
    """Cohen's kappa of calling each level (a row of `counts`) by its commonest group (a column)."""
    shares = counts / counts.sum()
    called = np.bincount(shares.argmax(axis=1), shares.sum(axis=1), minlength=shares.shape[1])
    chance = called @ shares.sum(axis=0)
    return float((shares.max(axis=1).sum() - chance) / max(1 - chance, 1e-12))


def _leaves(values: pd.DataFrame, groups: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The leaves of a decision tree with one for each group, and the columns that it asks about."""
    from sklearn.tree import DecisionTreeClassifier

    x = values.to_numpy(np.float32)
    tree = DecisionTreeClassifier(max_leaf_nodes=max(groups.max() + 1, 2), random_state=0).fit(x, groups)
    asked = tree.tree_.feature[tree.tree_.feature >= 0]
    return tree.apply(x), values.columns[asked].unique().tolist()


def _likeness(suspect: Suspect, groups: pd.Series) -> tuple[float, str]:
    values, name = suspect.values.dropna(how="all"), suspect.name
    values = values[values.index.isin(groups.index)]
    if len(values) < _LEAST_KNOWN * len(groups):
        return 0.0, name
    codes = pd.factorize(groups[values.index])[0]
    if isinstance(values, pd.DataFrame):
        # A gene with far fewer carriers than the smallest group cannot account for any.
        common = values.loc[:, np.nansum(values.to_numpy(), axis=0) >= np.bincount(codes).min() / 2]
        if not common.shape[1]:
            return 0.0, name
        levels, genes = _leaves(common.fillna(0), codes)
        name = f"{name} {listing(genes, 8)}"
    elif pd.api.types.is_float_dtype(values):
        levels = _leaves(values.to_frame(), codes)[0]
    else:
        levels = pd.factorize(values)[0]
        if levels.max() + 1 > _MOST_LEVELS_A_PATIENT * len(levels):
            return 0.0, name
    counts = np.zeros((levels.max() + 1, codes.max() + 1))
    np.add.at(counts, (levels, codes), 1)
    return _kappa(counts), name


def clinical_suspects(table: pd.DataFrame) -> list[Suspect]:
    """Sex, and the columns that are named like a batch or like purity."""
    suspects = [Suspect("sex", table["sex"])] if "sex" in table else []
    for name in filter(_BATCH.search, table.columns):
        suspects.append(Suspect(f"the batch ({name})", table[name].astype(object)))
    for name in filter(_PURITY.search, table.columns):
        suspects.append(Suspect(f"tumor purity ({name})", pd.to_numeric(table[name], errors="coerce").astype(float)))
    return suspects


def lookalike(suspects: list[Suspect], groups: pd.Series) -> Lookalike | None:
    """The suspect that predicts the groups best, if it does so with a kappa of `MIN_KAPPA`.

    One that explains the groups away goes before any that does not.
    """
    found = []
    for suspect in suspects:
        kappa, name = _likeness(suspect, groups)
        if kappa >= MIN_KAPPA:
            found.append((suspect.explains_away, kappa, name))
    if not found:
        return None
    explains_away, _, name = max(found)
    return Lookalike(name, explains_away)
