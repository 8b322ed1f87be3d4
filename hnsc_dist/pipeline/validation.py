"""The step that tests a cancer's saved models in other cohorts. No other step is given their outcomes for that."""

import json
from dataclasses import replace

from hnsc_dist.contracts.method import Reads
from hnsc_dist.contracts.model import MODEL_FILE, Model, Prediction
from hnsc_dist.contracts.model_file import verified
from hnsc_dist.contracts.validation import VALIDATION, Validation, validation_of
from hnsc_dist.engine import one_blas_thread
from hnsc_dist.errors import Skipped, Unsupported
from hnsc_dist.pipeline.files import folder_of, result_output, stored_result
from hnsc_dist.pipeline.reading import PinnedCube
from hnsc_dist.pipeline.records import Output, Place, Record, Status
from hnsc_dist.pipeline.registry import METHODS, TITLES
from hnsc_dist.pipeline.steps import Damaged, StepStore


def _no_result(record: Record) -> Skipped:
    return Skipped("its step failed" if record.status == Status.FAILED else record.reason.rstrip("."))


def _saved_model(store: StepStore, record: Record) -> Model | Skipped:
    """From its file, which unlike a stored result can be read whatever code wrote it."""
    path, kind = f"models/{folder_of(record.place)}/{MODEL_FILE}", METHODS[record.place.method].model
    if record.status != Status.DONE:
        return _no_result(record)
    if kind is None or path not in record.files:
        return Skipped("the method found no model to save")
    try:
        return kind.parse(verified(json.loads(store.read(record, [path])[path]), path), where=path)
    except Damaged:
        return Skipped("its stored step is gone or damaged")


def _output(validation: Validation, place: Place) -> Output:
    """The main table stands beside the cancer's other tables that span methods."""
    output = result_output(validation, place)
    inside, beside = (f"tables/{folder_of(at)}/{VALIDATION}.tsv" for at in (place, place._replace(method="")))
    return replace(output, published={beside if path == inside else path: to for path, to in output.published.items()})


@one_blas_thread
def validate_models(place: Place, cube: PinnedCube, store: StepStore, analyses: list[Record]) -> Output:
    """In a run: in each cohort of `validate_in`."""
    # A method that was skipped has said why already.
    models = {one.place.method: _saved_model(store, one) for one in analyses if one.status != Status.SKIPPED}
    if not models:
        raise Unsupported("No prognostic method could run, so there is no model to test in the cohorts of validate_in.")
    with cube.reading([place.scope], Reads(other_cohorts=True)) as cohort:
        return _output(validation_of(models, cohort, TITLES), place)


@one_blas_thread
def validate_predictions(name: str, place: Place, cube: PinnedCube, store: StepStore, analyses: list[Record]) -> Output:
    """In `predict`: in the cohort that was scored, which goes by `name`."""
    validation = Validation(TITLES)
    with cube.reading([place.scope], Reads()) as cohort:
        for record in analyses:
            prediction = stored_result(store, record) if record.status == Status.DONE else None
            if isinstance(prediction, Prediction):
                validation.add(prediction.model, prediction.scores.patients["risk"], name, cohort)
            else:
                validation.omit(record.place.method, name, _no_result(record))
        return _output(validation, place)
