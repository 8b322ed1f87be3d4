"""The evidence on a user's signatures, as tables and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from hnsc_dist.contracts.prognosis import Prognosis
from hnsc_dist.contracts.result import Finding, Result
from hnsc_dist.contracts.wording import ALPHA, counted, format_p
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.errors import Skipped, Unsupported, listing
from hnsc_dist.methods.signatures.model import MODEL, SignatureModel
from hnsc_dist.methods.signatures.response import Response
from hnsc_dist.methods.signatures.survival import ALONE, WITH_CLINIC
from hnsc_dist.stats.evaluation import Evaluation
from hnsc_dist.stats.survival import GroupSurvival

_NEARLY_WHOLE = 0.8


@dataclass(frozen=True)
class Best:
    """The best signature as a model, and every signature's held-out accuracy."""

    model: SignatureModel
    prognosis: Prognosis
    patients: pd.DataFrame
    held_out: GroupSurvival | Skipped


def _against_random(found: pd.DataFrame) -> str:
    """Of the rows that go with an outcome."""
    if len(better := found["signature"][found["q_random"] <= ALPHA].unique()):
        return f" Better than random sets of as many genes: {listing(better)}."
    return " Random sets of as many genes are not detectably worse."


def _accuracy_alone(evaluation: Evaluation, subject: str) -> Finding:
    """Without a verdict. Where no signature passes the corrected test, this would be a second try at one question."""
    row = evaluation.row(MODEL)
    clinic = f", and the clinical model {row['c_index'] - row['gain']:.2f}" if "gain" in row else ""
    return Finding(
        f"{subject} reaches a held-out C of {row['c_index']:.2f} (95% interval {row['low']:.2f} to {row['high']:.2f}) "
        f"for {endpoint_title(evaluation.endpoint)}{clinic}."
    )


@dataclass(frozen=True, repr=False)
class SignaturesResult(Result):
    method = "signatures"

    coverage: pd.DataFrame
    scores: pd.DataFrame
    """Patient by signature."""
    hazard_ratios: pd.DataFrame | Skipped
    curves: dict[str, GroupSurvival]
    best: Best | Skipped
    response: Response | Skipped | None
    """None where no cohort records it."""
    left_out: pd.DataFrame

    def _evaluated(self) -> Best:
        if isinstance(self.best, Skipped):
            raise Unsupported(f"The signatures were not evaluated as models: {self.best}.")
        return self.best

    @property
    def model(self) -> SignatureModel:
        return self._evaluated().model

    @property
    def patients(self) -> pd.DataFrame:
        return self._evaluated().patients

    @property
    def evaluation(self) -> pd.DataFrame:
        return self._evaluated().prognosis.tables()["evaluation"]

    def saved_model(self) -> SignatureModel | None:
        return self.best.model if self.best else None

    def _coverage_finding(self) -> Finding:
        used, unused = self.coverage[self.coverage["used"]], self.coverage[~self.coverage["used"]]
        claim = f"Signatures that can be scored in this cohort: {len(used)} of {len(self.coverage)}."
        for reason, names in unused.groupby("reason")["signature"]:
            claim += f" A signature is left out if {reason}: {listing(names, 10)}."
        if partial := int((used["measured"] < _NEARLY_WHOLE * used["genes"]).sum()):
            claim += (
                f" For {partial} of those scored, under {_NEARLY_WHOLE:.0%} of the genes are measured, so the score is "
                "only an approximation."
            )
        return Finding(claim)

    def _with_coverage(self, signature: str) -> str:
        row = self.coverage.set_index("signature").loc[signature]
        return signature + ("" if row["measured"] == row["genes"] else f" ({row['measured']} of {row['genes']} genes)")

    def _survival_finding(self, endpoint: str, tests: pd.DataFrame) -> Finding:
        found, title, p = tests[tests["q"] <= ALPHA], endpoint_title(endpoint), tests["q"].min()
        top = tests.loc[tests["p"].idxmin()]
        strongest = (
            f"The strongest is {self._with_coverage(top['signature'])}, with "
            f"{'a' if top['model'] == ALONE else 'an adjusted'} hazard ratio of {top['hazard_ratio']:.2f} "
            f"({top['low']:.2f} to {top['high']:.2f}) per standard deviation."
        )
        if found.empty:
            return Finding(f"No signature goes detectably with {title} (corrected p = {format_p(p)}). {strongest}", p)
        alone, beside = ((found["model"] == model).sum() for model in (ALONE, WITH_CLINIC))
        claim = f"Corrected for all that were tried, {title} goes with {counted(alone, 'signature')} alone"
        if (tests["model"] == WITH_CLINIC).any():
            claim += f", and with {beside or 'none'} beside the clinical covariates"
        return Finding(f"{claim}. {strongest}{_against_random(found)}", p)

    def _survival_findings(self) -> Iterator[Finding]:
        if isinstance(self.hazard_ratios, Skipped):
            yield Finding(f"The signatures were not tested against survival: {self.hazard_ratios}.")
            return
        for endpoint, tests in self.hazard_ratios.dropna(subset="p").groupby("endpoint", sort=False):
            yield self._survival_finding(endpoint, tests)
        if isinstance(self.best, Skipped):
            yield Finding(f"There is no held-out accuracy, and no saved model. {self.best}.")
            return
        name = self.best.model.best
        subject = name if self.scores.shape[1] == 1 else "The best signature, chosen anew in each fold,"
        prognosis = self.best.prognosis
        findings = prognosis.findings(MODEL, subject)
        passed = set(self.hazard_ratios["endpoint"][self.hazard_ratios["q"] <= ALPHA])
        for evaluation, finding in zip(prognosis.evaluations, findings, strict=False):
            yield finding if evaluation.endpoint in passed else _accuracy_alone(evaluation, subject)
        yield from findings[len(prognosis.evaluations) :]
        yield Finding(f"The saved model gives every signature's score, and a risk from {self._with_coverage(name)}.")

    def _response_findings(self, response: Response) -> Iterator[Finding]:
        found, p = response.pooled[response.pooled["q"] <= ALPHA], response.pooled["q"].min()
        top, where = response.pooled.iloc[0], counted(response.by_cohort["cohort"].nunique(), "cohort")
        claim = (
            f"Scored as published, {len(found) or 'none'} of {counted(len(response.pooled), 'signature')} "
            f"{'go' if len(found) > 1 else 'goes'} detectably with response in {where} (corrected p = {format_p(p)}). "
            f"The strongest is {top['signature']}, {'higher' if top['auc'] > 0.5 else 'lower'} in responders: "
            f"AUC {top['auc']:.2f} ({top['low']:.2f} to {top['high']:.2f})."
        )
        yield Finding(claim + (_against_random(found) if len(found) else ""), p)
        if across := response.across:
            p, aucs = across.p, across.left_out["auc"]
            verdict = "predicts" if p <= ALPHA else "does not detectably predict"
            yield Finding(
                f"A model of all the signatures {verdict} response in cohorts that were left out of its training: a "
                f"mean AUC of {aucs.mean():.2f}, from {aucs.min():.2f} to {aucs.max():.2f} (corrected p = "
                f"{format_p(p)}).",
                p,
            )
        for name, note in response.notes.items():
            yield Finding(f"Left out of the tests of response in {name}: {note}.")

    @property
    def findings(self) -> list[Finding]:
        found = [self._coverage_finding(), *(self._survival_findings() if self.scores.shape[1] else ())]
        if isinstance(self.response, Skipped):
            found.append(Finding(f"The signatures were not tested against response: {self.response}."))
        return [*found, *self._response_findings(self.response)] if self.response else found

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"coverage": self.coverage}
        if self.scores.size:
            # A signature may have any name, "patient" too.
            tables["scores"] = self.scores.add_suffix(" score").rename_axis("patient").reset_index()
        if not isinstance(self.hazard_ratios, Skipped):
            tables["hazard_ratios"] = self.hazard_ratios
        if self.best:
            tables |= self.best.prognosis.tables() | {"patients": self.best.patients}
        if response := self.response:
            tables |= {"response": response.pooled, "response_by_cohort": response.by_cohort}
            tables["response_coverage"] = response.coverage
            if across := response.across:
                tables |= {"response_model": across.left_out, "response_weights": across.weights}
        return tables | {"left_out": self.left_out}
