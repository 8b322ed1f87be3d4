"""Apply a saved model to a study or a cube."""

import json
from collections.abc import Sequence

from hnsc_dist.contracts.model import FORMAT_VERSION, MODEL_FILE, Model
from hnsc_dist.contracts.model_file import verified
from hnsc_dist.contracts.validation import VALIDATION
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import UserError, listing
from hnsc_dist.pipeline.plan import plan_predictions
from hnsc_dist.pipeline.plan_validation import plan_comparisons
from hnsc_dist.pipeline.records import Record, Status
from hnsc_dist.pipeline.registry import METHODS, method_name
from hnsc_dist.pipeline.study import source_name
from hnsc_dist.pipeline.workspace import Run, workspace
from hnsc_dist.readers.study_file import StudySource
from hnsc_dist.storage import Folder, Uri


def _model_folders(folder: Folder) -> list[str]:
    inside = [path for path in folder.files() if path.endswith(f"/{MODEL_FILE}") and not path.startswith("steps/")]
    return [f"{folder.uri}/{path.removesuffix('/' + MODEL_FILE)}" for path in sorted(inside)]


def load_model(where: Uri) -> Model:
    """Read a saved model.

    Parameters
    ----------
    where
        A model's folder or file, or ``"published"`` for the signature that a paper printed.

    Returns
    -------
    Model
        Its `predict` scores a cohort.

    Examples
    --------
    >>> len(hd.load_model("published").table)
    14
    """
    folder = Folder(where)
    named = {name: model for method in METHODS.values() for name, model in method.named_models.items()}
    if str(where) in named and not folder.exists():
        return named[str(where)]
    file = folder if folder.uri.endswith(".json") else folder / MODEL_FILE
    if not file.exists():
        below = _model_folders(folder)
        raise UserError(
            f"{where}: no model is there. Name a folder such as {listing(below, 3) or 'OUT/models/CANCER/METHOD'}."
        )
    try:
        content = json.loads(file.read_bytes())
        version, method = int(content["format_version"]), str(content["method"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise UserError(
            f"{file.uri} is not a model, or is damaged. Run the command that made it again, which restores it."
        ) from None
    if version > FORMAT_VERSION:
        raise UserError(
            f"{file.uri} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            f"Upgrade hnsc-dist."
        )
    model = METHODS[method_name(method, file.uri)].model
    if model is None:
        raise UserError(f"{file.uri}: the method '{method}' has no model.")
    return model.parse(verified(content, file.uri), where=file.uri)


def _models_at(where: Uri) -> list[Model]:
    """One model, or all that a folder holds, in the order of the methods."""
    folder = Folder(where)
    alone = folder.uri.endswith(".json") or (folder / MODEL_FILE).exists()
    below = [] if alone else _model_folders(folder)
    # The name of a model's folder is its method's, so a whole run's models are refused before any is read.
    repeated = len({path.rpartition("/")[2] for path in below}) < len(below)
    models = [] if repeated else [load_model(path) for path in below or [str(where)]]
    if repeated or len({model.method for model in models}) < len(models):
        parents = sorted({path.rpartition("/")[0] for path in below} - {folder.uri}) or below
        raise UserError(f"{where} holds several models of one method. Name a folder such as {listing(parents, 3)}.")
    return sorted(models, key=lambda model: list(METHODS).index(model.method))


def predict(
    model: Model | Uri,
    source: StudySource | Cohort,
    out: Uri,
    *,
    cancers: Sequence[str] | None = None,
    other_platform: bool = False,
) -> Run:
    """Score each cancer of a study or a cube, and validate the model where there are outcomes.

    Parameters
    ----------
    model
        A model, what `load_model` takes, or a folder of models such as ``results/models/HNSC``. Those that cannot
        score the cohort are skipped, with the reason, and the rest stand side by side in one report.
    source
        A study, a cube or a cohort, as for `run`.
    out
        The folder to write, laid out like a run's. What it shows of other models and cancers stays.
    cancers
        By default all.
    other_platform
        The cohort is from another platform or in another unit: scale it among its own patients, who must be 20 or
        more and unselected.

    Returns
    -------
    Run
        With `findings`, and the `summary`.

    Examples
    --------
    >>> model = hd.gene_pairs.run(cohort, repeats=1, endpoints=["os"]).model
    >>> hd.predict(model, study, "predictions").failed
    []
    """
    models = [model] if isinstance(model, Model) else _models_at(model)

    def require_scores(analyses: list[Record]) -> None:
        scored = [record for record in analyses if record.place.method != VALIDATION]
        if all(record.status == Status.SKIPPED for record in scored):
            reasons = {record.place.method: record.reason for record in reversed(scored)}
            each = "".join(f"\n{one.method}: {reasons[one.method]}" for one in models)
            why = f"no model can score these patients.{each}" if len(models) > 1 else scored[0].reason
            raise UserError(f"{source_name(source)}: {why}")

    with workspace("predict", source, out, cancers) as work:
        planned, about, options = [], {}, {"other_platform": other_platform}
        for one in models:
            planned += plan_predictions(work.cube, work.cohort, one, options)
            about[one.method] = {"model": planned[-1].step.depends_on["model"], "source": one.source, **options}
        if len(models) > 1:
            planned += plan_comparisons(work.study["name"], work.cohort, planned)
        return work.run(planned, 0, about, require_scores)
