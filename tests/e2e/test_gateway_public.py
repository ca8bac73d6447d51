"""Reads of other repositories, against a guest that may send any frames it likes.

One loopback server is set as the mirror of github.com, so no request goes to the real one.
"""

import hashlib
import json

import pytest
from support.gateway import GIT_URL, DriverError, Gateway, Page, Upstream, redirect
from support.repos import Repo

HUB = "https://github.com"
REFS = "/info/refs?service=git-upload-pack"
LISTING = Page(b"0000", headers={"Content-Type": "application/x-git-upload-pack-advertisement"})
PACK = Page(b"PACK", headers={"Content-Type": "application/x-git-upload-pack-result"})
COMMIT = "ab" * 20
SECRET = "ghs_not_for_the_guest"


@pytest.fixture
def hub():
    with Upstream() as server:
        for name in ("/o/r", "/o/other.git"):
            server.pages |= {name + REFS: LISTING, name + "/git-upload-pack": PACK}
        yield server


@pytest.fixture
def gateway(glovebox, hub):
    options = {"git_url": f"{hub.url}/acme/widgets.git"}
    with Gateway(glovebox, options, GATEWAY_GITHUB_URL=hub.url) as gateway:
        gateway.do("credentials", user="x-access-token", password=SECRET)
        yield gateway.open("registries")


def test_a_public_repository_and_its_files_are_read_with_no_credentials(gateway, hub):
    files = {
        f"{HUB}/o/r/releases/download/v1.2/tool.tar.gz": "/o/r/releases/download/v1.2/tool.tar.gz",
        f"{HUB}/o/r/releases/latest/download/tool": "/o/r/releases/latest/download/tool",
        f"{HUB}/o/r/archive/main.zip": "/o/r/archive/main.zip",
        f"https://codeload.github.com/o/r/tar.gz/{COMMIT}": f"/codeload/o/r/tar.gz/{COMMIT}",
        f"https://api.github.com/repos/O/R/zipball/{COMMIT}": f"/codeload/O/R/legacy.zip/{COMMIT}",
        "https://raw.githubusercontent.com/o/r/main/a.txt": "/raw/o/r/main/a.txt",
    }
    for n, (url, path) in enumerate(files.items()):
        hub.pages |= {path: redirect(f"/stored/{n}?sig=1"), f"/stored/{n}?sig=1": path.encode()}
        assert gateway.request(url).body == path.encode(), url
    assert gateway.request(f"{HUB}/o/r{REFS}").body == b"0000"
    assert gateway.request(f"{HUB}/o/r/git-upload-pack", "POST", upload=b"0000").body == b"PACK"
    assert gateway.request(f"https://api.github.com/repos/o/r/commits/{COMMIT}").status == 404
    assert not any("Authorization" in request.headers for request in hub.requests)

    assert gateway.resolves("github.com")
    state = gateway.state()
    assert (state["repositories"], state["refused"]) == (["github.com/o/r"], [])

    hub.requests.clear()
    for url in files:
        gateway.request(url)
    asked_again = [path for path in hub.paths() if not path.startswith("/stored")]
    assert asked_again == [list(files.values())[n] for n in (1, 2, 5)]


def test_nothing_is_pushed_and_no_other_page_is_read(gateway, hub):
    for method, url in [
        ("GET", f"{HUB}/o/r/info/refs?service=git-receive-pack"),
        ("POST", f"{HUB}/o/r/git-receive-pack"),
        ("POST", f"{HUB}/o/r.git/info/lfs/objects/batch"),
        ("POST", f"{HUB}/o/r/archive/main.zip"),
        ("PUT", f"{HUB}/o/r/releases/download/v1/a"),
        ("POST", f"{HUB}/o/r/archive/x/git-upload-pack"),
        ("GET", f"{HUB}/o/r"),
        ("GET", f"{HUB}/o/r/issues/new"),
        ("GET", f"{HUB}/o/r/archive/main.zip?note=secret"),
        ("GET", f"{HUB}/o/r/archive/../../../x/y/archive/main.zip"),
        ("GET", f"{HUB}/o/r/archive/%2e%2e/%2e%2e/y/archive/main.zip"),
        ("GET", f"{HUB}/o/..{REFS}"),
        ("GET", f"{HUB}/o/r/x{REFS}"),
        ("GET", f"{HUB}:8443/o/r{REFS}"),
        ("GET", f"{HUB}.invalid/o/r{REFS}"),
        ("GET", "https://api.github.com/repos/o/r/issues"),
        ("GET", "https://objects.githubusercontent.com/o/r/file"),
        ("GET", f"{hub.url}/o/r{REFS}"),
        ("GET", GIT_URL + REFS),
    ]:
        assert gateway.request(url, method, upload=b"0000").status == 403, url
    assert hub.requests == []


def test_a_redirect_cannot_lead_away_from_github(gateway, hub):
    with Upstream() as other:
        hub.pages["/o/r/archive/a.zip"] = redirect(f"{other.url}/a.zip")
        hub.pages["/o/r" + REFS] = redirect(f"{other.url}/o/r{REFS}")
        assert gateway.request(f"{HUB}/o/r/archive/a.zip").status == 403
        assert gateway.request(f"{HUB}/o/r{REFS}").status == 403
        assert other.requests == []


def test_a_private_repository_stays_private_even_if_it_is_the_one_under_review(gateway, hub):
    def private(request):
        return LISTING if "Authorization" in request.headers else Page(status=401)

    hub.pages["/acme/widgets.git" + REFS] = private
    response = gateway.request(f"{HUB}/acme/widgets.git{REFS}")
    assert (response.status, "private" in response.reason) == (403, True)
    state = gateway.state()
    assert (state["refused"], state["outage"]) == (["github.com/acme/widgets"], "")
    assert gateway.open("git").request(GIT_URL + REFS).status == 200


def test_github_is_closed_outside_setup_and_by_either_setting(glovebox, gateway, hub):
    for route in ("closed", "git"):
        assert gateway.open(route).request(f"{HUB}/o/r{REFS}").status == 403
        assert not gateway.resolves("github.com")
    offline = {"GATEWAY_GITHUB_URL": hub.url, "GATEWAY_ALLOW": hub.url, "GATEWAY_REGISTRIES": 0}
    for settings in ({"GATEWAY_GITHUB_URL": "off"}, offline):
        with Gateway(glovebox, **settings).open("registries") as closed:
            for url in (f"{HUB}/o/r{REFS}", f"{HUB}/o/r/archive/a.zip", f"{hub.url}/o/r{REFS}"):
                assert closed.request(url).status == 403
    assert hub.requests == []


def test_a_limited_session_reads_only_the_repositories_that_it_was_given(gateway, hub):
    gateway.do("limit", repository="github.com/o/other")
    for url in (f"{HUB}/o/r{REFS}", "https://raw.githubusercontent.com/o/r/main/a"):
        response = gateway.request(url)
        assert (response.status, "/glovebox review" in response.reason) == (403, True)
    assert gateway.request(f"{HUB}/o/r/git-upload-pack", "POST", upload=b"0000").status == 403
    assert hub.requests == []
    assert gateway.request(f"{HUB}/o/other.git{REFS}").status == 200
    state = gateway.state()
    assert state["refused"] == ["github.com/o/r"]
    assert state["repositories"] == ["github.com/o/r", "github.com/o/other"]


def test_an_outage_of_github_is_ours(gateway, hub):
    hub.pages["/o/r" + REFS] = Page(status=503)
    assert gateway.request(f"{HUB}/o/r{REFS}").status == 502
    assert "503" in gateway.state()["outage"]


def test_git_is_fetched_under_the_operators_prefix_and_not_beside_it(glovebox, hub):
    hub.pages["/o/r/moved" + REFS] = redirect("/o/other.git" + REFS)
    with Gateway(glovebox, GATEWAY_ALLOW=f"{hub.url}/o/r").open("registries") as gateway:
        assert gateway.request(f"{hub.url}/o/r{REFS}").status == 200
        assert gateway.request(f"{hub.url}/o/r/git-upload-pack", "POST", upload=b"0").complete
        assert gateway.request(f"{hub.url}/o/r/git-receive-pack", "POST").status == 403
        assert gateway.request(f"{hub.url}/o/r/moved{REFS}").status == 403
        refused = gateway.request(f"{hub.url}/o/other.git{REFS}")
        assert (refused.status, "GLOVEBOX_GATEWAY_ALLOW" in refused.reason) == (403, True)
    assert not any("other" in path for path in hub.paths())


def test_a_submodule_gets_its_own_token_or_none_and_only_during_the_fetch(gateway, hub):
    def sent(url, **fields):
        route = gateway.do("submodule", url=url, **fields)["url"]
        assert gateway.request(route + REFS).status == 200
        assert gateway.request(route + "/git-receive-pack", "POST").status == 403
        return hub.requests[-1].headers["Authorization"], route

    gateway.open("git")
    assert sent(f"{hub.url}/o/r")[0] is None
    assert sent(f"{HUB}/o/r", password="p")[0] is None
    authorization, route = sent(f"{hub.url}/o/r", password="p")
    assert authorization == "Basic dTpw"
    with pytest.raises(DriverError, match="GLOVEBOX_GATEWAY_ALLOW"):
        gateway.do("submodule", url="https://elsewhere.invalid/o/r")

    assert gateway.request("http://git.glovebox.invalid/submodules/3" + REFS).status == 403
    assert gateway.open("registries").request(route + REFS).status == 403
    gateway.open("git").do("close_git")
    assert gateway.request(route + REFS).status == 403


def test_a_local_submodule_is_served_only_from_inside_the_repository(glovebox, tmp_path):
    repo = Repo(tmp_path / "repo")
    for path in (repo.path / ".git/modules/lib", tmp_path / "other"):
        Repo(path).commit({"a": "1"})
    with Gateway(glovebox, {"git_path": repo}).open("git") as gateway:
        route = gateway.do("submodule", module="lib")["url"]
        assert gateway.request(route + REFS, protocol="version=2").complete
        with pytest.raises(DriverError, match="leads out"):
            gateway.do("submodule", module="../../../other")


def test_lfs_objects_are_fetched_by_the_host_and_kept(gateway, hub):
    contents = {hashlib.sha256(data).hexdigest(): data for data in (b"one", b"two", b"three")}
    one, two, three = contents

    def batch(request):
        def answer(oid):
            link = {"href": f"{hub.url}/store/{oid}", "header": {"Authorization": "Remote x"}}
            return {"oid": oid, "actions": {"download": link}}

        question = json.loads(request.body)
        assert question["operation"] == "download" and "Authorization" in request.headers
        return json.dumps({"objects": [answer(o["oid"]) for o in question["objects"]]}).encode()

    hub.pages["/acme/widgets.git/info/lfs/objects/batch"] = batch
    hub.pages |= {f"/store/{oid}": data for oid, data in contents.items()}
    gateway.do("lfs", oid=one, size=3)
    gateway.do("lfs", oid=three, size=3)
    assert gateway.request(f"{GIT_URL}/lfs/{one}").status == 403

    gateway.open("git")
    assert [gateway.request(f"{GIT_URL}/lfs/{one}").body for _ in range(2)] == [b"one"] * 2
    assert [r.headers["Authorization"][:5] for r in hub.requests] == ["Basic", "Remot"]
    assert gateway.request(f"{GIT_URL}/lfs/{two}").status == 502
    assert not gateway.request(f"{GIT_URL}/lfs/{three}").complete
    assert "larger than its pointer" in gateway.state()["git_failure"]
    assert len(hub.requests) == 3
