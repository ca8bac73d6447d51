"""What a build finds in its checkout, in real VMs."""

import pytest
from support.repos import Repo, config

pytestmark = pytest.mark.vm


@pytest.mark.parametrize("base_has_moved", [False, True])
def test_tags_history_and_the_base_branch_are_there(glovebox, tmp_path, base_has_moved):
    checks = {"version": "git describe --tags", "lint": "git diff --name-only origin/main...HEAD"}
    repo = Repo(tmp_path / "repo")
    repo.commit(config(checks=checks))
    repo.git("tag", "-am", "First", "v1.0")
    for n in range(30):
        repo.commit({"count": f"{n}\n"})
    for n in range(25):
        repo.commit({"changed": f"{n}\n"}, branch="change")
    if base_has_moved:
        repo.commit({"later": "later\n"}, branch="main")

    report = glovebox.review(repo, GATEWAY_REGISTRIES=0)
    version, lint = (check["head"]["output"] for check in report["checks"])
    assert version.startswith("v1.0-57-g" if base_has_moved else "v1.0-55-g")
    assert lint == "changed\n"
