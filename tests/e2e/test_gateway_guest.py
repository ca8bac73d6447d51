"""Real tools in real VMs, through the guest's proxy and the gateway."""

import hashlib
import json
import os
import random

import pytest
from standins.github import GitHub
from support.gateway import GIT_URL, Gateway, Page, Upstream
from support.product import Glovebox
from support.repos import changed_repo

pytestmark = pytest.mark.vm

# A project's own server, which is listening by the time the command ends.
OWN = "http://localhost:8080/"
OWN_SERVER = r"""perl -MIO::Socket::INET -e '
    $server = IO::Socket::INET->new(LocalPort => 8080, Listen => 5) or die;
    exit if fork;
    while ($client = $server->accept) {
        1 while <$client> =~ /\S/;
        print $client "HTTP/1.0 200 OK\r\n\r\nmine";
        close $client;
    }'"""


def in_setup(glovebox, image="default", **settings):
    gateway = Gateway(glovebox, **settings)
    gateway.do("boot", image=image)
    gateway.do("find")
    return gateway.open("registries")


def test_git_fetches_a_private_repository_until_the_route_closes(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", {"a": "1\n"}, {"a": "2\n"})
    # Git compresses a request for this many commits.
    commits = [repo.commit({"a": f"{i}\n"}) for i in range(30)]
    with GitHub(tmp_path / "github") as github:
        github.add_repository(repo, "acme/widgets").open_pull()
        token = github.issue_token(github.installation, {"contents": "read"}).secret
        with Gateway(glovebox, {"git_url": f"{github.url}/acme/widgets.git"}) as gateway:
            gateway.do("credentials", user="x-access-token", password=token)
            gateway.open("git").do("boot", image="default")
            output = gateway.sh(f"""
                git init -q
                GIT_TRACE_CURL=1 git fetch -q --depth=1 {GIT_URL} {" ".join(commits[:-1])}
                git fetch -q --deepen=5 {GIT_URL} refs/pull/1/head
                git show FETCH_HEAD:a""")
            assert "Content-Encoding: gzip" in output and output.endswith("\n29\n")
            assert token not in output and gateway.state()["refused"] == []

            gateway.open("closed").do("close_git")
            assert "Could not resolve host" in gateway.sh(f"! git ls-remote {GIT_URL}")


def test_the_proxy_carries_what_is_allowed_and_reports_the_rest(glovebox):
    large = random.Random(1).randbytes(3_000_000)
    with Upstream() as upstream:
        upstream.pages = {
            "/t/large-1.0.zip": large,
            "/t/unsized": Page(b"unsized", headers={"Content-Length": None}),
            "/t/cut": Page(b"cut", headers={"Content-Length": 9}),
        }
        with in_setup(glovebox, GATEWAY_ALLOW=f"{upstream.url}/t") as gateway:
            curl, t = "curl -sS", f"{upstream.url}/t"
            digest = hashlib.md5(large).hexdigest()
            assert digest in gateway.sh(f"{curl} {t}/large-1.0.zip | md5sum")
            reused_then_old = f"{curl} {t}/unsized {t}/unsized --next -0 {t}/unsized"
            assert gateway.sh(reused_then_old) == 3 * "unsized"
            assert "Content-Length: 3000000" in gateway.sh(f"{curl} -pI {t}/large-1.0.zip")
            assert "(18)" in gateway.sh(f"! {curl} {t}/cut")
            assert gateway.state()["refused"] == []

            # Over verified TLS: found by DNS, and on an odd port through the proxy variables.
            refusals = gateway.sh(f"""
                env -u SSL_CERT_FILE {curl} --noproxy '*' https://direct.invalid/a
                {curl} -d secret https://tunnel.invalid:8443/a""")
            assert "GLOVEBOX_GATEWAY_ALLOW" in refusals and "only GET and HEAD" in refusals

            gateway.sh(OWN_SERVER)
            assert gateway.sh(f"{curl} {OWN}; {curl} -p {OWN}") == "minemine"
            gateway.open("closed")
            assert gateway.sh(f"{curl} {OWN}; env | grep -i _proxy || true") == "mine"

            gateway.sh(f"! getent hosts looked-up.invalid && ! {curl} {t}/unsized")
            gateway.sh('getent hosts localhost app.localhost "$(hostname)"')
            names = ["direct.invalid", "looked-up.invalid", "tunnel.invalid"]
            assert sorted(gateway.state()["refused"]) == names


def cached_files(glovebox):
    return list(glovebox.data_dir.glob("gateway/cache/" + "?" * 64))


def install_twice(glovebox, script, image="default"):
    """Installs in two reviews, of which the second may download no package file."""
    with in_setup(glovebox, image) as gateway:
        gateway.sh(script)
        assert gateway.state()["refused"] == []
    files = cached_files(glovebox)
    for file in files:
        os.utime(file, (0, 0))

    # Using an entry renews its time, and a download would have added one or left one unused.
    with in_setup(glovebox, image) as gateway:
        gateway.sh(script)
    assert files and sorted(cached_files(glovebox)) == sorted(files)
    assert all(file.stat().st_mtime > 0 for file in files)


@pytest.mark.slow
def test_npm_installs_and_then_installs_from_the_cache(glovebox):
    script = (
        "echo {} >package.json; npm install is-number@7.0.0; ls node_modules/is-number/index.js"
    )
    install_twice(glovebox, script)


def test_pip_installs_and_then_installs_from_the_cache(glovebox):
    install_twice(glovebox, "pip install --no-compile --target lib six==1.16.0; ls lib/six.py")


POM = """<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId>
<parent><groupId>org.junit</groupId><artifactId>junit-bom</artifactId><version>5.10.0</version>
</parent></project>"""


@pytest.mark.slow
@pytest.mark.full_image
@pytest.mark.parametrize(
    "script",
    [
        pytest.param("go mod init a; go get github.com/google/uuid@v1.6.0", id="go"),
        pytest.param(
            """cargo init --name a; echo 'itoa = "=1.0.11"' >>Cargo.toml; cargo fetch""", id="cargo"
        ),
        pytest.param(f"echo '{POM}' >pom.xml; mvn -B validate", id="maven"),
    ],
)
def test_the_other_ecosystems_install(glovebox, script):
    install_twice(glovebox, script, "full")


@pytest.mark.slow
@pytest.mark.full_image
def test_the_image_is_asked_about_what_the_host_does_not_know(tmp_path):
    glovebox = Glovebox(tmp_path / "alone", share_templates=False)
    for name in ["npm", "pip3", "go"]:
        (tmp_path / name).symlink_to("/bin/false")
    with in_setup(glovebox, "full", path=str(tmp_path)):
        (answers,) = glovebox.data_dir.glob("gateway/registries/" + "?" * 64 + ".json")
    usual = json.loads(answers.read_text())["usual"]
    assert set(usual) == {"npm", "yarn", "pip", "go", "go-sums", "cargo", "maven"}
    assert all(url.startswith("https://") for url in usual.values())
