"""The paper's Methods, in order: drivers and targets, then the subtypes that follow from them."""

from typing import Any

from hnsc_dist.cube import reductions
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported
from hnsc_dist.methods.tci.discovery import discover
from hnsc_dist.methods.tci.pooled import Discovery
from hnsc_dist.methods.tci.result import TciResult
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.stats.inputs import as_frame
from hnsc_dist.stats.subtypes import Subtypes, find_subtypes

MIN_TARGETS = 5
# Z-scores made from linear values reach the thousands, and one such value would be a cluster by itself.
_LARGEST_Z = 4


def _subtypes(cohort: Cohort, genes: list[str], settings: Settings, seed: int) -> Subtypes | str:
    try:
        if len(genes) < MIN_TARGETS:
            raise Unsupported(f"they need {MIN_TARGETS} target genes of drivers, and there are {len(genes)}")
        z = as_frame(reductions.z_scores(cohort, normals=False).sel(gene=genes))
        features = z.dropna(axis=1, how="all").clip(-_LARGEST_Z, _LARGEST_Z).fillna(0)
        return find_subtypes(
            features,
            cohort.outcome("os"),
            k=settings.k,
            algorithm=settings.clustering,
            resamples=settings.resamples,
            seed=seed,
        )
    except Unsupported as reason:
        return str(reason)


def run(cohort: Cohort, *, seed: int = 0, pooled: Discovery | None = None, **options: Any) -> TciResult:
    """Find a cohort's drivers and their targets, and subtype its tumors by those targets.

    `pooled` takes the drivers from `discover` on a wider cohort, as the paper takes HNSC's from 16 cancers.
    `options` are the fields of `Settings`. Raises `Unsupported` where the cohort lacks the layers or the tumors.
    """
    settings = Settings.parse(options, where="The tci settings")
    found = pooled or discover(cohort, seed=seed, **options)
    cohort = cohort.select(cohort.patients.isin(found.patients["patient"]))
    if not len(cohort):
        raise Unsupported("TCI needs tumors with expression and with mutations or copy number; there are none.")
    subtypes = _subtypes(cohort, found.targets["target"].unique().tolist(), settings, seed)
    p_paper = (
        subtypes.p_at(Settings.PAPER["k"], cohort.outcome("os")) if isinstance(subtypes, Subtypes) else float("nan")
    )
    without_normals = [cancer for cancer in cohort.cancers if not reductions.uses_normals(cohort.within(cancer))]
    return TciResult(found, cohort.clinical, subtypes, p_paper, without_normals)
