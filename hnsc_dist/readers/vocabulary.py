"""What a clinical column's name means, from its words in any order, case and punctuation."""

import re
from functools import lru_cache
from typing import NamedTuple

from hnsc_dist.readers.portals import QUALIFIERS
from hnsc_dist.readers.text import column_key

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
ENDPOINTS = ("os", "pfi", "pfs", "dss", "dfi")

_SYNONYMS = {
    "os": "overall_survival",
    "pfi": "progression_free_interval",
    "pfs": "progression_free_survival progression_free progress_free_survival",
    "dss": "disease_specific_survival disease_specific",
    "dfi": "disease_free_interval disease_free_survival disease_free dfs",
    "survival": "surv",
    "contact": "follow_up fu known_alive seen visit",
    "contact_time": "fu_time",
    "contact_status": "fu_stat",
    "os_time": "os_time",
    "death": "dead died deceased",
    "diagnosis": "dx diagnosed",
    "status": "ind indicator state",
    "time": "duration",
    "months": "mo mos mth mths",
    "years": "yr yrs",
    "id": "identifier",
    "patient_id": "patient_id pid pt_id",
    "sample_id": "sample_id",
    "sex": "gender",
    "tumor": "tumour neoplasm",
    "pathologic": "pathological path",
    "pathologic_stage": "p_stage",
    "clinical": "clin",
    "clinical_stage": "c_stage",
    "ajcc": "american_joint_committee_on_cancer uicc",
    "abbreviation": "acronym",
}
_MEANT = {phrase.replace("_", ""): word for word, phrases in _SYNONYMS.items() for phrase in phrases.split()}
_PHRASES = sorted((phrase for phrases in _SYNONYMS.values() for phrase in phrases.split()), key=len, reverse=True)
_PHRASE = re.compile(rf"(?<![^_])(?:{'|'.join(_PHRASES).replace('_', '_?')})(?![^_])")
_FILLERS = {"to", "of", "at", "in", "by", "the", "s", "last", "from", "since"}
_TABLES = "|".join(QUALIFIERS)
# Firehose nests its tables, and numbers the follow-ups.
_QUALIFIED = re.compile(rf"(?:(?:patient_)?({_TABLES})_(?:follow_up_)?(?:\d+_)?)*(.+?)(?:_({_TABLES}))?")


def _of_endpoint(*names: str) -> tuple[tuple[str, str], tuple[str, str]]:
    times = ", ".join(f"{name} time, {name}?" for name in names)
    return (times, "survival"), (", ".join(f"{name} event, {name}, {name} status" for name in names), "survival")


# For each field: the words that name it, best first, and the words that may stand beside them.
# A name with "?" could mean something else, so it counts only where the column's values fit the field.
_FIELDS = {
    "patient": ("patient, case submitter, submitter, subject, participant, donor, case", "id barcode bcr number no"),
    "sample": ("sample, sample name, specimen id, geo accession, barcode, id", "id barcode bcr tumor submitter"),
    "sample_type": ("sample type, tissue type, tissue?, source?, type?, group?, condition?, disease status?", "name"),
    "cancer": ("cancer, cancer abbreviation, project id, cancer type", "type tcga pancanatlas"),
    "os_time": ("os time, os?, survival time, survival?, time?", "diagnosis"),
    "death_time": ("death time, death?", "diagnosis"),
    "follow_up_time": ("contact time, contact?", "diagnosis"),
    "os_event": (
        "os event, os, os status, vital status, survival status, survival event, death event, death status, "
        "death?, vital?, survival?, contact status?",
        "contact",
    ),
    # Trials report progression-free survival, which stands in where there is no interval.
    **dict(zip(("pfi_time", "pfi_event"), _of_endpoint("pfi", "pfs"), strict=True)),
    **{
        field: names
        for endpoint in ("pfs", "dss", "dfi")
        for field, names in zip((f"{endpoint}_time", f"{endpoint}_event"), _of_endpoint(endpoint), strict=True)
    },
    "start_date": ("diagnosis date, diagnosis?", "initial pathologic"),
    "death_date": ("death date, death?", ""),
    "follow_up_date": ("contact date, contact?", ""),
    "age": ("age, age initial diagnosis, age index, age diagnosis?, age surgery?, age enrollment?", "pathologic"),
    "sex": ("sex", "birth"),
    "stage": (
        "stage, pathologic stage, tumor stage, ajcc stage, figo stage, clinical stage",
        "ajcc tumor tnm disease cancer overall group code diagnosis",
    ),
    "hpv": ("hpv, subtype?, hpv p16, hpv ish?", "status testing result consensus"),
    "response": ("response, best response?, responder?, recist?", "overall"),
}
_OUTCOME_WORDS = {
    *(*ENDPOINTS, "rfs", "efs", "mfs", "dmfs", "ttp", "survival", "time", "event", "status", "death", "alive", "vital"),
    *("contact", "cens", "censor", "censored", "relapse", "recurrence", "progression", "outcome", "response"),
    *DAYS_IN,
}
_CLINICAL_WORDS = {*_OUTCOME_WORDS, "age", "sex", "stage", "hpv", "responder"}
# Any of these makes a column worth a look for a field that was not found.
_HINTS = {
    "os_time": {"os", "survival", "time", "contact", "death", *DAYS_IN},
    "os_event": {"os", "survival", "status", "event", "vital", "death", "alive", "censor", "censored", "outcome"},
    "age": {"age", "birth"},
    "sex": {"sex", "male", "female"},
    "stage": {"stage", "staging", "tnm"},
    "hpv": {"hpv", "hpv16", "p16"},
}


class Meaning(NamedTuple):
    field: str
    rank: int
    """Of two columns for one field, the lower is preferred."""
    unit: str | None = None
    doubtful: bool = False


def unqualified(name: str) -> tuple[str, str]:
    """The table, or "", and the column: "demographic" and "gender" from `demographic.gender` or the reverse."""
    match = _QUALIFIED.fullmatch(column_key(name))
    return (match[1] or match[3] or "", match[2]) if match else ("", "")


def words(name: str) -> frozenset[str]:
    key = column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return frozenset(_PHRASE.sub(lambda found: _MEANT[found[0].replace("_", "")], key).split("_")) - _FILLERS


def _meaning(field: str, given: frozenset[str]) -> Meaning | None:
    names, beside = _FIELDS[field]
    unit = None
    if field.endswith("_time") or field == "age":
        # In the singular beside a death or a visit, a unit is a part of the date: year_of_death.
        singular = field not in ("death_time", "follow_up_time")
        unit = next((unit for unit in DAYS_IN if unit in given or (singular and unit[:-1] in given)), None)
        if unit:
            given = given - {unit, unit[:-1]} | ({"time"} if field != "age" else set())
    allowed = {*beside.split(), *([] if field in ("patient", "sample") else ["patient", "donor"])}
    found = []
    for rank, name in enumerate(names.split(", ")):
        needed = set(name.rstrip("?").split())
        if needed <= given <= needed | allowed and not (unit and needed == {"time"}):
            found.append((-len(needed), Meaning(field, rank, unit, name.endswith("?"))))
    return min(found)[1] if found else None


@lru_cache(4096)
def meanings(name: str) -> tuple[Meaning, ...]:
    """The fields that a column of this name may hold."""
    if found := tuple(filter(None, (_meaning(field, words(name)) for field in _FIELDS))):
        return found
    table, column = unqualified(name)
    found = tuple(filter(None, (_meaning(field, words(column)) for field in _FIELDS))) if table else ()
    if any(meaning.field in ("patient", "sample") for meaning in found):
        # Each of GDC's tables has a submitter_id.
        return (found[0]._replace(field=QUALIFIERS[table]),) if QUALIFIERS[table] else ()
    return found


def is_identifier(name: str) -> bool:
    return any(meaning.field in ("patient", "sample") for meaning in meanings(name))


def is_clinical(name: str) -> bool:
    """Whether a feature of this name is an outcome or another fact about the patient, and so no gene."""
    # Most genes and probes have a digit after a letter, and a matrix may have a million.
    if re.search(r"[A-Za-z]-?\d|\|", name):
        return False
    given = frozenset(word for word in words(name) if not word[:1].isdigit())
    if given.isdisjoint(_CLINICAL_WORDS):
        return False
    if given & _OUTCOME_WORDS and given <= _OUTCOME_WORDS | {"free", "overall", "day", "month", "year", "tumor"}:
        return True
    return any(meaning.field not in ("patient", "sample", "sample_type") for meaning in meanings(name))


def hints_at(field: str, name: str) -> int:
    """How many of a name's words suggest the field."""
    return len(words(unqualified(name)[1]) & _HINTS[field])
