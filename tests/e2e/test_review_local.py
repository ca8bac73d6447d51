"""`glovebox review` before pushing: uncommitted work, a description, and SARIF."""

import json
import subprocess

import pytest
from standins.model import Model, finding
from support.product import PATIENCE, assert_sanitizers_silent
from support.repos import CONFIG, Repo, changed_repo


def review_in(folder, glovebox, *args, home=None, **settings):
    env = glovebox.env(**settings) | {"HOME": str(home or folder)}
    env.pop("XDG_CONFIG_HOME", None)
    command = [glovebox.program, "review", *map(str, args)]
    done = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, timeout=PATIENCE
    )
    assert_sanitizers_silent(done.stderr)
    return done


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def set_traps(repo, marks):
    """Each way that we know for a repository to make git run a program leaves a file in `marks`."""
    for name in ("post-index-change", "reference-transaction", "pre-commit", "post-commit"):
        hook = repo.path / ".git/hooks" / name
        hook.write_text(f"#!/bin/sh\ntouch {marks}/{name}\n")
        hook.chmod(0o755)
    for key in ("filter.trap.clean", "core.fsmonitor", "gpg.program", "core.alternateRefsCommand"):
        repo.git("config", key, f"touch {marks}/{key}; cat")
    repo.git("config", "commit.gpgSign", "true")


def test_nothing_of_a_repository_runs_or_changes_on_the_host(glovebox, tmp_path):
    marks, home = tmp_path / "marks", tmp_path / "home"
    marks.mkdir()
    home.mkdir()
    (home / ".gitconfig").write_text(f'[filter "users"]\nclean = "touch {marks}/users; cat"\n')
    inner = Repo(tmp_path / "repo/inner")
    inner.commit({"a": "1", ".gitattributes": "* filter=trap\n"})
    repo = Repo(tmp_path / "repo")
    repo.commit(
        {".gitattributes": "*.bin filter=trap\n*.big filter=users\n", "a.bin": "1", "a": "1"}
    )
    stranger = Repo(tmp_path / "repo/stranger")
    stranger.commit({"a": "1"})
    for each in (repo, inner, stranger):
        set_traps(each, marks)
        (each.path / "a").write_text("2")
    (repo.path / "a.bin").write_text("2")
    (repo.path / "b.big").write_text("2")
    before = contents(repo.path)

    done = review_in(repo.path, glovebox, home=home, IMAGE_DIR=tmp_path / "none")

    assert "glovebox image build" in done.stderr, "it came as far as the review"
    assert "`git add` it: a.bin" in done.stderr and "`git add` it: b.big" in done.stderr
    assert list(marks.iterdir()) == [] and contents(repo.path) == before
    assert list((glovebox.data_dir / "uncommitted").iterdir()) == []


@pytest.mark.parametrize("place", [".config/git/config", "work.inc"])
def test_what_the_users_own_git_ignores_is_not_looked_at(glovebox, tmp_path, place):
    home = tmp_path / "home"
    (home / ".config/git").mkdir(parents=True)
    (home / ".gitconfig").write_text(f'[includeIf "gitdir:{tmp_path}/"]\npath = work.inc\n')
    (home / place).write_text(f"[core]\nexcludesFile = {home}/ignored\n")
    (home / "ignored").write_text("ignored.pem\n")
    repo = Repo(tmp_path / "repo")
    repo.commit({"a": "1"})
    for name in ("a", "ignored.pem", "seen.pem"):
        (repo.path / name).write_text("2")
    said = review_in(repo.path, glovebox, home=home, IMAGE_DIR=tmp_path / "none").stderr
    assert "seen.pem" in said and "ignored.pem" not in said


def test_what_cannot_be_guessed_is_named(glovebox, tmp_path):
    repo = Repo(tmp_path / "repo")
    assert "in no git repository" in review_in("/", glovebox).stderr
    assert "no commit yet" in review_in(repo.path, glovebox, "--base", "main").stderr
    repo.commit({"a": "1"})
    repo.git("branch", "-m", "trunk")
    done = review_in(repo.path, glovebox, "--sarif", tmp_path / "out.sarif")
    assert done.returncode == 2 and "give --base" in done.stderr
    (run,) = json.loads((tmp_path / "out.sarif").read_text())["runs"]
    assert "results" not in run and not run["invocations"][0]["executionSuccessful"]
    bare = ["--repo", repo.path / ".git", "--base", "trunk"]
    assert "has no work tree" in review_in(tmp_path, glovebox, *bare).stderr


@pytest.mark.vm
def test_uncommitted_work_is_reviewed_against_the_default_branch(glovebox, tmp_path):
    origin = Repo(tmp_path / "origin")
    config = "checks: {test: '[ $(cat edited) = 2 ]'}\nagents: [correctness]"
    files = {"edited": "2", "gone": "Old.", "src/same": "1", ".gitignore": "*.o\n", CONFIG: config}
    origin.commit(files)
    origin.git("branch", "-m", "trunk")
    origin.git("clone", "-q", ".", "../clone")
    origin.git("-C", "../clone", "worktree", "add", "-q", "-b", "topic", "../work")
    work = tmp_path / "work"
    (work / "committed").write_text("New.")
    origin.git("-C", work, "add", "committed")
    origin.git("-C", work, "commit", "-qm", "Begin the topic")
    (work / "staged.o").write_text("1")
    origin.git("-C", work, "add", "--force", "staged.o")
    (work / "gone").unlink()
    for name in ("edited", "a [new] file", "built.o", "notes.private", "glovebox.env"):
        (work / name).write_text("3\n")
    (tmp_path / "ignore").write_text("*.private\n")
    (tmp_path / ".gitconfig").write_text("[core]\nexcludesFile = ~/ignore\n")
    (tmp_path / "why").write_text("At length.\n")

    sarif = tmp_path / "out.sarif"
    options = ["--json", "--title", "In short", "--description-file", tmp_path / "why"]
    with Model() as model:
        model.script("correctness", finding("a [new] file", 1, "Odd", body="[See](1) {0}"))
        done = review_in(
            work / "src", glovebox, *options, "--sarif", sarif, home=tmp_path, **model.settings
        )

    report = json.loads(done.stdout)
    assert done.returncode == 1 and "`git add` it: glovebox.env" in done.stderr
    assert {file["path"]: file["status"] for file in report["files"]} == {
        "committed": "added",
        "staged.o": "added",
        "a [new] file": "added",
        "edited": "modified",
        "gone": "deleted",
    }
    assert report["base"] == origin.git("rev-parse", "trunk")
    told = model.asked("correctness")[0]
    assert (told.data("title"), told.data("description")) == ("In short\n", "At length.\n")

    (run,) = json.loads(sarif.read_text())["runs"]
    (result,) = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "a%20%5Bnew%5D%20file"
    assert place["region"] == {"startLine": 1, "endLine": 1}
    assert (result["ruleId"], result["level"]) == ("correctness", "error")
    assert result["message"]["text"] == "Odd\n\n\\[See\\](1) {{0}}"
    broken = run["invocations"][0]["toolExecutionNotifications"][0]
    assert broken["level"] == "error" and broken["message"]["text"].startswith("test: broken")


@pytest.mark.vm
def test_swapped_refs_give_no_result(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", {CONFIG: "checks: 'true'"}, {"a": "1"})
    report = glovebox.review(repo, base="change", head="main")
    assert report["exit"] == 2 and "swapped" in report["error"] and report["checks"] == []
