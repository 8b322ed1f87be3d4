"""Apply a saved model to a study or a cube."""

import json
from collections.abc import Sequence

from hnsc_dist.contracts.model import FORMAT_VERSION, MODEL_FILE, Model
from hnsc_dist.contracts.model_file import verified
from hnsc_dist.errors import UserError, listing
from hnsc_dist.pipeline.plan import plan_predictions
from hnsc_dist.pipeline.records import Record, Status
from hnsc_dist.pipeline.registry import METHODS, method_name
from hnsc_dist.pipeline.study import source_name
from hnsc_dist.pipeline.workspace import Run, workspace
from hnsc_dist.readers.study_file import StudySource
from hnsc_dist.storage import Folder, Uri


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
        below = [
            f"{folder.uri}/{path.removesuffix('/' + MODEL_FILE)}"
            for path in folder.files()
            if path.endswith(MODEL_FILE) and not path.startswith("steps/")
        ]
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


def predict(
    model: Model | Uri,
    source: StudySource,
    out: Uri,
    *,
    cancers: Sequence[str] | None = None,
    other_platform: bool = False,
) -> Run:
    """Score each cancer of a study or a cube, and validate the model where there are outcomes.

    Parameters
    ----------
    model
        A model, or what `load_model` takes.
    source
        A study or a cube, as for `run`.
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
    loaded = model if isinstance(model, Model) else load_model(model)

    def require_scores(analyses: list[Record]) -> None:
        if all(record.status == Status.SKIPPED for record in analyses):
            raise UserError(f"{source_name(source)}: {analyses[0].reason}")

    with workspace("predict", source, out, cancers) as work:
        planned = plan_predictions(work.cube, work.cohort, loaded, {"other_platform": other_platform})
        about = {
            "model": planned[0].step.depends_on["model"],
            "source": loaded.source,
            "other_platform": other_platform,
        }
        return work.run(planned, 0, {loaded.method: about}, require_scores)
