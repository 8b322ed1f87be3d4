"""Simulated mutations and copy number: planted events among many passengers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hnsc_dist.datasets.genome import Genome
from hnsc_dist.datasets.patients import Patients

_ALTERING = {"Missense_Mutation": 0.82, "Nonsense_Mutation": 0.08, "Frame_Shift_Del": 0.06, "Splice_Site": 0.04}
_SILENT_SHARE = 0.25
_HYPERMUTATED_BURDEN = 8


def mutations(genome: Genome, patients: Patients, rng: np.random.Generator) -> pd.DataFrame:
    """`tumor`, `gene` and `effect`. Passengers fall on genes by length, and their number has a long tail."""
    tumors, genes = len(patients.table), len(genome.names)
    typical = max(8, genes / 170)
    usual = np.where(patients.table["hypermutated"], _HYPERMUTATED_BURDEN, np.exp(0.7 * patients.table["exposure"]))
    burden = typical * usual * rng.lognormal(0, 0.4, tumors)
    carriers = np.repeat(np.arange(tumors), np.ceil(burden.clip(max=genes / 2)).astype(int))
    parts = [np.c_[carriers, rng.choice(genes, len(carriers), p=genome.length / genome.length.sum())]]

    def scatter(group: np.ndarray, counts: np.ndarray) -> None:
        hit = np.repeat(np.arange(tumors), counts)
        parts.append(np.c_[hit, rng.choice(group, len(hit))])

    for number in np.flatnonzero(genome.drivers["kind"] == "mutation").tolist():
        scatter(genome.locus[number], patients.altered[:, number].astype(int))
    for number, group in enumerate(genome.subnetworks, 1):
        scatter(group, (patients.table["subnetwork"] == number).to_numpy() * rng.integers(6, 12, tumors))
    for group, counts in zip(genome.pathways, patients.pathway_hits.T, strict=False):
        scatter(group, counts)
    table = pd.DataFrame(np.concatenate(parts), columns=["tumor", "gene"])
    table["effect"] = rng.choice(list(_ALTERING), len(table), p=list(_ALTERING.values()))
    table.loc[np.flatnonzero(rng.random(len(carriers)) < _SILENT_SHARE), "effect"] = "Silent"
    return table


def _segments(genome: Genome, patients: Patients, rng: np.random.Generator) -> np.ndarray:
    """Rows of tumor, first gene, gene past the last, and call. Later rows overwrite earlier ones."""
    tumors, genes = len(patients.table), len(genome.names)
    parts = []
    for per_tumor, longest, size in ((6, genes // 25, 1), (3, max(4, genes // 300), 2)):
        tumor = np.repeat(np.arange(tumors), rng.poisson(per_tumor * rng.gamma(2, 0.5, tumors)))
        start = rng.integers(0, genes, len(tumor))
        chromosome_end = np.searchsorted(genome.chromosome, genome.chromosome[start], side="right")
        stop = np.minimum(start + rng.integers(1, longest + 1, len(tumor)), chromosome_end)
        parts.append(np.c_[tumor, start, stop, size * rng.choice([-1, 1], len(tumor))])
    for number, (gene, kind) in enumerate(genome.drivers[["gene", "kind"]].itertuples(index=False)):
        if kind != "mutation":
            tumor, span = np.flatnonzero(patients.altered[:, number]), genome.locus[number]
            # Most events cover the whole locus, and the rest are trimmed towards the driver.
            left, right = np.where(rng.random((2, len(tumor))) < 0.7, 1, rng.random((2, len(tumor))))
            start, stop = gene - (left * (gene - span[0])).round(), gene + 1 + (right * (span[-1] - gene)).round()
            parts.append(np.c_[tumor, start, stop, np.full(len(tumor), 2 if kind == "amplification" else -2)])
    return np.concatenate(parts).astype(int)


def copy_number(
    genome: Genome, patients: Patients, blocks: list[slice], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """GISTIC calls, genes by tumors, one block of genes at a time."""
    segments = _segments(genome, patients, rng)
    for genes in blocks:
        calls = np.zeros((genes.stop - genes.start, len(patients.table)), np.int8)
        for tumor, start, stop, call in segments[
            (segments[:, 1] < genes.stop) & (segments[:, 2] > genes.start)
        ].tolist():
            calls[max(start - genes.start, 0) : stop - genes.start, tumor] = call
        yield calls
