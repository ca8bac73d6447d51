"""The command line, where it needs no VM."""

import json
import re

import pytest
from support.repos import changed_repo

REFS = ["--base", "main", "--head", "change"]


def assert_one_line(done, words):
    assert done.returncode == 2
    assert done.stdout == ""
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert words in done.stderr


def test_version_and_help(glovebox):
    assert re.fullmatch(r"glovebox \d+\.\d+\.\d+\n", glovebox.run("--version").stdout)
    commands = re.findall(r"^  ([a-z]+) ", glovebox.run("--help").stdout, re.MULTILINE)
    assert {"serve", "review", "exec", "image"} <= set(commands)
    for command in commands:
        done = glovebox.run(command, "--help", SANDBOX_CPUS="wrong")
        assert done.returncode == 0
        assert done.stdout.startswith(f"Usage: glovebox {command}")
    assert glovebox.run("help", "review").stdout.startswith("Usage: glovebox review")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "no command given"),
        (["reveiw"], "did you mean review?"),
        (["review", "--base", ""], "--base is empty"),
        (["review", "--repo", "https://host.invalid/a"], "--head is missing"),
        (["review", "--sarif", "/no/such/file"], "--sarif: cannot write /no/such/file"),
        (["review", "--description-file", "/no/such"], "--description-file: cannot read"),
        (["review", "--repo"], "--repo needs a value"),
        (["review", "--frobnicate"], "unknown option --frobnicate"),
        (["review", "--repo", ".", *REFS, "extra"], "unexpected argument extra"),
        (["review", "--repo", "/no/such\nfolder", *REFS], "--repo: /no/such folder: No such file"),
        (["review", "--repo", "git@host.invalid:a/b", *REFS], "only a path or an https:// URL"),
        (["review", "--repo", "http://u:p@host.invalid/a", *REFS], "only over https://"),
        (["review", "--repo", ".", *REFS, "--config", "/no/such"], "--config: cannot read"),
        (["review", "--env-file", "/no/such"], "--env-file: cannot read /no/such"),
    ],
)
def test_a_wrong_call_gets_one_line(glovebox, args, words):
    assert_one_line(glovebox.run(*args), words)


@pytest.mark.parametrize(
    "setting",
    [
        {"SANDBOX_MEMORY": "lots"},
        {"SANDBOX_BACKEND": "docker"},
        {"REVIEW_TIMEOUT": "-1"},
        {"LLM_PROVIDER": "oracle"},
        {"DEFAULT_CONFIG": "/no/such"},
        {"LLM_API_KEY_FILE": "/no/such"},
        {"CA_FILE": "/no/such"},
        {"CA_FILE": __file__},
        {"PROXY": "http://proxy.invalid:port"},
        {"PROXY": "htp://me:hunter2@proxy.invalid"},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_a_wrong_setting_is_named(glovebox, setting):
    done = glovebox.run("review", "--repo", ".", *REFS, **setting)
    assert_one_line(done, f"GLOVEBOX_{next(iter(setting))}")


def test_the_environment_wins_over_an_env_file(glovebox, tmp_path):
    path = tmp_path / "settings"
    path.write_bytes(b"\xef\xbb\xbfGLOVEBOX_REVIEW_TIMEOUT='from the file'\r\n")
    args = ["--env-file", path, "review", "--repo", ".", *REFS]
    assert_one_line(glovebox.run(*args), '"from the file"')
    assert_one_line(glovebox.run(*args, REVIEW_TIMEOUT="from outside"), '"from outside"')


def test_a_failure_is_still_a_report(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", {}, {"a": "1"})
    done = glovebox.run("review", "--repo", repo, *REFS, "--json", IMAGE_DIR=tmp_path / "none")
    report = json.loads(done.stdout)
    assert (done.returncode, report["version"], report["status"]) == (2, 1, "failed")
    assert "glovebox image build" in report["error"]
    assert report["checks"] == report["findings"] == []
