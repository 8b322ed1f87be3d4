"""A gene-pair signature and the evidence on it."""

from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from hnsc_dist.contracts.baseline import Baseline
from hnsc_dist.contracts.prognosis import Prognosis
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import counted
from hnsc_dist.errors import Skipped
from hnsc_dist.methods.gene_pairs.model import PairModel
from hnsc_dist.methods.gene_pairs.signature import MODEL, NOMOGRAM
from hnsc_dist.stats.evaluation import CLINICAL, YEAR
from hnsc_dist.stats.survival import GroupSurvival


@dataclass(frozen=True, repr=False)
class GenePairsResult(Result):
    method = "gene_pairs"

    model: PairModel
    prognosis: Prognosis
    patients: pd.DataFrame
    covariates: pd.DataFrame
    in_sample: GroupSurvival | Skipped
    held_out: GroupSurvival | Skipped
    subgroups: dict[str, GroupSurvival]
    hazard_ratios: pd.DataFrame
    enrichment: pd.DataFrame
    set_scores: pd.DataFrame
    left_out: pd.DataFrame

    @property
    def evaluation(self) -> pd.DataFrame:
        return self.prognosis.tables()["evaluation"]

    @property
    def nomogram(self) -> tuple[pd.DataFrame, pd.Series]:
        """Each covariate's `coef` and range, and by year the cumulative hazard of a patient with no points."""
        main = self.prognosis.main
        fit = main.model.nomogram
        axes = self.covariates[fit.coef.index].agg(["min", "max"]).T.assign(coef=fit.coef)
        least = (np.minimum(axes["min"] * fit.coef, axes["max"] * fit.coef) - fit.mean * fit.coef).sum()
        baseline = Baseline.fit(fit(self.covariates), main.outcome)
        hazard = np.interp(np.array(main.horizons) * YEAR, baseline.days, baseline.hazard)
        return axes, pd.Series(hazard * np.exp(least), main.horizons)

    @property
    def decision_curves(self) -> pd.DataFrame:
        """At three years where follow-up allows, and otherwise at the longest horizon."""
        main = self.prognosis.main
        if not main.horizons:
            return pd.DataFrame()
        years = 3 if 3 in main.horizons else main.horizons[-1]
        return main.decision_curves([NOMOGRAM, MODEL, CLINICAL], years).assign(years=years)

    @property
    def findings(self) -> list[Finding]:
        p_paper = self.in_sample.p if self.in_sample else nan
        size = f"The saved signature has {counted(len(self.model.pairs), 'pair')} of {len(self.model.genes)} genes."
        empty = "No gene pair passes the survival screens in the whole cohort, so there is no signature to save."
        return [
            *self.prognosis.findings(MODEL, "A gene-pair signature", p_paper),
            Finding(size if self.model.pairs else empty),
        ]

    def saved_model(self) -> PairModel | None:
        return self.model if self.model.pairs else None

    def tables(self) -> dict[str, pd.DataFrame]:
        subgroups = [(name, test.patients, test.events, test.p) for name, test in self.subgroups.items()]
        return self.prognosis.tables() | {
            "patients": self.patients,
            "signature": self.model.table,
            "hazard_ratios": self.hazard_ratios,
            "subgroups": pd.DataFrame(subgroups, columns=["subgroup", "patients", "events", "p"]),
            "calibration": self.prognosis.main.calibration(NOMOGRAM),
            "decision_curves": self.decision_curves,
            "enrichment": self.enrichment,
            "set_scores": self.set_scores,
            "left_out": self.left_out,
        }
