"""An hourglass of tanh layers with dropout, trained to give back its input."""

from functools import partial
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
import optax

from hnsc_dist.kernels.neural import Layers, glorot_layers

BATCH = 32
_CLIP = 1e-7
# Between calls the interpreter lock is needed, and another thread may keep it for many times a small step's length.
_MOST_STEPS_A_CALL, _VALUES_A_CALL = 64, 4_000_000


class Recipe(NamedTuple):
    hidden: int
    bottleneck: int
    dropout: float
    as_published: bool
    """SGD on the cross-entropy of a tanh output, with both penalties. Otherwise Adam on a linear output's error."""

    @property
    def optimizer(self) -> optax.GradientTransformation:
        return optax.sgd(0.01) if self.as_published else optax.adam(0.001)


def _loss(layers: Layers, x: jax.Array, share: jax.Array, coins: jax.Array, recipe: Recipe) -> jax.Array:
    """`share` is each row's weight in the batch: 0 for the rows that pad the last one. `coins` are random bytes."""
    ends = np.cumsum([recipe.hidden, recipe.bottleneck, recipe.hidden])
    kept = coins[: len(x) * ends[-1]].reshape(len(x), -1) >= round(256 * recipe.dropout)
    masks = jnp.split(kept / (1 - recipe.dropout), ends[:-1], axis=1)
    values, activity = x, 0.0
    for (weights, bias), mask in zip(layers, masks, strict=False):
        values = jnp.tanh(values @ weights + bias)
        activity += (values**2).sum(axis=1)
        values *= mask
    values = values @ layers[-1][0] + layers[-1][1]
    if not recipe.as_published:
        return share @ ((values - x) ** 2).mean(axis=1)
    values = jnp.tanh(values)
    guess = values.clip(_CLIP, 1 - _CLIP)
    entropy = -(x * jnp.log(guess) + (1 - x) * jnp.log1p(-guess)).mean(axis=1)
    size = sum(jnp.abs(weights).sum() for weights, _ in layers)
    return share @ (entropy + 1e-4 * (activity + (values**2).sum(axis=1))) + 1e-3 * size


@partial(jax.jit, static_argnums=0, donate_argnums=(1, 2))
def _steps(recipe: Recipe, layers: Layers, state: Any, count: int, *batches: jax.Array) -> tuple[Layers, Any]:
    def step(number: int, carried: tuple[Layers, Any]) -> tuple[Layers, Any]:
        gradient = jax.grad(_loss)(carried[0], *(part[number] for part in batches), recipe)
        updates, state = recipe.optimizer.update(gradient, carried[1])
        return optax.apply_updates(carried[0], updates), state

    return cast(tuple[Layers, Any], jax.lax.fori_loop(0, count, step, (layers, state)))


def train(x: np.ndarray, recipe: Recipe, epochs: int, rng: np.random.Generator) -> list[tuple[np.ndarray, np.ndarray]]:
    """The four layers' weights and biases. The compiled step depends on the width of `x`, and not on its rows."""
    inner = [recipe.hidden, recipe.bottleneck, recipe.hidden]
    layers = glorot_layers([x.shape[1], *inner, x.shape[1]], rng)
    state = recipe.optimizer.init(layers)
    orders = rng.permuted(np.tile(np.arange(len(x)), (epochs, 1)), axis=1)
    rows = np.pad(orders, ((0, 0), (0, -len(x) % BATCH)), constant_values=-1).reshape(-1, BATCH)
    at_once = int(np.clip(_VALUES_A_CALL // (BATCH * x.shape[1]), 1, _MOST_STEPS_A_CALL))
    for first in range(0, len(rows), at_once):
        patients = np.resize(rows[first : first + at_once], (at_once, BATCH))
        share = (patients >= 0) / (patients >= 0).sum(axis=1, keepdims=True).astype(np.float32)
        coins = rng.bit_generator.random_raw((at_once, BATCH * sum(inner) // 8 + 1)).view(np.uint8)
        layers, state = _steps(recipe, layers, state, min(at_once, len(rows) - first), x[patients], share, coins)
    return [(np.asarray(weights), np.asarray(bias)) for weights, bias in layers]


def encode(x: np.ndarray, layers: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    for weights, bias in layers[:2]:
        x = np.tanh(x @ weights + bias)
    return x
