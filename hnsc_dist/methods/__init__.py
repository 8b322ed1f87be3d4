"""The registry: one folder a method, each with a declaration, ``METHOD``. They are imported when they are used."""

from typing import TYPE_CHECKING

# In the order of the report.
__all__ = ["subtypes", "tci", "casp", "iwhmb", "cells", "autoencoder", "gene_pairs", "signatures", "combined"]  # noqa: RUF022

if TYPE_CHECKING:
    # So that an editor completes ``hd.<name>``.
    from hnsc_dist.methods import autoencoder, casp, cells, combined, gene_pairs, iwhmb, signatures, subtypes, tci
