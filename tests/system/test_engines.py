import json

import hnsc_dist as hd
from hnsc_dist.pipeline.files import tsv_bytes
from hnsc_dist.pipeline.registry import METHODS
from tests.conftest import command

FEWER = {"repeats": 1, "folds": 2, "endpoints": ["os"], "permutations": 20, "resamples": 20, "isa_runs": 5}
NOT_IN_THE_STUDY = ("cells", "signatures")


def test_a_run_on_ray_gives_the_tables_of_each_method_called_by_itself_on_threads(two_cancers, tmp_path):
    """So each method also declares all that it reads: in a run it sees nothing else."""
    settings = {
        name: {key: value for key, value in FEWER.items() if key in method.settings.model_fields}
        for name, method in METHODS.items()
    }
    study = two_cancers.study.with_name("fewer.yaml")
    study.write_text(f"{two_cancers.study.read_text()}methods: {json.dumps(settings)}\n")
    done = command("run", study, "--out", tmp_path, "--cancer", "HNSC", "--ray", "local", "--workers", "2")
    assert done.returncode == 0, done.stderr
    assert "Ray" in json.loads((tmp_path / "summary.json").read_text())["engine"]
    for name, method in METHODS.items():
        if name in NOT_IN_THE_STUDY:
            continue
        with hd.use_engine(workers=2):
            tables = method.run(hd.cohort(two_cancers.cube, "HNSC"), **settings[name]).tables()
        stored = {file.stem: file.read_bytes() for file in (tmp_path / "tables/HNSC" / name).glob("*.tsv")}
        assert stored == {table: tsv_bytes(rows) for table, rows in tables.items()}, name
