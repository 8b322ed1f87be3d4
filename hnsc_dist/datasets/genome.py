"""A simulated genome, the roles planted in it, and the networks and gene sets that describe them."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

SUBTYPES = 3
DRIVERS_A_SUBTYPE = 2
SUBNETWORKS = 3
EFFECTIVE_PATHWAYS = 3
NEIGHBORS = 6
CHROMOSOMES = 22
MIN_GENES = 300
_PATHWAYS = 20
# Like TTN and MUC16: one gene in so many is this many times the usual length.
_LONG_GENE_IN, _LONG_GENE = 150, 15


@dataclass(frozen=True)
class Genome:
    """Genes are numbered in genomic order. No gene has two roles."""

    names: np.ndarray
    chromosome: np.ndarray
    length: np.ndarray
    drivers: pd.DataFrame
    """`gene`, `kind`, and the `subtype` in which it is common (-1 for all)."""
    locus: list[np.ndarray]
    targets: list[np.ndarray]
    subtype_targets: list[np.ndarray]
    immune_modules: list[np.ndarray]
    other_immune: np.ndarray
    subnetworks: list[np.ndarray]
    pathways: list[np.ndarray]
    related: list[np.ndarray]
    """For each of the first pathways, the genes whose expression follows its mutations."""
    bridges: np.ndarray
    risk_genes: np.ndarray


def plant_genome(genes: int, rng: np.random.Generator) -> Genome:
    # A small genome has fewer and smaller planted groups, so that they fit.
    scale = min(1.0, genes / 2000)

    def sized(full: int, least: int) -> int:
        return max(least, round(full * scale))

    count = max(sized(12, 6), min(30, genes // 700))
    sites = ((np.arange(count) + 0.5) * genes / count).astype(int)
    chromosome = np.arange(genes) * CHROMOSOMES // genes + 1
    order = np.arange(count)
    drivers = pd.DataFrame(
        {
            "gene": rng.permutation(sites),
            "kind": np.resize(["mutation", "amplification", "mutation", "deletion"], count),
            "subtype": np.where(order < SUBTYPES * DRIVERS_A_SUBTYPE, order // DRIVERS_A_SUBTYPE, -1),
        }
    )
    reach = np.where(drivers["kind"] == "mutation", 0, sized(NEIGHBORS, 2))
    locus = [np.arange(gene - r, gene + r + 1) for gene, r in zip(drivers["gene"], reach, strict=True)]
    locus = [span[chromosome[span] == chromosome[gene]] for span, gene in zip(locus, drivers["gene"], strict=True)]
    free = iter(rng.permutation(np.setdiff1d(np.arange(genes), np.concatenate(locus))))

    def groups(number: int, size: int) -> list[np.ndarray]:
        return [np.sort(np.fromiter(free, int, size)) for _ in range(number)]

    large = max(1, genes // 7000)
    length = rng.lognormal(0, 0.7, genes)
    genome = Genome(
        names=np.array([f"GENE{number:0{len(str(genes))}}" for number in range(1, genes + 1)], dtype=object),
        chromosome=chromosome,
        length=length,
        drivers=drivers,
        locus=locus,
        targets=groups(count, sized(20, 8) * large),
        subtype_targets=groups(SUBTYPES, sized(7 * count, 16) * large),
        immune_modules=groups(sized(6, 3) * large, sized(30, 10)),
        other_immune=groups(1, min(500, genes // 30))[0],
        subnetworks=groups(SUBNETWORKS, sized(30, 8)),
        pathways=groups(_PATHWAYS, sized(25, 3) * large),
        related=groups(EFFECTIVE_PATHWAYS, sized(30, 6) * large),
        bridges=groups(1, sized(10, 3))[0],
        risk_genes=groups(1, sized(100, 10) * large)[0],
    )
    length[np.fromiter(islice(free, genes // _LONG_GENE_IN), int)] = _LONG_GENE
    return genome


def _within(group: np.ndarray, per_gene: int, rng: np.random.Generator) -> np.ndarray:
    ring = np.c_[group, np.roll(group, 1)]
    return np.r_[ring, rng.choice(group, (per_gene * len(group), 2))]


def _edge_table(genome: Genome, parts: list[np.ndarray]) -> pd.DataFrame:
    edges = np.unique(np.sort(np.concatenate(parts), axis=1), axis=0)
    return pd.DataFrame(genome.names[edges[edges[:, 0] != edges[:, 1]]], columns=["gene_a", "gene_b"])


def knowledge_tables(genome: Genome, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    genes = len(genome.names)
    immune = [_within(module, 3, rng) for module in genome.immune_modules] + [_within(genome.other_immune, 1, rng)]
    popularity = rng.pareto(2.5, genes) + 1
    background = rng.choice(genes, (3 * genes, 2), p=popularity / popularity.sum())
    modules = [_within(group, 2, rng) for group in (*genome.pathways, *genome.related)]
    modules += [_within(group, 6, rng) for group in genome.subnetworks]
    # A bridge joins the first pathway's related genes to the first immune module.
    ends = (genome.related[0], genome.immune_modules[0])
    bridges = [np.c_[np.repeat(genome.bridges, 6), rng.choice(end, 6 * len(genome.bridges))] for end in ends]
    regulators = np.repeat(genome.drivers["gene"], [len(targets) for targets in genome.targets])
    return {
        "genes": pd.DataFrame({"symbol": genome.names, "location": [f"{number}q" for number in genome.chromosome]}),
        "interactions": _edge_table(genome, [background, *modules, *bridges, *immune]),
        "regulons": pd.DataFrame(
            {"tf": genome.names[regulators], "target": genome.names[np.concatenate(genome.targets)]}
        ),
        "immune_genes": pd.DataFrame(
            {"gene": genome.names[np.sort(np.concatenate([*genome.immune_modules, genome.other_immune]))]}
        ),
        "immune_interactions": _edge_table(genome, immune),
    }


def gene_sets(genome: Genome, rng: np.random.Generator) -> dict[str, dict[str, np.ndarray]]:
    def named(prefix: str, groups: list[np.ndarray]) -> dict[str, np.ndarray]:
        return {f"{prefix}_{number}": genome.names[group] for number, group in enumerate(groups, 1)}

    unrelated = [rng.choice(len(genome.names), rng.integers(10, 60), replace=False) for _ in range(100)]
    return {
        "pathways": named("PATHWAY", genome.pathways),
        "enrichment": named("SUBTYPE_PROGRAM", genome.subtype_targets)
        | named("IMMUNE_MODULE", genome.immune_modules)
        | named("PATHWAY_RESPONSE", genome.related)
        | named("RISK_PROGRAM", [genome.risk_genes])
        | named("RANDOM_SET", unrelated),
    }
