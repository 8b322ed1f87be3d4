"""Floating-point steps that LLVM can put in SIMD lanes, where a call to libm would keep a loop scalar."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from hnsc_dist.kernels.jit import inline


def _reinterpret(source: Any, target: Any) -> Any:
    @intrinsic
    def convert(typing_context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.bitcast(args[0], context.get_value_type(target))

        return target(source), generate

    return convert


bits_of = _reinterpret(types.float64, types.int64)
from_bits = _reinterpret(types.int64, types.float64)


@inline
def dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for i in range(len(one)):
        total += one[i] * other[i]
    return total


@inline
def exp(x: float) -> float:
    """e^x to a relative error of 1e-13, with x held within +-700 so that the result is a normal number."""
    x = x if x > -700.0 else -700.0
    x = x if x < 700.0 else 700.0
    twos = np.floor(x * 1.4426950408889634 + 0.5)
    r = x - twos * 0.6931471805599453
    series = 1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800))
    series = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * series)))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * series))))
    return series * from_bits((np.int64(np.int32(twos)) + 1023) << 52)
