"""What was found in the single cells, as tables and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
import xarray as xr

from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import ALPHA, counted, format_p
from hnsc_dist.errors import Skipped, Unsupported, listing
from hnsc_dist.frames import text_array
from hnsc_dist.methods.cells.atlas import Atlas
from hnsc_dist.methods.cells.clones import Clones
from hnsc_dist.methods.cells.conditions import ALL, GENE, Conditions
from hnsc_dist.methods.cells.contrast import MIN_CELLS
from hnsc_dist.methods.cells.profiles import Profiles
from hnsc_dist.methods.cells.settings import Settings

SETS_SHOWN = 10
_SETS_IN_WORDS = 4
_MOSTLY = 0.8


def _score_findings(atlas: Atlas, scores: pd.DataFrame) -> Iterator[Finding]:
    scores = scores[scores["cells"] >= MIN_CELLS]
    if scores["cell_type"].nunique() < 2:
        return
    means = scores.pivot(index="cell_type", columns="gene_set", values="score")
    clauses = []
    for name in atlas.sets.followed[:_SETS_IN_WORDS] or means.std().nlargest(_SETS_IN_WORDS).index:
        (first, highest), (second, next_highest) = means[name].nlargest(2).items()
        clauses.append(f"{name} is highest in {first} ({highest:.2f}; next is {second}, {next_highest:.2f})")
    yield Finding(f"By mean log expression, {'; '.join(clauses)}.")
    if len(own := atlas.correlations[atlas.correlations["gene_set"].isin(atlas.sets.followed[:1])]):
        best = own.iloc[0]
        yield Finding(
            f"Across cells, {best['gene_set']} goes most with {best['pathway']} (Spearman {best['rho']:.2f}, and "
            f"{best['rho_within_types']:.2f} within cell types; they share {counted(best['shared_genes'], 'gene')})."
        )


def _states_finding(atlas: Atlas) -> Finding:
    if isinstance(states := atlas.states, Skipped):
        return Finding(f"There are no cell states: {states}.")
    purity = states.overlap.groupby("state")["share"].max()
    return Finding(
        f"K-means on {counted(len(states.genes), 'gene')} of {states.gene_set} divides "
        f"{states.overlap['cells'].sum():,} cells into {counted(len(purity), 'state')}, of which "
        f"{(purity >= _MOSTLY).sum()} are at least {_MOSTLY:.0%} one cell type. Their number was set, not tested."
    )


def _trajectory_finding(atlas: Atlas) -> Finding:
    if isinstance(trajectory := atlas.trajectory, Skipped):
        return Finding(f"There is no trajectory: {trajectory}.")
    order = atlas.cells.groupby("cell_type")["pseudotime"].median().dropna().sort_values().index
    claim = f"From {trajectory.root}, pseudotime runs through {listing(order, 8)}."
    if len(rho := trajectory.scores["rho"].filter(atlas.sets.followed or trajectory.scores.index)):
        claim += f" {rho.abs().idxmax()} changes most along it (Spearman {rho[rho.abs().idxmax()]:.2f})."
    rho = trajectory.genes["rho"]
    claim += f" The genes that rise most are {listing(rho[rho > 0].index[:4]) or 'none'}."
    if trajectory.unreached:
        claim += f" {counted(trajectory.unreached, 'cell')} have no path to the root, and no pseudotime."
    return Finding(claim)


def _communication_finding(atlas: Atlas) -> Finding:
    if isinstance(pairs := atlas.communication, Skipped):
        return Finding(f"There are no ligand-receptor pairs: {pairs}.")
    specific = pairs[pairs["p"] <= ALPHA]
    marked = specific[specific["gene_sets"] != ""]
    claim = f"{len(specific):,} of {len(pairs):,} ligand-receptor signals between cell types beat shuffled cells"
    claim += f" (p <= {ALPHA}, uncorrected)."
    if len(between := marked[marked["source"] != marked["target"]]):
        best = between.iloc[0]
        claim += (
            f" {len(marked):,} involve a gene of the sets followed; the strongest between types is "
            f"{best['ligand']} from {best['source']} to {best['receptor']} on {best['target']} ({best['gene_sets']})."
        )
    return Finding(claim)


def _clones_finding(clones: Clones) -> Finding:
    samples = clones.samples
    return Finding(
        f"{samples['cells'].sum():,} T cells of {counted(len(samples), 'sample')} form {samples['clones'].sum():,} "
        f"clones; the largest has {counted(samples['largest'].max(), 'cell')}. In the median sample "
        f"{samples['share_expanded'].median():.0%} of the cells share their receptor with another, and Hill's "
        f"diversity of order 1 is {samples['hill_1'].median():,.0f}."
    )


def _conditions_finding(conditions: Conditions, fdr: float) -> Finding:
    tests = conditions.tests
    found, best = tests[tests["q"] <= fdr], tests.iloc[0]
    compared = " and ".join(
        f"{contrast.condition} with the rest ({len(contrast.patients)} patients{', paired' * contrast.paired})"
        for contrast in conditions.contrasts
    )
    claim = (
        f"Comparing {compared}, {len(found) or 'none'} of {counted(len(tests), 'measure')} differ (q <= {fdr}). The "
        f"{'strongest' if len(found) else 'nearest'} is {best['feature']} in {best['cell_type']}, "
        f"{'higher' if best['mean'] > best['other_mean'] else 'lower'} in {best['condition']} (corrected p = "
        f"{format_p(best['q'])})."
    )
    if tests["q_paper"].notna().any():
        claim += f" Taking each cell for a patient, as the paper does, would give {(tests['q_paper'] <= fdr).sum():,}."
    claim += "".join(f" Not compared: {reason}." for reason in conditions.not_compared)
    return Finding(claim, best["q"], tests["q_paper"].min())


def _profile_tables(profiles: Profiles, group: str, prefix: str) -> dict[str, pd.DataFrame]:
    tables = {"markers": profiles.markers, "regulons": profiles.regulons}
    return {
        prefix + name: table.rename(columns={"group": group})
        for name, table in tables.items()
        if not isinstance(table, Skipped)
    }


@dataclass(frozen=True, repr=False)
class CellsResult(Result):
    method = "cells"

    settings: Settings
    quality: pd.DataFrame | None
    """Of every cell that was given."""
    atlas: Atlas | None
    """None for receptors without expression."""
    clones: Clones | None
    conditions: Conditions | Skipped
    left_out: pd.DataFrame

    @property
    def _expressed(self) -> Atlas:
        if self.atlas is None:
            raise Unsupported("These cells came without expression.")
        return self.atlas

    @property
    def scores(self) -> pd.DataFrame:
        """Each gene set's mean in each cell type."""
        return self._expressed.scores.by(self._expressed.cells[["cell_type"]])

    @property
    def cell_scores(self) -> pd.DataFrame:
        """Cell by gene set."""
        return self._expressed.scores.score.set_axis(self._expressed.cells["cell"])

    @property
    def cells(self) -> pd.DataFrame:
        """Each cell that was kept, with its labels and its scores in the first sets that were followed."""
        atlas = self._expressed
        return atlas.cells.join(atlas.scores.score[atlas.sets.followed[:SETS_SHOWN]].add_suffix(" score"))

    def _cells_finding(self, atlas: Atlas, quality: pd.DataFrame) -> Finding:
        types = atlas.cells["cell_type"].value_counts()
        source = "as labeled" if atlas.clusters is None else f"by the markers of {len(atlas.clusters)} clusters"
        return Finding(
            f"{len(atlas.cells):,} of {len(quality):,} cells pass quality control. They are of "
            f"{counted(len(types), 'type')}, {source}: {listing((f'{name} {n:,}' for name, n in types.items()), 8)}."
        )

    @property
    def findings(self) -> list[Finding]:
        findings = []
        if (atlas := self.atlas) and self.quality is not None:
            findings += [self._cells_finding(atlas, self.quality), *_score_findings(atlas, self.scores)]
            findings += [_states_finding(atlas), _trajectory_finding(atlas), _communication_finding(atlas)]
        if self.clones:
            findings.append(_clones_finding(self.clones))
        if isinstance(self.conditions, Skipped):
            return [*findings, Finding(f"No conditions were compared: {self.conditions}.")]
        return [*findings, _conditions_finding(self.conditions, self.settings.fdr)]

    def _expression_tables(self, atlas: Atlas, quality: pd.DataFrame) -> dict[str, pd.DataFrame]:
        labels = atlas.cells[["patient", "condition", "cell_type"]]
        labels = labels if (labels["condition"] != "").any() else labels.drop(columns="condition")
        by_patient = pd.concat([atlas.scores.by(labels.assign(cell_type=ALL)), atlas.scores.by(labels)])
        outcomes = quality.assign(outcome=quality["left_out"].replace("", "kept")).groupby(["sample", "outcome"])
        tables = {
            "scores": self.scores,
            "patient_scores": by_patient,
            "correlations": atlas.correlations,
            "coverage": atlas.sets.coverage,
            "cells": self.cells,
            "quality": outcomes["genes"].agg(cells="size", median_genes="median").reset_index(),
            "clusters": atlas.clusters,
            **_profile_tables(atlas.types, "cell_type", "type_"),
            "communication": atlas.communication,
            "state_communication": atlas.state_communication,
        }
        if atlas.states and atlas.state_profiles:
            tables |= {"states": atlas.states.overlap, "state_scores": atlas.scores.by(atlas.cells[["state"]])}
            tables |= _profile_tables(atlas.state_profiles, "state", "state_")
        if trajectory := atlas.trajectory:
            tables["trajectory_genes"] = trajectory.genes.reset_index()
            tables["trajectory_scores"] = trajectory.scores.reset_index()
        return {name: table for name, table in tables.items() if isinstance(table, pd.DataFrame)}

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = self._expression_tables(self.atlas, self.quality) if self.atlas and self.quality is not None else {}
        if clones := self.clones:
            tables |= {"clones": clones.samples, "clone_sizes": clones.sizes}
            tables |= {"clone_groups": clones.groups} if len(clones.groups) else {}
        if self.conditions:
            tests = self.conditions.tests
            tables |= {"conditions": tests[tests["kind"] != GENE], "condition_genes": tests[tests["kind"] == GENE]}
        return {name: table.reset_index(drop=True) for name, table in tables.items()} | {"left_out": self.left_out}

    def arrays(self) -> dict[str, xr.Dataset]:
        if self.atlas is None or not self.atlas.sets.members:
            return {}
        scores = {name: (("cell", "gene_set"), table.to_numpy()) for name, table in vars(self.atlas.scores).items()}
        names = {"cell": text_array(self.atlas.cells["cell"]), "gene_set": text_array(list(self.atlas.sets.members))}
        return {"cell_scores": xr.Dataset(scores, names)}
