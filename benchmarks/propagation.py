"""Random walk with restart beside SciPy's sparse block iteration, on BioGRID or else a graph of its size."""

import os
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import hnsc_dist as hd
from benchmarks.harness import compare, timed

BIOGRID = Path(os.environ.get("HNSC_DIST_SHARED", "../shared"), "data/networks/biogrid_4.4.232.tsv.gz")


def with_scipy(adjacency, seeds, restart):
    steps = (adjacency * ((1 - restart) / adjacency.sum(axis=0))).tocsr()
    solved = []
    for block in np.array_split(seeds, len(seeds) // 50):
        start = now = np.ascontiguousarray(block.T)
        while np.abs((new := steps @ now + restart * start) - now).sum(axis=0).max() > 1e-8:
            now = new
        solved.append(new.T)
    return np.vstack(solved)


def main(quick):
    name = "BioGRID" if BIOGRID.exists() else "a scale-free graph"
    network = hd.stats.Network.of(
        pd.read_csv(BIOGRID, sep="\t") if BIOGRID.exists() else nx.barabasi_albert_graph(20_000, 44, seed=0)
    )
    seeds = np.random.default_rng(0).random((50 if quick else 500, len(network.nodes))) < 0.005
    seeds = pd.DataFrame(seeds / seeds.sum(axis=1, keepdims=True), columns=network.nodes)
    hd.stats.propagate(seeds[:1], network)
    for restart in (0.5, 0.7):
        found, seconds = timed(hd.stats.propagate, seeds, network, restart=restart)
        expected, peer = timed(with_scipy, network.adjacency, seeds.to_numpy(), restart)
        note = f"scores within {np.abs(found.to_numpy() - expected).max():.0e}"
        compare(f"Propagation of {len(seeds)} seed sets on {name}, restart {restart}", seconds, "SciPy", peer, 3, note)
