"""The combined model and the evidence on it."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from hnsc_dist.contracts.prognosis import Prognosis
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import counted
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import Skipped, listing
from hnsc_dist.methods.combined.lenders import Borrowed
from hnsc_dist.methods.combined.model import MODEL, StackModel
from hnsc_dist.methods.combined.parts import BORROWED
from hnsc_dist.methods.combined.stacking import WITHOUT_BORROWING
from hnsc_dist.stats.survival import GroupSurvival


@dataclass(frozen=True, repr=False)
class CombinedResult(Result):
    method = "combined"

    model: StackModel
    prognosis: Prognosis
    patients: pd.DataFrame
    held_out: GroupSurvival | Skipped
    borrowed: Borrowed | None
    left_out: pd.DataFrame

    @property
    def evaluation(self) -> pd.DataFrame:
        return self.prognosis.tables()["evaluation"]

    @property
    def weights(self) -> pd.DataFrame:
        rows = [(name, part.weight, part.weight * part.spread) for name, part in self.model.parts.items()]
        table = pd.DataFrame(rows, columns=["part", "weight", "share"]).sort_values("share", ascending=False)
        return table.assign(share=table["share"] / table["share"].sum())

    @property
    def sources(self) -> pd.DataFrame:
        """The scores within each part, by what they were learned from."""
        table = self.prognosis.main.model.sources
        return table.assign(share=(table["say"] / table["say"].sum()).fillna(0)).drop(columns="say")

    def _borrowing_findings(self, borrowed: Borrowed) -> Iterator[Finding]:
        main, loans = self.prognosis.main, borrowed.loans.values()
        if not (lenders := {cancer for loan in loans for cancer in loan.cancers}):
            claim = "Nothing was borrowed: no other cancer has enough events with any of this cohort's variables."
        elif WITHOUT_BORROWING.name not in main.columns:
            claim = (
                f"Nothing was borrowed: no score from the {counted(len(lenders), 'other cancer')} predicts in lenders "
                "that were left out of it."
            )
        else:
            share = self.sources["share"][self.sources["learned_from"] == BORROWED].sum()
            claim = (
                f"Scores borrowed from {counted(len(lenders), 'other cancer')} have {share:.0%} of the say. Held-out C "
                f"is {main.row(MODEL)['c_index']:.2f} with them, and {main.row(WITHOUT_BORROWING.name)['c_index']:.2f} "
                "without."
            )
            if borrowed.endpoint != main.endpoint:
                claim += f" They were learned from the lenders' {endpoint_title(borrowed.endpoint)}."
        if borrowed.barred:
            claim += f" As this study's own, {listing(borrowed.barred)} did not lend."
        if borrowed.namesakes:
            claim += f" Left out for sharing an identifier with this study: {counted(borrowed.namesakes, 'lender')}."
        yield Finding(claim)

    @property
    def findings(self) -> list[Finding]:
        names = self.weights["part"].replace("mirna", "miRNA").str.replace("_", " ")
        shares = ", ".join(f"{name} {share:.0%}" for name, share in zip(names, self.weights["share"], strict=True))
        claim = (
            f"The saved model rests on: {shares}." if shares else "No part predicts out of fold, so no model is saved."
        )
        borrowing = self._borrowing_findings(self.borrowed) if self.borrowed else ()
        return [*self.prognosis.findings(MODEL, "The combined model"), Finding(claim), *borrowing]

    def saved_model(self) -> StackModel | None:
        return self.model if self.model.parts else None

    def tables(self) -> dict[str, pd.DataFrame]:
        own = {"patients": self.patients, "weights": self.weights, "sources": self.sources, "left_out": self.left_out}
        return self.prognosis.tables() | own | ({"borrowed": self.borrowed.table} if self.borrowed else {})
