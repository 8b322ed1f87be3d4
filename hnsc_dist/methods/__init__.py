"""One folder a paper. None imports another."""
