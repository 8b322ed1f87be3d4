"""python -m benchmarks [--quick] [NAME ...]"""

import argparse
import os
from importlib import import_module

NAMES = (
    "tci",
    "drivers",
    "consensus",
    "subtypes",
    "ingest",
    "cox",
    "counts",
    "svr",
    "autoencoder",
    "nmf",
    "edge_tree",
    "small_kernels",
    "propagation",
    "borrowing",
    "signatures",
    "cells",
    "validation",
    "calibration",
    "whole",
    "large",
    "scaling",
    "interfaces",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(NAMES)}")
parser.add_argument("--quick", action="store_true", help="smaller inputs; the targets are for the full ones")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(NAMES):
    parser.error(f"unknown benchmark: {', '.join(sorted(unknown))}")

# These are read when the libraries load.
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
for name in arguments.names or NAMES:
    with import_module("hnsc_dist").use_engine(workers=1):
        import_module(f"benchmarks.{name}").main(arguments.quick)
