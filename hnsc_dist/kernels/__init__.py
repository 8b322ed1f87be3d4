"""Numba and BLAS: arrays in, arrays out."""
