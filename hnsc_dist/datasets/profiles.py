"""Simulated expression, miRNA and methylation: shared factors and planted programs, plus noise."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from hnsc_dist.datasets.genome import SUBTYPES, Genome
from hnsc_dist.datasets.patients import Patients

_FACTORS = 12
_NORMAL_SPREAD = 0.7
_MUTAGEN_EFFECTS, _MUTAGEN_GENES = (0.45, 1.0), 0.15


def _planted_programs(
    genome: Genome, patients: Patients, rng: np.random.Generator
) -> tuple[sparse.csr_array, np.ndarray]:
    """Effects (gene, program) in log2 units, and each program's level (program, tumor)."""
    table = patients.table
    programs: list[tuple[np.ndarray, np.ndarray, float, bool]] = [
        *((genes, level, 2.2, True) for genes, level in zip(genome.targets, patients.active.T, strict=True)),
        *((genome.subtype_targets[s], (table["subtype"] == s + 1).to_numpy(), 2.2, True) for s in range(SUBTYPES)),
        *(
            (genes, level, 1.6, False)
            for genes, level in zip(genome.immune_modules, patients.immune_high.T, strict=True)
        ),
        *((genes, level, 0.6, False) for genes, level in zip(genome.related, patients.pathway_activity.T, strict=True)),
        (genome.risk_genes, table["risk_class"].to_numpy(), 1.0, True),
    ]
    effects = sparse.lil_array((len(genome.names), len(programs)), dtype=np.float32)
    for column, (genes, _, size, signed) in enumerate(programs):
        signs = rng.choice([-1, 1], len(genes)) if signed else 1
        effects[genes, column] = size * signs * rng.uniform(0.7, 1.3, len(genes))
    return effects.tocsr(), np.array([level for _, level, _, _ in programs], np.float32)


def _background(features: int, factors: np.ndarray, cancer: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Features by samples: a few factors each, an offset for each cancer, and noise."""
    loadings = rng.normal(0, 0.45, (features, len(factors))) * (rng.random((features, len(factors))) < 0.15)
    values = rng.standard_normal((features, len(cancer)), np.float32)
    values *= rng.lognormal(np.log(0.45), 0.25, (features, 1)).astype(np.float32)
    values += loadings.astype(np.float32) @ factors
    return values + rng.normal(0, 0.6, (features, cancer.max() + 1)).astype(np.float32)[:, cancer]


def expression(
    genome: Genome, patients: Patients, normals: np.ndarray, blocks: list[slice], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Log2 values, genes by samples: the tumors, then normal tissue of the patients numbered in `normals`."""
    tumors, cancer = len(patients.table), pd.factorize(patients.table["cancer"])[0]
    factors = rng.standard_normal((_FACTORS, tumors + len(normals)), np.float32)
    factors[:, tumors:] *= _NORMAL_SPREAD
    effects, levels = _planted_programs(genome, patients, rng)
    # Like smoking's, the programs that go with burden are mild, and spread over many genes.
    mutagens, loading_rng = patients.table[["exposure", "hypermutated"]].to_numpy(np.float32).T, rng.spawn(1)[0]
    loadings = loading_rng.normal(0, _MUTAGEN_EFFECTS, (len(genome.names), 2))
    loadings *= loading_rng.random(loadings.shape) < _MUTAGEN_GENES
    for genes in blocks:
        size = genes.stop - genes.start
        values = _background(size, factors, np.r_[cancer, cancer[normals]], rng)
        values[:, :tumors] += effects[genes] @ levels + loadings[genes].astype(np.float32) @ mutagens
        yield np.maximum(values + rng.normal(8, 1.8, (size, 1)).astype(np.float32), 0)


def risk_linked(patients: Patients, features: int, rng: np.random.Generator) -> np.ndarray:
    """Features by tumors, centered near 0. The first tenth follow the planted risk class."""
    factors = rng.standard_normal((_FACTORS // 2, len(patients.table)), np.float32)
    values = _background(features, factors, pd.factorize(patients.table["cancer"])[0], rng)
    linked = features // 10
    values[:linked] += rng.choice([-1, 1], (linked, 1)) * patients.table["risk_class"].to_numpy()
    return values
