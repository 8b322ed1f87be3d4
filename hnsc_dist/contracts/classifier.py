"""Subtypes called from expression alone: in one tumor, on any platform, and with most genes missing.

A tumor's values are put on the training scale through their own relation to the training means, so the unit does not
matter and no other tumor has a say. What is left of a platform's bias in each gene counts as noise, and lowers the
confidence.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, softmax

from hnsc_dist.contracts import layers
from hnsc_dist.contracts.model import UNCLASSIFIED, Scores, followed_endpoints
from hnsc_dist.contracts.privacy import LEAST_IN_MEAN
from hnsc_dist.contracts.result import Finding
from hnsc_dist.contracts.scaling import FrozenScale, enough_measured, read_features
from hnsc_dist.contracts.wording import ALPHA, counted, format_p
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.schema import endpoint_title
from hnsc_dist.engine import random_stream
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.settings import StrictModel
from hnsc_dist.stats.association import unit_columns
from hnsc_dist.stats.cox_models import fit_linear_risk
from hnsc_dist.stats.discriminant import Discriminant, best_temperature, fit_discriminant
from hnsc_dist.stats.outcome import stratified_folds
from hnsc_dist.stats.survival import MIN_EVENTS

MIN_CONFIDENCE = 0.8
MOST_MISSING = 0.9
_FOLDS = 5
_LEAST_GENES = 5
# With fewer genes, or means that differ less than patients do, one tumor does not show its own scale.
_GENES_TO_CONVERT, _LEAST_ORDER = 100, 0.3
_FREE = 3.0
_RESEMBLING = 0.95
_LEAST_TO_TEST, _LEAST_CORRELATION, _SHUFFLES = 20, 0.3, 999


def _rounded(values: np.ndarray) -> list:
    return list(values.astype(float).round(3).tolist())


@dataclass(frozen=True)
class Tumor:
    """One tumor on the training scale."""

    z: np.ndarray
    """NaN for a gene that is not measured."""
    model: Discriminant


class SubtypeClassifier(StrictModel):
    """A part of a method's model. It holds no mean of fewer than `LEAST_IN_MEAN` patients."""

    scale: FrozenScale
    groups: list[int]
    shares: list[float]
    centers: list[list[float]]
    factors: list[list[float]]
    noise: list[float]
    temperature: float
    min_confidence: float
    has_programs: bool
    """Whether nearly all training tumors follow the centers and factors, so that one that does not is unlike them."""
    held_out: dict[str, float]
    """By cross-validation: the share of tumors `called`, and the share of those that are `right`."""
    log_hazards: list[float] | None = None
    """Of each group, for the `endpoint`."""
    endpoint: str = "os"

    @classmethod
    def fit(
        cls,
        expression: pd.DataFrame,
        groups: pd.Series,
        outcome: pd.DataFrame,
        *,
        endpoint: str = "os",
        seed: int = 0,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> Self:
        """`expression` is as measured, patient by gene; its most telling genes are kept. `groups` are numbers."""
        groups = groups[groups.index.isin(expression.index)]
        groups = groups[groups.map(groups.value_counts()) >= LEAST_IN_MEAN]
        if groups.nunique() < 2:
            raise Unsupported(f"a classifier needs two groups of {LEAST_IN_MEAN} tumors with expression")
        values = expression.loc[groups.index]
        values = values.loc[:, layers.is_detected(values.to_numpy())]
        if values.shape[1] < _LEAST_GENES:
            raise Unsupported(f"a classifier needs {_LEAST_GENES} expressed genes, and there are {values.shape[1]}")
        labels, names = pd.factorize(groups, sort=True)
        z = layers.standardized(values).to_numpy()

        folds = stratified_folds(labels, _FOLDS, random_stream(seed, "classifier"))
        log_odds = np.empty((len(z), len(names)))
        for fold in range(_FOLDS):
            columns, model = fit_discriminant(z[folds != fold], labels[folds != fold])
            log_odds[folds == fold] = model.log_odds(z[folds == fold][:, columns])
        temperature = best_temperature(log_odds, labels)

        columns, model = fit_discriminant(z, labels)
        held_out = softmax(log_odds / temperature + np.log(model.shares), axis=1)
        called = held_out.max(axis=1) >= min_confidence
        right = (held_out.argmax(axis=1) == labels)[called].sum() / max(called.sum(), 1)
        a_tenth = np.where(np.arange(len(columns)) % 10 == 0, z[:, columns], np.nan)
        return cls(
            scale=FrozenScale.fit(values.iloc[:, columns]),
            groups=names.tolist(),
            shares=model.shares.tolist(),
            centers=_rounded(model.centers),
            factors=_rounded(model.factors),
            noise=_rounded(model.noise),
            temperature=temperature,
            min_confidence=min_confidence,
            has_programs=bool((model.p_unrelated(a_tenth) <= ALPHA).mean() >= _RESEMBLING),
            held_out={"called": called.mean(), "right": right},
            log_hazards=_log_hazards(groups, outcome),
            endpoint=endpoint,
        )

    @property
    def converts_units(self) -> bool:
        """Whether `score` takes any unit and platform by itself. If not, the model must check the unit first."""
        many = len(self.noise) >= _GENES_TO_CONVERT
        return many and bool(np.std(self.scale.center) > np.median(self.scale.spread))

    @property
    def sentence(self) -> str:
        return (
            f"From the expression of {counted(len(self.noise), 'gene')} alone, the saved classifier calls "
            f"{self.held_out['called']:.0%} of held-out tumors, and gives {self.held_out['right']:.0%} of those their "
            f"group."
        )

    def _converted(self, values: np.ndarray, model: Discriminant) -> list[Tumor | None]:
        """None for a tumor whose genes are not in the training cohort's order of expression."""
        means, spreads = np.array(self.scale.center), np.array(self.scale.spread)
        trend = np.array([np.ones(len(means)), (means - means.mean()) / means.std()])
        # The conversion removes the tumor's level and its trend with the means, so the model must ignore them.
        factors = np.vstack([model.factors, _FREE * trend / spreads])
        tumors: list[Tumor | None] = []
        for row in values:
            known = ~np.isnan(row)
            given, expected = unit_columns(np.c_[row[known], means[known]]).T
            if (order := given @ expected) < _LEAST_ORDER:
                tumors.append(None)
                continue
            usual = np.mean(spreads[known] ** 2)
            deviations = (given - order * expected) * np.sqrt(known.sum() * (means[known].var() + usual))
            bias = max(deviations.var() - usual, 0) / spreads**2
            z, limit = np.full(len(row), np.nan), layers.LARGEST_Z * np.sqrt(1 + bias)
            z[known] = deviations / spreads[known]
            tumors.append(
                Tumor(z.clip(-limit, limit), Discriminant(model.centers, factors, model.noise + bias, model.shares))
            )
        return tumors

    def _read(self, cohort: Cohort) -> tuple[dict[str, Tumor], list[str]]:
        model = Discriminant(*map(np.array, (self.centers, self.factors, self.noise, self.shares)))
        if cohort.other_platform or not self.converts_units:
            z, notes = self.scale.read(cohort, clip=False, most_missing=MOST_MISSING, filled="left out of the call")
            bounded = z.to_numpy(float).clip(-layers.LARGEST_Z, layers.LARGEST_Z)
            tumors = {patient: Tumor(row, model) for patient, row in zip(z.index, bounded, strict=True)}
            return tumors, notes
        values = read_features(cohort, "expression", self.scale.features)
        absent = values.columns[values.isna().all()].tolist()
        values = values[enough_measured(values.notna(), np.ones(values.shape[1]), absent, MOST_MISSING)[0]]
        converted = dict(zip(values.index, self._converted(values.to_numpy(float), model), strict=True))
        tumors = {patient: tumor for patient, tumor in converted.items() if tumor}
        if len(tumors) < len(values) / 2 or layers.scale_of(cohort, "expression") == "zscore":
            raise Unsupported(
                "The order of genes within these tumors is unrelated to that in the training cohort, as when each "
                "gene is centered or scaled. Give expression as counts, linear or log2 values, or say "
                "--other-platform (other_platform=True in Python)."
            )
        if disordered := [patient for patient in converted if patient not in tumors]:
            return tumors, [
                f"Not scored, since their genes are in no usual order of expression: {listing(disordered)}."
            ]
        return tumors, []

    def _probabilities(self, tumors: list[Tumor], genes: np.ndarray | bool = True) -> np.ndarray:
        rows = (tumor.model.probabilities(np.where(genes, tumor.z, np.nan)[None], self.temperature) for tumor in tumors)
        return np.vstack(list(rows))

    def score(self, cohort: Cohort, *, in_sample: bool) -> Scores:
        """Each patient's `group` and `confidence`, and whether the groups and their survival recur in this cohort.

        Neither is tested `in_sample`, where the cohort holds the training patients.
        """
        by_patient, notes = self._read(cohort)
        tumors = list(by_patient.values())
        z, probabilities = np.array([tumor.z for tumor in tumors]), self._probabilities(tumors)
        nearest, confidence = np.array(self.groups)[probabilities.argmax(axis=1)], probabilities.max(axis=1)
        unlike = (tumors[0].model.p_unrelated(z) > ALPHA) & self.has_programs
        group = np.where(unlike | (confidence < self.min_confidence), UNCLASSIFIED, nearest.astype(str))
        columns = {"group": group.astype(object), "confidence": np.where(unlike, 0, confidence), "nearest": nearest}
        patients = pd.DataFrame(columns, pd.Index(list(by_patient), name="patient"))

        notes.append(
            f"The cohort has {(~np.isnan(z)).any(axis=0).sum():,} of the classifier's {z.shape[1]:,} genes. A tumor "
            f"is {UNCLASSIFIED} below a confidence of {self.min_confidence}."
        )
        if unlike.any():
            notes.append(f"Unlike any training tumor, and so {UNCLASSIFIED}: {listing(patients.index[unlike])}.")
        if in_sample or len(tumors) < _LEAST_TO_TEST:
            return Scores(patients, notes)
        recurrence = self._recurrence(tumors, patients["group"])
        endpoint = self.endpoint if self.endpoint in followed_endpoints(cohort) else cohort.endpoint
        findings = [_recurrence_finding(recurrence), self._survival_finding(patients["group"], cohort, endpoint)]
        return Scores(patients, notes, {"recurrence": recurrence}, findings)

    def _recurrence(self, tumors: list[Tumor], called: pd.Series) -> pd.DataFrame:
        """Any rule divides any cohort. So half of the genes call the tumors, and the other half must bear that out."""
        z = np.array([tumor.z for tumor in tumors])
        measured = np.flatnonzero((~np.isnan(z)).mean(axis=0) >= 0.5)
        calling, testing = np.isin(np.arange(z.shape[1]), measured[::2]), measured[1::2]
        labels = self._probabilities(tumors, calling).argmax(axis=1)
        values = np.nan_to_num(z[:, testing] - np.nanmean(z[:, testing], axis=0))
        centers = np.array(self.centers)[:, testing]
        expected = unit_columns((centers - np.array(self.shares) @ centers).T).T
        # The first row is the cohort as it is, and the others are shuffles of its tumors.
        shuffled = random_stream(0, "recurrence").permuted(np.tile(labels, (_SHUFFLES, 1)), axis=1)
        orders, rows = np.vstack([labels, shuffled]), []
        for label, name in enumerate(self.groups):
            correlations = expected[label] @ unit_columns(((orders == label) @ values).T)
            rows.append((name, self.shares[label], correlations[0], (correlations >= correlations[0]).mean()))
        table = pd.DataFrame(rows, columns=["group", "share_in_training", "correlation", "p"])
        table.insert(2, "patients", [(called == str(name)).sum() for name in self.groups])
        borne_out = (table["correlation"] >= _LEAST_CORRELATION) & (table["p"] <= ALPHA / len(table))
        return table.assign(recurs=borne_out & (table["patients"] > 0))

    def _survival_finding(self, called: pd.Series, cohort: Cohort, endpoint: str) -> Finding:
        if self.log_hazards is None:
            return Finding("Whether their survival recurs was not tested: the training cohort had too few events.")
        risk = called.map(dict(zip(map(str, self.groups), self.log_hazards, strict=True))).dropna()
        outcome = cohort.outcome(endpoint).filter(risk.index, axis=0)
        if outcome["event"].sum() < MIN_EVENTS or risk[outcome.index].nunique() < 2:
            return Finding(
                f"Whether their survival recurs was not tested: that needs {MIN_EVENTS} events, and two groups, among "
                "the tumors that were called."
            )
        fit = fit_linear_risk(risk[outcome.index].to_frame(), outcome)
        p = float(ndtr(-fit.coef / fit.se).item())
        order = ", ".join(str(self.groups[place]) for place in np.argsort(self.log_hazards))
        elsewhere = "" if endpoint == self.endpoint else f" in {endpoint_title(endpoint)}"
        verdict = "recurs" if p <= ALPHA else "does not detectably recur"
        return Finding(
            f"The training cohort's order of {endpoint_title(self.endpoint)}, from best to worst {order}, "
            f"{verdict}{elsewhere} (one-sided "
            f"p = {format_p(p)}; {counted(int(outcome['event'].sum()), 'event')}).",
            p,
        )


def _log_hazards(groups: pd.Series, outcome: pd.DataFrame) -> list[float] | None:
    outcome = outcome[outcome.index.isin(groups.index)]
    if outcome["event"].sum() < MIN_EVENTS or groups[outcome.index].nunique() < 2:
        return None
    members = pd.get_dummies(groups).loc[outcome.index]
    return _rounded(fit_linear_risk(members, outcome).coef.reindex(members.columns, fill_value=0).to_numpy())


def _recurrence_finding(table: pd.DataFrame) -> Finding:
    found, missed = table[table["recurs"]], table[~table["recurs"]]
    claim = f"Of the {len(table)} subtypes, {len(found) or 'none'} {'recurs' if len(found) < 2 else 'recur'} here"
    if len(found):
        claim += (
            ": in genes that had no part in the call, each differs from the rest as in the training cohort "
            f"(correlations of {found['correlation'].min():.2f} or more)"
        )
    if len(found) and len(missed):
        claim += f". Not found again: {listing(missed['group'], 20)}"
    return Finding(f"{claim}.", min(table["p"].min() * len(table), 1))
