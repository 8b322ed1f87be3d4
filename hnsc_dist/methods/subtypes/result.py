"""The subtypes of one cohort, as tables and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
import xarray as xr

from hnsc_dist.annotation.describe import Description
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import ALPHA, counted, format_p, groups_sentence
from hnsc_dist.errors import Skipped, listing
from hnsc_dist.methods.subtypes.model import SubtypesModel
from hnsc_dist.methods.subtypes.survival import Adjusted
from hnsc_dist.stats import covariates
from hnsc_dist.stats.stability import CONTINUUM, DISTINCT
from hnsc_dist.stats.subtypes import Subtypes


def in_words(layer: str) -> str:
    return "miRNA" if layer == "mirna" else layer.replace("_", " ")


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@dataclass(frozen=True, repr=False)
class SubtypesResult(Result):
    method = "subtypes"

    subtypes: Subtypes
    assignment: pd.DataFrame
    """By patient: the `confidence` in the group, the `layers` behind it, and whether the tumor was `clustered`."""
    layers: pd.DataFrame
    features: dict[str, pd.DataFrame]
    """For each layer, patient by the features that show the groups best."""
    clinical: pd.DataFrame
    labelings: pd.DataFrame
    description: Description
    adjusted: Adjusted | Skipped
    model: SubtypesModel | Skipped
    left_out: pd.DataFrame

    @property
    def patients(self) -> pd.DataFrame:
        table = self.subtypes.groups.to_frame().assign(stable=self.subtypes.stable).join(self.assignment)
        return table.rename_axis("patient").reset_index()

    @property
    def other_divisions(self) -> pd.DataFrame:
        """The clustered tumors' groups at every other k that is supported."""
        ks = sorted(self.subtypes.other_ks(DISTINCT) + self.subtypes.other_ks(CONTINUUM))
        labels = self.subtypes.consensus["labels"].sel(k=ks).to_pandas().T
        return labels.add_prefix("k = ").rename_axis(index="patient", columns=None).reset_index()

    def _layer_findings(self) -> Iterator[Finding]:
        if len(self.layers) > 1 and self.layers["alone"].notna().any():
            ranked = self.layers.dropna(subset="alone").sort_values("alone", ascending=False)
            alone = ", ".join(f"{in_words(row.layer)} {row.alone:.2f}" for row in ranked.itertuples())
            yield Finding(f"Agreement of these groups with those from each layer alone (adjusted Rand index): {alone}.")
        if assigned := int((~self.assignment["clustered"]).sum()):
            yield Finding(
                f"Too few layers were measured to cluster {counted(assigned, 'tumor')}; each joined the group that "
                "its layers fit best."
            )

    def _adjusted_finding(self) -> Finding:
        if not self.adjusted:
            return Finding(f"Their survival was not adjusted for covariates: {self.adjusted}.")
        verdict = "differs" if self.adjusted.p <= ALPHA else "does not differ detectably"
        names, p = covariates.in_words(self.adjusted.covariates), self.adjusted.p
        return Finding(f"Adjusted for {names}, their survival {verdict} (p = {format_p(p)}).", p)

    @property
    def findings(self) -> list[Finding]:
        basis = _joined([in_words(layer) for layer in self.layers["layer"]])
        claim = f"{groups_sentence(self.subtypes, basis)} {self.description.survival_sentence}"
        found = [Finding(claim, self.subtypes.p), self._adjusted_finding()]
        found += self._layer_findings()
        if len(ranked := self.description.agreement.dropna().sort_values("adjusted_rand_index", ascending=False)):
            pairs = (f"{name} {index:.2f}" for name, index in ranked.itertuples(index=False))
            found.append(Finding(f"Their adjusted Rand index with other labels: {listing(pairs, 3)}."))
        claim = self.model.classifier.sentence if self.model else f"There is no classifier: {self.model}."
        return [*found, Finding(claim)]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"patients": self.patients, "stability": self.subtypes.evidence, "layers": self.layers}
        if (others := self.other_divisions).shape[1] > 1:
            tables["other_divisions"] = others
        if self.adjusted:
            tables["hazard_ratios"] = self.adjusted.hazard_ratios
        return tables | self.description.tables() | {"left_out": self.left_out}

    def arrays(self) -> dict[str, xr.Dataset]:
        return {"consensus": self.subtypes.stored}

    def saved_model(self) -> SubtypesModel | None:
        return self.model or None
