import pytest
from support.github_client import NUMBERS, Client
from support.repos import changed_repo


@pytest.fixture
def pull(github, tmp_path):
    """Changes line 10 of a.c, so that its only hunk covers lines 7 to 13."""
    change = {"a.c": NUMBERS.replace("line 10\n", "ten\n")}
    source = changed_repo(tmp_path / "source", {"a.c": NUMBERS}, change)
    return github.add_repository(source).open_pull()


@pytest.fixture
def client(github, pull):
    with Client(github.settings) as client:
        client.start()
        client.use(pull.repo)
        yield client
