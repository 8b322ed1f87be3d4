"""CasP's branches and subnetworks, as tables and sentences."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.annotation.describe import Description
from hnsc_dist.contracts.prognosis import Prognosis
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import ALPHA, corrected_sentence, format_p, groups_sentence
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import Skipped
from hnsc_dist.methods.casp.model import MODEL, BranchModel
from hnsc_dist.methods.casp.subnetworks import Subnetworks


@dataclass(frozen=True, repr=False)
class CaspResult(Result):
    method = "casp"

    model: BranchModel
    prognosis: Prognosis
    branches: pd.DataFrame
    tests: int
    permutations: int
    tree: np.ndarray
    edges: pd.DataFrame
    status: pd.DataFrame
    edge_values: pd.DataFrame
    clinical: pd.DataFrame
    description: Description
    enrichment: pd.DataFrame
    subnetworks: dict[str, Subnetworks | Skipped]
    left_out: pd.DataFrame

    @property
    def split(self) -> dict[str, Subnetworks]:
        return {status: found for status, found in self.subnetworks.items() if found}

    @property
    def patients(self) -> pd.DataFrame:
        table = self.status.assign(subnetwork="")
        for status, found in self.split.items():
            table.loc[found.subtypes.groups.index, "subnetwork"] = f"{status} " + found.subtypes.groups.astype(str)
        return table.rename_axis("patient").reset_index()

    def subnetwork_p(self, status: str) -> float:
        """Corrected for the groups and any k tried. The groups were chosen by survival, so their p-value is a floor."""
        found = self.split[status]
        return float(np.clip(found.subtypes.p * found.tests * len(self.split), self.branches["p"][0], 1))

    def _branch_finding(self) -> Finding:
        best, endpoint = self.branches.iloc[0], endpoint_title(self.prognosis.main.endpoint)
        verdict = "splits" if best["p"] <= ALPHA else "does not detectably split"
        claim = (
            f"The best of {len(self.branches)} immune signaling branches ({best['genes'].count(',') + 1} genes) "
            f"{verdict} the cohort by {endpoint} once the search is allowed for (p = {format_p(best['p'])}, from "
            f"{self.permutations} permutations)."
        )
        if np.isfinite(best["hazard_ratio"]):
            claim += (
                f" Its {best['positive']} network-positive patients have an in-sample hazard ratio of "
                f"{best['hazard_ratio']:.2f}"
            )
            claim += (
                f", or {best['hazard_ratio_given_hpv']:.2f} given HPV status."
                if pd.notna(best.get("hazard_ratio_given_hpv"))
                else "."
            )
        return Finding(claim, best["p"], best["p_paper"])

    @property
    def findings(self) -> list[Finding]:
        found = [self._branch_finding(), *self.prognosis.findings(MODEL, "The best branch")]
        for status, split in self.subnetworks.items():
            if isinstance(split, Skipped):
                found.append(Finding(f"The network-{status} tumors were not split by mutations: {split}."))
                continue
            claim = groups_sentence(split.subtypes, f"mutations within the network-{status} group")
            p = self.subnetwork_p(status)
            found.append(Finding(claim + corrected_sentence(p), p, split.p_paper))
        return found

    def saved_model(self) -> BranchModel:
        return self.model

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "branches": self.branches,
            "patients": self.patients,
            "edges": self.edges,
            "enrichment": self.enrichment,
        }
        if self.split:
            tables["subnetwork_genes"] = pd.concat(
                [found.genes.assign(group=status) for status, found in self.split.items()]
            )
            tables["stability"] = pd.concat(
                [found.subtypes.evidence.assign(group=status) for status, found in self.split.items()]
            )
        return tables | self.prognosis.tables() | self.description.tables() | {"left_out": self.left_out}

    def arrays(self) -> dict[str, xr.Dataset]:
        return {f"consensus_{status}": found.subtypes.stored for status, found in self.split.items()}

    def files(self) -> dict[str, bytes]:
        import networkx as nx

        files = {}
        for status, found in self.split.items():
            for number, graph in found.graphs.items():
                nx.write_graphml(graph, text := io.BytesIO())
                files[f"subnetwork_{status}_{number}.graphml"] = text.getvalue()
        return files
