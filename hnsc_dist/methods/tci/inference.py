"""Priors, global drivers and each tumor's posteriors."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from hnsc_dist.engine import batches, map_tasks
from hnsc_dist.errors import Unsupported, UserError, listing
from hnsc_dist.kernels import tci as kernels
from hnsc_dist.kernels.tci import LANES, Sgas
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.stats.inputs import Table, as_frame

TUMOR_A0 = 0.1
POPULATION_A0 = 0.01
_DEGS_A_TASK = 8 * LANES
# Counts are 16-bit, and an SGA's number shares a float with its weight.
MAX_TUMORS = 65_535
MAX_SGAS = 262_143


class Edges(NamedTuple):
    """The top cause of each DEG in each tumor that has it. A cause is an SGA's column, or -1 for A0."""

    tumor: np.ndarray
    deg: np.ndarray
    cause: np.ndarray
    posterior: np.ndarray

    @staticmethod
    def join(parts: "list[Edges]") -> "Edges":
        return Edges(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, kept: np.ndarray) -> "Edges":
        return Edges(*(field[kept] for field in self))


def weight_multipliers(names: pd.Index, gene_weights: Mapping[str, float]) -> np.ndarray:
    multipliers = pd.Series(dict(gene_weights), dtype=float).reindex(names).fillna(1.0).to_numpy()
    if (multipliers < 0).any():
        raise UserError(f"gene_weights must not be negative: {listing(names[multipliers < 0])}.")
    return multipliers


def prepare(altered: sparse.csc_array, *, filter_a0: bool, multipliers: np.ndarray | float = 1.0) -> Sgas:
    """An SGA's prior weight is the sum over its carriers of 1 / (1 + that tumor's number of SGAs)."""
    tumors, candidates = altered.shape
    if tumors > MAX_TUMORS or candidates > MAX_SGAS:
        raise Unsupported(
            f"TCI takes up to {MAX_TUMORS:,} tumors and {MAX_SGAS:,} SGAs, not {tumors:,} and {candidates:,}."
        )
    by_tumor = altered.tocsr()
    weight = multipliers * (altered.T @ (1 / (1 + np.diff(by_tumor.indptr))))
    in_tumor = by_tumor @ weight
    with np.errstate(divide="ignore"):
        return Sgas(
            carrier_start=altered.indptr.astype(np.int64),
            carriers=altered.indices.astype(np.uint16),
            altered_start=by_tumor.indptr.astype(np.int64),
            altered=by_tumor.indices.astype(np.uint32),
            log_weight=np.log(weight),
            population_a0=float(np.log(POPULATION_A0 / (1 - POPULATION_A0) * weight.sum())),
            tumor_a0=np.where(in_tumor > 0, TUMOR_A0 / (1 - TUMOR_A0) * in_tumor, 1.0),
            log_factorial=special.gammaln(np.arange(tumors + 3) + 1.0),
            filter_a0=filter_a0,
        )


class Distinct(NamedTuple):
    """SGAs of the same tumors and weight score alike, and in a small cohort most have such a twin.

    A tumor lists a twin as its first, so each still counts in the posterior, and the first wins as in any tie.
    """

    sgas: Sgas
    first: np.ndarray
    """The column of each distinct SGA."""
    place: np.ndarray
    """Each column's place among the distinct ones."""

    @staticmethod
    def of(sgas: Sgas) -> "Distinct":
        carriers, seen = np.split(sgas.carriers, sgas.carrier_start[1:-1]), dict[tuple[bytes, float], int]()
        keys = zip((tumors.tobytes() for tumors in carriers), sgas.log_weight.tolist(), strict=True)
        place = np.array([seen.setdefault(key, len(seen)) for key in keys], np.uint32)
        first = np.unique(place, return_index=True)[1].astype(np.int32)
        distinct = sgas._replace(
            carrier_start=np.append(0, np.diff(sgas.carrier_start)[first].cumsum()),
            carriers=np.concatenate([carriers[column] for column in first]),
            altered=place[sgas.altered],
            log_weight=sgas.log_weight[first],
        )
        return Distinct(distinct, first, place)


def counted_blocks(sgas: Sgas, deg: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray, np.ndarray]]:
    """For each block of DEGs: its columns, its events, each DEG's tumors, and each SGA's share of those."""
    block = np.zeros((len(deg), LANES), np.uint8)
    both = np.empty((len(sgas.log_weight), LANES), np.uint16)
    for columns in batches(deg.shape[1], LANES):
        width = columns.stop - columns.start
        block[:, :width] = deg[:, columns]
        kernels.count_both(sgas, block, both)
        yield columns, block, block.sum(axis=0, dtype=np.uint16)[:width].astype(np.int64), both


def attribute(distinct: Distinct, deg: np.ndarray, first_deg: int = 0) -> Edges:
    sgas, column = distinct.sgas, np.append(distinct.first, np.int32(kernels.A0))
    scores = np.empty((LANES, len(sgas.log_weight)))
    parts = []
    for columns, block, hits, both in counted_blocks(sgas, deg):
        kernels.edge_scores(sgas, block, both, hits, kernels.global_drivers(sgas, both, hits), scores)
        tumor, cause, posterior = kernels.top_causes(sgas, block, hits, scores)
        degs = np.repeat(np.arange(columns.start, columns.stop, dtype=np.int32) + first_deg, hits)
        parts.append(Edges(tumor, degs, column[cause], posterior))
    return Edges.join(parts)


def _attribute_columns(columns: slice, distinct: Distinct, deg: np.ndarray) -> Edges:
    return attribute(distinct, deg[:, columns], columns.start)


def attribute_all(distinct: Distinct, deg: np.ndarray) -> Edges:
    blocks = batches(deg.shape[1], _DEGS_A_TASK)
    return Edges.join(list(map_tasks(_attribute_columns, blocks, distinct, deg, label="TCI posteriors")))


def _events(frame: pd.DataFrame, name: str) -> np.ndarray:
    if frame.empty:
        raise UserError(f"{name} has no rows or no columns. Give tumors in rows and genes in columns.")
    values = frame.to_numpy()
    events = values == 1
    if np.count_nonzero(values) != np.count_nonzero(events):
        raise UserError(f"{name} must hold only 0 and 1. Fill or drop missing values first.")
    if not frame.index.is_unique:
        raise UserError(f"{name} lists a tumor twice: {listing(frame.index[frame.index.duplicated()])}.")
    return events


def sparse_events(events: np.ndarray) -> sparse.csc_array:
    """From a dense boolean matrix. Scanning in memory order is several times faster than SciPy's conversion."""
    if events.flags.f_contiguous and not events.flags.c_contiguous:
        return sparse_events(events.T).T.tocsc()
    cells = np.divmod(np.flatnonzero(events), events.shape[1])
    return sparse.csc_array((np.ones(len(cells[0]), bool), cells), shape=events.shape)


def infer(
    sga: Table,
    deg: Table,
    *,
    protocol: Literal["default", "paper"] = "default",
    gene_weights: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """The most probable cause of each DEG in each tumor, among that tumor's SGAs and the non-specific cause A0.

    Parameters
    ----------
    sga, deg
        Matrices of 0 and 1 for the same tumors, which are matched by their labels.
    protocol
        With ``"paper"``, as in the authors' program, A0 cannot cause a DEG seen in half of the tumors or fewer.
    gene_weights
        Multipliers on SGAs' prior weights. Without them the prior follows frequency, which favors long genes.

    Returns
    -------
    Columns `tumor`, `deg`, `cause` and `posterior`, in order of DEG and then of tumor.

    Examples
    --------
    >>> sga = pd.DataFrame({"TP53": [1] * 10 + [0] * 10, "TTN": [1, 0] * 10})
    >>> hd.tci.infer(sga, pd.DataFrame({"MDM2": sga["TP53"]}))["cause"].unique().tolist()
    ['TP53']
    """
    settings = Settings.parse({"protocol": protocol, "gene_weights": gene_weights or {}}, where="tci.infer")
    sga, deg = as_frame(sga, "sga"), as_frame(deg, "deg")
    altered, changed = _events(sga, "sga"), _events(deg, "deg")
    if len(unmatched := sga.index.symmetric_difference(deg.index)):
        raise UserError(f"sga and deg must have the same tumors in rows; only one has {listing(unmatched)}.")
    if not sga.index.equals(deg.index):
        changed = changed[deg.index.get_indexer(sga.index)]
    multipliers = weight_multipliers(sga.columns, settings.gene_weights)
    sgas = prepare(sparse_events(altered), filter_a0=settings.filter_a0, multipliers=multipliers)
    edges = attribute_all(Distinct.of(sgas), changed)
    columns = {
        "tumor": sga.index.to_numpy()[edges.tumor],
        "deg": deg.columns.to_numpy()[edges.deg],
        "cause": np.array([*sga.columns, "A0"], dtype=object)[edges.cause],
        "posterior": edges.posterior,
    }
    return pd.DataFrame(
        {name: pd.Series(values, dtype=values.dtype, copy=False) for name, values in columns.items()}, copy=False
    )
