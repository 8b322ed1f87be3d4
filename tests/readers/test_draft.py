import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from lifelines import KaplanMeierFitter

import hnsc_dist as hd
from hnsc_dist.cube.understood import median_follow_up, understood
from tests.readers.test_cases import CASES


def test_a_draft_finds_the_layers_of_a_simulated_study(two_cancers, tmp_path):
    folder = shutil.copytree(two_cancers.folder / "study", tmp_path / "study", ignore=shutil.ignore_patterns("truth"))
    written = yaml.safe_load((folder / "study.yaml").read_text())
    with pytest.raises(hd.UserError, match="is there already"):
        hd.init(folder)
    (folder / "study.yaml").unlink()
    drafted = yaml.safe_load(hd.init(folder).read_text())
    for layer in ("clinical", "expression", "mirna", "methylation", "copy_number", "mutations"):
        expected = written[layer] if isinstance(written[layer], dict) else {"path": written[layer]}
        assert drafted[layer] == {key: expected[key] for key in expected.keys() & {"path", "scale"}}


def test_a_draft_ingests_and_the_summary_names_sources_and_likely_columns(tmp_path):
    (tmp_path / "my: patients #1.csv").write_text("Case,OS (months),Vital status,p16\nS1,12,Dead,+\nS2,24,Alive,-\n")
    shutil.copy(CASES / "count_table_annotations/expression.tsv", tmp_path)
    (tmp_path / "calls.vcf").write_text("##fileformat=VCFv4.2\n")
    assert "calls.vcf holds a VCF" in hd.init(tmp_path).read_text()
    lines = [" ".join(line.split()) for line in understood(hd.ingest(tmp_path, tmp_path / "cube")).splitlines()]
    assert "os_days 'OS (months)' (months) of my: patients #1.csv" in lines
    assert "hpv not found; likely columns: 'p16'" in lines
    assert "expression 2 samples, 2 features; expression.tsv (counts, samples in columns)" in lines
    assert "overall survival: 2 patients, 1 events, median follow-up 730 days (24.0 months)" in lines


def test_median_follow_up_is_the_reverse_kaplan_meier_median():
    rng = np.random.default_rng(0)
    for _ in range(5):
        outcome = pd.DataFrame({"time": rng.exponential(900, 101), "event": rng.random(101) < 0.4})
        expected = KaplanMeierFitter().fit(outcome["time"], ~outcome["event"]).median_survival_time_
        assert median_follow_up(outcome) == pytest.approx(expected)
