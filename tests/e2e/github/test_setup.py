"""Creating the App, and checking it afterwards."""

import contextlib
import os
import pty
import select
import socket
import socketserver
import subprocess
import threading

import pytest
from standins.github import GitHub, keys
from standins.github.github import EVENTS, PERMISSIONS
from support.app_setup import Setup, visit
from support.github_client import Client


@pytest.fixture
def start(glovebox, github, tmp_path):
    def start(*args, stdin=subprocess.PIPE, **settings):
        usual = {"GITHUB_URL": github.url, "GITHUB_API_URL": github.api_url}
        env = glovebox.env(**usual | settings)
        return Setup([glovebox.program, "setup", *args], env=env, cwd=tmp_path, stdin=stdin)

    return start


def troubles(settings, env_file=None):
    with Client(settings, env_file) as client:
        return {k: " ".join(v) for k, v in client.diagnose().items() if v[0] != "healthy"}


def test_setup_creates_an_app_with_the_least_permissions(start, github, tmp_path):
    github.permissions, github.events = {}, []
    name = "it's <b>&amp;"
    with start("--url", "hooks.invalid/bot/", "--org", "acme", "--name", name) as setup:
        back = setup.confirm(github)
        (manifest,) = github.manifests.values()
        assert visit(back)[:2] == (303, f"{github.url}/apps/{github.slug}/installations/new")
        printed = setup.finish()

    assert (manifest["name"], manifest["public"]) == (name, False)
    assert (github.permissions, github.events) == (PERMISSIONS, EVENTS)
    assert github.webhook_url == "https://hooks.invalid/bot/webhook"
    assert "/organizations/acme/settings/apps/new" in [r.path for r in github.requests]
    assert github.webhook_secret not in printed and "PRIVATE KEY" not in printed
    env_file, key_file = tmp_path / "glovebox.env", tmp_path / "glovebox.pem"
    assert env_file.stat().st_mode & 0o777 == key_file.stat().st_mode & 0o777 == 0o600
    assert f"GLOVEBOX_GITHUB_WEBHOOK_SECRET={github.webhook_secret}\n" in env_file.read_text()
    assert troubles({}, env_file) == {}


def test_setup_outlasts_a_sign_in_and_a_late_page_and_can_serve_rulesets(start, github, tmp_path):
    github.signed_in, github.lag.pages = False, 3
    with start("--url", "hooks.invalid", "--rulesets") as setup:
        assert "Sign in to GitHub first" in setup.printed_page
        assert setup.confirm(github).endswith("/login")
        github.signed_in = True
        installation_page = visit(setup.confirm(github))[1]
        assert visit(installation_page)[0] != 404
        setup.finish()
    assert github.permissions == PERMISSIONS | {"statuses": "write"}
    assert troubles({}, tmp_path / "glovebox.env") == {}


def test_setup_works_with_a_browser_elsewhere_and_keeps_other_settings(start, github, tmp_path):
    env_file = tmp_path / 'a "$b`' / "my.env"
    env_file.parent.mkdir()
    urls = f"GLOVEBOX_GITHUB_URL={github.url}\r\nGLOVEBOX_GITHUB_API_URL={github.url}"
    before = f"\ufeff# Mine\r\n{urls}".encode()
    env_file.write_bytes(before)
    github.webhook_secret = None
    unset = {"GITHUB_URL": None, "GITHUB_API_URL": None}
    with start("--url", "https://hooks.invalid/webhook", "--output", env_file, **unset) as setup:
        back = setup.confirm(github, setup.printed_page)
        printed = setup.finish(pasted=f"what?\n  {back} ")
    assert "That is not the address" in printed and "GitHub chose no webhook secret" in printed
    assert github.webhook_url == "https://hooks.invalid/webhook"
    assert env_file.read_bytes().startswith(before + b"\nGLOVEBOX_GITHUB_APP_ID=")
    assert list(troubles({}, env_file)) == ["App webhook"]


def test_setup_asks_a_terminal_for_what_it_needs(start, github):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"hooks.invalid:8443\n\n")
    with start(stdin=terminal) as setup:
        os.write(keyboard, setup.confirm(github).encode() + b"\n")
        setup.finish()
    os.close(keyboard)
    os.close(terminal)
    assert github.webhook_url == "https://hooks.invalid:8443/webhook"
    assert "/settings/apps/new" in [request.path for request in github.requests]


def test_setup_takes_only_its_own_code_and_outlasts_a_failure(start, github, tmp_path):
    with start("--url", "hooks.invalid") as setup:
        origin, state = setup.page_url.rsplit("/", 1)
        back = setup.confirm(github)
        for stray in (f"{origin}/", back.replace(state, "0" * 32), back.split("&")[0]):
            status, _, text = visit(stray)
            assert status == 404 and state not in text
        assert not github.calls("apps/create-from-manifest")

        github.faults.add("apps/create-from-manifest", "502", times=4)
        assert "did not work" in visit(back)[2] and not (tmp_path / "glovebox.pem").exists()
        assert visit(back)[0] == 303
        setup.finish()


class Tunnel(socketserver.StreamRequestHandler):
    """A proxy that alone knows github.invalid to be on loopback."""

    def handle(self):
        host, port = self.rfile.readline().split()[1].split(b":")
        while self.rfile.readline().strip():
            pass
        assert host == b"github.invalid"
        with (
            socket.create_connection(("127.0.0.1", int(port))) as far,
            contextlib.suppress(OSError),
        ):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


def test_setup_reaches_enterprise_server_by_a_proxy_and_a_private_authority(start, tmp_path):
    with (
        GitHub(tmp_path / "ghes", True, "/api/v3", "github.invalid") as ghes,
        socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        way = {
            "GITHUB_URL": ghes.url,
            "GITHUB_API_URL": None,
            "CA_FILE": "ghes/tls.crt",
            "PROXY": f"http://127.0.0.1:{proxy.server_address[1]}",
        }
        with start("--url", "hooks.invalid", **way) as setup:
            visit(setup.confirm(ghes))
            setup.finish()
        assert troubles({}, tmp_path / "glovebox.env") == {}
        untrusting = ghes.settings | way | {"CA_FILE": None}
        assert "GLOVEBOX_CA_FILE" in troubles(untrusting)["App key"]
        proxy.shutdown()


def test_setup_refuses_at_once_what_would_fail_later(glovebox, tmp_path):
    (tmp_path / "taken.env").write_text("GLOVEBOX_GITHUB_APP_ID=1\n")
    (tmp_path / "keyed.pem").write_text("a key")
    url = ["--url", "hooks.invalid"]
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{unused.getsockname()[1]}"
        for output, args, words in [
            ("new.env", [], "--url must say"),
            ("new.env", ["--url", "ftp://hooks.invalid"], "--url must be like"),
            ("new.env", [*url, "--org", "a/b"], "--org must be"),
            ("new.env", [*url, "--name", "x" * 35], "--name must fit"),
            ("new.env", [*url, "--name", " "], "--name must not be empty"),
            (".", url, "--output must name a file"),
            ("new.env", [*url, "--port", "65536"], "--port must be"),
            ("new.env", url, "cannot reach GitHub"),
            ("absent/new.env", url, "cannot write in"),
            ("taken.env", url, "GLOVEBOX_GITHUB_APP_ID is already set"),
            ("keyed.env", url, "keyed.pem exists"),
        ]:
            done = glovebox.run("setup", "--output", tmp_path / output, *args, GITHUB_URL=nowhere)
            assert (done.returncode, done.stderr.count("\n")) == (2, 1) and words in done.stderr
        elsewhere = {"GITHUB_URL": "https://github.invalid", "GITHUB_API_URL": nowhere}
        done = glovebox.run(
            "setup", "--output", tmp_path / "new.env", "--url", "localhost:8080", **elsewhere
        )
        assert "GitHub cannot reach https://localhost:8080" in done.stderr
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert not list(tmp_path.glob("new.*"))


def test_each_fault_of_the_app_is_named_with_its_remedy(github):
    github.webhook_url = "https://hooks.invalid/webhook"
    assert troubles(github.settings) == {}
    assert "glovebox setup" in troubles({})["App key"]
    assert "GITHUB_APP_ID" in troubles(github.settings | {"GITHUB_APP_ID": 1})["App key"]

    github.permissions["contents"] = "write"
    github.installation.change("deleted")
    found = troubles(github.settings)
    assert found["App permissions"].startswith("warning more than is needed: contents (write)")
    assert "/installations/new" in found["App installations"]

    github.permissions["checks"] = "read"
    github.events.remove("issue_comment")
    github.install("other")
    github.webhook_url = None
    assert "not served: other" in troubles(github.settings)["App accounts"]
    found = troubles(github.settings | {"GITHUB_ALLOWED_ACCOUNTS": "other"})
    assert found["App permissions"].startswith("broken missing: checks (write)")
    assert found["App events"].startswith("broken missing: issue_comment")
    assert found["App webhook"].startswith("broken it has no URL")
    assert "other has not granted checks (write)" in found["App installations"]

    github.key_file.write_bytes(keys.pem(keys.new_rsa_key()))
    assert "generate a new private key" in troubles(github.settings)["App key"]


def test_a_wrong_secret_and_the_end_of_the_api_version_are_noticed(github, service):
    assert github.event("ping").send(secret="another") == 401
    assert troubles(github.settings)["App deliveries"].startswith("broken the last one got 401")
    github.event("ping").send()
    github.sunset = "Fri, 10 Mar 2028 00:00:00 GMT"
    (warning,) = troubles(github.settings).values()
    assert "ends on Fri, 10 Mar 2028" in warning
