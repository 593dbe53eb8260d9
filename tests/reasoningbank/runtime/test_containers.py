"""What the manual says of the containers, as far as their files show it."""

import re

import pytest
import yaml

from tests.harness.environment import CHECKOUT

SERVICES = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())["services"]


@pytest.mark.parametrize("role", [name for name, service in SERVICES.items() if "build" in service])
def test_each_role_gets_the_providers_keys_and_a_way_to_the_host(role):
    service = SERVICES[role]

    assert service["environment"].keys() >= {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "HF_TOKEN", "HF_ENDPOINT"}
    assert [file["path"] for file in service["env_file"]] == [".env"]
    assert "host.docker.internal:host-gateway" in service["extra_hosts"]


def test_the_images_pg_dump_is_of_the_servers_version():
    [major] = re.findall(r"POSTGRES_MAJOR=(\d+)", (CHECKOUT / "Dockerfile").read_text())

    assert SERVICES["postgres"]["image"].endswith(f":pg{major}")
