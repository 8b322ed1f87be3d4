"""How JAX runs: one thread a task, with compiled programs cached on disk. Also what both networks are built from."""

import os
from contextlib import suppress
from itertools import pairwise
from typing import TypeAlias

import jax
import numpy as np
from platformdirs import user_cache_path

from hnsc_dist import environment

Layers: TypeAlias = list[tuple[jax.Array, jax.Array]]

if jax.config.values["jax_compilation_cache_dir"] is None:
    # With no home, or none to write in, each process compiles for itself.
    with suppress(OSError, RuntimeError):
        _cache = user_cache_path("hnsc-dist", ensure_exists=True)
        if os.access(_cache, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(_cache / "jax"))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
# Work then runs in the calling task's thread, and its sums have one order on any machine size. XLA reads both once.
jax.config.update("jax_cpu_enable_async_dispatch", False)
with environment.variables({"PJRT_NPROC": "1"}):
    jax.devices()


def glorot_layers(widths: list[int], rng: np.random.Generator) -> Layers:
    layers = []
    for inputs, outputs in pairwise(widths):
        weights = rng.random((inputs, outputs), np.float32)
        weights -= 0.5
        weights *= np.float32(2 * (6 / (inputs + outputs)) ** 0.5)
        layers.append((jax.numpy.asarray(weights), jax.numpy.asarray(np.zeros(outputs, np.float32))))
    return layers
