"""What can be told of the containers without a Docker engine."""

import re
from pathlib import Path

import yaml

from app.api.settings import ServerSettings

ROOT = Path(__file__).parent.parent
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)


def test_the_cluster_has_no_default_password_or_open_api():
    assert SERVICES["postgres"]["environment"]["POSTGRES_PASSWORD"] == "${POSTGRES_PASSWORD:-}"
    assert "NO_AUTH" not in (ROOT / "docker-compose.yml").read_text()
    assert "SAIDWHEN_PUBLISHED_ON_LOOPBACK" not in SERVICES["api"]["environment"]
    assert "NO_AUTH" not in (ROOT / "Dockerfile").read_text()


def test_every_variable_is_a_real_setting():
    """A misspelt one would be ignored in silence."""
    text = (ROOT / "Dockerfile").read_text() + (ROOT / "docker-compose.yml").read_text()
    names = {name.lower() for name in re.findall(r"SAIDWHEN_(\w+)", text)}
    assert names and names <= set(ServerSettings.model_fields)
