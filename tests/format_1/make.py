"""How written.tar.xz was made. Run it with release 0.1.0 (4aef5f0), in an empty folder."""

import tarfile
from pathlib import Path

import pandas as pd

import hnsc_dist as hd

study = hd.simulate("study", tumors=160, genes=400, cancers=2, seed=3)
study.write_text(
    study.read_text() + "methods: {gene_pairs: {repeats: 1}, casp: {repeats: 1}, combined: {repeats: 1}}\n"
)
cube = hd.ingest(study, "cube")
with hd.use_engine(workers=1):
    hd.run("cube", "results", methods=["iwhmb"], cancers=["HNSC"], seed=1)
    hd.run("cube", "results")
    scores = {
        folder.name: hd.load_model(folder).predict(hd.cohort(cube, "HNSC")).patients
        for folder in sorted(Path("results/models/HNSC").iterdir())
    }
pd.concat(scores, names=["model", None]).reset_index("model").to_csv("scores.tsv", sep="\t", index=False)


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


with tarfile.open("written.tar.xz", "w:xz", preset=9, format=tarfile.GNU_FORMAT) as archive:
    for name in ("cube", "results", "scores.tsv"):
        archive.add(name, filter=anonymous)
