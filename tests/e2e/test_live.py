"""`make test-live`, against the stand-ins. That shows that it works, and nothing about GitHub."""

import os
import socket
import subprocess

import pytest
from live.facts import Facts
from live.scratch import Lines, Scratch
from live.story import Story
from standins.github import repo_api
from standins.model import Model, finding
from support.product import PATIENCE, ROOT
from support.scenes import host
from support.service import Service


def make_test_live(env_file, **more):
    own = ("MAKE", "MFLAGS", "GLOVEBOX_", "LIVE_")
    env = {k: v for k, v in os.environ.items() if not k.startswith(own)} | more
    command = ["make", "test-live", "MAKE=:", f"ENV_FILE={env_file}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, cwd=ROOT, env=env, text=True, timeout=3 * PATIENCE, **pipes)


def live(github, folder, **settings):
    lines = [f'GLOVEBOX_{k}="{v}"\n' for k, v in (github.settings | settings).items() if v]
    (env_file := folder / "live.env").write_text("".join(lines))
    return make_test_live(
        env_file, LIVE_REPOSITORY="acme/widgets", LIVE_TOKEN=github.person_token()
    )


def assert_tidy(repo):
    assert repo.git("branch", "--format=%(refname:short)") == b"main\n"
    assert {pull.state for pull in repo.pulls} == {"closed"}


def test_without_settings_it_skips_and_says_why(tmp_path):
    done = make_test_live(tmp_path / "absent.env", LIVE_TOKEN="given")
    assert done.returncode == 0 and done.stdout.startswith("Skipped")
    assert "LIVE_REPOSITORY" in done.stdout and "LIVE_TOKEN" not in done.stdout


def test_it_leaves_an_app_that_is_in_use_alone(github, tmp_path):
    repo, _ = host(github, ""), host(github, "", name="acme/production")
    done = live(github, tmp_path)
    assert done.returncode != 0 and "on acme/widgets alone" in done.stdout and not repo.pulls


def test_a_github_that_differs_gets_a_line_that_fails(github, monkeypatch, capsys):
    repo, lines = host(github, ""), Lines()
    monkeypatch.setattr(repo_api, "OUTPUT_MAX_BYTES", 100_000)
    settings = {name: str(value) for name, value in github.settings.items()}
    with Scratch(settings, repo.name, github.person_token()) as scratch:
        Facts(scratch).run(lines)
    printed = capsys.readouterr().out
    assert "FAIL  A check's summary holds" in printed
    assert lines.counts == {"ok": 15, "FAIL": 1}, printed
    assert_tidy(repo)


def test_the_steps_that_need_no_review(glovebox, github):
    repo, settings = host(github, ""), {k: str(v) for k, v in github.settings.items()}
    with (
        Service(glovebox, github, WORKER_SETTLE_SECONDS=3600),
        Scratch(settings, repo.name, github.person_token()) as scratch,
    ):
        story = Story(scratch, None)
        story.delivery()
        story.thread_command()
        story.redelivery()
    question, answer = repo.pulls[0].inline_comments
    assert answer["in_reply_to_id"] == question["id"]


@pytest.mark.slow
@pytest.mark.vm
def test_all_of_it(glovebox, github, tmp_path):
    repo = host(github, "")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    github.webhook_url = f"http://{address}/webhook"
    with Model() as model:
        proof = 'test "$(sh sum.sh 2 1)" = 3'
        found = finding("sum.sh", 2, "Subtracts", reproducer=proof)
        model.script(
            "correctness", lambda asked: found if "- $2" in asked.data("diff") else "None."
        )
        settings = glovebox.settings | model.settings | {"WORKER_SETTLE_SECONDS": 1}
        done = live(github, tmp_path, **settings, LISTEN=address)
    print(done.stdout)
    assert done.returncode == 0 and done.stdout.endswith(" ok, 0 failed, 3 skipped\n")
    assert_tidy(repo)
