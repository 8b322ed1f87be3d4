"""What can be checked of the cluster files without a cloud."""

import gzip
import json
from importlib.metadata import distribution

import jsonschema
import pytest
import yaml

from tests.conftest import ROOT

RAY = distribution("ray")


def documents(name):
    return list(yaml.safe_load_all((ROOT / "cluster" / name).read_text()))


def test_the_aws_file_fits_rays_schema_and_opens_nothing():
    (config,) = documents("aws.yaml")
    jsonschema.validate(config, json.loads(RAY.locate_file("ray/autoscaler/ray-schema.json").read_text()))
    assert config["auth_mode"] == "token" and config["provider"]["use_internal_ips"]
    assert all(node["node_config"]["SecurityGroupIds"] for node in config["available_node_types"].values())
    assert "0.0.0.0" not in json.dumps(config)


def test_the_kubernetes_files_need_a_token_match_the_pinned_ray_and_forbid_overlap():
    (job,), (standing, cron) = documents("rayjob.yaml"), documents("cronjob.yaml")
    for cluster in (job["spec"]["rayClusterSpec"], standing["spec"]):
        assert cluster["authOptions"]["mode"] == "token" and cluster["headGroupSpec"]["serviceType"] == "ClusterIP"
        assert f"ray=={cluster['rayVersion']}\n" in (ROOT / "constraints.txt").read_text()
    assert cron["spec"]["concurrencyPolicy"] == "Forbid"
    assert cron["spec"]["jobTemplate"]["spec"]["template"]["spec"]["serviceAccountName"] == "hnsc-dist"


def refusing_unknown_keys(schema):
    """Kubernetes would drop them without a word."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: refusing_unknown_keys(value) for key, value in schema.items()}
    return (
        {"additionalProperties": False} | inner if schema.get("type") == "object" and "properties" in schema else inner
    )


@pytest.mark.parametrize(("file", "kind"), [("rayjob.yaml", "rayjobs"), ("cronjob.yaml", "rayclusters")])
def test_the_kuberay_files_fit_its_schemas(shared, file, kind):
    schema = json.loads(gzip.decompress((shared / f"data/schemas/kuberay_1.7.0_{kind}.json.gz").read_bytes()))
    strict, document = jsonschema.Draft7Validator(refusing_unknown_keys(schema)), documents(file)[0]
    strict.validate(document)
    assert not strict.is_valid(document | {"spec": document["spec"] | {"mistyped": 1}})


def test_the_image_names_the_home_of_its_user():
    assert "ENV HOME=/home/ray " in (ROOT / "cluster/Dockerfile").read_text()
