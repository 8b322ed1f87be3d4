"""Random walk with restart on an undirected graph, with one seed set in each SIMD lane."""

import numpy as np

from hnsc_dist.kernels.jit import kernel

LANES = 64


@kernel
def propagate(graph: tuple, seeds: np.ndarray, restart: float, tolerance: float) -> np.ndarray:
    """Solve ``p = (1 - restart) A D^-1 p + restart seeds`` for `seeds` of shape (node, lane), by Gauss-Seidel sweeps.

    Memory bounds the speed, so only each node's latest change travels along edges, in single precision; the scores
    come out right to about seven digits. Each connected component must end with the mass of its seeds, and restoring
    that before a sweep removes the error that would fade most slowly.
    """
    start, neighbors, weights, part = graph
    nodes, parts = len(seeds), part.max() + 1
    degree, volume, missing = np.empty(nodes), np.zeros(parts), np.zeros((parts, LANES))
    for i in range(nodes):
        degree[i] = weights[start[i] : start[i + 1]].sum() or 1.0
        volume[part[i]] += degree[i]
        for lane in range(LANES):
            missing[part[i], lane] += seeds[i, lane] * (start[i + 1] > start[i])
    scores, change, inflow = np.zeros((nodes, LANES)), np.zeros((nodes, LANES), np.float32), np.empty(LANES, np.float32)
    mass, injected = np.abs(seeds).sum(axis=0) + 1e-300, restart
    # Plain iteration would be done by then, so anything left is rounding.
    for _ in range(2 + int(np.log(tolerance) / np.log1p(-min(restart, 0.99)))):
        moved, lift = np.zeros(LANES), missing / volume.reshape(-1, 1)
        missing[:] = 0
        for i in range(nodes):
            for lane in range(LANES):
                inflow[lane] = 0
            fours = start[i + 1] - (start[i + 1] - start[i]) % 4
            for e in range(start[i], fours, 4):
                a, b, c, d = neighbors[e], neighbors[e + 1], neighbors[e + 2], neighbors[e + 3]
                wa, wb, wc, wd = weights[e], weights[e + 1], weights[e + 2], weights[e + 3]
                for lane in range(LANES):
                    inflow[lane] += (
                        wa * change[a, lane] + wb * change[b, lane] + wc * change[c, lane] + wd * change[d, lane]
                    )
            for e in range(fours, start[i + 1]):
                a, wa = neighbors[e], weights[e]
                for lane in range(LANES):
                    inflow[lane] += wa * change[a, lane]
            total, inverse, component, connected = degree[i], 1 / degree[i], part[i], 1.0 * (start[i + 1] > start[i])
            for lane in range(LANES):
                lifted = lift[component, lane] * total
                gained = (1 - restart) * inflow[lane] - restart * lifted + injected * seeds[i, lane]
                scores[i, lane] += lifted + gained
                change[i, lane] = gained * inverse
                moved[lane] += abs(lifted + gained)
                missing[component, lane] -= gained * connected
        injected = 0.0
        if not (moved > tolerance * mass).any():
            break
    return scores
