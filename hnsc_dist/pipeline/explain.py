"""What all of a folder's results say of one gene or one patient."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from hnsc_dist import __version__
from hnsc_dist.annotation.gene_profile import gene_profile, genes_of
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import UserError, suggest
from hnsc_dist.pipeline import rendering
from hnsc_dist.pipeline.files import folder_of
from hnsc_dist.pipeline.predict import load_model
from hnsc_dist.pipeline.records import Kind, Place, Record
from hnsc_dist.pipeline.registry import TITLES
from hnsc_dist.pipeline.shown import Shown, Tables
from hnsc_dist.report.explain import gene as of_gene
from hnsc_dist.report.explain import patient as of_patient
from hnsc_dist.report.explain.facts import About, Fact, lines, sections, sentences
from hnsc_dist.report.page import render_page
from hnsc_dist.report.sections import section_named
from hnsc_dist.report.wording import in_prose, model_titles
from hnsc_dist.storage import Folder, Uri, checksum, path_segment

log = logging.getLogger(__name__)
_SEAL = b"\n<!-- hnsc-dist explain "
_LONGEST_STEM = 200
ByCancer = Iterator[tuple[str, Fact]]


@dataclass(frozen=True, repr=False)
class Explanation:
    facts: pd.DataFrame
    """`about`, `cancer` and `sentence`."""
    page: str

    def by_topic(self) -> dict[str, list[str]]:
        return {about: lines(self.facts, about) for about in self.facts["about"].unique()}

    def __repr__(self) -> str:
        return "\n".join("\n  ".join([about, *said]) for about, said in self.by_topic().items())


def _as_spelled(asked: str, known: Sequence[str]) -> str | None:
    asked = asked.strip()
    return asked if asked in known else next((name for name in known if name.casefold() == asked.casefold()), None)


class _Explainer:
    def __init__(self, shown: Shown, cancers: Sequence[str] | None, cube: Uri | None) -> None:
        self._shown, self._cube = shown, cube
        scopes = list(dict.fromkeys(place.scope for place in shown.records if place.kind == Kind.ANALYSIS))
        self._scopes = [_as_spelled(name, scopes) for name in cancers] if cancers else scopes
        for name in cancers or ():
            if not _as_spelled(name, scopes):
                raise UserError(f"{shown.folder.uri} has no results of '{name}'. {suggest(name, scopes)}")
        self._analyses = [record for record in shown.analyses if record.place.scope in self._scopes]

    @cached_property
    def _cohort(self) -> Cohort | None:
        everyone = self._shown.cohort(self._cube)
        return everyone and everyone.select(everyone.clinical["cancer"].isin(self._scopes))

    def _hook(self, record: Record, name: str, tables: Tables, subject: str) -> Iterator[Fact]:
        section = section_named(record.section or record.place.method)
        return getattr(section, name)(tables, subject) if hasattr(section, name) else iter(())

    def _models_reading(self, gene: str) -> ByCancer:
        reading: dict[str, list[str]] = {}
        for record in self._analyses:
            # Not every result has a model.
            with suppress(UserError):
                features = load_model((self._shown.folder / f"models/{folder_of(record.place)}").address).features()
                titles = reading.setdefault(record.place.scope, [])
                titles += [TITLES.get(record.place.method, record.place.method)] * any(
                    gene in names for names in features.values()
                )
        for cancer, titles in reading.items():
            yield cancer, Fact(About.MODELS, f"Saved models that read it: {in_prose(titles) or 'none'}.")

    def gene(self, asked: str) -> tuple[str, list[tuple[str, Fact]]]:
        if not self._cohort:
            log.warning("The run's cube is gone or has changed, so alterations and survival are left out. See --cube.")
            gene, facts = asked.strip(), []
        elif found := _as_spelled(asked, known := genes_of(self._cohort)):
            gene, facts = found, list(of_gene.profile_facts(gene_profile(self._cohort, found)))
        else:
            raise UserError(f"No layer of this study has the gene '{asked}'. {suggest(asked, known)}")
        for record in self._analyses:
            tables, title = Tables(self._shown.groups_of(record)), TITLES.get(record.place.method, record.place.method)
            said = [*self._hook(record, "about_gene", tables, gene), *of_gene.group_facts(tables, gene, title)]
            facts += [(record.place.scope, fact) for fact in said]
        return gene, [*facts, *self._models_reading(gene)]

    def _clinical(self) -> pd.DataFrame:
        """Format 1 stored none, but for its cube."""
        described = [self._shown.records.get(Place(Kind.COHORT, str(scope))) for scope in self._scopes]
        tables = [
            rendering.stored_portrait(self._shown.store, record).clinical
            for record in described
            if record and record.stored
        ]
        if tables:
            return pd.concat(tables)
        if not self._cohort:
            raise UserError(
                f"{self._shown.folder.uri} does not hold its patients' clinical facts. Name its cube with --cube."
            )
        return self._cohort.clinical

    def patient(self, asked: str) -> tuple[str, list[tuple[str, Fact]]]:
        clinical = self._clinical()
        if not (patient := _as_spelled(asked, known := list(clinical.index))):
            raise UserError(
                f"'{asked}' is not among the patients analyzed; tables/left_out.tsv names the others. "
                + suggest(asked, known)
            )
        cancer, facts = clinical["cancer"][patient], list(of_patient.clinical_facts(clinical.loc[patient]))
        results = [
            (record, Tables(self._shown.groups_of(record))) for record in self._analyses if record.place.scope == cancer
        ]
        evaluated = [record for record, tables in results if "held_out" in tables]
        for record, tables in results:
            method = record.place.method
            facts += self._hook(record, "about_patient", tables, patient)
            facts += of_patient.group_facts(tables, patient, TITLES.get(method, method))
            facts += of_patient.risk_facts(
                tables, patient, method, model_titles(TITLES), with_clinical=[record] == evaluated[-1:]
            )
        return patient, [(cancer, fact) for fact in facts]


def _write(folder: Folder, path: str, page: bytes) -> None:
    """A page ends with its own checksum, so that one which somebody has edited is known, and kept."""
    if (there := (folder / path).read_if_there()) is not None:
        body, _, seal = there.rpartition(_SEAL)
        if seal != f"{checksum(body)} -->\n".encode():
            folder.set_aside(path, checksum(there))
    (folder / path).write_bytes(page + _SEAL + f"{checksum(page)} -->\n".encode())


def explain(
    out: Uri,
    *,
    gene: str | None = None,
    patient: str | None = None,
    cancers: Sequence[str] | None = None,
    cube: Uri | None = None,
) -> Explanation:
    """Gather what all methods say of one gene or one patient, and write it as a page under ``explain/``.

    Parameters
    ----------
    out
        The folder of `run` or `predict`: a path or an ``s3://`` address.
    gene, patient
        One of the two, in any letter case.
    cancers
        By default all.
    cube
        The run's cube, if it was outside the folder and has moved. A gene's alterations and survival are read from it.

    Returns
    -------
    Explanation
        With the `facts`, a sentence each, and the address of the `page`.

    Examples
    --------
    >>> _ = hd.run(study, "results", methods=["iwhmb"])
    >>> hd.explain("results", patient="P001").page
    'results/explain/patient-P001.html'
    """
    if (gene is None) == (patient is None):
        raise UserError("Name a gene or a patient, and not both: --gene TP53, or --patient ID.")
    shown = Shown(out)
    explainer = _Explainer(shown, [cancers] if isinstance(cancers, str) else cancers, cube)
    kind = "patient" if gene is None else "gene"
    subject, facts = explainer.patient(str(patient)) if gene is None else explainer.gene(gene)
    drawings, study = rendering.Drawings("", ()), shown.manifest.summary["study"]
    subtitle = f"In {study}, run {shown.manifest.number}. hnsc-dist {__version__}."
    page = render_page(subject, subtitle, list(sections(facts, drawings.save)), drawings.files)
    _write(shown.folder, path := f"explain/{kind}-{path_segment(subject)[:_LONGEST_STEM]}.html", page)
    return Explanation(sentences(facts), f"{shown.folder.uri}/{path}")
