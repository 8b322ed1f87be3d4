"""One tumor a patient, with the layers aligned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from hnsc_dist.cube import tumors
from hnsc_dist.cube.question import Question, endpoints_in
from hnsc_dist.cube.schema import OTHER_COHORTS, VARIANT_COLUMNS, endpoint_name, stored_layers
from hnsc_dist.cube.variant_table import stored_variants
from hnsc_dist.errors import Unsupported, UserError, listing, suggest
from hnsc_dist.frames import to_frame

if TYPE_CHECKING:
    from anndata import AnnData

Made = TypeVar("Made")


@dataclass(frozen=True)
class _Stored:
    """A knowledge table, known by the files that it was made of."""

    files: tuple[tuple[str, str], ...]
    name: str
    group: Any = field(compare=False)


@lru_cache(16)
def _knowledge(stored: _Stored) -> pd.DataFrame:
    """Every step of a run needs the same few tables, and decoding a million names holds the interpreter lock."""
    return to_frame(stored.group.to_dataset())


@lru_cache(8)
def _made_of(make: Callable[[pd.DataFrame], Any], tables: tuple[_Stored, ...]) -> Any:
    return make(pd.concat(map(_knowledge, tables)))


@dataclass(frozen=True)
class Alignment:
    """The values of a layer's row become ``values * stretch[batch] + shift[batch]``. Batch 0 stays as it is."""

    batch: np.ndarray
    """Of each row of the layer."""
    stretch: np.ndarray
    shift: np.ndarray
    """Both are batch by feature."""


@dataclass(frozen=True, repr=False)
class Cohort:
    """Patients of one or more cancers, in order of cancer and then of name.

    ``cohort.expression``, or ``cohort["expression"]``, is a lazy (patient, gene) array with a row for every patient,
    NaN where not assayed; so are the other layers. One that is not among its `layers` raises `Unsupported`.

    Examples
    --------
    >>> cohort.expression.dims
    ('patient', 'gene')
    """

    cube: xr.DataTree
    clinical: pd.DataFrame
    samples: pd.DataFrame
    """The samples of these cancers, a row for each layer that holds one, with `left_out` empty for those in use."""
    rows: dict[str, pd.Series]
    """For each layer, the row of each patient's tumor."""
    duplicates: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))
    """For each patient who is left out as a copy of another, the one who is counted."""
    alignments: dict[str, Alignment] = field(default_factory=dict)
    """For each layer whose sources differ, how they are put on one scale. See ``cube.batches``."""
    other_platform: bool = False
    """The user says that it is not on a model's training scale, and may be scaled among its own patients."""
    question: Question = field(default_factory=Question)
    """The `subset`, `covariates`, `endpoints` and `validate_in` that every method follows."""
    excluded: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["cancer", "reason"]))
    """By patient, those outside the subset."""
    platforms: dict[str, "Cohort"] = field(default_factory=dict)
    """The cohorts of `validate_in` without their clinical data, so that no fit can see their outcomes."""
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    """For each layer, the features that those cohorts share. See ``contracts.platforms``."""
    conversions: dict[str, pd.DataFrame] = field(default_factory=dict)
    """For each layer, the `stretch` and `shift` by which a model reads each feature on its training scale."""

    @property
    def patients(self) -> pd.Index:
        return self.clinical.index

    @property
    def cancers(self) -> list[str]:
        return list(self.clinical["cancer"].unique())

    @cached_property
    def assayed(self) -> pd.DataFrame:
        """Which patient has which layer."""
        return pd.DataFrame({name: self.patients.isin(self.rows[name].index) for name in self.rows}, self.patients)

    @cached_property
    def layers(self) -> list[str]:
        return [name for name, held in self.assayed.any().items() if held]

    @property
    def _copies(self) -> pd.Index:
        return self.duplicates.index[self.duplicates.isin(self.patients)].difference(self.patients)

    @property
    def left_out(self) -> pd.DataFrame:
        here = self.samples["cancer"].isin([*self.cancers, ""]) | self.samples["patient"].isin(self._copies)
        outside = self.samples["patient"].map(self.excluded["reason"].to_dict().get)
        reason = self.samples["left_out"].mask((self.samples["left_out"] == "") & outside.notna(), outside)
        return self.samples[["cancer", "layer", "sample"]].assign(reason=reason)[(reason != "") & here]

    def features(self, layer: str) -> pd.Index:
        """The names of a layer's genes or features."""
        stored = self.cube[layer][layer]
        return pd.Index(stored[str(stored.dims[1])].to_numpy().astype(object))[self.columns.get(layer, slice(None))]

    def _rows_in_use(self, layer: str) -> pd.Series:
        return self.rows[layer].reindex(self.patients).dropna().astype(int)

    def _take(self, layer: str, rows: np.ndarray) -> xr.DataArray:
        labels = ["patient", "cancer", "kind", "source", "source_id", "panel"]
        values = self.cube[layer][layer].isel(sample=rows).drop_vars(labels, errors="ignore")
        if alignment := self.alignments.get(layer):
            batch = alignment.batch[rows]
            aligned = values.data * alignment.stretch[batch] + alignment.shift[batch]
            values = values.copy(data=aligned.clip(0, 1) if values.attrs.get("scale") == "beta" else aligned)
        return values[:, self.columns[layer]] if layer in self.columns else values

    def __getitem__(self, layer: str) -> xr.DataArray:
        if layer not in self.layers:
            raise Unsupported(f"{listing(self.cancers)} has no {layer} layer.")
        rows = self._rows_in_use(layer)
        values = self._take(layer, rows.to_numpy()).drop_vars("sample").rename(sample="patient")
        values = values.assign_coords(patient=rows.index.to_numpy())
        return values if len(rows) == len(self) else values.reindex(patient=self.patients.to_numpy())

    @property
    def expression(self) -> xr.DataArray:
        return self["expression"]

    @property
    def mirna(self) -> xr.DataArray:
        return self["mirna"]

    @property
    def methylation(self) -> xr.DataArray:
        return self["methylation"]

    @property
    def copy_number(self) -> xr.DataArray:
        return self["copy_number"]

    @property
    def mutations(self) -> xr.DataArray:
        return self["mutations"]

    def __len__(self) -> int:
        return len(self.clinical)

    def normals(self, layer: str) -> xr.DataArray:
        """Normal tissue of these cancers, as a lazy (sample, feature) array. Blood is no reference for a tissue."""
        held = self.samples[(self.samples["layer"] == layer) & self.samples["cancer"].isin(self.cancers)]
        blood = held["sample"].str.fullmatch(r"TCGA-.{7}-1[03]")
        return self._take(layer, held["row"][(held["kind"] == "normal") & ~blood].to_numpy())

    def select(self, keep: pd.Series | np.ndarray) -> "Cohort":
        """Some of the patients.

        Parameters
        ----------
        keep
            True for each patient to keep.

        Returns
        -------
        Cohort
            Of those patients.

        Examples
        --------
        >>> len(cohort.select(cohort.clinical["hpv"] == "negative")) < len(cohort)
        True
        """
        return replace(self, clinical=self.clinical[keep])

    def having(self, *layers: str) -> "Cohort":
        return self.select(self.assayed.reindex(columns=layers, fill_value=False).all(axis=1))

    def within(self, cancer: str) -> "Cohort":
        return self.select(self.clinical["cancer"] == cancer)

    def of_cancers(self, cancers: str | Sequence[str]) -> "Cohort":
        """By names in any letter case. Raises `UserError` for one that is not there."""
        present = {name.casefold(): name for name in self.cancers}
        wanted = [cancers] if isinstance(cancers, str) else cancers
        for name in wanted:
            if name.casefold() in self.excluded["cancer"].str.casefold().tolist() and name.casefold() not in present:
                raise UserError(f"No patient of '{name}' is in the subset ({self.question.subgroup}).")
            if name.casefold() not in present:
                raise UserError(f"The cube has no tumors of '{name}'. {suggest(name, present.values())}")
        return self.select(self.clinical["cancer"].isin([present[name.casefold()] for name in wanted]))

    def _narrowed(self, question: Question) -> "Cohort":
        reasons = question.reasons_left_out(self.clinical)
        if len(self) and len(reasons) == len(self):
            raise UserError(f"subset: no patient with a tumor meets all of it ({question.subgroup}).")
        excluded = pd.DataFrame({"cancer": self.clinical["cancer"][reasons.index], "reason": reasons})
        return replace(self, clinical=self.clinical.drop(reasons.index), question=question, excluded=excluded)

    def asked(self, question: Question) -> "Cohort":
        """Of `all_patients`, those that a question is about. Raises `UserError` where it names what is not there."""
        asked = self._narrowed(question.checked(self.clinical, other_cubes(self.cube)))
        blind = {
            name: replace(other, clinical=other.clinical[["cancer"]])
            for name, other in asked.validation_cohorts().items()
        }
        return replace(asked, platforms=blind)

    def with_duplicates(self) -> "Cohort":
        """With the copies of its patients too: they count once in any statistic, but each is owed a prediction."""
        if self._copies.empty:
            return self
        clinical = pd.concat([self.clinical, stored_patients(self.cube).loc[self._copies]]).rename_axis("patient")
        return replace(self, clinical=clinical.sort_values(["cancer", "patient"]))

    @property
    def endpoint(self) -> str:
        """The main one: the first of the study's `endpoints` with any follow-up here, and by default "os"."""
        named = self.question.endpoints or ["os"]
        return next((name for name in named if len(self.outcome(name))), named[0])

    def outcome(self, endpoint: str | None = None) -> pd.DataFrame:
        """An endpoint, in the form that every function of ``hd.stats`` takes.

        Parameters
        ----------
        endpoint
            "os", "pfi" or another that the study has, in any letter case. By default the study's main one.

        Returns
        -------
        DataFrame
            `time` in days and `event`, for the patients with a known status and follow-up above zero.

        Examples
        --------
        >>> list(cohort.outcome("os"))
        ['time', 'event']
        """
        name = endpoint_name(endpoint or self.endpoint, endpoints_in(self.clinical))
        given = self.clinical.reindex(columns=[f"{name}_days", f"{name}_event"])
        known = given.set_axis(["time", "event"], axis=1).astype(float).dropna()
        return known[known["time"] > 0].astype({"event": bool})

    def inputs(self, prefix: str) -> list[dict[str, Any]]:
        """The cube's record of the files under the study's keys that start so."""
        return [entry for entry in self.cube.attrs["inputs"] if entry["key"].startswith(prefix)]

    def _stored(self, *names: str) -> tuple[_Stored, ...]:
        held = self.cube["knowledge"].children if "knowledge" in self.cube.children else {}
        files = tuple((entry["key"], entry["sha256"]) for entry in self.inputs("knowledge."))
        return tuple(_Stored(files, name, held[name]) for name in names if name in held)

    def knowledge(self, name: str) -> pd.DataFrame | None:
        return _knowledge(tables[0]).copy() if (tables := self._stored(name)) else None

    def from_knowledge(self, make: Callable[[pd.DataFrame], Made], *names: str) -> Made | None:
        """What `make` gives for the rows of these tables, or None without any. All steps share it: do not change it."""
        return _made_of(make, tables) if (tables := self._stored(*names)) else None

    def samples_in(self, layer: str) -> xr.Dataset:
        """The coordinates of the samples in use, for the patients who have the layer."""
        return self.cube[layer].to_dataset().isel(sample=self._rows_in_use(layer).to_numpy())

    def _other(self, name: str, inherited: Question) -> "Cohort":
        """Its own `subset` and `covariates` go before those `inherited`, which hold as far as it has their columns."""
        everyone = all_patients(other_cubes(self.cube)[name])
        study = self.cube.attrs["study"].get(OTHER_COHORTS, {}).get(name, {})
        known = everyone.clinical.drop(columns="cancer").dropna(axis=1, how="all")
        try:
            own = Question.of_study(study, endpoints=[], validate_in=[]).checked(everyone.clinical, [])
            question = {
                "subset": own.subset or {column: to for column, to in inherited.subset.items() if column in known},
                "covariates": inherited.covariates if own.covariates is None else own.covariates,
                "endpoints": [name for name in inherited.endpoints if name in endpoints_in(known)],
            }
            return everyone._narrowed(own.model_copy(update=question))
        except UserError as error:
            raise UserError(f"other_cohorts.{name}: {error} Give that cohort a subset of its own.") from None

    def others(self) -> dict[str, "Cohort"]:
        """The study's `other_cohorts`."""
        return {name: self._other(name, Question()) for name in other_cubes(self.cube)}

    def validation_cohorts(self) -> dict[str, "Cohort"]:
        """Those of `validate_in`, narrowed to the same subset."""
        return {name: self._other(name, self.question) for name in self.question.validate_in}

    def of_same_cancer(self, others: Mapping[str, "Cohort"]) -> dict[str, "Cohort"]:
        """A cohort with one of the study's cancers goes with that cancer alone; any other goes with all of them."""
        in_study, here = ({name.casefold() for name in names} for names in (self.samples["cancer"], self.cancers))
        parts = {}
        for name, other in others.items():
            cancers = other.clinical["cancer"].str.casefold()
            parts[name] = other.select(cancers.isin(here)) if cancers.isin(in_study).any() else other
        return {name: part for name, part in parts.items() if len(part)}

    def to_anndata(self, layer: str = "expression") -> "AnnData":
        """One layer in memory, for scanpy and its kin. An AnnData may also stand for any matrix of a study.

        Parameters
        ----------
        layer
            One of the cohort's `layers`.

        Returns
        -------
        anndata.AnnData
            The patients who have the layer by its features, with the clinical table as `obs`. The values are the
            cube's, on the scale that ``uns["scale"]`` names, with NaN where not measured.

        Examples
        --------
        >>> cohort.to_anndata("expression").obs["cancer"].iloc[0]
        'HNSC'
        """
        from anndata import AnnData

        if layer not in self.layers:
            raise Unsupported(f"{listing(self.cancers)} has no {layer} layer. {suggest(layer, self.layers)}")
        held = self.having(layer)
        values, obs = held[layer], held.clinical.dropna(axis=1, how="all")
        # An .h5ad file holds missing text only as a category.
        obs = obs.astype(dict.fromkeys(obs.select_dtypes(object), "category"))
        var = pd.DataFrame(index=self.features(layer).rename(values.dims[1]))
        about = {"layer": layer, "scale": values.attrs.get("scale", "calls")}
        return AnnData(values.to_numpy().astype(np.float32, copy=False), obs, var, about)

    def spectrum(self) -> pd.DataFrame:
        """Patient by context: counts of single-base substitutions. Empty where the study gave no context."""
        if "mutations" not in self.layers or "spectrum" not in self.cube["mutations"]:
            return pd.DataFrame()
        stored = self.samples_in("mutations")["spectrum"]
        return pd.DataFrame(stored.to_numpy(), *(stored[name].to_numpy().tolist() for name in ("patient", "context")))

    def variants(self) -> pd.DataFrame:
        """A row a variant: `patient`, `gene`, `effect`, `position` and `residue`. Empty from a cube of format 1."""
        rows = self._rows_in_use("mutations") if "mutations" in self.layers else None
        table = None if rows is None else stored_variants(self.cube, rows.to_numpy())
        if rows is None or table is None:
            return pd.DataFrame(columns=list(VARIANT_COLUMNS)).rename(columns={"sample": "patient"})
        patients = pd.Index(rows).get_indexer(table.pop("sample").cat.codes)
        table.insert(0, "patient", pd.Categorical.from_codes(patients, rows.index))
        return table

    def __repr__(self) -> str:
        layers = ", ".join(f"{name} {count:,}" for name, count in self.assayed.sum().items() if count)
        subgroup = f" ({self.question.subgroup})" if self.question.subset else ""
        return f"<Cohort {listing(self.cancers)}{subgroup}: {len(self):,} patients; {layers}>"


def stored_patients(cube: xr.DataTree) -> pd.DataFrame:
    stored = cube["clinical"].to_dataset()
    clinical = to_frame(stored).set_axis(pd.Index(stored["patient"].to_numpy().astype(object), name="patient"))
    return clinical.mask(clinical == "")


def other_cubes(cube: xr.DataTree) -> dict[str, xr.DataTree]:
    groups = cube[OTHER_COHORTS].children if OTHER_COHORTS in cube.children else {}
    return {groups[key].attrs["name"]: groups[key] for key in sorted(groups)}


def all_patients(cube: xr.DataTree) -> Cohort:
    """Whatever the study asks."""
    clinical = stored_patients(cube).sort_values(["cancer", "patient"])
    samples = tumors.sample_table(cube)
    samples["left_out"] = tumors.reasons_left_out(samples)
    if len(samples):
        clinical = clinical[clinical.index.isin(samples["patient"][samples["left_out"] == ""])]
    used = samples[samples["left_out"] == ""].set_index("patient")
    rows = {name: used["row"][used["layer"] == name] for name in stored_layers(cube)}
    duplicates = tumors.copies(cube, clinical, used)
    copied = (samples["left_out"] == "") & samples["patient"].isin(duplicates.index)
    samples.loc[copied, "left_out"] = "the same profile as another patient, who is counted once"
    return Cohort(cube, clinical.drop(duplicates.index), samples, rows, duplicates)


def cohort(
    cube: xr.DataTree,
    cancer: str | Sequence[str] | None = None,
    *,
    subset: Mapping[str, Any] | None = None,
    covariates: Sequence[str] | None = None,
    endpoints: Sequence[str] | None = None,
    validate_in: Sequence[str] | None = None,
) -> Cohort:
    """A cube's patients, with one tumor each. A patient needs a tumor in some layer, and counts once if listed twice.

    Each keyword takes the place of the study file's key of that name, which otherwise holds.

    Parameters
    ----------
    cube
        From `ingest` or `open_cube`.
    cancer
        One cancer or several; by default all.
    subset
        For each clinical column, a value, a list of values, or ``{"min": ..., "max": ...}``. ``{}`` is everyone.
    covariates
        The clinical model's columns, numbers or categories.
    endpoints
        For all methods, the main one first.
    validate_in
        Names from the study's `other_cohorts`. Prognostic models are fitted on the features shared with them.

    Returns
    -------
    Cohort
        No value is read until it is needed. Its `left_out` gives the reason for each sample that is not in use.

    Examples
    --------
    >>> len(hd.cohort(cube, "HNSC"))
    150
    >>> set(hd.cohort(cube, "HNSC", subset={"hpv": "negative", "age": {"min": 50}}).clinical["hpv"])
    {'negative'}
    """
    if not isinstance(cube, xr.DataTree):
        raise UserError("cohort() takes an open cube: hd.cohort(hd.open_cube(path), cancer).")
    study = cube.attrs.get("study", {})
    question = Question.of_study(
        study, subset=subset, covariates=covariates, endpoints=endpoints, validate_in=validate_in
    )
    asked = all_patients(cube).asked(question)
    return asked.of_cancers(cancer) if cancer else asked
