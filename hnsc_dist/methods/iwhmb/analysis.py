"""The paper's Methods, in order. Each step after the scores gives its result, or the reason that there is none."""

from collections.abc import Collection, Mapping
from math import nan

import pandas as pd
from pydantic import Field, InstanceOf

from hnsc_dist.annotation.describe import Describer, enriched_sets
from hnsc_dist.annotation.lookalikes import Suspect
from hnsc_dist.annotation.treated import treated_cohorts
from hnsc_dist.contracts import layers
from hnsc_dist.contracts.options import RunOptions, takes
from hnsc_dist.contracts.result import genes_left_out, patients_left_out
from hnsc_dist.cube.batches import refuse_batches
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Skipped, Unsupported, UserError, attempt, suggest
from hnsc_dist.methods.iwhmb.associations import associations
from hnsc_dist.methods.iwhmb.bridge_survival import bridge_survival
from hnsc_dist.methods.iwhmb.bridges import Bridges, find_bridges
from hnsc_dist.methods.iwhmb.burden import Burden, on_panels, scores
from hnsc_dist.methods.iwhmb.communities import MAX_GENES, find_communities
from hnsc_dist.methods.iwhmb.dependency import Dependency, find_dependency
from hnsc_dist.methods.iwhmb.pathway_networks import pathway_networks
from hnsc_dist.methods.iwhmb.preservation import preservation
from hnsc_dist.methods.iwhmb.programs import BRIDGE_GENES, Programs
from hnsc_dist.methods.iwhmb.related import Related, confirmed, related_genes
from hnsc_dist.methods.iwhmb.response import predict_response
from hnsc_dist.methods.iwhmb.result import IwhmbResult
from hnsc_dist.methods.iwhmb.settings import Settings
from hnsc_dist.methods.iwhmb.total_burden import against_outcomes
from hnsc_dist.stats.networks import Network
from hnsc_dist.stats.subtypes import Subtypes, find_subtypes

_ENOUGH_TO_CORRELATE = 20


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
        on_panel=on_panels(cohort),
    )
    if edges is None:
        return burden, "with equal weights, since the study has no 'interactions'"
    return burden, "weighted by " + (
        "co-expressed interactions" if correlated else "all interactions, for lack of expression"
    )


def _programs(
    cohort: Cohort, others: Mapping[str, Cohort], related: Related, burden: Burden, settings: Settings, seed: int
) -> Programs:
    if not len(related.names):
        raise Unsupported("there are no related genes")
    edges = [layers.need_knowledge(cohort, "interactions", "this step"), cohort.knowledge("regulons")]
    network = Network.of(pd.concat(edges))
    z = layers.standardized(layers.load(cohort, "expression", related.names[:MAX_GENES]))
    communities = find_communities(z, network, related, burden.complete, settings, seed)

    def walk() -> Bridges:
        immune = network.nodes.intersection(layers.need_knowledge(cohort, "immune_genes", "this step")["gene"])
        values = layers.standardized(layers.load(cohort, "expression", immune, detected=layers.DETECTED))
        return find_bridges(communities, values, network, burden.weights, settings, seed)

    bridges = attempt(walk)
    names = bridges.names if bridges else pd.Index([])
    expressed = names[names.isin(related.genes.index)]
    enrichment = enriched_sets(cohort, communities.by_name | {BRIDGE_GENES: expressed}, related.genes.index)
    bridge_z = layers.load(cohort, "expression", expressed)
    bridge_z = layers.standardized(bridge_z[expressed]) if len(expressed) else bridge_z
    return Programs(
        communities=communities,
        associations=associations(communities.modules.add_prefix("community "), cohort, seed),
        enrichment=enrichment,
        preservation=attempt(preservation, cohort, others, communities, related, seed),
        bridges=bridges,
        networks=attempt(pathway_networks, bridge_z, enrichment[enrichment["of"] == BRIDGE_GENES], settings, seed),
        bridge_survival=attempt(bridge_survival, cohort, names, bridge_z),
    )


def _dependency(
    cohort: Cohort, related: Related | Skipped, programs: Programs | Skipped, options: "Options"
) -> Dependency:
    sets = ({"the related genes": related.names} if related else {}) | (
        programs.communities.by_name if programs else {}
    )
    return find_dependency(cohort, sets, related.genes.index if related else pd.Index([]), options.fdr, options.seed)


def check(cohort: Cohort, settings: Settings, others: Collection[str] | None = None) -> None:
    """Refuse settings that name a cohort or a gene set that the study lacks."""
    if settings.confirm_in is not None:
        names = cohort.others() if others is None else others
        if settings.confirm_in not in names:
            remedy = suggest(settings.confirm_in, names) if names else "The study has none."
            raise UserError(f"confirm_in is '{settings.confirm_in}', which is not one of other_cohorts. {remedy}")
    if settings.predictors and (sets := cohort.knowledge("pathways")) is not None:
        known = sets["set"].unique()
        for name in sorted(set(settings.predictors) - set(known)):
            raise UserError(f"predictors names '{name}', which is not a gene set. {suggest(name, known)}")


def _subtypes(burden: Burden, mutated_genes: pd.Series, describer: Describer, options: "Options") -> Subtypes:
    # One mutation in a small set makes its score jump, so its carriers are a clump in any cohort.
    suspects = [
        Suspect("having any mutation in", (burden.whmb > 0).astype(float)),
        Suspect("mutation burden", mutated_genes.astype(float)),
    ]
    subtypes = find_subtypes(
        burden.complete,
        describer.outcome,
        k=options.k,
        algorithm=options.clustering,
        seed=options.seed,
        like=None if options.earlier is None else options.earlier.set_index("patient")["group"],
        explain=describer.lookalikes(*suspects, of_mutations=True),
    )
    refuse_batches(describer.cohort, subtypes.groups)
    return subtypes


def _left_out(cohort: Cohort, burden: Burden, related: Related | None) -> pd.DataFrame:
    sequenced = cohort.patients.isin(burden.whmb.index)
    tables = [
        patients_left_out(cohort, ~sequenced, "not sequenced"),
        genes_left_out(burden.unscored, "too few of its genes are on the panel").assign(kind="gene set"),
    ]
    if related:
        unexpressed = cohort.features("expression").difference(related.genes.index)
        without_expression = sequenced & ~cohort.patients.isin(related.patients)
        tables += [
            patients_left_out(cohort, without_expression, "no expression: scored, but not in the SVR"),
            genes_left_out(unexpressed, "not expressed in half of the tumors"),
            genes_left_out(related.names[MAX_GENES:], f"not among the {MAX_GENES:,} strongest, so in no community"),
        ]
    return pd.concat(tables, ignore_index=True)


class Options(RunOptions, Settings):
    others: dict[str, InstanceOf[Cohort]] | None = Field(
        default=None, description="further cohorts by name; by default the study's `other_cohorts`"
    )
    earlier: pd.DataFrame | None = Field(
        default=None, description="the `patients` of an earlier result, which lends its groups' names"
    )


@takes(Options, "iwhmb")
def run(cohort: Cohort, options: Options) -> IwhmbResult:
    """Score pathway mutation burden and subtype by it; with expression, go on to related genes and bridge genes.

    Response is predicted in each cohort that records it.

    Parameters
    ----------
    cohort
        With mutations, and `pathways` among its knowledge.

    Returns
    -------
    IwhmbResult
        With the `scores`, the `subtypes`, and the `related` genes. A step that the data cannot support is `Skipped`.

    Examples
    --------
    >>> result = hd.iwhmb.run(cohort)
    >>> list(result.patients)
    ['patient', 'group', 'variants', 'genes_in_sets', 'few_mutations', 'stable']
    """
    settings, seed = options.only(Settings), options.seed
    others = cohort.others() if options.others is None else options.others
    check(cohort, settings, others)
    sets = layers.need_knowledge(cohort, "pathways", "IWHMB")
    mutated = layers.load(cohort, "mutations", sets["gene"])
    if not (mutated > 0).any(axis=None):
        raise Unsupported("No gene of the 'pathways' is mutated. Check that the identifiers match.")
    burden, weighting = _burden(cohort, mutated, sets, settings)
    scored, sequenced, describer = burden.complete, cohort.having("mutations"), Describer(cohort)
    scored_genes = mutated.columns.isin(sets["gene"][sets["set"].isin(scored.columns)])
    mutated_genes = (mutated.loc[:, scored_genes] > 0).sum(axis=1)
    subtypes = attempt(_subtypes, burden, mutated_genes, describer, options)

    related, notes = attempt(related_genes, cohort, burden, settings, seed), []
    if settings.confirm_in and related and len(related.names):
        try:
            related = confirmed(related, burden, others[settings.confirm_in], seed)
        except Unsupported as reason:
            notes.append(f"The related genes were not confirmed: {reason}.")
    programs = (
        related if isinstance(related, Skipped) else attempt(_programs, cohort, others, related, burden, settings, seed)
    )
    bridges = programs.bridges.names if programs and programs.bridges else pd.Index([])
    treated = treated_cohorts(cohort, others)
    return IwhmbResult(
        settings=settings,
        burden=burden,
        weighting=weighting,
        on_panels=int(on_panels(cohort).sum()),
        counts=pd.DataFrame(
            {"variants": sequenced["mutations"]["variants"].to_numpy(), "genes_in_sets": mutated_genes}
        ),
        clinical=sequenced.clinical,
        associations=associations(scored, cohort, seed),
        subtypes=subtypes,
        endpoint=describer.endpoint,
        p_best_k=subtypes.p_by_k(describer.outcome).min() if subtypes else nan,
        description=describer(subtypes.groups, survival=subtypes.survival) if subtypes else None,
        tumor_scores=describer.scores,
        related=related,
        programs=programs,
        dependency=attempt(_dependency, cohort, related, programs, options),
        responses=predict_response(treated, bridges, cohort.knowledge("signatures"), settings, seed),
        total_burden=against_outcomes(cohort, others),
        notes=notes,
        left_out=_left_out(cohort, burden, related or None),
    )
