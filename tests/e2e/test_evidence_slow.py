"""Reviews that take too long, or too much disk, for CI."""

import os

import pytest
from support.product import GLOVEBOX, IMAGE_DIR, Glovebox
from support.repos import Repo, changed_repo, config

pytestmark = [pytest.mark.vm, pytest.mark.slow]

GIB = 1 << 30


@pytest.fixture
def glovebox(tmp_path):
    """Without the sanitizers, which slow a copy of gigabytes."""
    return Glovebox(tmp_path / "data", program=GLOVEBOX)


def only_check(report):
    assert report["status"] == "completed", report
    (check,) = report["checks"]
    return check


def test_a_gigabyte_of_output_is_cut(glovebox, tmp_path):
    base = config(checks={"loud": f"yes | head -c {GIB}; echo last; exit 1"})
    repo = changed_repo(tmp_path / "repo", base, {"a": "a\n"})
    head = only_check(glovebox.review(repo, REVIEW_REPEAT_SECONDS=0))["head"]
    assert head["exit_code"] == 1 and head["output"].endswith("last\n")
    assert "cut" in head["output"] and len(head["output"]) < 70_000


START_POSTGRES = """\
export PATH="$(echo /usr/lib/postgresql/*/bin):$PATH"
initdb --no-sync --auth=trust ~/db
pg_ctl --wait --timeout=300 -D ~/db -l ~/db.log -o '-k /tmp' start
"""


def test_postgresql_from_services_answers_in_each_check(glovebox, tmp_path):
    if not (IMAGE_DIR / "postgres").exists():
        options = ["--preset", "minimal", "--packages", "postgresql", "--kernel-from", "default"]
        built = glovebox.run("image", "build", "postgres", *options)
        assert built.returncode == 0, built.stderr
    # Both make the same table, so each must have a database of its own.
    query = "psql -h localhost -At -v ON_ERROR_STOP=1 -f query.sql postgres"
    base = config(image="postgres", services="sh -e start.sh", checks={"a": query, "b": query})
    base |= {"start.sh": START_POSTGRES, "query.sql": "create table t as select 42; table t;\n"}
    report = glovebox.review(changed_repo(tmp_path / "repo", base, {"a": "a\n"}))
    assert [check["verdict"] for check in report["checks"]] == ["passed", "passed"], report
    assert all(check["head"]["output"].endswith("42\n") for check in report["checks"])


def test_a_pip_project_installs_with_no_config(glovebox, tmp_path):
    base = {
        "pyproject.toml": '[build-system]\nrequires = ["flit_core"]\n'
        'build-backend = "flit_core.buildapi"\n[project]\nname = "answer"\nversion = "1"\n'
        'description = "x"\n[project.optional-dependencies]\ntest = ["six"]\n',
        "src/answer.py": "ANSWER = 42\n",
        "tests/test_it.py": "import answer, six\ndef test_it(): assert answer.ANSWER == 42\n",
    }
    report = glovebox.review(changed_repo(tmp_path / "repo", base, {"a": "a\n"}))
    assert only_check(report)["verdict"] == "passed"
    assert report["refused_egress"] == []


def test_a_repository_and_an_install_larger_than_memory(glovebox, tmp_path, monkeypatch):
    monkeypatch.setattr("support.product.PATIENCE", 2 * 3600)
    repo = Repo(tmp_path / "repo")
    repo.git("config", "core.compression", "0")
    for number in range(64):
        (repo.path / f"blob{number}").write_bytes(os.urandom(GIB // 32))
    install = "for i in 1 2 3; do yes | head -c 1G >installed$i; done"
    repo.commit(config(timeout=1800, setup=install, checks={"size": "du -sb --exclude=.git ."}))
    repo.commit({"a": "a\n"}, branch="change")
    sizes = {"SANDBOX_MEMORY": "2G", "SANDBOX_DISK": "12G"}
    check = only_check(glovebox.review(repo, GATEWAY_REGISTRIES=0, REVIEW_TIMEOUT=7000, **sizes))
    assert int(check["head"]["output"].split()[0]) >= 5 * GIB
