"""A run's steps, and what each one depends on."""

from typing import Any

from hnsc_dist.contracts.method import Method
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.schema import OTHER_COHORTS
from hnsc_dist.pipeline.steps import Step, code_version, digest

POOLED = "PANCAN"
INGEST = "ingest"


def ingest_step(sources: dict[str, Any]) -> Step:
    described = {key: value for key, value in sources["study"].items() if key not in ("methods", "name")}
    return Step(
        "", INGEST, {"input files": digest(sources["inputs"]), "study file": digest(described), "code": code_version()}
    )


def data_digests(cohort: Cohort, *, clinical: bool) -> dict[str, str]:
    attrs = cohort.cube.attrs
    data = {layer: digest([attrs["digests"][layer].get(name) for name in cohort.cancers]) for layer in cohort.layers}
    data["knowledge"] = digest(cohort.inputs("knowledge."))
    data["clinical data" if clinical else "patients"] = digest(
        (cohort.clinical.dropna(axis=1, how="all") if clinical else cohort.clinical["cancer"]).to_csv()
    )
    return data


def plan(
    cohort: Cohort, methods: list[Method], options: dict[str, dict[str, Any]], seed: int
) -> tuple[list[Step], list[Step]]:
    """The steps that pool cancers, and those of each cancer, which may build on them."""
    common = {
        method.name: {
            "settings": method.settings.parse(options[method.name], where=method.name).model_dump(mode="json"),
            "seed": seed,
            "code": code_version(),
        }
        for method in methods
    }
    pooled = {
        method.name: Step(POOLED, method.name, data_digests(cohort, clinical=False) | common[method.name])
        for method in methods
        if method.pooled and len(cohort.cancers) > 1
    }
    others = {"other cohorts": digest([cohort.cube.attrs["study"].get(OTHER_COHORTS), cohort.inputs(OTHER_COHORTS)])}
    each = []
    for cancer in cohort.cancers:
        data = data_digests(cohort.within(cancer), clinical=True)
        for method in methods:
            needs = method.needs(method.settings(**common[method.name]["settings"]))
            earlier = {"pooled step": pooled[method.name].key} if needs and method.name in pooled else {}
            extra = earlier | (others if method.reads.other_cohorts else {})
            each.append(Step(cancer, method.name, data | common[method.name] | extra))
    return list(pooled.values()), each
