import pytest
from standins.github import GitHub
from support.postgres import postgres  # noqa: F401 - a fixture
from support.service import Service


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "github") as standin:
        yield standin


@pytest.fixture
def service(glovebox, github):
    with Service(glovebox, github) as running:
        yield running
