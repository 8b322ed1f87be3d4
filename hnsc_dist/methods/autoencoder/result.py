"""The autoencoder's two classes, and the evidence on them."""

from dataclasses import dataclass
from math import nan

import pandas as pd

from hnsc_dist.annotation.describe import Description
from hnsc_dist.contracts.prognosis import Prognosis
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.errors import Skipped
from hnsc_dist.methods.autoencoder.learner import ALTERNATIVES, in_its_place
from hnsc_dist.methods.autoencoder.model import MODEL, ClassModel
from hnsc_dist.stats.survival import GroupSurvival


@dataclass(frozen=True)
class Classes:
    model: ClassModel
    patients: pd.DataFrame
    nodes: int
    evidence: pd.DataFrame
    in_sample: GroupSurvival | Skipped
    held_out: GroupSurvival | Skipped
    differences: pd.DataFrame
    profile: pd.DataFrame
    """The most different features, standardized."""
    enrichment: pd.DataFrame
    hazard_ratios: pd.DataFrame
    description: Description

    def finding(self, layers: list[str]) -> Finding:
        sizes, best = self.patients["group"].value_counts(), self.evidence.set_index("k")["silhouette"].idxmax()
        counts = self.differences.groupby("layer", sort=False)["differs"].sum()
        differing = ", ".join(f"{counts.get(layer, 0):,} in {layer.replace('mirna', 'miRNA')}" for layer in layers)
        doubt = "" if best == 2 else f" The silhouette would prefer {best} classes."
        return Finding(
            f"Of the 100 features that the network learned, {self.nodes} go with outcome. They put "
            f"{sizes.get('high', 0)} patients at high risk and {sizes.get('low', 0)} at low risk.{doubt} Features that "
            f"differ between the classes, in the same data that made them: {differing}."
        )


@dataclass(frozen=True, repr=False)
class AutoencoderResult(Result):
    method = "autoencoder"

    prognosis: Prognosis
    layers: list[str]
    clinical: pd.DataFrame
    splits: pd.DataFrame | None
    classes: Classes | None
    """None where the whole cohort gives no two classes."""
    left_out: pd.DataFrame

    @property
    def evaluation(self) -> pd.DataFrame:
        """With `c_ties_dropped`, the paper's index, which leaves out the pairs that one class holds."""
        dropped = [
            evaluation.ranked(evaluation.followup.ties_dropped, model).value
            for evaluation in self.prognosis.evaluations
            for model in evaluation.table["model"]
        ]
        return self.prognosis.tables()["evaluation"].assign(c_ties_dropped=dropped)

    @property
    def model(self) -> ClassModel | None:
        return self.classes.model if self.classes else None

    @property
    def patients(self) -> pd.DataFrame:
        unclassed = pd.DataFrame({"group": "", "risk": 0.0}, self.prognosis.main.outcome.index)
        return (self.classes.patients if self.classes else unclassed).rename_axis("patient").reset_index()

    @property
    def findings(self) -> list[Finding]:
        in_sample = self.classes.in_sample if self.classes else None
        found = self.prognosis.findings(MODEL, "The autoencoder's class", in_sample.p if in_sample else nan)
        none = "The features that the network learned give no two classes of risk, so there is no model to save."
        found.append(self.classes.finding(self.layers) if self.classes else Finding(none))
        if self.splits is not None:
            others = {name: self.prognosis.main.row(in_its_place(name).name)["c_index"] for name in ALTERNATIVES}
            listed = ", ".join(f"{name} {c:.2f}" for name, c in others.items())
            found.append(Finding(f"Simpler features in the network's place reach a C of: {listed}."))
        return found

    def saved_model(self) -> ClassModel | None:
        return self.model

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = self.prognosis.tables() | {"evaluation": self.evaluation, "patients": self.patients}
        if self.splits is not None:
            tables["paper_splits"] = self.splits
        if self.classes:
            tables |= {name: getattr(self.classes, name) for name in ("differences", "enrichment", "hazard_ratios")}
            tables |= {"number_of_classes": self.classes.evidence, **self.classes.description.tables()}
        return tables | {"left_out": self.left_out}
