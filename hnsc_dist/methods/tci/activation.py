"""The paper's activation states, by an EM over each driver's targets, and the groups in which a state is common."""

import numpy as np
import pandas as pd

from hnsc_dist.contracts.privacy import LEAST_IN_MEAN
from hnsc_dist.engine import map_tasks, random_stream
from hnsc_dist.kernels import mixtures
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.settings import StrictModel
from hnsc_dist.stats.association import ranks, unit_columns
from hnsc_dist.stats.fdr import q_values

MIN_TARGETS = 3
MIN_ALTERED = 5
CONTROLS = 39
NOT_FITTED = f"not fitted: it needs {MIN_TARGETS} targets, and {LEAST_IN_MEAN} tumors with and without it"
_MOST_LEVELS = 6
_STATUS = {
    mixtures.CONVERGED: "",
    mixtures.NOT_CONVERGED: "the EM did not converge",
    mixtures.TOO_FEW: "a class fell under 3 tumors",
}


class StateModel(StrictModel):
    """The log odds of being active are the sum over genes of ``constant + linear z + squared z^2``."""

    genes: list[str]
    constant: list[float]
    linear: list[float]
    squared: list[float]

    def log_odds(self, z: pd.DataFrame) -> np.ndarray:
        values = z[self.genes].to_numpy(float)
        return np.asarray(sum(self.constant) + values @ self.linear + values**2 @ self.squared)


def agreement(log_odds: np.ndarray, altered: np.ndarray) -> np.ndarray:
    """Each model's AUC for telling altered from unaltered tumors."""
    carriers = altered.sum(axis=1)
    return ((ranks(log_odds.T).T * altered).sum(axis=1) - carriers * (carriers + 1) / 2) / (
        carriers * (altered.shape[1] - carriers)
    )


def _fit_driver(
    job: tuple[int, np.ndarray, np.ndarray, np.ndarray],
    by_gene: np.ndarray,
    unit: np.ndarray,
    clamp: bool,
    seed: int,
) -> tuple[np.ndarray, dict[str, object]]:
    number, genes, altered, others = job
    rng, size = random_stream(seed, "activation", number), len(genes)
    random_genes = np.array([rng.choice(others, size, replace=len(others) < size) for _ in range(CONTROLS)])
    # Targets were picked for going with the alteration, so a sham alteration gets to pick its own too.
    shams = rng.permuted(np.tile(altered, (CONTROLS, 1)), axis=1)
    sham_genes = np.argpartition(-np.abs(shams.astype(np.float32) @ unit), size - 1, axis=1)[:, :size]
    starts = np.vstack([np.tile(altered, (1 + CONTROLS, 1)), shams])
    log_odds, terms, status = mixtures.fit_states(by_gene, np.vstack([genes, random_genes, sham_genes]), starts, clamp)
    areas = agreement(log_odds, starts)
    controls = areas[1:].reshape(2, CONTROLS)
    p = float((1 + (controls >= areas[0]).sum(axis=1)).max() / (1 + CONTROLS))
    flag = _STATUS[status[0]] or ("no better than the controls" if p > 0.05 else "")
    row = {
        "targets_used": size,
        "agreement": areas[0],
        "random_targets": controls[0].mean(),
        "sham_alteration": controls[1].mean(),
        "p": p,
        "flag": flag,
    }
    return terms[0], row


def fit_activation(
    z: pd.DataFrame, altered: pd.DataFrame, targets: pd.DataFrame, settings: Settings, seed: int
) -> tuple[dict[str, StateModel], pd.DataFrame]:
    """A model for each driver that allows one, and a row of checks for every driver."""
    rows, jobs = {}, {}
    for number, (driver, carriers) in enumerate(altered.items()):
        genes = targets["target"][(targets["driver"] == driver) & targets["target"].isin(z.columns)]
        others = np.flatnonzero(~z.columns.isin(genes))
        rows[driver] = {"driver": driver, "altered": int(carriers.sum()), "targets_used": len(genes)}
        if min(len(genes), len(others)) < MIN_TARGETS or min(carriers.sum(), (~carriers).sum()) < LEAST_IN_MEAN:
            rows[driver]["flag"] = NOT_FITTED
        else:
            jobs[driver] = (number, z.columns.get_indexer(genes), carriers.to_numpy(), others)
    shared = (
        np.ascontiguousarray(z.to_numpy(np.float32).T),
        unit_columns(z.to_numpy(np.float32)),
        settings.clamp,
        seed,
    )
    models = {}
    for (driver, job), (terms, checks) in zip(
        jobs.items(), map_tasks(_fit_driver, list(jobs.values()), *shared, label="Activation"), strict=True
    ):
        rows[driver] |= checks
        models[driver] = StateModel(
            genes=z.columns[job[1][: terms.shape[1]]].tolist(),
            constant=terms[0].tolist(),
            linear=terms[1].tolist(),
            squared=terms[2].tolist(),
        )
    columns = ["driver", "altered", "targets_used", "agreement", "random_targets", "sham_alteration", "p", "flag"]
    return models, pd.DataFrame(list(rows.values()), columns=columns)


def active_without_alteration(active: pd.DataFrame, altered: pd.DataFrame, clinical: pd.DataFrame) -> pd.DataFrame:
    """Among the tumors in which a driver is unaltered, the clinical groups in which it is more often active."""
    levels = [
        pd.get_dummies(column).astype(float).where(column.notna(), axis=0).add_prefix(f"{name}: ")
        for name, column in clinical.items()
        if column.dtype == object and 2 <= column.nunique() <= _MOST_LEVELS
    ]
    columns = ["driver", "clinical_group", "unaltered", "active_in_group", "active_elsewhere", "p"]
    if not levels or active.columns.empty:
        return pd.DataFrame(columns=[*columns, "q"])
    from scipy.stats import hypergeom

    groups, unaltered = pd.concat(levels, axis=1).loc[active.index], ~altered[active.columns]
    known, inside, on = groups.notna().astype(float), groups.fillna(0), (active & unaltered).astype(float)
    total, members, hits, all_hits = (
        a.T.astype(float) @ b for a, b in ((unaltered, known), (unaltered, inside), (on, inside), (on, known))
    )
    counts = pd.DataFrame(
        {"total": total.stack(), "members": members.stack(), "hits": hits.stack(), "all_hits": all_hits.stack()}
    ).astype(int)
    counts = counts[(counts["members"] >= MIN_ALTERED) & (counts["members"] < counts["total"])]
    table = pd.DataFrame(
        {
            "unaltered": counts["members"],
            "active_in_group": counts["hits"] / counts["members"],
            "active_elsewhere": (counts["all_hits"] - counts["hits"]) / (counts["total"] - counts["members"]),
            "p": hypergeom.sf(counts["hits"] - 1, counts["total"], counts["all_hits"], counts["members"]),
        }
    )
    table = table.rename_axis(columns[:2]).reset_index()
    return table.assign(q=q_values(table["p"])).sort_values("p", kind="stable", ignore_index=True)
