"""When a cancer's models are tested in other cohorts, which ones, and what that depends on."""

from collections.abc import Mapping
from functools import partial

from hnsc_dist.contracts.method import Reads
from hnsc_dist.contracts.model import followed_endpoints
from hnsc_dist.contracts.validation import VALIDATION
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.pipeline import validation
from hnsc_dist.pipeline.comparison import differ
from hnsc_dist.pipeline.plan import Planned, for_models, made_by
from hnsc_dist.pipeline.reading import PinnedCube
from hnsc_dist.pipeline.records import Kind, Output, Place, Record, Status, Step
from hnsc_dist.pipeline.registry import METHODS, PROGNOSTIC
from hnsc_dist.pipeline.steps import StepStore
from hnsc_dist.versions import digest


def _outcomes(cohort: Cohort) -> str:
    return digest([cohort.clinical.to_csv(), cohort.excluded.to_csv(), cohort.question.model_dump_json()])


def _with_kept(kept: list[Record], place: Place, cube: PinnedCube, store: StepStore, fresh: list[Record]) -> Output:
    analyses = sorted(fresh + kept, key=lambda record: list(METHODS).index(record.place.method))
    return validation.validate_models(place, cube, store, analyses)


def _planned(cancer: str, fresh: list[Planned], depends_on: dict[str, str], validate: partial[Output]) -> Planned:
    needs = {analysis.step.place.method: analysis.step for analysis in fresh}
    depends_on = depends_on | {f"{name} step": step.key for name, step in needs.items()} | made_by(__name__)
    return Planned(
        Step(Place(Kind.ANALYSIS, cancer, VALIDATION), depends_on),
        [cancer],
        memory=max(analysis.memory for analysis in fresh),
        urgency=0,
        needs={name: step.place for name, step in needs.items()},
        validate=validate,
    )


def _prognostic(planned: list[Planned], cancer: str) -> list[Planned]:
    return [one for one in planned if one.step.place.scope == cancer and one.step.place.method in PROGNOSTIC]


def plan_validations(
    cube: PinnedCube, cohort: Cohort, planned: list[Planned], shown: Mapping[Place, Record]
) -> list[Planned]:
    """For `validate_in`. Models that the folder shows from earlier runs join in, if they are of the same data."""
    steps, others = [], cohort.validation_cohorts()
    for cancer in cohort.cancers:
        patients, fresh = cohort.within(cancer), _prognostic(planned, cancer)
        if not fresh or not (tested_in := patients.of_same_cancer(others)):
            continue
        data = cube.digests(patients).of(Reads()) | for_models(cube, patients)
        places = {Place(Kind.ANALYSIS, cancer, name) for name in PROGNOSTIC} - {one.step.place for one in fresh}
        kept = [
            record
            for place, record in shown.items()
            if place in places and record.status == Status.DONE and record.stored
            if "validate_in" in record.depends_on and not differ(record.depends_on, data)
        ]
        depends_on = {f"{record.place.method} step": record.key for record in kept}
        depends_on["outcomes of validate_in"] = digest({name: _outcomes(other) for name, other in tested_in.items()})
        steps.append(_planned(cancer, fresh, depends_on, partial(_with_kept, kept)))
    return steps


def plan_comparisons(name: str, cohort: Cohort, planned: list[Planned]) -> list[Planned]:
    """For `predict` with several models, in each cancer that has outcomes. `name` is the study's."""
    steps = []
    for cancer in cohort.cancers:
        patients, fresh = cohort.within(cancer), _prognostic(planned, cancer)
        if fresh and followed_endpoints(patients):
            depends_on = {"study name": name, "outcomes": _outcomes(patients)}
            steps.append(_planned(cancer, fresh, depends_on, partial(validation.validate_predictions, name)))
    return steps


def still_valid(shown: dict[Place, Record], planned: list[Planned]) -> dict[Place, Record]:
    """Without a validation whose models are about to be replaced, unless it is to be replaced with them."""
    steps = {analysis.step.place: analysis.step for analysis in planned}
    outdated = set()
    for place, step in steps.items():
        tested = Place(Kind.ANALYSIS, place.scope, VALIDATION)
        made_of = shown[tested].depends_on if tested in shown and tested not in steps else {}
        if made_of.get(f"{place.method} step", step.key) != step.key:
            outdated.add(tested[1:])
    return {place: record for place, record in shown.items() if place[1:] not in outdated}
