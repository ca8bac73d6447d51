"""The registries that the gateway knows by name, and what Maven and Poetry need of theirs."""

import pytest
from standins.registries import Registries
from support.gateway import Gateway, Page, Upstream
from support.product import Glovebox

# For each setting: a download, and where its package manager would publish.
KNOWN = {
    "RUBYGEMS": ("https://rubygems.org/gems/a-1.0.gem", "https://rubygems.org/api/v1/gems"),
    "PACKAGIST": (
        "https://repo.packagist.org/p2/a/b.json",
        "https://packagist.org/api/create-package",
    ),
    "COMPOSER": (
        "https://getcomposer.org/download/2.8.0/composer.phar",
        "https://getcomposer.org/",
    ),
    "NUGET": ("https://api.nuget.org/v3/index.json", "https://api.nuget.org/api/v2/package"),
    "GRADLE": (
        "https://plugins.gradle.org/m2/a/a-1.0.pom",
        "https://plugins.gradle.org/api/v1/publish",
    ),
    "GRADLE_WRAPPER": (
        "https://services.gradle.org/distributions/a.zip",
        "https://services.gradle.org/",
    ),
    "GOOGLE_MAVEN": (
        "https://dl.google.com/dl/android/maven2/a/a-1.0.pom",
        "https://dl.google.com/",
    ),
}
DOWNLOADS = [download for download, _ in KNOWN.values()]
SHA1 = "0123456789abcdef0123456789abcdef01234567"


@pytest.fixture
def glovebox(tmp_path):
    return Glovebox(tmp_path / "data", share_templates=False)


@pytest.fixture
def registries(tmp_path):
    with Registries(tmp_path) as standin:
        standin.pages = dict.fromkeys(DOWNLOADS, b"file")
        yield standin


@pytest.fixture
def in_setup(glovebox, registries):
    """Makes a gateway whose every request to a named host ends at the stand-in."""

    def make(**settings):
        return Gateway(glovebox, **registries.settings | settings).open("registries")

    return make


def test_each_can_be_read_during_setup_and_never_written(in_setup, registries):
    with in_setup() as gateway:
        for url in [url for pair in KNOWN.values() for url in pair]:
            for method in ["POST", "PUT", "PATCH", "DELETE"]:
                assert gateway.request(url, method, upload=b"package").status == 403, url
        assert registries.requests == []
        assert [gateway.request(url).body for url in DOWNLOADS] == [b"file"] * len(KNOWN)
        gateway.open("closed")
        assert {gateway.request(url).status for url in DOWNLOADS} == {403}
    assert registries.urls() == DOWNLOADS


def test_no_credential_reaches_them(in_setup, registries):
    private = {"URL": "https://api.nuget.org/private", "TOKEN": "token-1"}
    private |= {"REPOSITORIES": "*", "PACKAGES": "acme"}
    settings = {f"GATEWAY_PRIVATE_ACME_{name}": value for name, value in private.items()}
    with in_setup(options={"trusted": True}, GATEWAY_PRIVATE="acme", **settings) as gateway:
        for url in DOWNLOADS:
            assert gateway.request(url.replace("//", "//me:key@")).status == 403
            assert gateway.request(url).status == 200
        gateway.request("https://api.nuget.org/private/acme.a")
    *public, last = [set(request.headers) - {"Accept-Encoding"} for request in registries.requests]
    assert public == [{"Host", "User-Agent", "Accept"}] * len(KNOWN) and "Authorization" in last


def test_no_path_leads_out_of_one(in_setup, registries):
    urls = [
        url.rsplit("/", 1)[0] + climb
        for url in DOWNLOADS
        for climb in ["/../../../x", "/%2e%2e/%2e%2e/x", "/..%2f..%2fx", "/..;/x", "//x"]
    ]
    urls += ["https://plugins.gradle.org/m2x/a", "https://plugins.gradle.org/user/login"]
    urls += ["https://dl.google.com/chrome/a.deb", "https://getcomposer.org/installer"]
    with in_setup() as gateway:
        for url in urls:
            assert gateway.request(url).status == 403, url
    assert registries.requests == []


def test_each_can_be_turned_off_or_sent_to_a_mirror(in_setup, registries):
    with in_setup(**{f"GATEWAY_{name}_URL": "off" for name in KNOWN}) as gateway:
        assert {gateway.request(url).status for url in DOWNLOADS} == {403}
    with Upstream() as mirror:
        with in_setup(
            **{f"GATEWAY_{name}_URL": f"{mirror.url}/{name}" for name in KNOWN}
        ) as gateway:
            for url in [*DOWNLOADS, "https://index.rubygems.org/info/a"]:
                gateway.request(url)
            java = next(entry for entry in gateway.state()["env"] if entry.startswith("JAVA_TOOL"))
        assert [path.split("/")[1] for path in mirror.paths()] == [*KNOWN, "RUBYGEMS"]
    assert registries.requests == []
    assert "trustStore=" in java and "-Dhttps.proxyHost=" in java


def test_gradles_storage_is_reached_only_by_its_own_redirects(in_setup, registries):
    url = registries.add_gradle("9.0.0", b"distribution")
    registries.add_gradle_plugin("a.b", "1.0", "A")
    plugin = next(page for page in registries.pages if page.endswith("plugin-1.0.pom"))
    with in_setup(GATEWAY_GITHUB_URL="off") as gateway:
        assert gateway.request(url).body == b"distribution"
        assert b"<project>" in gateway.request(plugin).body
        _, release, signed, _, stored = registries.urls()
        registries.requests.clear()

        for hop in [release, signed, stored]:
            assert gateway.request(hop).status == 403
        upwards = release + "/%2e%2e" * 5 + "/x"
        astray = [release.replace("gradle/gradle-", "else/"), upwards, stored]
        moves = [("https://services.gradle.org/distributions/moved", to) for to in astray]
        moves += [
            ("https://rubygems.org/moved", signed),
            ("https://plugins.gradle.org/m2/a", signed),
        ]
        for start, to in moves:
            registries.redirect(start, 302, to)
            assert gateway.request(start).status == 403, to
    assert registries.urls() == [start for start, _ in moves]


def test_a_files_checksum_comes_with_it_also_from_the_cache(glovebox):
    with Upstream() as maven:
        for name, sha1 in {"a": SHA1, "b": SHA1[:-1] + "z", "c": SHA1 + "0", "d": None}.items():
            maven.pages[f"/m2/{name}-1.0.jar"] = Page(b"jar", headers={"x-checksum-sha1": sha1})
        for _ in range(2):
            with Gateway(glovebox, GATEWAY_MAVEN_URL=f"{maven.url}/m2").open(
                "registries"
            ) as gateway:
                answers = [gateway.request(maven.url + path) for path in maven.pages]
                assert [answer.sha1 for answer in answers] == [SHA1, "", "", ""]
                assert gateway.request(f"{maven.url}/m2/a-1.0.jar#sha1").status == 403
        assert maven.paths() == list(maven.pages)


def test_an_etag_is_passed_on_only_if_it_is_a_digest(in_setup, registries):
    md5 = f'"{SHA1[:32]}"'
    cases = {md5: md5, f"W/{md5}": md5, f'"{SHA1}"': "", f'"{"token-1!" * 4}"': "", '"': ""}
    with in_setup() as gateway:
        for given, passed in cases.items():
            registries.pages["https://rubygems.org/versions"] = Page(headers={"ETag": given})
            assert gateway.request("https://index.rubygems.org/versions").etag == passed


def test_a_releases_json_comes_from_beside_the_index_and_nothing_else_there(glovebox, tmp_path):
    pip = tmp_path / "bin/pip3"
    pip.parent.mkdir()
    pip.write_text("#!/bin/sh\necho '--index-url <url> (default https://pypi.invalid/simple)'\n")
    pip.chmod(0o755)
    allowed = ["/pypi/a/json", "/pypi/a/1.0/json"]
    with Upstream() as mirror:
        mirror.pages = dict.fromkeys(allowed, b"{}")
        index = f"{mirror.url}/simple"
        with Gateway(glovebox, path=str(pip.parent), GATEWAY_PYPI_URL=index) as gateway:
            gateway.open("registries").do("find")
            for path in allowed:
                assert gateway.request(f"https://pypi.invalid{path}").body == b"{}"
            for path in [
                "",
                "/json",
                "/a",
                "/a/b/c/json",
                "/a/json?x",
                "/a%2fb%2fc/json",
                "/../json",
            ]:
                for origin in ["https://pypi.invalid", mirror.url]:
                    assert gateway.request(f"{origin}/pypi{path}").status == 403, path
        assert mirror.paths() == allowed
