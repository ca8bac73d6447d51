"""The script that a guest runs to learn what Poetry, Pipenv, PDM, Hatch or tox would install."""

import subprocess
import sys

import pytest
from support.product import ROOT

POETRY = """\
\ufeff[tool.poetry.dependencies]\r
python = "^3.9"
web = {version = "^2", extras = ["a", "b"]}
backport = {version = "*", python = "<3.8"}
heavy = {version = "*", optional = true}
ours = {path = "../ours"}
fork = {git = "https://git.invalid/fork"}
[tool.poetry.group.test.dependencies]
mock = {version = "^1", markers = "os_name == 'posix'"}
[tool.poetry.group.docs.dependencies]
sphinx = "*"
"""
LOCK = "".join(
    f'[[package]]\nname = "{name}"\nversion = "{version}"\n'
    for name, version in [("web", "2.1"), ("twice", "1"), ("twice", "2")]
)
TOX = """\
[testenv]
deps =
    six>=1  # why
    py27,py3{7,8}: mock
    -r{toxinidir}/more.txt
    {[base]deps}
    {[absent]deps}
[base]
deps =
    shared
    git+https://git.invalid/fork
    {[testenv]deps}
"""
CASES = {
    "poetry": (
        {"pyproject.toml": POETRY, "poetry.lock": LOCK},
        ["web[a,b]", "-e ./../ours", "mock ; os_name == 'posix'"],
        ["web==2.1"],
    ),
    "pipenv": (
        {
            "Pipfile": '[packages]\nweb = "*"\n[dev-packages]\nsix = {version = "*"}\n',
            "Pipfile.lock": '{"default": {"web": {"version": "==2.1"}, "me": {"path": "."}}}',
        },
        ["six", "web"],
        ["web==2.1"],
    ),
    "pdm": (
        {"pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["six>1"]\nlint = ["ruff"]\n'},
        ["six>1"],
        [],
    ),
    "hatch": (
        {"pyproject.toml": '[tool.hatch.envs.test]\ndependencies = ["six", "a @ {root:uri}"]\n'},
        ["six"],
        [],
    ),
    "tox": ({"tox.ini": TOX}, ["six>=1", "-r HERE/more.txt", "shared"], []),
    "tox, embedded": (
        {"pyproject.toml": '[tool.tox]\nlegacy_tox_ini = "[testenv]\\ndeps = six"\n'},
        ["six"],
        [],
    ),
    "tox, as TOML": ({"tox.toml": 'env_run_base.deps = ["six", {replace = "ref"}]'}, ["six"], []),
}


@pytest.mark.parametrize("tool", CASES)
def test_each_tools_list_is_written_for_pip(tool, tmp_path):
    files, wanted, pins = CASES[tool]
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    script = ROOT / "guest/tools/requirements.py"
    subprocess.run([sys.executable, script, tool.split(",")[0], "out"], cwd=tmp_path, check=True)
    lines = (tmp_path / "out").read_text().replace(tmp_path.as_uri(), "HERE").splitlines()
    assert lines == ["-c out.pins", *wanted]
    assert (tmp_path / "out.pins").read_text().splitlines() == pins
