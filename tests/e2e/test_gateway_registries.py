"""The registries route, against a guest that may send any frames it likes."""

import gzip
import json
import subprocess
import threading
from contextlib import ExitStack

import pytest
from support.gateway import DATA, REQUEST, DriverError, Gateway, Page, Upstream, redirect
from support.product import PATIENCE, Glovebox, wait_for
from support.serving import make_certificate

TARBALL = "/npm/a/-/a-1.0.0.tgz"


@pytest.fixture
def glovebox(tmp_path):
    """What these tests' package managers report must not reach other tests."""
    return Glovebox(tmp_path / "data", share_templates=False)


@pytest.fixture
def upstream():
    with Upstream() as server:
        server.pages = {"/npm/a": b"{}", TARBALL: b"bytes", "/secret": b"not a package"}
        yield server


@pytest.fixture
def registry(glovebox, upstream):
    """Makes a gateway in `setup`, whose npm registry is the upstream's /npm."""

    def make(options=None, **settings):
        settings = {"GATEWAY_NPM_URL": f"{upstream.url}/npm/"} | settings
        return Gateway(glovebox, options, **settings).open("registries")

    return make


def cached(glovebox):
    return [p for p in glovebox.data_dir.glob("gateway/cache/*") if p.name != "ledger"]


def test_get_and_head_pass_with_few_headers_either_way(registry, upstream):
    headers = {"Content-Type": "application/json; x=y", "Content-Encoding": "gzip"}
    upstream.pages["/npm/@s%2fb"] = Page(gzip.compress(b"{}"), headers=headers)
    with registry() as gateway:
        page = gateway.request(f"{upstream.url}/npm/@s%2fb", accept="text/x", protocol="version=2")
        assert (page.body, page.content_type, page.length) == (b"{}", "application/json", "")
        sent = upstream.requests[0].headers
        assert set(sent) == {"Host", "User-Agent", "Accept", "Accept-Encoding"}
        assert sent["Accept"] == "text/x"

        head = gateway.request(upstream.url + TARBALL, "HEAD")
        assert (head.status, head.length, head.body, head.complete) == (200, "5", b"", True)
        assert gateway.request(upstream.url + TARBALL).body == b"bytes"
        assert gateway.request(f"{upstream.url}/npm/absent").status == 404
        assert gateway.state()["refused"] == []


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "CONNECT", "get", ""])
def test_other_methods_are_refused(registry, upstream, method):
    with registry() as gateway:
        assert gateway.request(f"{upstream.url}/npm/a", method, upload=b"data").status == 403
        assert upstream.requests == []


def test_an_unlisted_host_is_refused_recorded_and_told_the_setting(registry, upstream):
    with Upstream() as other, registry() as gateway:
        other.pages["/tools/x"] = b"tool"
        refusal = gateway.request(f"{other.url}/tools/x?token=abc")
        assert refusal.status == 403 and other.requests == []
        for text in [refusal.reason, json.loads(refusal.body)["error"], gateway.state()["advice"]]:
            assert "GLOVEBOX_GATEWAY_ALLOW" in text and f"{other.url}/tools/x " in text
        assert gateway.request("https://Collector.Invalid./npm/a").status == 403
        assert gateway.state()["refused"] == ["127.0.0.1", "collector.invalid"]

        with registry(GATEWAY_ALLOW=f"https://a.invalid, {other.url}/tools/") as allowing:
            assert allowing.request(f"{other.url}/tools/x").body == b"tool"


def test_no_path_leaves_the_prefix(registry, upstream):
    climbs = "../ %2e%2e/ %2E./ ..%2f ..%5c ..\\ %252e%252e/ ..;/ ..%3b/ ..%00/ ..%20/ .../".split()
    climbs += "%c0%ae%c0%ae/ %ef%bc%8e%ef%bc%8e/ %u002e%u002e/ ．．/ a/../../ ./../ /../".split()
    climbs += [".\t./", ".. /", "a#/../../", "a\r\nX: y/"]
    port = upstream.server.server_port
    urls = [f"{upstream.url}/npm/{climb}secret" for climb in climbs]
    urls += [upstream.url + path for path in ["/secret", "/npm-private/a", "/npm/..", "//npm/a"]]
    urls += [f"http://{host}/npm/a" for host in [f"x@127.0.0.1:{port}", f"127.0.0.1:{port}@x"]]
    urls += [f"{scheme}://127.0.0.1:{port}/npm/a" for scheme in ["https", "file", ""]]
    with registry() as gateway:
        for url in urls:
            assert gateway.request(url).status == 403, url
    assert upstream.requests == []


def test_a_redirect_is_judged_like_a_request(registry, upstream):
    with Upstream() as other, registry() as gateway:
        for location in [f"{other.url}/npm/a", "/secret", "%2e%2e/secret", "ftp://x.invalid/"]:
            upstream.pages["/npm/moved"] = redirect(location)
            assert gateway.request(f"{upstream.url}/npm/moved").status == 403, location
        assert other.requests == [] and set(upstream.paths()) == {"/npm/moved"}

        upstream.pages["/npm/moved"] = redirect("https://files.invalid/a")
        assert "GLOVEBOX_GATEWAY_ALLOW" in gateway.request(f"{upstream.url}/npm/moved").reason
        assert "files.invalid" in gateway.state()["refused"]

        upstream.pages["/npm/moved"] = redirect("a")
        assert gateway.request(f"{upstream.url}/npm/moved").body == b"{}"
        upstream.pages["/npm/moved"] = redirect("moved")
        assert "too often" in gateway.request(f"{upstream.url}/npm/moved").reason


def test_nothing_passes_after_setup(registry, upstream):
    with registry() as gateway, gateway.connect() as held:
        assert gateway.request(upstream.url + TARBALL).status == 200
        gateway.open("closed")
        held.ask(f"{upstream.url}/npm/a")
        assert held.head().status == 403
        assert gateway.request(upstream.url + TARBALL).status == 403  # though it is cached
        assert upstream.paths() == [TARBALL]


def test_the_end_of_setup_cuts_off_a_download_and_caches_none_of_it(registry, upstream, glovebox):
    release = threading.Event()

    def stall(request):
        request.reply(Page(b"half", headers={"Content-Length": 8}))
        release.wait(PATIENCE)

    upstream.pages[TARBALL] = stall
    # Leaving the block waits for the transfer, which must not wait for the upstream.
    with registry() as gateway, gateway.connect() as connection:
        connection.ask(upstream.url + TARBALL)
        response = connection.head()
        assert connection.receive() == (DATA, b"half")
        assert cached(glovebox) == []
        gateway.open("closed")
        assert not connection.finish(response).complete
    release.set()
    assert cached(glovebox) == []


def test_the_operator_can_turn_downloads_off(registry, upstream):
    with registry(GATEWAY_REGISTRIES=0) as gateway:
        gateway.do("find")
        assert "GLOVEBOX_GATEWAY_REGISTRIES" in gateway.request(f"{upstream.url}/npm/a").reason
        assert upstream.requests == []


def test_names_that_are_only_looked_up_are_recorded(registry):
    with registry(GATEWAY_ALLOW="https://tools.invalid") as gateway:
        assert gateway.resolves("tools.invalid") and gateway.resolves("During.Invalid")
        assert gateway.state()["refused"] == ["during.invalid"]
        gateway.open("closed")
        for name in ["tools.invalid", "after.invalid", b"<b>\n\xff", b"a\0b", "x" * 300]:
            assert not gateway.resolves(name)
        assert sorted(gateway.state()["refused"]) == [
            f"{name}.invalid" for name in ["after", "during", "malformed-name", "tools"]
        ]
        for i in range(200):
            gateway.resolves(f"{i}.invalid")
        assert len(gateway.state()["refused"]) == 65


def test_bad_frames_end_only_their_own_connection(registry, upstream):
    with registry() as gateway:
        for kind, body in [
            (99, b""),
            (REQUEST, b""),
            (REQUEST, b"\0" * 7),
            (REQUEST, bytes(2**20)),
        ]:
            with gateway.connect() as connection:
                connection.send(kind, body)
                assert (connection.receive()[1] or b"403").startswith(b"403")
        assert gateway.request(f"{upstream.url}/npm/a").status == 200


def test_package_files_are_cached_and_metadata_is_not(registry, upstream):
    fixed = [TARBALL, "/npm/use-latest/-/use-latest-1.2.1.tgz", "/npm/apache/23/apache-23.pom"]
    fixed += ["/tools/tool-1.0.zip"]
    moving = ["/npm/a", "/npm/b-1.0-SNAPSHOT.jar", "/npm/c-1.0.zip"]
    moving += ["/tools/1.0/latest.zip", "/tools/linux-64.zip"]
    for review in [b"first", b"second"]:
        upstream.pages = dict.fromkeys(fixed + moving, review)
        upstream.pages["/npm/c-1.0.zip"] = Page(review, headers={"Cache-Control": "no-store"})
        with registry(GATEWAY_ALLOW=f"{upstream.url}/tools") as gateway:
            for path in fixed:
                assert gateway.request(upstream.url + path, accept="text/x").body == b"first", path
            assert {gateway.request(upstream.url + path).body for path in moving} == {review}
    assert [r.headers["Accept"] for r in upstream.requests if r.path == TARBALL] == ["*/*"]

    with registry(GATEWAY_NPM_URL="off") as gateway:
        assert gateway.request(upstream.url + TARBALL).status == 403


@pytest.mark.parametrize(
    "page",
    [
        Page(b"by", headers={"Content-Length": 5}),
        Page(b"by", headers={"Content-Length": None}),
        Page(b"2\r\nby\r\n", headers={"Content-Length": None, "Transfer-Encoding": "chunked"}),
        Page(b"by", status=206),
        Page(b"busy", status=503),
        Page(b"<p>Sign in", headers={"Content-Type": "Text/HTML; charset=utf-8"}),
    ],
)
def test_what_may_not_be_the_whole_package_is_not_cached(registry, upstream, page):
    with registry() as gateway:
        upstream.pages[TARBALL] = page
        gateway.request(upstream.url + TARBALL)
        upstream.pages[TARBALL] = b"bytes"
        assert gateway.request(upstream.url + TARBALL).body == b"bytes"


# Sends no length. It drops its first connection halfway, and then numbers its answers.
HTTP2_SERVER = """
const [cert, key] = process.argv.slice(1).map(path => fs.readFileSync(path));
let count = 0;
const server = http2.createSecureServer({cert, key}).on('stream', stream => {
    stream.on('error', () => {}).respond();
    if (++count > 1)
        stream.end(`whole ${count}`);
    else
        stream.write('half', () => stream.session.ping(() => server.socket.destroy()));
});
server.on('connection', socket => server.socket = socket);
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
"""


def test_a_file_without_a_length_is_cached_once_http2_marks_its_end(registry, tmp_path):
    cert, key = make_certificate(tmp_path).values()
    with subprocess.Popen(["node", "-e", HTTP2_SERVER, cert, key], stdout=subprocess.PIPE) as node:
        try:
            url = f"https://127.0.0.1:{int(node.stdout.readline())}"
            with registry(GATEWAY_NPM_URL=url, CA_FILE=cert) as gateway:
                answers = [gateway.request(url + TARBALL) for _ in range(3)]
        finally:
            node.kill()
    assert not answers[0].complete
    assert [answer.body for answer in answers] == [b"half", b"whole 2", b"whole 2"]


def test_a_full_cache_drops_what_was_used_longest_ago(registry, upstream, glovebox):
    paths = [f"/npm/p-1.{i}.tgz" for i in range(30)]
    upstream.pages = dict.fromkeys(paths, bytes(100_000)) | {TARBALL: bytes(600_000)}
    with registry(GATEWAY_CACHE_SIZE="1M") as gateway:
        for path in [*paths, TARBALL]:
            for wanted in [path, paths[0]]:
                assert gateway.request(upstream.url + wanted).body == upstream.pages[wanted]
            assert sum(p.stat().st_size for p in cached(glovebox)) <= 2**20
        for path in [paths[-1], paths[1], TARBALL]:
            gateway.request(upstream.url + path)
    asked = upstream.paths()
    assert [asked.count(p) for p in [paths[0], paths[-1], paths[1], TARBALL]] == [1, 1, 2, 2]


def test_unfinished_downloads_together_take_at_most_half_the_cache(registry, upstream, glovebox):
    release = threading.Event()
    size = 200_000

    def all_but_the_end(request):
        request.reply(Page(bytes(size), headers={"Content-Length": size + 1}))
        release.wait(PATIENCE)
        request.wfile.write(b"!")

    paths = [f"/npm/p-1.{i}.tgz" for i in range(5)]
    upstream.pages = dict.fromkeys(paths, all_but_the_end) | {TARBALL: bytes(500_000)}
    with registry(GATEWAY_CACHE_SIZE="1M") as gateway, ExitStack() as stack:
        connections = [stack.enter_context(gateway.connect()) for _ in paths]
        for connection, path in zip(connections, paths, strict=True):
            connection.ask(upstream.url + path)
            response, received = connection.head(), 0
            while received < size:
                received += len(connection.receive()[1])
        release.set()
        assert all(connection.finish(response).complete for connection in connections)
        assert len(cached(glovebox)) == 2

        gateway.request(upstream.url + TARBALL)  # The room is free again.
        assert len(cached(glovebox)) == 3


def test_the_first_bytes_arrive_before_the_upstream_sends_the_last(registry, upstream):
    arrived = threading.Event()

    def in_two_parts(request):
        request.reply(Page(b"one", headers={"Content-Length": 6}))
        arrived.wait(PATIENCE)
        request.wfile.write(b"two")

    upstream.pages[TARBALL] = in_two_parts
    with registry() as gateway, gateway.connect() as connection:
        connection.ask(upstream.url + TARBALL)
        response = connection.head()
        assert connection.receive() == (DATA, b"one")
        arrived.set()
        assert connection.finish(response).complete
        assert gateway.request(upstream.url + TARBALL).body == b"onetwo"


PRIVATE = "/private/@acme/a/-/a-1.0.0.tgz"
TRUSTED = {"repository": "Acme/Widgets", "trusted": True}


@pytest.fixture
def private(upstream):
    """The settings of a private registry, whose one package says who fetched it."""

    def guarded(request):
        said = request.headers["Authorization"]
        return Page(b"for " + said[-1:].encode()) if said else Page(status=401)

    upstream.pages |= {PRIVATE: guarded, "/private/@acme%2fa": guarded}
    return {
        "GATEWAY_PRIVATE": "acme",
        "GATEWAY_PRIVATE_ACME_URL": f"{upstream.url}/private",
        "GATEWAY_PRIVATE_ACME_TOKEN": "token-1",
        "GATEWAY_PRIVATE_ACME_REPOSITORIES": "acme/widgets, friends/*",
        "GATEWAY_PRIVATE_ACME_PACKAGES": "@acme/*",
    }


def test_private_credentials_go_only_to_the_listed_packages(registry, upstream, private):
    with registry(TRUSTED, **private) as gateway:
        for path in [PRIVATE, "/private/@acme%2fa"]:
            assert gateway.request(upstream.url + path).body == b"for 1"
        assert upstream.requests[0].headers["Authorization"] == "Bearer token-1"
        for path in ["", "/", "/-/whoami", "/@acme-two/a", "/@acme/a?list", "/@acme%2f..%2fb"]:
            assert gateway.request(f"{upstream.url}/private{path}").status == 403, path
        assert len(upstream.requests) == 2
        assert "GLOVEBOX_GATEWAY_PRIVATE_ACME_PACKAGES" in gateway.state()["advice"]
        assert "token-1" not in repr(gateway.state())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (TRUSTED | {"trusted": False}, "maintainer's approval"),
        (TRUSTED | {"repository": "acme/widgets2"}, "ACME_REPOSITORIES"),
        (TRUSTED | {"repository": "friends2/x"}, "ACME_REPOSITORIES"),
        ({"trusted": True}, "ACME_REPOSITORIES"),
    ],
)
def test_others_get_neither_the_credentials_nor_the_cached_file(
    registry, upstream, private, options, words
):
    with registry(TRUSTED | {"repository": "friends/x"}, **private) as gateway:
        assert gateway.request(upstream.url + PRIVATE).body == b"for 1"
    with registry(options, **private) as gateway:
        assert words in gateway.request(upstream.url + PRIVATE).reason
    with registry(options, **private, GATEWAY_ALLOW=upstream.url) as gateway:
        for path, status in [(PRIVATE, 403), ("/private/@acme/hidden", 404)]:
            answer = gateway.request(upstream.url + path)
            assert answer.status == status and words in answer.reason
        assert words not in gateway.request(f"{upstream.url}/private/absent").reason
        assert words in wait_for(lambda: gateway.state().get("advice"), "the advice")
        assert gateway.state()["refused"] == []


def test_the_cache_keeps_credentials_apart(registry, upstream, private):
    pair = {"GATEWAY_PRIVATE_ACME_TOKEN": None, "GATEWAY_PRIVATE_ACME_CREDENTIALS": "me:abc"}
    for settings, body in [({}, b"for 1"), (pair, b"for j"), ({}, b"for 1")]:
        with registry(TRUSTED, **private | settings) as gateway:
            assert gateway.request(upstream.url + PRIVATE).body == body
    sent = [request.headers["Authorization"] for request in upstream.requests]
    assert sent == ["Bearer token-1", "Basic bWU6YWJj"]


def test_credentials_neither_follow_a_redirect_nor_come_back(registry, upstream, private):
    upstream.pages |= {
        "/private/@acme/out": redirect("/npm/a"),
        "/private/@acme/signed": redirect("https://files.invalid/token-1?token-1"),
        "/private/@acme/echo": Page(b"token-1", 500, {"Content-Type": "token-1"}),
        "/npm/in-1.0.tgz": redirect(PRIVATE),
    }
    with registry(TRUSTED, **private) as gateway:
        assert gateway.request(f"{upstream.url}/private/@acme/out").body == b"{}"
        assert "Authorization" not in upstream.requests[-1].headers
        for name in ["signed", "echo"]:
            assert "token-1" not in repr(gateway.request(f"{upstream.url}/private/@acme/{name}"))
        assert gateway.request(f"{upstream.url}/npm/in-1.0.tgz").status == 403
        assert PRIVATE not in upstream.paths()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("NPM_URL", "registry.invalid"),
        ("PYPI_URL", "https://me:hunter2@index.invalid/simple"),
        ("ALLOW", "https://a.invalid/ https://b.invalid/*"),
        ("ALLOW", "https://a.invalid/x?hunter2"),
        ("REGISTRIES", "perhaps"),
        ("CACHE_SIZE", "big"),
        ("PRIVATE", "a.b"),
        ("PRIVATE_ACME_URL", "http://registry.invalid"),
        ("PRIVATE_ACME_URL", None),
        ("PRIVATE_ACME_TOKEN", None),
        ("PRIVATE_ACME_TOKEN", "hunter2\nX: y"),
        ("PRIVATE_ACME_CREDENTIALS", "me:hunter2"),
        ("PRIVATE_ACME_REPOSITORIES", None),
        ("PRIVATE_ACME_REPOSITORIES", "acme*"),
        ("PRIVATE_ACME_PACKAGES", None),
    ],
)
def test_a_wrong_setting_is_named(registry, private, name, value):
    with pytest.raises(DriverError, match=f"GLOVEBOX_GATEWAY_{name}") as raised:
        registry(**private | {f"GATEWAY_{name}": value})
    assert "hunter2" not in str(raised.value)


def host_tools(folder, npm="", pip=""):
    """A PATH whose package managers report these registries, and others when unconfigured."""
    scripts = {
        "npm": f'[ "$npm_config_userconfig" ] && echo https://npm.invalid/ || echo "{npm}"',
        "pip3": f'[ "$PIP_CONFIG_FILE" ] && url=https://pypi.invalid/simple || url="{pip}"\n'
        'echo "See https://help.invalid. -i, --index-url <url>  Base URL (default $url). More"',
        "go": '[ "$2" = GOSUMDB ] && echo sums.invalid || echo https://go.invalid,direct',
    }
    folder.mkdir()
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return str(folder)


def test_the_usual_names_lead_to_the_hosts_mirror_or_the_operators(glovebox, upstream, tmp_path):
    path = host_tools(tmp_path / "bin", f"{upstream.url}/npm/", f"{upstream.url}/py/simple")
    upstream.pages["/go/m/@v/list"] = b"v1.0.0"
    with Gateway(glovebox, path=path, GATEWAY_GO_URL=f"{upstream.url}/go") as gateway:
        gateway.open("registries").do("find")
        assert gateway.request("https://npm.invalid/a").body == b"{}"
        assert gateway.request("https://go.invalid/m/@v/list").body == b"v1.0.0"
        index = gateway.request("https://pypi.invalid/simple/a/")
        assert (index.status, index.location) == (302, f"{upstream.url}/py/simple/a/")
        for name in ["npm", "pypi", "go", "sums", "help"]:
            gateway.resolves(f"{name}.invalid")
        assert gateway.state()["refused"] == ["help.invalid"]


def test_the_hosts_own_password_is_neither_used_nor_kept(glovebox, upstream, tmp_path):
    path = host_tools(tmp_path / "bin", upstream.url.replace("//", "//me:hunter2@") + "/npm")
    with Gateway(glovebox, path=path) as gateway:
        gateway.open("registries").do("find")
        assert gateway.request(f"{upstream.url}/npm/a").status == 403
        kept = (glovebox.data_dir / "gateway/registries/host.json").read_text()
        assert "is not used" in gateway.stderr() and "hunter2" not in gateway.stderr() + kept


def test_download_hosts_come_from_the_registry_and_not_from_a_package(registry, upstream):
    with Upstream() as files:
        wheel, crate, planted = "/packages/ab/a-1.0.whl", "/dl/a/1.0.0/download", "/x/a-1.0.whl"
        files.pages = dict.fromkeys([wheel, crate, planted], b"file")
        upstream.pages = {
            "/simple/pip/": f'<a href="{files.url}/packages/cd/pip-1.0.tar.gz#sha256=0">'.encode(),
            "/simple/a/": f'<a href="{files.url}{planted}">'.encode(),
            "/index/config.json": json.dumps({"dl": files.url + "/dl/{crate}/{version}"}).encode(),
        }
        with registry(
            GATEWAY_PYPI_URL=f"{upstream.url}/simple",
            GATEWAY_CRATES_URL=f"sparse+{upstream.url}/index/",
        ) as gateway:
            assert gateway.request(f"{upstream.url}/simple/a/").status == 200
            statuses = [gateway.request(files.url + p).status for p in [wheel, crate, planted]]
            assert statuses == [200, 200, 403]
        assert upstream.paths().count("/simple/pip/") == 1


LARGE_MODULE = "/go/google.golang.org/api/@v/v0.162.0.zip"


def test_the_go_proxy_alone_says_where_large_modules_are(registry, upstream):
    with Upstream() as storage:
        storage.pages = {"/bucket/m.zip?signed": b"module", "/other/m.zip": b"planted"}
        upstream.pages = {
            LARGE_MODULE: redirect(f"{storage.url}/bucket/api.zip?signed=a/b"),
            "/go/m/@v/v1.0.0.zip": redirect(f"{storage.url}/bucket/m.zip?signed"),
            "/go/m/@v/v2.0.0.zip": redirect(f"{storage.url}/other/m.zip"),
        }
        with registry(GATEWAY_GO_URL=f"{upstream.url}/go") as gateway:
            for _ in range(2):
                assert gateway.request(f"{upstream.url}/go/m/@v/v1.0.0.zip").body == b"module"
            assert gateway.state()["refused"] == []
            assert gateway.request(f"{upstream.url}/go/m/@v/v2.0.0.zip").status == 403
        assert storage.paths() == ["/bucket/m.zip?signed"]
        assert upstream.paths().count(LARGE_MODULE) == 1

        upstream.pages[LARGE_MODULE] = b"a proxy that serves it itself names no host"
        with registry(GATEWAY_GO_URL=f"{upstream.url}/go", GATEWAY_CACHE_SIZE=0) as gateway:
            refusal = gateway.request(f"{upstream.url}/go/m/@v/v1.0.0.zip")
            assert refusal.reason.endswith("GLOVEBOX_GATEWAY_ALLOW")


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (Page(status=503), "answered 503"),
        (Page(status=429), "answered 429"),
        (lambda _: None, "127.0.0.1"),
        (Page(b"half", headers={"Content-Length": 8}), "127.0.0.1"),
    ],
)
def test_an_upstream_that_fails_is_an_outage_until_it_is_made_good(registry, upstream, page, cause):
    with registry() as gateway:
        assert gateway.request(f"{upstream.url}/npm/absent").status == 404
        assert gateway.state()["outage"] == ""

        upstream.pages["/npm/b"] = page
        gateway.request(f"{upstream.url}/npm/b")
        assert gateway.request(f"{upstream.url}/npm/a").status == 200
        assert cause in gateway.state()["outage"]

        upstream.pages["/npm/b"] = b"{}"
        assert gateway.request(f"{upstream.url}/npm/b").status == 200
        assert gateway.state()["outage"] == ""


def test_an_upstream_that_asks_for_a_pause_gets_no_requests_meanwhile(registry, upstream):
    upstream.pages["/npm/b"] = Page(status=429, headers={"Retry-After": 3600})
    with registry() as gateway:
        assert gateway.request(f"{upstream.url}/npm/b").status == 429
        assert "asked us to wait" in gateway.request(f"{upstream.url}/npm/a").reason
        assert upstream.paths() == ["/npm/b"]


def test_a_refusal_names_the_setting_while_the_index_is_down(registry, upstream):
    upstream.pages["/simple/pip/"] = Page(status=503)
    with registry(GATEWAY_PYPI_URL=f"{upstream.url}/simple") as gateway:
        assert gateway.request("https://tools.invalid/tool-1.0.zip").status == 403
        advice = gateway.state()["advice"]
        assert "GLOVEBOX_GATEWAY_ALLOW" in advice and "answered 503" in advice


@pytest.mark.parametrize(
    ("url", "proxied", "but_loopback"),
    [
        ("https://npm.invalid", False, False),
        ("https://npm.invalid:8443", True, True),
        ("http://127.0.0.1:1", True, False),
    ],
)
def test_proxy_variables_are_set_only_where_needed(registry, url, proxied, but_loopback):
    def names(gateway):
        return {entry.split("=")[0].lower() for entry in gateway.state()["env"]}

    with registry(GATEWAY_NPM_URL=url) as gateway:
        assert ("https_proxy" in names(gateway)) == proxied
        assert ("no_proxy" in names(gateway)) == but_loopback
        assert not names(gateway.open("closed")) & {"http_proxy", "https_proxy", "ssl_cert_file"}
