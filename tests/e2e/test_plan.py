"""Plans, in real VMs: `glovebox plan`, the fall back to the manifests, and fetched tools."""

import json
import re
import textwrap

import pytest
from support.product import Glovebox, assert_sanitizers_silent
from support.repos import changed_repo

pytestmark = pytest.mark.vm

CI = ".github/workflows/ci.yml"
CONFIG = ".github/glovebox.yml"
MAKEFILE = "test:\n\t@echo 1..1; grep -qx 42 answer && echo ok 1 answer\n"


def workflow(job):
    return "on: pull_request\njobs:\n  test:\n" + textwrap.indent(textwrap.dedent(job), "    ")


def verdicts(report):
    assert report["status"] == "completed", json.dumps(report, indent=1)
    return {check["name"]: check["verdict"] for check in report["checks"]}


@pytest.fixture
def glovebox(tmp_path):
    return Glovebox(tmp_path / "data")


@pytest.fixture
def repo(tmp_path):
    return lambda base, change: changed_repo(tmp_path / "repo", base, change)


def plan(glovebox, path, *options, status=0, **settings):
    done = glovebox.run("plan", "--repo", path, "--ref", "main", *options, **settings)
    assert_sanitizers_silent(done.stderr)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_a_plan_is_shown_tried_and_read_back_as_a_config(glovebox, repo, tmp_path):
    job = """\
        env: {WORD: "it's"}
        steps:
          - run: mkdir made && cp ../answer made/
            working-directory: my app
          - run: sh test.sh
            working-directory: my app
          - run: ./deploy.sh
        """
    files = {CI: workflow(job), "answer": "42\n"}
    files["my app/test.sh"] = 'grep -x 42 made/answer && [ "$WORD" = "it\'s" ]\n'
    path = repo(files, {"answer": "41\n"})

    found = json.loads(plan(glovebox, path, "--json"))
    assert found["env"]["WORD"] == "it's"
    assert [(step["name"], step["network"]) for step in found["steps"]] == [("setup", True)]
    assert [(c["name"], c["source"]) for c in found["checks"]] == [("my app/test", f"{CI}:8")]
    assert found["notes"] == [f"`./deploy.sh` in `{CI}:10` is skipped: it publishes or deploys."]

    config = tmp_path / "config.yml"
    config.write_text(plan(glovebox, path, "--yaml"))
    shown = plan(glovebox, path, "--config", config, "--try")
    assert "check my app/test (the config)" in shown and shown.count("=> passed") == 2
    assert "=> FAILED" in plan(glovebox, path, "--ref", "change", "--try", status=1)


def test_a_workflow_that_does_not_work_gives_way_to_the_manifests(glovebox, repo):
    job = "steps: [run: ./prepare.sh, run: make test]"
    base = {CI: workflow(job), "Makefile": MAKEFILE, "answer": "42\n"}
    path = repo(base, {"answer": "41\n", "prepare.sh": "#!/bin/sh\n"})
    report = glovebox.review(path, REVIEW_REPEAT_SECONDS=0)
    assert verdicts(report) == {"test": "broken"} and report["steps"] == []
    assert any("manifests were followed" in line for line in report["advice"])
    assert not json.loads(plan(glovebox, path, "--json"))["from_workflow"], "it is remembered"


def test_a_red_test_on_base_keeps_the_workflows_plan(glovebox, repo):
    base = {
        CI: workflow("steps: [run: sh test.sh]"),
        "Makefile": "test:\n\ttrue\n",
        "test.sh": "printf '1..2\\nok 1 a\\nnot ok 2 b\\n'; exit 1\n",
    }
    report = glovebox.review(repo(base, {"README": "a\n"}), REVIEW_REPEAT_SECONDS=0)
    assert verdicts(report) == {"test": "already_failing"}
    (check,) = report["checks"]
    assert check["command"] == "sh test.sh"
    purposes = [vm["purpose"] for vm in report["vms"]]
    assert purposes.count("check:test") == check["head"]["runs"], "the early run is not wasted"


def test_each_side_installs_in_its_own_way_and_base_says_what_is_checked(glovebox, repo):
    base = {
        CI: workflow("steps: [run: cp old answer, run: make test, run: sh style-test.sh]"),
        "Makefile": MAKEFILE,
        "old": "42\n",
        "style-test.sh": '[ -z "$LENIENT" ] || exit 0\n[ ! -e untidy ]\n',
    }
    change = {
        CI: workflow("env: {LENIENT: 1}\nsteps: [run: cp new answer, run: make test]"),
        "old": None,
        "new": "42\n",
        "untidy": "\n",
    }
    report = glovebox.review(repo(base, change), REVIEW_REPEAT_SECONDS=0)
    assert [check["verdict"] for check in report["checks"]] == ["passed", "not_run"]
    assert "without the change's own command or variables" in report["checks"][1]["summary"]


def test_a_matrix_runs_the_checks_again_and_never_under_a_false_name(glovebox, repo):
    config = """\
        vm: {memory: 1280M}
        matrix: {python: [3, 2.7]}
        checks: {test: 'python3 -V; grep MemTotal /proc/meminfo'}
        """
    report = glovebox.review(repo({CONFIG: textwrap.dedent(config)}, {"README": "a\n"}))
    cells = {"test (python 3)": "passed", "test (python 2.7)": "not_run"}
    assert {c["name"]: c["verdict"] for c in report["checks"]} == {"test": "passed"} | cells
    purposes = [vm["purpose"] for vm in report["vms"]]
    assert {"check:test", "check:test (python 3)"} <= set(purposes)
    assert int(report["checks"][1]["head"]["output"].split()[-2]) > 1 << 20


@pytest.mark.slow
def test_a_change_that_breaks_one_cell_of_the_matrix_is_blamed_there(glovebox, repo):
    config = "matrix: {python: [3.10]}\nchecks: python3 app.py\n"
    path = repo({CONFIG: config, "app.py": "import json\n"}, {"app.py": "import tomllib\n"})
    report = glovebox.review(path, GATEWAY_CONDA_URL=None)
    assert verdicts(report) == {"test": "passed", "test (python 3.10)": "broken"}


def test_a_projects_java_options_are_added_to_the_gateways(glovebox, repo):
    config = """\
        env: {JAVA_TOOL_OPTIONS: -Xmx1g}
        setup: echo "$JAVA_TOOL_OPTIONS" | grep 'trustStore=.* -Xmx1g$'
        checks: {test: '[ "$JAVA_TOOL_OPTIONS" = -Xmx1g ]'}
        """
    path = repo({CONFIG: textwrap.dedent(config)}, {"README": "a\n"})
    assert verdicts(glovebox.review(path)) == {"test": "passed"}


def test_a_service_is_fetched_and_runs_in_every_check(glovebox, repo):
    job = """\
        services: {cache: {image: "redis:7", ports: ["6380:6379"]}}
        steps:
          - run: redis-cli -p 6380 set answer 42
          - run: sh test.sh
        """
    base = {CI: workflow(job), "test.sh": "redis-cli -p 6380 get answer | grep -x 42\n"}
    shown = plan(glovebox, repo(base, {"README": "a\n"}), "--try", GATEWAY_CONDA_URL=None)
    assert f"redis 7 ({CI}:4): fetched" in shown and "FAILED" not in shown, shown


def test_offline_the_images_toolchain_is_used_and_the_pin_is_named(glovebox, repo):
    files = {"package.json": '{"scripts": {"test": "true"}}', ".nvmrc": "99\n"}
    path = repo(files, {"README": "a\n"})
    offline = {"GATEWAY_REGISTRIES": 0, "GATEWAY_CONDA_URL": None}
    found = json.loads(plan(glovebox, path, "--json", **offline))
    assert [step["name"] for step in found["steps"]] == ["setup"]
    assert "`.nvmrc` asks for node `99`, but the image has" in found["notes"][0]


@pytest.mark.slow
def test_a_change_that_needs_a_newer_toolchain_gets_it(glovebox, repo):
    package = json.dumps({"scripts": {"test": "node -v | grep ^v$(cat .nvmrc)"}})
    path = repo({"package.json": package, ".nvmrc": "20\n"}, {".nvmrc": "22\n"})
    assert verdicts(glovebox.review(path, GATEWAY_CONDA_URL=None)) == {"test": "passed"}


@pytest.mark.slow
def test_pip_and_poetry_install_from_a_configs_setup(glovebox, repo):
    files = {
        CONFIG: "setup: [pip install six, poetry install]\n"
        "checks: {test: [/usr/bin/python -c 'import six', python -c 'import idna']}\n",
        "pyproject.toml": "[tool.poetry]\npackage-mode = false\n"
        '[tool.poetry.dependencies]\npython = "^3.10"\nidna = "*"\n',
    }
    done = glovebox.run("plan", "--repo", repo(files, {"README": "a\n"}), "--try")
    assert "Successfully installed six" in done.stdout
    if re.search(r"Package idna \(.*\) not found", done.stdout):
        pytest.skip("this index answers 404 for a release's JSON, which Poetry needs")
    assert done.returncode == 0 and "FAILED" not in done.stdout


@pytest.mark.slow
def test_postgresql_comes_from_the_configs_tools(glovebox, repo):
    config = "tools: {postgresql: 17}\nchecks: {test: psql -h localhost -U postgres -c 'select 1'}"
    path = repo({CONFIG: config}, {"README": "a\n"})
    assert "FAILED" not in plan(glovebox, path, "--try", GATEWAY_CONDA_URL=None)


@pytest.mark.slow
def test_mysql_starts_as_the_workflow_names_it(glovebox, repo):
    variables = (
        "{MYSQL_DATABASE: shop, MYSQL_USER: ada, MYSQL_PASSWORD: s3, MYSQL_ROOT_PASSWORD: r}"
    )
    service = f"services: {{db: {{image: 'mysql:8', ports: ['3307:3306'], env: {variables}}}}}"
    query = "mysql -h 127.0.0.1 -P 3307 -u ada -ps3 shop -e 'create table t (a int)'\n"
    files = {CI: workflow(f"{service}\nsteps: [run: sh test.sh]"), "test.sh": query}
    shown = plan(glovebox, repo(files, {"README": "a\n"}), "--try", GATEWAY_CONDA_URL=None)
    assert "start-mysql.sh" in shown and "FAILED" not in shown
