"""How often a single cloud is called stable: ``python -m benchmarks.clouds``."""

import numpy as np
import pandas as pd

import hnsc_dist as hd

KINDS = ("Gaussian", "skewed", "log-normal", "heavy-tailed", "uniform", "bounded", "gradient", "bent gradient")
DRAWS = {50: 20, 100: 20, 300: 10, 1000: 5}


def cloud(kind, tumors, rng):
    """One to ten factors behind 10 to 300 features, with little or much noise."""
    features, factors = rng.choice([10, 50, 300]), rng.choice([1, 2, 3, 5, 10])
    loadings = rng.normal(size=(factors, features)) * (rng.choice([1, 0.7]) ** np.arange(factors))[:, None]
    noise = rng.choice([0.1, 0.5, 1]) * rng.normal(size=(tumors, features))
    gaussian, place = rng.normal(size=(tumors, factors)) @ loadings + noise, rng.random((tumors, 1))
    return {
        "Gaussian": gaussian,
        "skewed": rng.lognormal(0, rng.choice([0.5, 1]), (tumors, factors)) @ loadings + noise,
        "log-normal": np.exp(gaussian / np.sqrt(factors)),
        "heavy-tailed": gaussian / np.sqrt(rng.chisquare(3, (tumors, 1)) / 3),
        "uniform": rng.uniform(-1.7, 1.7, (tumors, factors)) @ loadings + noise,
        "bounded": 1 / (1 + np.exp(-gaussian / np.sqrt(factors))),
        "gradient": 3.5 * place * loadings[0] + noise,
        # Each feature switches at its own place along the gradient.
        "bent gradient": 2 * np.tanh(4 * (place - rng.random(features))) * loadings[0] + noise,
    }[kind]


def main():
    rng, rows = np.random.default_rng(2026), []
    with hd.use_engine(workers=1):
        for kind in KINDS:
            for tumors, draws in DRAWS.items():
                rows += [
                    (kind, tumors, hd.stats.consensus_cluster(cloud(kind, tumors, rng)).attrs["stable"])
                    for _ in range(draws)
                ]
    table = pd.DataFrame(rows, columns=["cloud", "tumors", "stable"])
    print(f"Single clouds called stable, of {DRAWS} draws:")
    print(table.pivot_table("stable", "cloud", "tumors", aggfunc="sum", margins=True, sort=False))


if __name__ == "__main__":
    main()
