import warnings
from concurrent.futures import ThreadPoolExecutor

from hnsc_dist.stats.quiet import silenced


def test_warnings_are_silenced_in_one_thread_and_for_the_block_only(recwarn):
    with silenced(UserWarning), ThreadPoolExecutor(1) as pool:
        warnings.warn("silenced", stacklevel=1)
        warnings.warn("of another kind", RuntimeWarning, stacklevel=1)
        pool.submit(warnings.warn, "in another thread").result()
    warnings.warn("afterwards", stacklevel=1)
    assert [str(warning.message) for warning in recwarn] == ["of another kind", "in another thread", "afterwards"]
