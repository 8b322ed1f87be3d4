"""The adversarially regularized variational graph autoencoder (Pan et al. 2018)."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from hnsc_dist.kernels.neural import Layers, glorot_layers

WIDTH, EPOCHS = 32, 150
_CRITIC_STEPS = 5
_ENCODER, _CRITIC = optax.adam(0.005), optax.adam(0.001)


class _Graph(NamedTuple):
    """Padded to a few sizes, so that graphs share compiled programs. Padding has a share of 0."""

    smoothing: jax.Array
    smoothed_features: jax.Array
    nodes: jax.Array
    node_share: jax.Array
    edges: jax.Array
    edge_share: jax.Array


def _encode(encoder: Layers, graph: _Graph) -> list[jax.Array]:
    """Each node's mean and log deviation."""
    (first, first_bias), (second, second_bias) = encoder
    hidden = jax.nn.relu(graph.smoothed_features @ first + first_bias)
    return jnp.split(graph.smoothing @ hidden @ second + second_bias, 2, axis=1)


def _sample(encoder: Layers, graph: _Graph, key: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A draw of the embedding, and each node's divergence from the prior."""
    mean, log_deviation = _encode(encoder, graph)
    deviation = jnp.exp(log_deviation := jnp.minimum(log_deviation, 10))
    divergence = ((mean**2 + deviation**2 - 1) / 2 - log_deviation).sum(axis=1)
    return mean + deviation * jax.random.normal(key, mean.shape), divergence


def _surprise(critic: Layers, points: jax.Array, from_prior: bool, graph: _Graph) -> jax.Array:
    for weights, bias in critic[:-1]:
        points = jax.nn.relu(points @ weights + bias)
    logits = points @ critic[-1][0] + critic[-1][1]
    return graph.node_share @ jax.nn.softplus(-logits if from_prior else logits).mean(axis=1)


def _encoder_loss(encoder: Layers, critic: Layers, graph: _Graph, key: jax.Array) -> jax.Array:
    points, divergence = _sample(encoder, graph, key)
    strangers = jax.random.randint(jax.random.fold_in(key, 1), graph.edges.shape, 0, graph.nodes)
    linked, unlinked = ((points[ends[0]] * points[ends[1]]).sum(axis=1) for ends in (graph.edges, strangers))
    reconstruction = graph.edge_share @ (jax.nn.softplus(-linked) + jax.nn.softplus(unlinked))
    return reconstruction + _surprise(critic, points, True, graph) + graph.node_share @ divergence / graph.nodes


def _descend(optimizer: optax.GradientTransformation, held: tuple[Layers, Any], gradient: Layers) -> tuple[Layers, Any]:
    updates, state = optimizer.update(gradient, held[1])
    return optax.apply_updates(held[0], updates), state


@jax.jit
def _train(encoder: Layers, critic: Layers, graph: _Graph, key: jax.Array) -> jax.Array:
    def epoch(held: Any, key: jax.Array) -> tuple[Any, None]:
        encoding, judging = held
        points = _sample(encoding[0], graph, key)[0]

        def judge(judging: Any, key: jax.Array) -> tuple[Any, None]:
            prior = jax.random.normal(key, points.shape)
            gradient = jax.grad(
                lambda length: _surprise(length, prior, True, graph) + _surprise(length, points, False, graph)
            )
            return _descend(_CRITIC, judging, gradient(judging[0])), None

        judging, _ = jax.lax.scan(judge, judging, jax.random.split(jax.random.fold_in(key, 2), _CRITIC_STEPS))
        gradient = jax.grad(_encoder_loss)(encoding[0], judging[0], graph, key)
        return (_descend(_ENCODER, encoding, gradient), judging), None

    start = (encoder, _ENCODER.init(encoder)), (critic, _CRITIC.init(critic))
    ((trained, _), _), _ = jax.lax.scan(epoch, start, jax.random.split(key, EPOCHS))
    return _encode(trained, graph)[0]


def _padded(values: np.ndarray, *shape: int) -> jax.Array:
    return jnp.asarray(np.pad(values, [(0, size - length) for size, length in zip(shape, values.shape, strict=True)]))


def _rounded_up(size: int, least: int, base: int) -> int:
    return least if size <= least else _rounded_up(size, least * base, base)


def embed(features: np.ndarray, edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each node's mean embedding. `edges` is (2, edge), with each edge once."""
    nodes, count = len(features), edges.shape[1]
    adjacency = np.eye(nodes, dtype=np.float32)
    adjacency[edges[0], edges[1]] = adjacency[edges[1], edges[0]] = 1
    scale = adjacency.sum(axis=1) ** -0.5
    smoothing = scale[:, None] * adjacency * scale
    rows, links = _rounded_up(nodes, 128, 2), _rounded_up(count, 1024, 4)
    columns = _rounded_up(features.shape[1], 256, 4)
    graph = _Graph(
        _padded(smoothing, rows, rows),
        _padded(smoothing @ features.astype(np.float32), rows, columns),
        jnp.asarray(nodes),
        _padded(np.full(nodes, 1 / nodes, np.float32), rows),
        _padded(edges.astype(np.int32), 2, links),
        _padded(np.full(count, 1 / count, np.float32), links),
    )
    encoder, critic = glorot_layers([columns, WIDTH, 2 * WIDTH], rng), glorot_layers([WIDTH, 64, 64, WIDTH], rng)
    points = _train(encoder, critic, graph, jax.random.key(int(rng.integers(2**31))))
    return np.asarray(points)[:nodes]
