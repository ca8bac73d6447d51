"""`glovebox review`: which commits it takes, and what a change cannot hide or decide."""

import os
import pty
import subprocess

import pytest
from standins.github import GitHub
from support.repos import CONFIG, changed_repo

pytestmark = pytest.mark.vm


def verdicts(report):
    return {check["name"]: check["verdict"] for check in report["checks"]}


def test_a_change_can_neither_hide_nor_set_its_own_terms(glovebox, tmp_path):
    repo = changed_repo(
        tmp_path / "repo",
        {"sum.c": "int sum;\n", "setup.sh": "true\n", CONFIG: "checks: {old: 'true'}"},
        {
            "sum.c": "int sum;\nint backdoor;\n",
            ".gitattributes": "*.c -diff\n",
            "nul.js": b"/* \0 */\nsteal();\n",
            "padded.py": "#" * (5 << 20) + "\nsteal()\n",
            "logo.png": b"\0\n",
            "setup.sh": "git checkout -q refs/glovebox/base -- sum.c\n",
            CONFIG: "checks: {mine: 'true'}",
        },
    )
    merge_base, head = repo.git("rev-parse", "main", "change").split()
    tip = "setup: sh setup.sh\nchecks:\n  rewritten: '! grep backdoor sum.c'\n  env: test $A = b\n"
    tip += "env: {A: b}\ntimeout: 86400\n"
    files = {"later.c": "", CONFIG: None, ".github/glovebox.yaml": tip}
    repo.commit(files, branch="main")
    (repo.path / "sum.c").write_text("not committed\n")

    report = glovebox.review(repo, head=head[:10])

    assert (report["status"], report["exit"]) == ("completed", 0), report
    assert (report["base"], report["head"]) == (merge_base, head)
    assert verdicts(report) == {"rewritten": "passed", "env": "passed"}
    added = {file["path"]: file["additions"] for file in report["files"]}
    disguised = {"nul.js": 2, "padded.py": 2, "logo.png": 0}
    assert added == {"sum.c": 1, ".gitattributes": 1, "setup.sh": 1, CONFIG: 1} | disguised
    assert "This installation limits each command to 1800 seconds." in report["notes"]
    assert "model" not in report

    purposes = [vm["purpose"] for vm in report["vms"]]
    assert {"fetch", "reader", "check:rewritten", "check:env"} <= set(purposes)
    assert len({vm["id"] for vm in report["vms"]}) == len(purposes)
    reader = next(vm["id"] for vm in report["vms"] if vm["purpose"] == "reader")
    assert reader not in {command["vm"] for command in report["commands"]}


def test_a_person_at_a_terminal_sees_progress_and_safe_text(glovebox, tmp_path):
    test = "test:\n\t@printf 'sum is \\033]0;x\\007%s\\n' $$(cat sum); test $$(cat sum) = 4\n"
    repo = changed_repo(tmp_path / "a repo", {"Makefile": test, "sum": "4"}, {"sum": "5"})
    ours, theirs = pty.openpty()
    done = subprocess.run(
        [glovebox.program, "review", "--repo", ".", "--base", "HEAD~1", "--head", "HEAD"],
        cwd=repo,
        env=glovebox.env(),
        stdout=subprocess.PIPE,
        stderr=theirs,
        text=True,
    )
    assert done.returncode == 1
    assert "Fetching the commits" in os.read(ours, 65536).decode()
    assert done.stdout.startswith("This change breaks a check. Evidence only")
    assert "    | sum is �]0;x�5\n" in done.stdout


def test_a_private_repository_by_its_url(glovebox, tmp_path):
    source = changed_repo(tmp_path / "repo", {"a": "1"}, {"a": "2"})
    config = tmp_path / "try.yml"
    config.write_text("checks: grep 2 a")
    with GitHub(tmp_path / "github", tls=True) as github:
        pull = github.add_repository(source, "acme/widgets").open_pull(fork=True)
        url = github.settings["GITHUB_URL"] + "/acme/widgets.git"
        token = github.issue_token(github.installation, {"contents": "read"}).secret

        def review(**settings):
            head = f"refs/pull/{pull.number}/head"
            return glovebox.review(url, "--config", config, head=head, **settings)

        trusted = {"CA_FILE": github.settings["CA_FILE"]}
        assert verdicts(review(GIT_TOKEN=token, **trusted)) == {"test": "fixed"}
        assert "401" in review(**trusted)["error"]
        assert "certificate" in review(GIT_TOKEN=token)["error"]


def test_a_shallow_clone_is_told_what_it_lacks(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", {}, {"a": "1"})
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", f"file://{repo}", "../shallow")
    report = glovebox.review(tmp_path / "shallow", base="origin/main")
    assert "git fetch --unshallow" in report["error"]


def test_what_cannot_be_reviewed_is_named(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", {CONFIG: "\nchekcs: x"}, {"a": "1"})
    report = glovebox.review(repo, head="--upload-pack=x")
    assert (report["status"], report["exit"]) == ("failed", 2)
    assert 'no commit or branch "--upload-pack=x"' in report["error"]
    error = glovebox.review(repo)["error"]
    assert error == f'{CONFIG}: line 2: unknown key "chekcs"; did you mean "checks"?'
