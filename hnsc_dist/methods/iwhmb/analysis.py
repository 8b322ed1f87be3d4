"""The paper's Methods, in order. Each step after the scores gives its result, or the reason that there is none."""

from collections.abc import Callable, Mapping
from math import nan
from typing import Any, TypeVar

import pandas as pd

from hnsc_dist.annotation.describe import Describer, enriched_sets
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.result import genes_left_out, patients_left_out
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.engine import one_blas_thread
from hnsc_dist.errors import Unsupported, suggest
from hnsc_dist.methods.iwhmb.associations import associations
from hnsc_dist.methods.iwhmb.bridges import Bridges, find_bridges
from hnsc_dist.methods.iwhmb.burden import Burden, scores
from hnsc_dist.methods.iwhmb.communities import MAX_GENES, find_communities
from hnsc_dist.methods.iwhmb.related import Related, confirmed, related_genes
from hnsc_dist.methods.iwhmb.response import predict_response
from hnsc_dist.methods.iwhmb.result import IwhmbResult, Programs
from hnsc_dist.methods.iwhmb.settings import Settings
from hnsc_dist.stats.networks import Network
from hnsc_dist.stats.subtypes import find_subtypes

T = TypeVar("T")
_ENOUGH_TO_CORRELATE = 20


def _or_reason(step: Callable[[], T]) -> T | str:
    try:
        return step()
    except Unsupported as reason:
        return str(reason).rstrip(".")


def _burden(cohort: Cohort, mutated: pd.DataFrame, sets: pd.DataFrame, settings: Settings) -> tuple[Burden, str]:
    """The scores, and the network behind their weights, in words."""
    edges, expression = cohort.knowledge("interactions"), layers.load_or_empty(cohort, "expression", sets["gene"])
    correlated = len(expression) >= _ENOUGH_TO_CORRELATE and expression.shape[1] > 0
    burden = scores(
        mutated,
        sets,
        edges,
        layers.without_outliers(cohort, expression) if correlated else None,
        min_correlation=settings.min_correlation,
        centrality=settings.centrality,
    )
    if edges is None:
        return burden, "with equal weights, since the study has no 'interactions'"
    return burden, "weighted by " + (
        "co-expressed interactions" if correlated else "all interactions, for lack of expression"
    )


def _programs(cohort: Cohort, related: Related, burden: Burden, settings: Settings, seed: int) -> Programs:
    if not len(related.names):
        raise Unsupported("there are no related genes")
    edges = [layers.need_knowledge(cohort, "interactions", "this step"), cohort.knowledge("regulons")]
    network = Network.of(pd.concat(edges))
    z = layers.standardized(layers.load(cohort, "expression", related.names[:MAX_GENES]))
    communities = find_communities(z, network, related, burden.iwhmb, settings, seed)

    def bridges() -> Bridges:
        immune = network.nodes.intersection(layers.need_knowledge(cohort, "immune_genes", "this step")["gene"])
        values = layers.standardized(layers.load(cohort, "expression", immune, detected=layers.DETECTED))
        return find_bridges(communities, values, network, burden.weights, settings, seed)

    modules = communities.modules.add_prefix("community ")
    lists = {name: communities.members(number) for name, number in zip(modules, communities.modules, strict=True)}
    enrichment = enriched_sets(cohort, lists, related.genes.index)
    return Programs(communities, associations(modules, cohort, seed), enrichment, _or_reason(bridges))


@one_blas_thread
def run(
    cohort: Cohort,
    *,
    seed: int = 0,
    others: Mapping[str, Cohort] | None = None,
    earlier: pd.DataFrame | None = None,
    **options: Any,
) -> IwhmbResult:
    """Score pathway mutation burden and subtype by it; with expression, go on to related genes and bridge genes.

    `others` are further cohorts by name, by default the study's `other_cohorts`. Response is predicted in each cohort
    that records it. `earlier`, the `patients` of an earlier result, lends its subtypes' names. `options` are the
    fields of `Settings`. Raises `Unsupported` without mutations or `pathways`.
    """
    settings = Settings.parse(options, where="The iwhmb settings")
    sets, others = layers.need_knowledge(cohort, "pathways", "IWHMB"), cohort.others() if others is None else others
    if settings.confirm_in not in (None, *others):
        raise Unsupported(f"confirm_in must name one of other_cohorts. {suggest(str(settings.confirm_in), others)}")
    mutated = layers.load(cohort, "mutations", sets["gene"])
    if not (mutated > 0).any(axis=None):
        raise Unsupported("No gene of the 'pathways' is mutated. Check that the identifiers match.")
    burden, weighting = _burden(cohort, mutated, sets, settings)
    scored, sequenced = burden.iwhmb, cohort.having("mutations")
    like = None if earlier is None else earlier.set_index("patient")["group"]
    subtypes = _or_reason(
        lambda: find_subtypes(
            scored, cohort.outcome("os"), k=settings.k, algorithm=settings.clustering, seed=seed, like=like
        )
    )
    related, notes = _or_reason(lambda: related_genes(cohort, burden, settings, seed)), []
    if settings.confirm_in and isinstance(related, Related) and len(related.names):
        try:
            related = confirmed(related, burden, others[settings.confirm_in], seed)
        except Unsupported as reason:
            notes.append(f"The related genes were not confirmed: {reason}.")
    programs = (
        related if isinstance(related, str) else _or_reason(lambda: _programs(cohort, related, burden, settings, seed))
    )
    bridges = pd.Index([]) if isinstance(programs, str) or isinstance(programs.bridges, str) else programs.bridges.names
    treated = {
        name: own
        for name, own in {"this cohort": cohort, **others}.items()
        if "response" in own.clinical.dropna(axis=1, how="all")
    }
    describer = Describer(cohort)
    left_out = [patients_left_out(cohort, ~cohort.patients.isin(scored.index), "not sequenced")]
    if isinstance(related, Related):
        measured = cohort.features("expression")
        left_out += [
            patients_left_out(
                sequenced, ~scored.index.isin(related.patients), "no expression: scored, but not in the SVR"
            ),
            genes_left_out(measured.difference(related.genes.index), "not expressed in half of the tumors"),
            genes_left_out(related.names[MAX_GENES:], f"not among the {MAX_GENES:,} strongest, so in no community"),
        ]
    return IwhmbResult(
        settings=settings,
        burden=burden,
        weighting=weighting,
        counts=pd.DataFrame(
            {"variants": sequenced["mutations"]["variants"].to_numpy(), "genes_in_sets": (mutated > 0).sum(axis=1)}
        ),
        clinical=sequenced.clinical,
        associations=associations(scored, cohort, seed),
        subtypes=subtypes,
        p_best_k=nan if isinstance(subtypes, str) else subtypes.p_by_k(cohort.outcome("os")).min(),
        description=None if isinstance(subtypes, str) else describer(subtypes.groups),
        tumor_scores=describer.scores,
        related=related,
        programs=programs,
        responses=predict_response(treated, bridges, cohort.knowledge("signatures"), settings, seed),
        notes=notes,
        left_out=pd.concat(left_out, ignore_index=True),
    )
