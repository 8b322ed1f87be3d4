"""What can be checked of the cluster files without a cloud."""

import json
from importlib.metadata import distribution

import jsonschema
import yaml

from tests.conftest import ROOT

RAY = distribution("ray")


def documents(name):
    return list(yaml.safe_load_all((ROOT / "cluster" / name).read_text()))


def test_the_aws_file_fits_rays_schema_and_opens_nothing():
    (config,) = documents("aws.yaml")
    jsonschema.validate(config, json.loads(RAY.locate_file("ray/autoscaler/ray-schema.json").read_text()))
    assert config["auth_mode"] == "token" and config["provider"]["use_internal_ips"]
    assert all(own["node_config"]["SecurityGroupIds"] for own in config["available_node_types"].values())
    assert "0.0.0.0" not in json.dumps(config)


def test_the_kubernetes_files_need_a_token_match_the_pinned_ray_and_forbid_overlap():
    (job,), (standing, cron) = documents("rayjob.yaml"), documents("cronjob.yaml")
    for cluster in (job["spec"]["rayClusterSpec"], standing["spec"]):
        assert cluster["authOptions"]["mode"] == "token" and cluster["headGroupSpec"]["serviceType"] == "ClusterIP"
        assert f"ray=={cluster['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    assert cron["spec"]["concurrencyPolicy"] == "Forbid"
