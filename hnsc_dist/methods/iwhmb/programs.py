"""All that follows from the related genes, as tables and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from hnsc_dist.annotation.treated import THIS_COHORT
from hnsc_dist.contracts.result import Finding
from hnsc_dist.contracts.wording import counted
from hnsc_dist.errors import Skipped, listing
from hnsc_dist.methods.iwhmb.bridges import Bridges
from hnsc_dist.methods.iwhmb.communities import Communities
from hnsc_dist.methods.iwhmb.pathway_networks import SUPPORTED
from hnsc_dist.methods.iwhmb.settings import Settings

BRIDGE_GENES = "bridge genes"


@dataclass(frozen=True)
class Programs:
    communities: Communities
    associations: pd.DataFrame
    enrichment: pd.DataFrame
    """Of each community, and of the bridge genes."""
    preservation: pd.DataFrame | Skipped
    bridges: Bridges | Skipped
    networks: pd.DataFrame | Skipped
    bridge_survival: pd.DataFrame | Skipped

    def _preservation_findings(self, fdr: float) -> Iterator[Finding]:
        if isinstance(self.preservation, Skipped):
            return
        elsewhere = self.preservation[self.preservation["cohort"] != THIS_COHORT]
        clauses = (
            f"community {number} in {(rows['q'] <= fdr).sum()} of {len(rows)} "
            f"(stability {rows['stability'].median():.2f})"
            for number, rows in elsewhere.groupby("community")
        )
        yield Finding(
            f"In other cohorts, a community's genes go together more than random genes do (q <= {fdr}) for "
            f"{listing(clauses, 10)}. Stability is the correlation of the genes' correlations there with those here."
        )

    def _bridge_findings(self, fdr: float, endpoint: str) -> Iterator[Finding]:
        if not isinstance(self.networks, Skipped):
            pathways, edges = self.networks["pathway"].unique(), self.networks[self.networks["support"] >= SUPPORTED]
            pairs = len(edges.drop_duplicates(["gene_a", "gene_b"]))
            yield Finding(
                f"Within {counted(len(pathways), 'pathway')} rich in bridge genes ({listing(pathways, 2)}), "
                f"{counted(pairs, 'pair')} of them are linked in at least {SUPPORTED:.0%} of resampled Bayesian "
                "networks. A link is a shared pattern of expression, not a cause."
            )
        if not isinstance(fits := self.bridge_survival, Skipped):
            found = fits[fits["q"] <= fdr]
            named = (
                f"{row.gene} by {row.layer.replace('_', ' ')} ({row.hazard_ratio:.2f})" for row in found.itertuples()
            )
            yield Finding(
                f"Of {counted(len(fits), 'Cox model')} of one bridge gene in one layer, {len(found) or 'none'} "
                f"{'goes' if len(found) == 1 else 'go'} with {endpoint} (q <= {fdr})."
                + (f" Hazard ratios: {listing(named, 4)}." if len(found) else "")
            )

    def findings(self, settings: Settings, endpoint: str) -> Iterator[Finding]:
        sizes = self.communities.genes["community"].value_counts()
        yield Finding(
            f"The related genes form {counted(len(sizes), 'community', 'communities')} of interacting genes "
            f"({listing(sizes, 10)} genes)."
        )
        yield from self._preservation_findings(settings.fdr)
        if isinstance(found := self.bridges, Skipped):
            yield Finding(f"There are no bridge genes: {found}.")
            return
        checked = int((found.overlap["q"] <= settings.fdr).sum())
        yield Finding(
            f"In the interaction network, {counted(len(found.overlap), 'gene')} lie near both community "
            f"{found.community} and the immune genes that go with it; for random genes, {found.overlap_by_chance:.0f} "
            f"would. {checked or 'None'} of them are nearer than chance (q <= {settings.fdr}). "
            f"Bridge genes: {listing(found.names, 8) or 'none'}."
        )
        yield from self._bridge_findings(settings.fdr, endpoint)

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "communities": self.communities.genes.reset_index(),
            "community_quality": self.communities.quality,
            "community_drivers": self.communities.drivers,
            "community_enrichment": self.enrichment[self.enrichment["of"] != BRIDGE_GENES],
            "module_scores": self.communities.modules.add_prefix("community ").rename_axis("patient").reset_index(),
            "module_associations": self.associations,
        }
        if isinstance(self.bridges, Bridges):
            tables["bridge_genes"], tables["driver_sets"] = self.bridges.overlap.reset_index(), self.bridges.driver_sets
            tables["immune_correlates"] = pd.DataFrame({"gene": self.bridges.immune})
            tables["bridge_enrichment"] = self.enrichment[self.enrichment["of"] == BRIDGE_GENES].drop(columns="of")
        further = {
            "community_preservation": self.preservation,
            "pathway_networks": self.networks,
            "bridge_survival": self.bridge_survival,
        }
        return tables | {name: table for name, table in further.items() if not isinstance(table, Skipped)}
