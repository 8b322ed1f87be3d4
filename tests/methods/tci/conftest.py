import pytest

import hnsc_dist as hd


@pytest.fixture(scope="session")
def result(planted):
    return hd.tci.run(planted.cohort)
