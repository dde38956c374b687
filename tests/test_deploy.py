"""The deployment files are valid, and agree with the settings and with each other."""

import re
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from gateway.cli.sources import load_settings
from gateway.policy.files import load_policies
from gateway.settings import parse_address
from tests.fixtures.programs import require_program

ROOT = Path(__file__).parents[1]
DEPLOY = ROOT / "deploy"
IMAGE_VARIABLES = dict(re.findall(r"(PGINTENT_\w+)=(\S+)", (ROOT / "Dockerfile").read_text()))


@pytest.fixture(scope="module")
def manifests():
    names = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())["resources"]
    texts = [(DEPLOY / "kubernetes" / name).read_text() for name in names]
    return {manifest["kind"]: manifest for text in texts for manifest in yaml.safe_load_all(text)}


def test_manifests_follow_the_kubernetes_schemas(manifests):
    assert len(manifests) == 5
    for manifest in manifests.values():
        kubernetes_validate.validate(manifest, "1.33", strict=True)


def test_the_pod_uses_the_ports_of_the_image_and_outlasts_the_drain(manifests):
    pod = manifests["Deployment"]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    variables = {**IMAGE_VARIABLES, **{item["name"]: item["value"] for item in container["env"]}}
    settings = load_settings({}, variables, None, needs_upstream=False)
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {
        "postgres": parse_address(settings.listen)[1],
        "admin": parse_address(settings.admin_listen)[1],
    }
    pause = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert pod["terminationGracePeriodSeconds"] > pause + settings.drain_timeout


def test_the_config_map_holds_a_valid_policy(manifests, tmp_path):
    for name, text in manifests["ConfigMap"]["data"].items():
        (tmp_path / name).write_text(text)
    assert load_policies(tmp_path).version != load_policies(None).version


def test_compose_mounts_files_that_exist_and_sets_real_settings():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    mounted = [volume.partition(":")[0] for service in services.values() for volume in service["volumes"]]
    assert [path for path in mounted if not (DEPLOY / path).exists()] == []
    settings = load_settings({}, {**IMAGE_VARIABLES, **services["gateway"]["environment"]}, None)
    assert f":{settings.policies}:" in services["gateway"]["volumes"][0]


def test_the_example_config_loads():
    assert load_settings({}, {}, str(DEPLOY / "gateway.yaml")).policies == DEPLOY / "policies"


def test_haproxy_accepts_its_example():
    check = [require_program("haproxy"), "-c", "-f", DEPLOY / "haproxy.cfg"]
    done = subprocess.run(check, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
