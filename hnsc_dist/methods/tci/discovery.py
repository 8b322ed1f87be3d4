"""A cohort's drivers and their targets, and TCI's account of each tumor."""

import numpy as np
import pandas as pd

from hnsc_dist.annotation.describe import enriched_sets
from hnsc_dist.contracts.options import RunOptions, takes
from hnsc_dist.contracts.result import genes_left_out
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.errors import Unsupported, attempt
from hnsc_dist.methods.tci import network
from hnsc_dist.methods.tci.association import Association
from hnsc_dist.methods.tci.cancer import read_cancer
from hnsc_dist.methods.tci.driver_tables import Discovery
from hnsc_dist.methods.tci.events import (
    COPY_NUMBER,
    MIN_TUMORS,
    MUTATED,
    Alterations,
    Calls,
    alteration_calls,
    find_alterations,
    find_degs,
    usable_tumors,
)
from hnsc_dist.methods.tci.own_drivers import Drivers, find_drivers
from hnsc_dist.methods.tci.paper_rule import Posteriors
from hnsc_dist.methods.tci.pooling import pool_drivers
from hnsc_dist.methods.tci.settings import Settings
from hnsc_dist.methods.tci.targets import strongest


class DiscoveryOptions(RunOptions, Settings):
    pass


def _test(whole: Cohort, settings: Settings, seed: int) -> tuple[Drivers, Alterations, Calls]:
    cohort = usable_tumors(whole)[0]
    if len(cohort.cancers) > 1:
        calls = alteration_calls(cohort)
        return *pool_drivers(whole, calls, settings, seed), calls
    cancer = read_cancer(whole.within(cohort.cancers[0]), settings)
    profiles = cancer.profiles()
    association = Association.of(profiles, settings.shuffles, seed)
    return find_drivers(cancer, profiles, association, settings, seed), cancer.alterations, cancer.calls


def _posteriors(cohort: Cohort, calls: Calls, alterations: Alterations, settings: Settings, seed: int) -> Posteriors:
    return Posteriors.of(alterations, find_degs(cohort, calls, settings), cohort.clinical["cancer"], settings, seed)


def _carrier_rows(codes: pd.DataFrame) -> pd.DataFrame:
    rows, columns = np.nonzero(values := codes.to_numpy())
    return pd.DataFrame({"patient": codes.index[rows], "driver": codes.columns[columns], "code": values[rows, columns]})


def _assemble(
    whole: Cohort,
    posteriors: Posteriors,
    candidates: pd.DataFrame,
    codes: pd.DataFrame,
    targets: pd.DataFrame,
    tested: Drivers | None,
    settings: Settings,
    seed: int,
) -> Discovery:
    """`codes` is patient by driver. Without `tested`, the drivers are the paper's, and so are their calls."""
    cohort, unusable = usable_tumors(whole)
    causes = posteriors.causes(codes, targets)
    wins = causes.value_counts(["driver", "target"]).reindex(pd.MultiIndex.from_frame(targets[["driver", "target"]]))
    targets.insert(4, "tumors", wins.fillna(0).to_numpy(int))
    leading = targets if tested is None else strongest(targets)
    modules = network.biclusters(leading, settings, seed)
    placed = modules[(modules["kind"] == "target") & (modules["bicluster"] > 0)]
    lists = {"all": leading["target"]}
    lists |= {f"bicluster {number}": members["gene"] for number, members in placed.groupby("bicluster")}

    paper_calls = posteriors.call_table(cohort.patients, codes.columns)
    left_out = [unusable, posteriors.degs.left_out, posteriors.alterations.left_out]
    background = posteriors.degs.names
    if tested is not None:
        background = tested.effects.product.columns
        unseen = posteriors.degs.names.difference(background)
        left_out.append(genes_left_out(unseen, "detected in too few tumors to be tested as a target"))
    return Discovery(
        candidates=candidates.rename_axis("driver").reset_index(),
        targets=targets,
        biclusters=modules,
        enrichment=enriched_sets(cohort, lists if len(targets) else {}, background),
        calls=paper_calls if tested is None else tested.calls,
        paper_calls=paper_calls,
        # Those of all cancers' drivers together would run to millions of rows, and each cancer has its own.
        causes=causes if tested is None or len(cohort.cancers) == 1 else causes.head(0),
        carriers=_carrier_rows(codes),
        patients=cohort.clinical[["cancer"]].reset_index(),
        left_out=pd.concat(left_out, ignore_index=True),
        signatures={} if tested is None else tested.signatures,
        settings=settings,
    )


def _by_fdr(whole: Cohort, cohort: Cohort, settings: Settings, seed: int) -> Discovery:
    tested, alterations, calls = _test(whole, settings, seed)
    posteriors, drivers = _posteriors(cohort, calls, alterations, settings, seed), tested.selected
    rule = posteriors.rule(settings).reindex(tested.candidates.index, fill_value=0).astype({"paper_rule": bool})
    altered = dict(zip(alterations.names, np.diff(alterations.codes.indptr).tolist(), strict=True))
    codes = pd.DataFrame(calls.codes(drivers["kinds"]), cohort.patients, drivers.index)
    candidates = tested.candidates.join(rule)
    candidates["altered"] = candidates.index.map(altered | (codes > 0).sum().to_dict())
    targets = tested.effects.targets(drivers.index, settings.fdr)
    return _assemble(whole, posteriors, candidates, codes, targets, tested, settings, seed)


def _by_call_rate(whole: Cohort, cohort: Cohort, settings: Settings, seed: int) -> Discovery:
    """The paper's rule chooses. Beside it stands the q-value of each gene, or of its locus, in the default test."""
    calls = alteration_calls(cohort)
    alterations = find_alterations(cohort, calls, pd.Series(dtype=float), settings)
    posteriors, altered = _posteriors(cohort, calls, alterations, settings, seed), np.diff(alterations.codes.indptr)
    table = pd.DataFrame({"locus_genes": [",".join(genes) for genes in alterations.loci]}, alterations.names)
    table = table.assign(q=np.nan, p=np.nan, score=np.nan, altered=altered).join(posteriors.rule(settings))
    if outcome := attempt(_test, whole, settings.model_copy(update={"merge_loci": True}), seed):
        members = outcome[0].candidates.assign(gene=lambda rows: rows["locus_genes"].str.split(",")).explode("gene")
        table[["q", "p", "score"]] = members.groupby("gene").agg({"q": "min", "p": "min", "score": "max"})
    table = table.assign(selected=table["paper_rule"], kinds=MUTATED | COPY_NUMBER)[altered >= settings.min_altered]
    if table.empty:
        raise Unsupported(f"No alteration occurs in {settings.min_altered} or more tumors, so none can be tested.")
    table = table.sort_values(["q", "paper_calls"], ascending=[True, False], kind="stable")

    names = table.index[table["selected"]]
    codes = pd.DataFrame(alterations.codes[:, alterations.names.get_indexer(names)].toarray(), cohort.patients, names)
    targets = posteriors.targets(names)
    targets["correlation"] = network.point_biserial(cohort, codes > 0, targets)
    return _assemble(whole, posteriors, table, codes, targets, None, settings, seed)


def find(whole: Cohort, settings: Settings, seed: int) -> Discovery:
    cohort = usable_tumors(whole)[0]
    if len(cohort) < MIN_TUMORS:
        raise Unsupported(
            f"TCI needs {MIN_TUMORS} tumors with expression and with mutations or copy number; there are {len(cohort)}."
        )
    return (_by_fdr if settings.selection == "fdr" else _by_call_rate)(whole, cohort, settings, seed)


@takes(DiscoveryOptions, "tci")
def discover(cohort: Cohort, options: DiscoveryOptions) -> Discovery:
    """Find drivers and their targets, without the activation states and subtypes that `run` adds.

    Parameters
    ----------
    cohort
        Of one cancer, or of several: then the drivers are each cancer's own, and those that only pooling reveals.

    Returns
    -------
    A result whose `drivers` has a row for each, with its evidence.

    Examples
    --------
    >>> found = hd.tci.discover(cohort, isa_runs=5)
    >>> bool((found.drivers["q"] <= 0.1).all())
    True
    """
    return find(cohort, options.only(Settings), options.seed)
