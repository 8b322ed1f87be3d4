import inspect

import pytest

import hnsc_dist as hd


@pytest.mark.parametrize("name", [name for name in dir(hd) if hasattr(getattr(hd, name), "Settings")])
def test_every_setting_is_a_keyword_with_its_default(name):
    method = getattr(hd, name)
    keywords = inspect.signature(method.run).parameters
    assert {name: keywords[name].default for name in method.Settings.model_fields} == dict(method.Settings())
    assert keywords["seed"].default == 0


def test_a_mistyped_option_is_named(two_cancers):
    with pytest.raises(hd.UserError, match="Did you mean 'max_genes'"):
        hd.gene_pairs.run(two_cancers.cohort, max_gene=3)
