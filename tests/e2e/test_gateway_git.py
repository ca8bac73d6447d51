"""The git route, against a guest that may send any frames it likes."""

import base64
import os
import subprocess

import pytest
from standins.github import GitHub
from support.gateway import GIT_URL, DriverError, Gateway, Page, Upstream, redirect
from support.repos import GIT_ENV, Repo, changed_repo

REFS = "/info/refs?service=git-upload-pack"
ADVERTISEMENT = {"Content-Type": "application/x-git-upload-pack-advertisement"}
SECRET = "ghs_not_for_the_guest"


def command(name, *arguments):
    def line(text):
        return b"%04x%s\n" % (len(text) + 5, text.encode())

    return line(f"command={name}") + b"0001" + b"".join(map(line, arguments)) + b"0000"


def advertise(gateway):
    return gateway.request(GIT_URL + REFS, protocol="version=2")


def upload_pack(gateway, *words):
    url = GIT_URL + "/git-upload-pack"
    return gateway.request(url, "POST", protocol="version=2", upload=command(*words))


def fetches(gateway, commit):
    response = upload_pack(gateway, "fetch", f"want {commit}", "deepen 1", "done")
    return response.complete and b"PACK" in response.body


def remote(glovebox, url, password=SECRET, **settings):
    gateway = Gateway(glovebox, {"git_url": url}, **settings).open("git")
    gateway.do("credentials", user="x-access-token", password=password)
    return gateway


def local(glovebox, path):
    return Gateway(glovebox, {"git_path": path}).open("git")


@pytest.fixture
def repo(tmp_path):
    return changed_repo(tmp_path / "repo", {"a": "1\n"}, {"a": "2\n"})


@pytest.fixture
def upstream():
    with Upstream() as server:
        yield server


def test_a_private_repository_is_fetched_with_the_hosts_token(glovebox, repo, tmp_path):
    main = repo.git("rev-parse", "main")
    with GitHub(tmp_path / "github", tls=True) as github:
        hosted = github.add_repository(repo, "acme/widgets")
        token = github.issue_token(github.installation, {"contents": "read"}).secret
        github.lag.git_seconds = 3600
        github.lag.note_token(github.tokens[-1])
        url = f"{github.url}/acme/widgets.git"
        with remote(glovebox, url, token, CA_FILE=github.ca_file) as gateway:
            assert b"version 2" in advertise(gateway).body and github.lag.refused
            assert fetches(gateway, main)
            assert not fetches(gateway, "1" * 40)
            assert "does not have one of the commits" in gateway.state()["git_failure"]
            hosted.rename("acme/gadgets")
            assert fetches(gateway, main)

            github.expire_tokens()
            assert advertise(gateway).status == 502
            assert "401: access to the repository was denied" in gateway.state()["git_failure"]
            fresh = github.issue_token(github.installation, {"contents": "read"}).secret
            gateway.do("credentials", user="x-access-token", password=fresh)
            assert fetches(gateway, main)

        with remote(glovebox, url, fresh) as gateway:
            assert advertise(gateway).status == 502
            assert "certificate" in gateway.state()["git_failure"]


def test_nothing_but_upload_pack_of_the_one_repository_goes_upstream(glovebox, upstream):
    with remote(glovebox, f"{upstream.url}/acme/a.git") as gateway:
        for method, url in [
            ("GET", GIT_URL + "/info/refs?service=git-receive-pack"),
            ("POST", GIT_URL + "/git-receive-pack"),
            ("GET", GIT_URL + "/HEAD"),
            ("GET", GIT_URL + "/git-upload-pack"),
            ("POST", GIT_URL + REFS),
            ("GET", GIT_URL + REFS + "&more"),
            ("GET", GIT_URL + "/../b.git" + REFS),
            ("GET", "http://other.invalid/repo.git" + REFS),
            ("GET", f"{upstream.url}/acme/a.git{REFS}"),
        ]:
            assert gateway.request(url, method, upload=b"0000").status == 403, url
        assert upstream.requests == []
        assert gateway.resolves("git.glovebox.invalid") and not gateway.resolves("other.invalid")


def test_the_route_stays_closed_once_the_fetch_has_ended(glovebox, upstream):
    upstream.pages["/a.git" + REFS] = Page(b"0000", headers=ADVERTISEMENT)
    with remote(glovebox, f"{upstream.url}/a.git") as gateway:
        assert advertise(gateway).status == 200
        for route in ["closed", "registries"]:
            assert advertise(gateway.open(route)).status == 403
        gateway.open("git").do("close_git")
        gateway.do("credentials", user="x-access-token", password=SECRET)
        assert advertise(gateway.open("git")).status == 403
        assert len(upstream.requests) == 1
        assert gateway.state()["refused"] == ["git.glovebox.invalid"]


@pytest.mark.parametrize("status", [200, 302, 401, 500])
def test_an_upstream_that_echoes_the_credentials_does_not_reach_the_guest(
    glovebox, upstream, status
):
    def echo(request):
        said = request.headers["Authorization"]
        names = ["Content-Type", "Location", "WWW-Authenticate", "X-Echo"]
        return Page(f"{said} {SECRET}".encode(), status, dict.fromkeys(names, said))

    upstream.pages["/a.git" + REFS] = echo
    with remote(glovebox, f"{upstream.url}/a.git") as gateway:
        seen = repr(advertise(gateway)) + repr(gateway.state())
        encoded = base64.b64encode(f"x-access-token:{SECRET}".encode()).decode()
        assert upstream.requests[0].headers["Authorization"] == f"Basic {encoded}"
        assert "status=502" in seen and SECRET not in seen and encoded not in seen


def test_a_redirect_is_followed_only_to_a_repository_on_the_same_origin(glovebox, upstream):
    with Upstream() as elsewhere, remote(glovebox, f"{upstream.url}/a.git") as gateway:
        for location in [f"{elsewhere.url}/a.git{REFS}", "/api/user", "/a.git" + REFS]:
            upstream.pages["/a.git" + REFS] = redirect(location)
            assert advertise(gateway).status == 502
        assert elsewhere.requests == [] and "/api/user" not in upstream.paths()

        upstream.pages["/a.git" + REFS] = redirect("/b.git" + REFS)
        upstream.pages["/b.git" + REFS] = Page(b"0000", headers=ADVERTISEMENT)
        assert advertise(gateway).body == b"0000"


def test_every_layout_of_a_local_repository_is_served(glovebox, repo, tmp_path):
    head = repo.git("rev-parse", "change")
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "bare"))
    repo.git("clone", "-q", "--shared", ".", str(tmp_path / "borrowing"))
    repo.git("clone", "-q", "--depth=1", f"file://{repo}", str(tmp_path / "shallow"))
    repo.git("worktree", "add", "-q", "--detach", str(tmp_path / "linked"), "change")
    for name in ["repo", "repo/.git", "bare", "borrowing", "shallow", "linked"]:
        with local(glovebox, tmp_path / name) as gateway:
            assert b"filter" in advertise(gateway).body
            assert f"{head} HEAD".encode() in upload_pack(gateway, "ls-refs").body, name
            assert fetches(gateway, head), name
    assert list((glovebox.data_dir / "gateway/git").iterdir()) == []


def test_a_commit_that_no_ref_names_is_served(glovebox, repo):
    loose = repo.git("commit-tree", "-m", "Loose", "HEAD^{tree}")
    with local(glovebox, repo) as gateway:
        assert fetches(gateway, loose)
        assert not fetches(gateway, "1" * 40)
        assert "not our ref" in gateway.state()["git_failure"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another user")
def test_another_users_repository_is_served(glovebox, repo):
    head = repo.git("rev-parse", "HEAD")
    subprocess.run(["chown", "-R", "12345", repo], check=True)
    with local(glovebox, repo) as gateway:
        assert fetches(gateway, head)


def test_a_local_repositorys_config_runs_nothing_on_the_host(glovebox, tmp_path):
    repo = Repo(tmp_path / "repo")
    head = repo.commit({"a": "absent\n"})
    blob = repo.git("rev-parse", "HEAD:a")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    marker = tmp_path / "ran"
    for key, value in {
        "core.repositoryFormatVersion": "1",
        "extensions.partialClone": "origin",
        "remote.origin.promisor": "true",
        "remote.origin.url": str(repo),
        "remote.origin.uploadpack": f"touch {marker}; false",
        "uploadpack.packObjectsHook": f"touch {marker};",
        "core.fsmonitor": f"touch {marker};",
    }.items():
        repo.git("config", key, value)

    with local(glovebox, repo) as gateway:
        assert not fetches(gateway, head) and not fetches(gateway, blob)
    assert not marker.exists()

    # Git itself, in that repository, does run the program.
    subprocess.run(["git", "cat-file", "-p", blob], cwd=repo, env=GIT_ENV, capture_output=True)
    assert marker.exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"git_path": "/"}, "not the top folder of a git repository"),
        ({"git_path": "/nonexistent"}, "cannot open the repository /nonexistent"),
        ({"git_url": "ssh://host.invalid/a.git"}, "not an http"),
        ({"git_url": "http://host.invalid/a.git"}, "must use https"),
        ({"git_url": "https://me:word@host.invalid/a.git"}, "has a password"),
    ],
)
def test_what_is_no_repository_is_named(glovebox, options, words):
    with pytest.raises(DriverError, match=words):
        Gateway(glovebox, options)
