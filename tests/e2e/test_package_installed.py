"""The package on a fresh Debian 12 and 13 under systemd, by the README's own commands."""

import platform
import re
import socket
import ssl

import pytest
from support import fresh_host
from support.app_setup import Setup
from support.product import BUILD, ROOT, make, wait_for
from support.scenes import conclusions, host, propose
from support.serving import make_certificate

pytestmark = [
    pytest.mark.slow,
    pytest.mark.vm,
    pytest.mark.skipif(not fresh_host.is_possible(), reason="needs root and cgroup v2"),
]

SETTINGS = "/etc/glovebox/glovebox.env"


class Operator:
    """Types the commands of the README, and no others where it has one."""

    def __init__(self, server):
        self.server = server
        blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
        (block,) = [block for block in blocks if "make deb" in block]
        self.lines = [line.split("#")[0].strip() for line in block.splitlines()]

    def script(self, start, more=""):
        (alias,) = [line for line in self.lines if line.startswith("alias ")]
        (line,) = [line for line in self.lines if line.startswith(start)]
        return f"{alias}\n{line} {more}"

    def type(self, start, more="", **options):
        return self.server.run(self.script(start, more), **options)

    def install(self, package):
        self.server.run(f"mkdir -p build; cat >build/{package.name}", input=package.read_bytes())
        self.server.run("apt-get update")
        self.type("sudo apt install", "--yes")

    def configure(self, **settings):
        lines = "".join(f"GLOVEBOX_{name}={value}\n" for name, value in settings.items())
        self.server.run(f"cat >>{SETTINGS}", input=lines.encode())

    def give_certificate(self, folder):
        """A new one each time. Returns it, for a client to trust."""
        for file in make_certificate(folder).values():
            copy = f"install -o glovebox -m 0600 /dev/stdin /etc/glovebox/{file.name}"
            self.server.run(f"cat | {copy}", input=file.read_bytes())
        return folder / "cert.pem"

    def log(self):
        return self.server.run("journalctl --unit glovebox --output cat")

    def await_log(self, text, times=1):
        wait_for(lambda: self.log().count(text) >= times, f"{text!r} in the log")

    def state(self):
        show = "systemctl show glovebox -p ActiveState,Result,NRestarts --value"
        return set(self.server.run(show).split())

    def await_vm(self):
        wait_for(lambda: self.server.run("pgrep qemu", check=False), "a VM")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def set_up(operator, github, port):
    operator.configure(
        GITHUB_URL=github.url,
        GITHUB_API_URL=github.api_url,
        LISTEN=f"127.0.0.1:{port}",
        TLS_CERT="/etc/glovebox/cert.pem",
        TLS_KEY="/etc/glovebox/key.pem",
        SANDBOX_CPUS=1,
        SANDBOX_MEMORY="512M",
    )
    script = operator.script("gb setup").replace("glovebox.example.com", f"127.0.0.1:{port}")
    with Setup(operator.server.command(script)) as setup:
        printed = setup.finish(pasted=setup.confirm(github, setup.printed_page))
    assert "4. sudo systemctl enable --now glovebox" in printed
    modes = operator.server.run(f"stat -c '%U %a' {SETTINGS} /etc/glovebox/glovebox.pem")
    assert modes == "glovebox 600\n" * 2

    operator.type("gb image build", "--preset minimal")
    assert "GLOVEBOX_SANDBOX_ALLOW_EMULATION=1" in operator.type("gb doctor", check=False)
    operator.configure(SANDBOX_ALLOW_EMULATION=1, WORKER_DRAIN_SECONDS=100)
    assert "one started, and runs Linux" in operator.type("gb doctor")
    host(github, "checks: {test: test ! -e fault}\n")
    assert "acme/widgets  ready" in operator.type("gb repos --try")
    operator.type("sudo systemctl enable")
    operator.await_log("listening on")


def review_across_a_reload_and_a_stop(operator, github, port, folder):
    (repo,) = github.repositories
    broken, sound = propose(repo, {"fault": ""}), propose(repo)
    assert broken.event("opened").send() == 202
    operator.await_vm()
    renewed = operator.give_certificate(folder)
    operator.server.run("systemctl reload glovebox")
    operator.await_log("reloaded the certificate")
    assert ssl.get_server_certificate(("127.0.0.1", port)) == renewed.read_text()
    wait_for(lambda: any(conclusions(broken)), "the review")
    assert "This change breaks a check" in broken.summary, operator.log()

    assert sound.event("opened").send() == 202
    operator.await_vm()
    operator.server.run("systemctl stop glovebox")
    assert conclusions(sound) == ["success"], operator.log()
    assert operator.state() == {"inactive", "success", "0"}
    assert operator.server.run("pgrep -u glovebox", check=False) == ""


def upgrade_and_purge(operator):
    server = operator.server
    settings = server.run(f"cat {SETTINGS}")
    server.run("systemctl start glovebox")
    operator.await_log("listening on", times=2)
    server.run("apt-get install --yes --no-install-recommends apparmor")
    operator.type("sudo apt install", "--yes --reinstall")
    profile = server.path("/etc/apparmor.d/glovebox")
    assert profile.exists() == server.path("/etc/apparmor.d/abi/4.0").exists()
    if profile.exists():
        server.run("apparmor_parser --skip-kernel-load --skip-cache /etc/apparmor.d/glovebox")
    operator.await_log("listening on", times=3)
    assert server.run(f"cat {SETTINGS}") == settings
    assert (
        server.run(f"sudo -u glovebox glovebox --env-file {SETTINGS} runs").count("completed") == 2
    )

    server.run("apt-get remove --yes glovebox")
    assert server.run("pgrep -u glovebox", check=False) == ""
    assert server.run(f"cat {SETTINGS}") == settings
    server.run("apt-get purge --yes glovebox")
    assert server.run("find /etc /var/lib -name 'glovebox*'") == ""


@pytest.mark.parametrize("suite", ["bookworm", "trixie"])
def test_from_nothing_to_a_review(github, tmp_path, suite):
    if suite == "bookworm" and platform.freedesktop_os_release().get("VERSION_CODENAME") != suite:
        pytest.skip("only a package that is built on Debian 12 installs there")
    make("deb")
    (package,) = BUILD.glob("glovebox_*.deb")
    with fresh_host.FreshHost(fresh_host.bootstrap(tmp_path / "debian.tar", suite)) as server:
        operator, port = Operator(server), free_port()
        operator.install(package)
        github.webhook_ca_file = operator.give_certificate(tmp_path)
        set_up(operator, github, port)
        review_across_a_reload_and_a_stop(operator, github, port, tmp_path)
        upgrade_and_purge(operator)
