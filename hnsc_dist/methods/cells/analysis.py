"""From a study's single cells, or an AnnData, to the result."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from threading import Lock
from typing import Any, ParamSpec, Protocol, cast

import numpy as np
import pandas as pd
from pydantic import Field, InstanceOf

from hnsc_dist.contracts.options import RunOptions, show_keywords
from hnsc_dist.contracts.result import Result
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.single_cell import SingleCells, given_single_cells, stored_single_cells
from hnsc_dist.engine import one_blas_thread, random_stream
from hnsc_dist.errors import Skipped, Unsupported, UserError, attempt, listing
from hnsc_dist.methods.cells.atlas import Atlas, chart
from hnsc_dist.methods.cells.clones import find_clones
from hnsc_dist.methods.cells.conditions import Conditions, compare_conditions
from hnsc_dist.methods.cells.expression import Expression, quality_control
from hnsc_dist.methods.cells.result import CellsResult
from hnsc_dist.methods.cells.scores import MeasuredSets
from hnsc_dist.methods.cells.settings import GeneSets, Settings
from hnsc_dist.settings import StrictModel

LIBRARIES = ("scanpy", "liana", "decoupler")
P = ParamSpec("P")
_importing = Lock()


class Reading(StrictModel):
    """The keys of a study's `single_cell`, for cells that come without a study."""

    cell_type: str | None = Field(default=None, description="the column of types; without it, they are found")
    patient: str | None = Field(default=None, description="the column of patients; by default each sample is one")
    sample: str | None = Field(default=None, description="the column of samples")
    condition: str | None = Field(default=None, description="the column of conditions to compare")
    scale: str | None = Field(default=None, description="counts, linear or log; by default the values tell")
    layer: str | None = Field(default=None, description="the layer to read, or 'raw'; by default X")
    annotations: Any = Field(default=None, description="a file with further columns, by barcode or by sample")
    tcr: Any = Field(default=None, description="files of 10x contigs or AIRR tables, or such files by sample")
    orthologs: Any = Field(default=None, description="a file with the columns 'mouse' and 'human', for mouse cells")
    markers: Any = Field(default=None, description="a GMT file of marker sets, to name the clusters")
    ligand_receptors: Any = Field(default=None, description="a file of pairs, in place of the `resource`")


class Options(RunOptions, Settings, Reading):
    pathways: GeneSets | None = Field(default=None, description="sets to compare with; by default the study's")
    regulons: pd.DataFrame | None = Field(
        default=None, description="regulators, then targets, and perhaps a `weight`; by default the study's"
    )
    iwhmb: InstanceOf[Result] | None = Field(default=None, description="IWHMB's result, whose communities are followed")


def _import_libraries() -> None:
    if missing := [name for name in LIBRARIES if not find_spec(name)]:
        raise Unsupported(f"Single cells need {listing(missing)}. Install them with: pip install 'hnsc-dist[cells]'")
    # They import in circles, which two threads cannot do at once.
    with _importing:
        for name in LIBRARIES:
            import_module(name)


def _of_study(cohort: Cohort, options: Options) -> SingleCells:
    if given := options.only(Reading).model_dump(exclude_none=True):
        raise UserError(f"A cube's cells have been read already. Give {listing(given)} under 'single_cell' instead.")
    cells = stored_single_cells(cohort.cube)
    if cells is None:
        raise Unsupported("The study has no 'single_cell'.")
    if cells.cancer not in ("", *cohort.cancers):
        raise Unsupported(f"The study's single cells are of {cells.cancer}.")
    return cells


def _gene_sets(cohort: Cohort | None, options: Options, expression: Expression) -> MeasuredSets:
    communities = getattr(options.iwhmb, "community_genes", {})
    pathways = options.pathways
    if pathways is None and cohort is not None and (table := cohort.knowledge("pathways")) is not None:
        pathways = table.groupby("set", sort=False)["gene"].agg(list).to_dict()
    return MeasuredSets.of((options.gene_sets or {}) | communities, pathways or {}, expression)


def _regulons(cohort: Cohort | None, given: pd.DataFrame | None) -> pd.DataFrame | None:
    """`source`, `target` and `weight`, which is -1 for a repressor's target."""
    if given is not None:
        return given.iloc[:, :2].set_axis(["source", "target"], axis=1).assign(weight=given.get("weight", 1.0))
    if cohort is None or (edges := cohort.knowledge("regulons")) is None:
        return None
    repressed = cohort.knowledge("repressions")
    represses = repressed is not None and pd.MultiIndex.from_frame(edges).isin(pd.MultiIndex.from_frame(repressed))
    return _regulons(None, edges.assign(weight=np.where(represses, -1.0, 1.0)))


def _receptors(given: SingleCells, expression: Expression | None, atlas: Atlas | None) -> pd.DataFrame | None:
    """With the type and state of each one's cell, if that passed quality control."""
    if (receptors := given.tables.get("receptors")) is None:
        return None
    if expression is None or atlas is None:
        return receptors.assign(state="")
    labels = atlas.cells[["cell_type", "state"]].set_axis(np.flatnonzero(expression.kept))
    return receptors.assign(**labels.reindex(receptors["row"], fill_value="").set_axis(receptors.index))


def _left_out(
    given: SingleCells, expression: Expression | None, conditions: Conditions | Skipped, ledger: pd.DataFrame | None
) -> pd.DataFrame:
    entries = []
    if expression:
        failed = ~expression.kept
        entries.append(("cell", given.cells["cell"][failed], expression.quality["left_out"][failed]))
        entries.append(("gene", expression.genes[expression.overall.share == 0], "no cell shows it"))
    if conditions:
        unknown = (given.cells[["patient", "condition"]] == "").any(axis=1)
        entries.append(("cell", given.cells["cell"][unknown], "no patient or condition, so not in their comparison"))
        for contrast in conditions.contrasts:
            where = "on one side only" if contrast.paired else "on both sides"
            entries.append(("patient", contrast.left_out, f"{where}, so not in the test of {contrast.condition}"))
    if ledger is not None:
        lost = ledger[ledger["action"].isin(["dropped", "kept"])]
        entries.append((lost["kind"], lost["name"], lost["reason"]))
    tables = [pd.DataFrame({"kind": kind, "name": name, "cancer": "", "reason": why}) for kind, name, why in entries]
    return pd.concat([pd.DataFrame(columns=["kind", "name", "cancer", "reason"]), *tables], ignore_index=True)


class _Run(Protocol[P]):
    def __call__(self, data: Any, *args: P.args, **kwargs: P.kwargs) -> CellsResult: ...


def _takes(options: Callable[P, Options]) -> Callable[[Callable[[Any, Options], CellsResult]], _Run[P]]:
    """As `contracts.options.takes`, for a first argument that need not be a cohort."""

    def decorate(analysis: Callable[[Any, Options], CellsResult]) -> _Run[P]:
        @wraps(analysis)
        @one_blas_thread
        def public(data: Any, **given: Any) -> CellsResult:
            return analysis(data, Options.parse(given, where="The cells settings"))

        show_keywords(public, analysis, Options)
        return cast(_Run[P], public)

    return decorate


@_takes(Options)
def run(data: Any, options: Options) -> CellsResult:
    """Follow gene sets through single cells: types, states, a trajectory, signals, regulons, clones and conditions.

    It needs the extra `cells`.

    Parameters
    ----------
    data
        An AnnData, which is not changed; the path of a ``.h5ad``, a 10x ``.h5`` or a 10x folder; a cohort whose study
        has `single_cell`; or None, with `tcr` alone.

    Returns
    -------
    CellsResult
        With `scores` by cell type, and `cells` with each one's type, state and pseudotime. `tables()` has the rest.

    Examples
    --------
    >>> _ = hd.simulate("with_cells", tumors=40, genes=400, cells=200)
    >>> sets = {"first genes": ["GENE001", "GENE002", "GENE003"]}
    >>> result = hd.cells.run("with_cells/cells.h5ad", gene_sets=sets, cell_type="cell_type")
    >>> list(result.scores)
    ['gene_set', 'cell_type', 'score', 'above_background', 'cells']
    """
    settings, seed = options.only(Settings), options.seed
    cohort, ledger = data if isinstance(data, Cohort) else None, None
    if cohort is None:
        given, ledger = given_single_cells(data, options.only(Reading).model_dump())
    else:
        given = _of_study(cohort, options)
    expression = atlas = None
    if len(given.cells):
        _import_libraries()
        expression = quality_control(given, settings)
        sets = _gene_sets(cohort, options, expression)
        atlas = chart(expression, sets, _regulons(cohort, options.regulons), settings, seed)
    receptors = _receptors(given, expression, atlas)
    conditions = attempt(compare_conditions, expression, atlas, receptors, seed)
    return CellsResult(
        settings=settings,
        quality=expression.quality.join(given.cells["sample"]) if expression else None,
        atlas=atlas,
        clones=None if receptors is None else find_clones(receptors, random_stream(seed, "cells clones")),
        conditions=conditions,
        left_out=_left_out(given, expression, conditions, ledger),
    )
