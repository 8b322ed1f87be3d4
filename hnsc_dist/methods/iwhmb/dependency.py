"""Which genes the cell lines of the cancer's lineage need, and whether they need the communities."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hnsc_dist.contracts.result import Finding
from hnsc_dist.contracts.wording import counted, format_p
from hnsc_dist.cube import reductions
from hnsc_dist.cube.cohort import Cohort
from hnsc_dist.cube.single_cell import stored_cell_lines
from hnsc_dist.engine import compute, random_stream
from hnsc_dist.errors import Unsupported, listing
from hnsc_dist.methods.iwhmb.communities import MIN_COMMUNITY
from hnsc_dist.stats.fdr import q_values

_RANDOM_SETS = 999
_GENES_A_STRATUM, _MOST_LEVELS = 30, 5
_LEAST_DIFFERENCE = 0.1


@dataclass(frozen=True)
class Dependency:
    lineage: str
    genes: pd.DataFrame
    """By `gene`, the most selective first: the share of the lines that need it, `in_lineage` and `elsewhere`."""
    sets: pd.DataFrame
    """By `gene_set`: its mean `need` beside that of matched genes, and the same for its `excess` over other lines."""

    def findings(self, fdr: float) -> Iterator[Finding]:
        selective = self.genes[self.genes["selective"]]
        shares = (f"{row.gene} ({row.in_lineage:.0%} against {row.elsewhere:.0%})" for row in selective.itertuples())
        yield Finding(
            f"The {self.genes['lines'].max()} {self.lineage} cell lines need {counted(len(selective), 'gene')} more "
            f"often than other lines do (q <= {fdr}){': ' + listing(shares, 4) if len(selective) else ''}.",
            self.genes["q"].min(),
        )
        if len(sets := self.sets):
            needed, selected = (listing(sets["gene_set"][sets[q] <= fdr]) or "none" for q in ("q", "q_excess"))
            p = sets[["q", "q_excess"]].min(axis=None)
            yield Finding(
                f"{counted(len(sets), 'gene set')} (the related genes and their communities) were compared with "
                f"matched random genes. More needed in those lines: {needed}. More selective for them: {selected} "
                f"(smallest corrected p = {format_p(p)}).",
                p,
                sets["p_paper"].min(),
            )


def _selective_genes(screen: pd.DataFrame, fdr: float) -> pd.DataFrame:
    """By one-sided Fisher tests."""
    from scipy.stats import hypergeom

    lines, others, needing = screen["lines"], screen["lines_elsewhere"], screen["needing"]
    shares = pd.DataFrame({"in_lineage": needing / lines, "elsewhere": screen["needing_elsewhere"] / others})
    table = shares.assign(difference=shares["in_lineage"] - shares["elsewhere"], lines=lines, lines_elsewhere=others)
    # Most genes have the same few counts.
    counts, place = np.unique(
        [needing - 1, lines + others, needing + screen["needing_elsewhere"], lines], axis=1, return_inverse=True
    )
    table["p"] = pd.Series(hypergeom.sf(*counts)[place], table.index).where(table["difference"].notna())
    table["q"] = q_values(table["p"])
    table["selective"] = (table["q"] <= fdr) & (table["difference"] >= _LEAST_DIFFERENCE)
    return table.sort_values("difference", ascending=False, kind="stable").reset_index()


def _strata(cohort: Cohort, genes: pd.Index) -> np.ndarray:
    """Genes of like expression in the tumors, and among those, with like numbers of interactions."""
    means = compute(reductions.moments(cohort.having("expression")["expression"])[0])[0]
    level = pd.Series(np.asarray(means), cohort.features("expression"))[genes]
    edges = cohort.knowledge("interactions")
    degree = pd.Series([] if edges is None else edges.to_numpy().ravel()).value_counts().reindex(genes, fill_value=0)
    levels = int(np.clip(np.sqrt(len(genes) / _GENES_A_STRATUM), 1, _MOST_LEVELS))
    first = np.ceil(level.rank(pct=True) * levels)
    return np.asarray(first * (levels + 1) + np.ceil(degree.groupby(first).rank(pct=True) * levels))


def against_matched(
    values: np.ndarray, members: np.ndarray, strata: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The mean of each set, that of random sets with as many genes of each stratum, and p.

    `values` is gene by measure, and `members` set by gene. The result is [mean, random, p] by set by measure.
    """
    weights, groups = members / members.sum(axis=1, keepdims=True), pd.Series(strata).groupby(strata).indices.values()
    null = np.zeros((_RANDOM_SETS, len(members), values.shape[1]))
    for genes in groups:
        null += weights[:, genes] @ values[rng.permuted(np.tile(genes, (_RANDOM_SETS, 1)), axis=1)]
    observed = weights @ values
    return np.array([observed, null.mean(axis=0), (1 + (null >= observed - 1e-12).sum(axis=0)) / (1 + _RANDOM_SETS)])


def _set_tests(
    cohort: Cohort, screen: pd.DataFrame, sets: Mapping[str, pd.Index], expressed: pd.Index, seed: int
) -> pd.DataFrame:
    from scipy.stats import mannwhitneyu

    screen = screen[(screen["lines"] > 0) & (screen["lines_elsewhere"] > 0)]
    pool = screen.loc[screen.index.intersection(expressed)]
    held = {name: pool.index.isin(genes) for name, genes in sets.items()}
    held = {name: members for name, members in held.items() if MIN_COMMUNITY <= members.sum() < len(pool)}
    if not held:
        return pd.DataFrame()
    values, members = np.c_[pool["need"], pool["need"] - pool["need_elsewhere"]], np.array(list(held.values()))
    mean, matched, p = against_matched(values, members, _strata(cohort, pool.index), random_stream(seed, "dependency"))
    q, inside = q_values(p.ravel()).reshape(p.shape), (screen.index.isin(pool.index[row]) for row in members)
    columns = {"gene_set": list(held), "genes": members.sum(axis=1)}
    columns |= {"need": mean[:, 0], "need_matched": matched[:, 0], "p": p[:, 0], "q": q[:, 0]}
    columns |= {"excess": mean[:, 1], "excess_matched": matched[:, 1], "p_excess": p[:, 1], "q_excess": q[:, 1]}
    unmatched = [mannwhitneyu(screen["need"][rows], screen["need"][~rows], alternative="greater") for rows in inside]
    return pd.DataFrame(columns).assign(p_paper=[test.pvalue for test in unmatched])


def find_dependency(
    cohort: Cohort, sets: Mapping[str, pd.Index], expressed: pd.Index, fdr: float, seed: int
) -> Dependency:
    """`expressed` are the genes that could have been in the `sets`, and from which random ones are drawn."""
    screens = stored_cell_lines(cohort.cube)
    if screens is None or not (ours := screens["cancer"].isin(["", cohort.cancers[0]])).any():
        raise Unsupported("the study has no 'cell_lines' for this cancer")
    screen = screens[ours].set_index("gene")
    genes = _selective_genes(screen, fdr)
    genes["gene_set"] = genes["gene"].map({gene: name for name, members in sets.items() for gene in members}).fillna("")
    return Dependency(screen["lineage"].iloc[0], genes, _set_tests(cohort, screen, sets, expressed, seed))
