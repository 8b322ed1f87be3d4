"""Similarity network fusion by snfpy at its defaults, on a file for each layer. It chooses k by the eigengap."""

import sys
import time

import numpy as np
import snf
from sklearn.cluster import spectral_clustering

layers = [np.loadtxt(file) for file in sys.argv[1:]]
started = time.perf_counter()
fused = snf.snf(snf.make_affinity(layers))
k = snf.get_n_clusters(fused, n_clusters=range(2, 9))[0]
labels = [spectral_clustering(fused, n_clusters=count, random_state=0) for count in range(2, 9)]
print(time.perf_counter() - started, k, sep="\n")
np.savetxt(sys.stdout, labels, "%d")
