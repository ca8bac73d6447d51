"""Detected commands, each through a real review of a tiny project in the full image."""

import json

import pytest
from support.product import GLOVEBOX, Glovebox
from support.repos import changed_repo

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.full_image]


@pytest.fixture
def broken_tests(tmp_path, monkeypatch):
    """Reviews a change, and gives the tests that it breaks, by check."""
    monkeypatch.setattr("support.product.PATIENCE", 3600)
    defaults = tmp_path / "defaults.yml"
    defaults.write_text("image: full\ntimeout: 1800\n")

    def review(base, change, **settings):
        repo = changed_repo(tmp_path / "repo", base, change)
        report = Glovebox(tmp_path / "data", program=GLOVEBOX).review(
            repo, DEFAULT_CONFIG=defaults, REVIEW_TIMEOUT=3500, REVIEW_REPEAT_SECONDS=0, **settings
        )
        shown = json.dumps(report, indent=1)
        assert {check["verdict"] for check in report["checks"]} == {"broken"}, shown
        assert (report["status"], report["findings"]) == ("completed", []), shown
        return {check["name"]: check.get("tests", {}).get("broken") for check in report["checks"]}

    return review


def exits(status):
    return f"int main(void) {{ return {status}; }}\n"


def test_meson_in_a_subfolder_with_an_odd_name(broken_tests):
    folder = "it's $(a) lib/"
    base = {
        folder + "meson.build": "project('p', 'c')\ntest('sum', executable('sum', 'sum.c'))\n",
        folder + "sum.c": exits(0),
    }
    found = broken_tests(base, {folder + "sum.c": exits(1)}, GATEWAY_REGISTRIES=0)
    assert found == {folder + "test": ["p::sum"]}


def test_autotools_with_a_red_folder_first(broken_tests):
    base = {
        "configure.ac": "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\n"
        "AC_CONFIG_FILES([Makefile a/Makefile b/Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "SUBDIRS = a b\n",
        "a/Makefile.am": "TESTS = red.sh\n",
        "a/red.sh": "#!/bin/sh\nexit 1\n",
        "b/Makefile.am": "TESTS = sum.sh\n",
        "b/sum.sh": "#!/bin/sh\n",
    }
    found = broken_tests(base, {"b/sum.sh": "#!/bin/sh\nexit 1\n"}, GATEWAY_REGISTRIES=0)
    assert found == {"test": ["sum.sh"]}


def test_a_node_workspace_with_a_placeholder(broken_tests):
    def package(name, test):
        return json.dumps({"name": name, "version": "1.0.0", "scripts": {"test": test}})

    base = {
        "package.json": '{"workspaces": ["packages/*"]}',
        "packages/answer/package.json": package("answer", 'echo "no test specified" && exit 1'),
        "packages/answer/index.js": "module.exports = 42\n",
        "packages/my app/package.json": package("app", "node test.js"),
        "packages/my app/test.js": "require('node:test')('knows', () => "
        "require('node:assert').equal(require('answer'), 42))\n",
    }
    found = broken_tests(base, {"packages/answer/index.js": "module.exports = 41\n"})
    assert found == {"test": ["knows"]}


def test_a_poetry_application_whose_red_suite_loses_a_module(broken_tests):
    base = {
        "pyproject.toml": "[tool.poetry]\npackage-mode = false\n"
        '[tool.poetry.group.dev.dependencies]\nsix = "^1"\n'
        '[build-system]\nrequires = ["poetry-core"]\n',
        "poetry.lock": '[[package]]\nname = "six"\nversion = "1.15.0"\n',
        "answer.py": "ANSWER = 42\n",
        "test_red.py": "def test_red(): assert False\n",
        "test_it.py": "import six\nfrom answer import ANSWER\n"
        "def test_it(): assert six.__version__ == '1.15.0'\n",
    }
    assert broken_tests(base, {"answer.py": "RENAMED = 42\n"}) == {"test": ["test_it"]}
