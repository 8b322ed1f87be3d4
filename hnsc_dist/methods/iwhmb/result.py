"""What IWHMB found in one cohort, as tables and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.annotation.describe import Description
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import ALPHA, corrected_sentence, counted, explained_groups, format_p, groups_sentence
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import Skipped, listing
from hnsc_dist.methods.iwhmb.associations import HPV
from hnsc_dist.methods.iwhmb.burden import Burden
from hnsc_dist.methods.iwhmb.dependency import Dependency
from hnsc_dist.methods.iwhmb.programs import Programs
from hnsc_dist.methods.iwhmb.related import CONFIRMING_R, Related
from hnsc_dist.methods.iwhmb.response import Responses
from hnsc_dist.methods.iwhmb.settings import Settings
from hnsc_dist.methods.iwhmb.total_burden import TotalBurden
from hnsc_dist.stats.subtypes import Subtypes

FEW_GENES = 3
_STILL_FOLLOWS = 0.3


@dataclass(frozen=True, repr=False)
class IwhmbResult(Result):
    method = "iwhmb"

    settings: Settings
    burden: Burden
    weighting: str
    on_panels: int
    """How many tumors were sequenced on a gene panel."""
    counts: pd.DataFrame
    clinical: pd.DataFrame
    associations: pd.DataFrame
    subtypes: Subtypes | Skipped
    endpoint: str
    p_best_k: float
    """The smallest survival p-value over all k, by which the paper chooses k."""
    description: Description | None
    tumor_scores: pd.DataFrame
    related: Related | Skipped
    programs: Programs | Skipped
    dependency: Dependency | Skipped
    responses: Responses
    total_burden: TotalBurden
    notes: list[str]
    left_out: pd.DataFrame

    @property
    def scores(self) -> pd.DataFrame:
        """Patient by gene set."""
        return self.burden.iwhmb

    @property
    def community_genes(self) -> dict[str, list[str]]:
        """Each community's genes, by its name. That from which the walk started comes first."""
        if isinstance(self.programs, Skipped):
            return {}
        genes = {name: members.tolist() for name, members in self.programs.communities.by_name.items()}
        first = f"community {self.programs.bridges.community if self.programs.bridges else 1}"
        return {first: genes[first]} | genes

    @property
    def patients(self) -> pd.DataFrame:
        table = self.counts.assign(few_mutations=self.counts["genes_in_sets"] < FEW_GENES)
        found = self.subtypes
        table = table.assign(group=found.groups if found else "", stable=bool(found and found.stable))
        return table[["group", *table.columns.drop("group")]].rename_axis("patient").reset_index()

    def _mutation_count_sentence(self) -> str:
        """IWHMB is meant to follow the mutation count less than the raw burden does. Say whether it did."""
        counts = self.counts["variants"].rank()
        if counts.nunique() < 2:
            return ""
        with np.errstate(all="ignore"):
            raw, scored = (table.rank().corrwith(counts).abs().median() for table in (self.burden.whmb, self.scores))
        if pd.isna(raw) or pd.isna(scored):
            return ""
        figures = f"correlation {scored:.2f}, against {raw:.2f} for the raw burden"
        if scored >= raw:
            return f" The scores fail to remove the effect of mutation count ({figures}): read them as burden."
        if scored >= _STILL_FOLLOWS:
            return f" The scores still follow mutation count ({figures})."
        return f" The scores depend little on a tumor's number of mutations ({figures})."

    def _scores_finding(self) -> Finding:
        claim = (
            f"{counted(len(self.scores), 'tumor')} are scored on {self.scores.shape[1]} gene sets, {self.weighting}."
        )
        if self.on_panels:
            claim += f" In the {self.on_panels:,} that were sequenced on gene panels, only assayed genes count."
        if len(self.burden.unscored):
            claim += f" The panels hold too few genes of {counted(len(self.burden.unscored), 'further set')}."
        claim += self._mutation_count_sentence()
        if few := int(self.patients["few_mutations"].sum()):
            claim += f" In {counted(few, 'tumor')} the scores rest on fewer than {FEW_GENES} mutated genes."
        return Finding(claim)

    def survival_findings(self) -> Iterator[Finding]:
        """Subtypes, sets and modules are three tries at one outcome, and their p-values are corrected for that."""
        scored, title = {"gene set": self.associations}, endpoint_title(self.endpoint)
        if isinstance(self.programs, Programs):
            scored["community"] = self.programs.associations
        of_survival = {noun: table[table["variable"] == title] for noun, table in scored.items()}
        tests = {noun: table for noun, table in of_survival.items() if len(table)}
        tries = len(tests) + 1
        if isinstance(self.subtypes, Skipped):
            yield Finding(f"There are no subtypes: {self.subtypes}.")
        else:
            p = float(np.minimum(self.subtypes.p * tries, 1))
            claim = groups_sentence(self.subtypes, "pathway mutation burden") + corrected_sentence(p)
            claim += explained_groups(self.description.explanation) if self.description and p <= ALPHA else ""
            yield Finding(claim, p, self.p_best_k)
        for noun, table in tests.items():
            p = min(table["q"].min() * tries, 1)
            names = listing(table["score"][table["q"] * tries <= ALPHA])
            claim = f"{title.capitalize()} goes with {names}" if names else f"No {noun}'s score goes with {title}"
            yield Finding(f"{claim} (corrected p = {format_p(p)}).", p, table["p_paper"].min())

    def _hpv_findings(self) -> Iterator[Finding]:
        if len(tests := self.associations[self.associations["variable"] == HPV]):
            found = tests[tests["q"] <= self.settings.fdr]
            higher = found[found["t"] > 0].sort_values("t", ascending=False)["score"]
            claim = f"HPV status goes with {counted(len(found), 'gene set')} (q <= {self.settings.fdr})."
            yield Finding(claim + (f" Higher in HPV-negative tumors: {listing(higher)}." if len(higher) else ""))

    def _related_findings(self) -> Iterator[Finding]:
        if isinstance(self.related, Skipped):
            yield Finding(f"There are no related genes, communities or bridge genes: {self.related}.")
            return
        genes, which = self.related.genes, "These are the related genes."
        if not self.settings.held_out:
            which = f"The related genes are the {genes['by_paper'].sum():,} that pass the paper's in-sample cut."
        yield Finding(
            f"The expression of {int((genes['q'] <= self.settings.fdr).sum()):,} of {len(genes):,} genes follows which "
            f"pathways are mutated (held out, q <= {self.settings.fdr}). {which}",
            genes["q"].min(),
        )
        if evidence := self.related.confirmation:
            yield Finding(
                f"In {self.settings.confirm_in}, the frozen models reach r > {CONFIRMING_R} for "
                f"{evidence['passed']:.0%} of {evidence['tested']:,} genes, against {evidence['by_chance']:.0%} by "
                f"chance (p = {format_p(evidence['p'])})."
            )
        if isinstance(self.programs, Programs):
            yield from self.programs.findings(self.settings, endpoint_title(self.endpoint))
        else:
            yield Finding(f"There are no communities or bridge genes: {self.programs}.")

    def _response_findings(self) -> Iterator[Finding]:
        summary = self.responses.summary
        for row in summary.itertuples():
            p = min(row.p * len(summary), 1)
            verdict = "better" if p <= ALPHA else "no better"
            yield Finding(
                f"By their {row.layer}, the bridge genes predict response {verdict} than random genes: a mean "
                f"held-out AUC of {row.bridge_genes:.2f} in {counted(row.cohorts, 'cohort')}, against "
                f"{row.random_sets:.2f}.",
                p,
            )

    @property
    def findings(self) -> list[Finding]:
        needed = self.dependency.findings(self.settings.fdr) if self.dependency else ()
        parts = (
            self._hpv_findings(),
            self.survival_findings(),
            self._related_findings(),
            needed,
            self._response_findings(),
            self.total_burden.findings(),
        )
        return [self._scores_finding(), *(finding for part in parts for finding in part), *map(Finding, self.notes)]

    def tables(self) -> dict[str, pd.DataFrame]:
        by_patient = {"scores": self.scores, "whmb": self.burden.whmb, "tumor_scores": self.tumor_scores}
        tables = {name: rows.rename_axis("patient").reset_index() for name, rows in by_patient.items() if rows.size}
        tables |= {"patients": self.patients, "weights": self.burden.weights, "associations": self.associations}
        if isinstance(self.subtypes, Subtypes) and self.description:
            tables |= {"stability": self.subtypes.evidence, **self.description.tables()}
        if isinstance(self.related, Related):
            tables["related_genes"] = self.related.genes.sort_values("r", ascending=False, kind="stable").reset_index()
        if isinstance(self.programs, Programs):
            tables |= self.programs.tables()
        if self.dependency:
            tables["dependency"] = self.dependency.genes
            tables |= {"dependency_sets": self.dependency.sets} if len(self.dependency.sets) else {}
        if len(self.responses.table):
            tables["response"] = self.responses.table
        return tables | self.total_burden.tables() | {"left_out": self.left_out}

    def arrays(self) -> dict[str, xr.Dataset]:
        arrays = {} if isinstance(self.subtypes, Skipped) else {"consensus": self.subtypes.stored}
        if isinstance(self.related, Related):
            arrays["svr"] = xr.DataArray(self.related.coef.astype("float32"), dims=("gene", "set")).to_dataset(
                name="coef"
            )
        return arrays
