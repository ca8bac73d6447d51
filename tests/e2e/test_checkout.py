"""What a build finds in its checkout, in real VMs."""

import hashlib
import json

import pytest
from support.channel import request_review
from support.repos import Repo, changed_repo, config
from support.service import Service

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


def pin(repo, path, commit, url=None):
    """Commits a submodule on the current branch, without a copy of it."""
    if url:
        for key, value in {"path": path, "url": url}.items():
            repo.git("config", "-f", ".gitmodules", f"submodule.{path}.{key}", value)
        repo.git("add", ".gitmodules")
    (repo.path / path).mkdir(parents=True, exist_ok=True)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    repo.git("commit", "-qm", f"Pin {path}")
    return repo.git("rev-parse", "HEAD")


def lfs_pointer(data, size=None):
    oid = hashlib.sha256(data).hexdigest()
    spec = "https://git-lfs.github.com/spec/v1"
    return oid, f"version {spec}\noid sha256:{oid}\nsize {size or len(data)}\n"


def verdicts(report):
    assert "error" not in report, report["error"]
    return {check["name"]: check["verdict"] for check in report["checks"]}


def test_a_local_clones_submodules_and_lfs_files_are_checked_out(glovebox, tmp_path):
    repo, lib, inner = (Repo(tmp_path / name) for name in ("repo", "lib", "inner"))
    lib.commit({"answer": "42\n"})
    old = pin(lib, "inner", inner.commit({"deep": "deep\n"}), "../inner.git")
    new = lib.commit({"answer": "41\n"})
    repo.git("clone", "-q", "--bare", lib, ".git/modules/my lib")
    repo.git("clone", "-q", "--bare", inner, ".git/modules/my lib/modules/inner")

    oid, pointer = lfs_pointer(b"weights\n")
    stored = repo.path / ".git/lfs/objects" / oid[:2] / oid[2:4] / oid
    stored.parent.mkdir(parents=True)
    stored.write_bytes(b"weights\n")
    show = "cat my\\ lib/answer my\\ lib/inner/deep *.bin; grep -q oid fixture.txt; "
    show += "git status -s; git submodule status"
    files = {".gitattributes": "*.bin filter=lfs\n", "a b.bin": pointer}
    files["fixture.txt"] = pointer
    files["lost.bin"] = lfs_pointer(b"lost")[1]
    repo.commit(files | config(setup="git submodule update --init --recursive", checks=show))
    pin(repo, "my lib", old, "git@forge.invalid:acme/lib.git")
    repo.git("switch", "-qc", "change")
    pin(repo, "my lib", new)

    report = glovebox.review(repo, GATEWAY_REGISTRIES=0)
    assert verdicts(report) == {"test": "passed"}
    for side, answer, commit in [("base", 42, old), ("head", 41, new)]:
        expected = f"{answer}\ndeep\nweights\n{files['lost.bin']} {commit} my lib"
        assert report["checks"][0][side]["output"].startswith(expected)
    assert any("`lost.bin`" in line and "git lfs fetch" in line for line in report["advice"])
    assert (report["notes"], report["findings"]) == (report["advice"], [])


def test_large_lfs_files_are_left_and_a_change_is_not_blamed_for_that(glovebox, tmp_path):
    base = {".gitattributes": "*.bin filter=lfs\n"} | config(checks="! grep -s spec/v1 new.bin")
    base["big.bin"] = lfs_pointer(b"big", size=101 << 20)[1]
    change = {"new.bin": lfs_pointer(b"new")[1]}
    report = glovebox.review(changed_repo(tmp_path / "repo", base, change))
    assert verdicts(report) == {"test": "not_run"} and report["exit"] != 0
    assert "Git LFS" in report["checks"][0]["summary"]
    assert any("`big.bin`" in note and "100 MiB" in note for note in report["notes"])


@pytest.fixture
def hub(glovebox, github, tmp_path):
    """Makes a repository on the stand-in, which is github.com's mirror. Gives its commit."""

    def host(name, private=False):
        source = Repo(tmp_path / name)
        commit = source.commit({"name": name})
        github.add_repository(source, name, private=private)
        return commit

    glovebox.settings["GATEWAY_GITHUB_URL"] = github.url
    return host


def asked_for(github, name):
    return any(request.path.startswith(f"/{name}") for request in github.requests)


def test_a_fork_reads_only_what_base_reads_until_it_is_approved(glovebox, github, hub, tmp_path):
    kit, new_kit = hub("acme/kit"), hub("sam/kit")
    hub("acme/dep"), hub("sam/dep")
    clone = "git clone -q {}/dep {}\n"
    base = {"install.sh": clone.format("git@github.com:acme", "dep")}
    checks = {"old": "cat kit/name dep/name", "new": "[ ! -e wanted ] || cat new/name more/name"}
    repo = Repo(tmp_path / "repo")
    repo.commit(base | config(setup="sh install.sh", checks=checks))
    pin(repo, "kit", kit, "https://github.com/acme/kit")
    install = base["install.sh"] + clone.format("https://github.com/sam", "more") + "true\n"
    repo.commit({"install.sh": install, "wanted": ""}, branch="change")
    pin(repo, "new", new_kit, "https://github.com/sam/kit.git")

    report = request_review(glovebox, repo, {}, pull={"fork": True})
    assert not asked_for(github, "sam")
    assert verdicts(report) == {"checkout": "not_run", "old": "passed", "new": "not_run"}
    assert "the submodule `new`" in report["checks"][2]["summary"]
    assert any("`new`" in note and "/glovebox review" in note for note in report["notes"])
    titles = " ".join(finding["title"] for finding in report["findings"])
    assert "github.com/sam/dep" in titles and "github.com/sam/kit" in titles
    assert "acme" not in titles

    report = request_review(glovebox, repo, {}, pull={"fork": True}, commanded=True)
    assert verdicts(report) == {"old": "passed", "new": "passed"}
    places = {(f["path"], "sam/" in f["title"]) for f in report["findings"]}
    assert places == {(".gitmodules", True), ("install.sh", True)}


def test_a_fork_cannot_choose_an_old_base_that_reads_more(glovebox, github, hub, tmp_path):
    repo = Repo(tmp_path / "repo")
    install = {"install.sh": "git ls-remote https://github.com/sam/dropped || true\n"}
    repo.commit(install | config(setup="sh install.sh", checks="true") | {"a": "1"})
    pin(repo, "kit", hub("sam/dropped"), "https://github.com/sam/dropped")
    repo.commit({"a": "2"}, branch="change")
    repo.commit({"a": "3", "install.sh": "", ".gitmodules": None}, branch="main")
    report = request_review(glovebox, repo, {}, pull={"fork": True})
    assert verdicts(report) == {"test": "passed"} and not report["merged"]
    assert not asked_for(github, "sam")


def test_a_private_submodule_needs_base_the_operator_and_approval(glovebox, github, hub, tmp_path):
    pins = {name: hub(f"acme/{name}", private=True) for name in ("lib", "unlisted", "unnamed")}
    source = Repo(tmp_path / "repo")
    # The comment would pass a looser test of whether base names it.
    show = "cat */name; cat .git/config .git/modules/*/config; env"
    source.commit(config(checks=show + " || true") | {".gitmodules": "# ../unnamed\n"})
    pin(source, "lib", pins["lib"], "../lib.git")
    pin(source, "unlisted", pins["unlisted"], "../unlisted.git")
    source.commit({"own/name": "own "}, branch="change")
    pin(source, "unnamed", pins["unnamed"], "../unnamed.git")
    repo = github.add_repository(source, "acme/app")
    pull = repo.open_pull(fork=True)

    def others_tokens():
        return [t for t in github.tokens if t.repository_ids not in (None, [repo.id])]

    allowed = "acme/*=acme/lib acme/app=acme/unnamed acme/other=acme/unlisted"
    with Service(glovebox, github, GITHUB_SUBMODULES=allowed) as service:
        service.settle(pull.event("opened"))
        assert others_tokens() == []
        service.settle(pull.comment("/glovebox review"))
        stranger, approved = (run["report"] for run in service.runs(pull))
        stored = json.dumps(service.runs())

    assert stranger["checks"][-1]["head"]["output"].startswith("own [core]")
    assert approved["checks"][-1]["head"]["output"].startswith("acme/libown [core]")
    assert any("`unlisted`" in n and "GLOVEBOX_GITHUB_SUBMODULES" in n for n in approved["notes"])
    assert others_tokens()
    for token in others_tokens():
        assert (len(token.repository_ids), token.permissions) == (1, {"contents": "read"})
        assert token.revoked and token.secret not in stored
