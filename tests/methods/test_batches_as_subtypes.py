import numpy as np
import pandas as pd
import pytest

import hnsc_dist as hd

GENES = [f"G{number}" for number in range(120)]


@pytest.fixture(scope="module")
def two_sources(tmp_path_factory):
    """Each source's pipeline calls mutations and gains in other genes. Calls have no scale that could be aligned."""
    cube, rng = tmp_path_factory.mktemp("sources") / "cube", np.random.default_rng(0)
    pathways = cube.with_name("pathways.gmt")
    pathways.write_text("\n".join("\t".join([f"S{first}", "", *GENES[first:][:20]]) for first in range(0, 120, 20)))
    for source in range(2):
        patients = pd.Index([f"P{source}x{number}" for number in range(40)], name="patient")
        called = rng.random((40, 120)) < np.where(np.arange(120) // 60 == source, 0.6, 0.05)
        rows, columns = np.nonzero(called)
        study = {
            "clinical": pd.DataFrame({"patient": patients}),
            "copy_number": pd.DataFrame(called.astype(int), patients, GENES).T,
            "mutations": pd.DataFrame(
                {"sample": patients[rows], "gene": np.array(GENES)[columns], "effect": "Missense_Mutation"}
            ),
            "knowledge": {"pathways": pathways},
        }
        pooled = hd.ingest(study, cube, add=source > 0)
    return hd.cohort(pooled)


def test_the_subtypes_method_refuses_them(two_sources):
    with pytest.raises(hd.Unsupported, match="may be batches"):
        hd.subtypes.run(two_sources, resamples=20)


def test_iwhmb_keeps_its_scores_and_gives_no_subtypes(two_sources):
    result = hd.iwhmb.run(two_sources)
    assert len(result.scores) == 80 and "may be batches" in result.subtypes.reason
