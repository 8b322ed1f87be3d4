import numpy as np
import pandas as pd

import hnsc_dist as hd
from hnsc_dist.methods.autoencoder import classifier
from tests.tables import cohort_of, tumors

QUICK = {"endpoints": ["os"], "repeats": 1, "folds": 2}


def test_casp_keeps_no_center_of_a_few_outlying_patients(tmp_path):
    expression, clinical = tumors(120, seed=1)
    high = expression["G000"] > expression["G000"].median()
    expression.iloc[:, :12] += 5 * high.to_numpy()[:, None]
    expression.iloc[:3, :12] += 17
    cohort = cohort_of(tmp_path, expression, clinical)
    result = hd.casp.run(cohort, min_branch=5, permutations=19, **QUICK)
    distances = ((result.edge_values.to_numpy()[:, None] - np.array(result.model.centers)) ** 2).sum(axis=2)
    assert np.bincount(distances.argmin(axis=1)).min() >= 10


def test_a_radial_svm_keeps_no_patients_values(tmp_path, monkeypatch):
    monkeypatch.setattr(classifier, "_GRID", [classifier.Choice(10, 0.001, True)])
    expression, clinical = tumors(120, seed=1)
    result = hd.autoencoder.run(cohort_of(tmp_path, expression, clinical), alternatives=False, **QUICK)
    z, vectors = result.model.scales["expression"].apply(expression), np.array(result.model.classifiers[0].vectors)
    assert len(vectors) <= 12 and np.abs(z.to_numpy()[:, None] - vectors).mean(axis=2).min() > 0.3
    assert (result.patients["group"] == result.patients["cluster"]).mean() > 0.9


def test_the_combined_model_leaves_out_a_gene_that_few_were_assayed_for(tmp_path):
    expression, clinical = tumors(120, seed=1)
    calls = pd.DataFrame(
        np.digitize(expression - expression.mean(), [-1, 1]) - 1.0, expression.index, expression.columns
    )
    calls.iloc[4:, 0] = np.nan
    cohort = cohort_of(tmp_path, expression, clinical, copy_number=calls.T)
    model = hd.combined.run(cohort, layers=["copy_number"], methods=[], **QUICK).model
    assert model.parts["copy_number"].model.scale.features[0] == "G001"
