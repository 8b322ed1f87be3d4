"""Apply a saved model to a study or a cube."""

import json
from collections.abc import Sequence

from hnsc_dist.contracts.model import FORMAT_VERSION, MODEL_FILE, Model
from hnsc_dist.errors import UserError, listing
from hnsc_dist.pipeline.plan import data_digests
from hnsc_dist.pipeline.registry import METHODS, method_name
from hnsc_dist.pipeline.steps import Step, code_version, digest
from hnsc_dist.pipeline.study import source_name
from hnsc_dist.pipeline.workspace import Run, workspace
from hnsc_dist.readers.study_file import StudySource
from hnsc_dist.storage import Folder, Uri


def load_model(where: Uri) -> Model:
    """From a model's folder or file. The name "published" gives the gene-pair paper's own signature."""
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
            f"{where}: no model is there. Name a folder such as {listing(below, 3) or 'OUT/models/HNSC/gene_pairs'}."
        )
    try:
        content = json.loads(file.read_bytes())
        version, method = int(content["format_version"]), str(content["method"])
    except (ValueError, KeyError, TypeError):
        raise UserError(
            f"{file.uri} is not a model, or is damaged. Copy it again from the run's models folder."
        ) from None
    if version > FORMAT_VERSION:
        raise UserError(
            f"{file.uri} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            f"Upgrade hnsc-dist."
        )
    model = METHODS[method_name(method, file.uri)].model
    if model is None:
        raise UserError(f"{file.uri}: the method '{method}' has no model.")
    return model.parse(content, where=file.uri)


def predict(model: Model | Uri, source: StudySource, out: Uri, *, cancers: Sequence[str] | None = None) -> Run:
    """Score each cancer of a study file or a cube, into a folder laid out like a run's."""
    loaded = model if isinstance(model, Model) else load_model(model)
    with workspace("predict", source, out, cancers) as work:
        common = {"model": digest(loaded.model_dump()), "code": code_version()}
        steps = [
            Step(name, loaded.method, data_digests(work.cohort.within(name), clinical=True) | common)
            for name in work.cohort.cancers
        ]
        work.carry_out(steps, loaded)
        if all(record["status"] == "skipped" for record in work.records):
            raise UserError(f"{source_name(source)}: {work.records[0]['reason']}")
        return work.publish(0, {loaded.method: {"model": common["model"], "source": loaded.source}})
