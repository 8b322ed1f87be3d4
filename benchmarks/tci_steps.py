"""The time of each step of TCI on a simulated pan-cancer study, with two workers."""

import resource
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import hnsc_dist as hd
from benchmarks.harness import timed
from hnsc_dist.methods.tci import analysis, discovery, network
from hnsc_dist.methods.tci.model import TciModel

STEPS = {
    "calling SGAs and DEGs": (discovery, "call_events"),
    "permutations": (discovery, "null_runs"),
    "targets": (discovery, "_targets"),
    "signed network": (network, "point_biserial"),
    "biclusters": (network, "biclusters"),
    "subtypes": (analysis, "_subtypes"),
    "activation with controls": (analysis, "fit_activation"),
    "scoring by the model": (TciModel, "score"),
    "five subtypings, described": (analysis, "compare_subtypings"),
}


def main(quick):
    seconds = Counter()

    def clocked(name, function):
        def call(*args, **options):
            result, spent = timed(function, *args, **options)
            seconds[name] += spent
            return result

        return call

    with tempfile.TemporaryDirectory() as folder, hd.use_engine(workers=2), ExitStack() as patches:
        size = (
            {"tumors": 500, "genes": 2000, "cancers": 3} if quick else {"tumors": 5097, "genes": 21_000, "cancers": 33}
        )
        study = hd.simulate(Path(folder, "study"), **size)
        cohort = hd.cohort(hd.ingest(study, Path(folder, "cube")))
        for name, (owner, attribute) in STEPS.items():
            patches.enter_context(patch.object(owner, attribute, clocked(name, getattr(owner, attribute))))
        pooled = clocked("all pooled steps", hd.tci.discover)(cohort)
        for cancer in cohort.cancers:
            clocked("all steps of each cancer", hd.tci.run)(cohort.within(cancer), pooled=pooled)
        planted = set(Path(folder, "study/truth/drivers.tsv").read_text().split()[5::5])
    loci = [set(genes.split(",")) for genes in pooled.drivers["locus_genes"]]
    print("TCI steps: " + "; ".join(f"{name} {spent:.1f} s" for name, spent in seconds.items()))
    print(f"{len(loci)} drivers, which hold {len(planted & set().union(*loci))} of the {len(planted)} planted")
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")
