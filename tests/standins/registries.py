"""RubyGems, Packagist, NuGet and Gradle's hosts, under their own names.

It is an HTTP proxy on loopback that answers for those names itself, so that the gateway runs with
its default settings. The paths and redirects are those of the real servers.
"""

import gzip
import hashlib
import io
import json
import select
import socket
import ssl
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from support.gateway import Page

HOSTS = """rubygems.org index.rubygems.org repo.packagist.org packagist.org getcomposer.org
    api.nuget.org plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org
    dl.google.com maven.google.com github.com api.github.com codeload.github.com
    raw.githubusercontent.com release-assets.githubusercontent.com
    objects.githubusercontent.com""".split()


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def as_json(value):
    return Page(json.dumps(value).encode(), headers={"Content-Type": "application/json"})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        registries = self.server.registries
        host, port = self.path.rsplit(":", 1)
        self.close_connection = True
        if host not in HOSTS and not registries.relays_others:
            self.send_error(502)
            return
        self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
        if host not in HOSTS:
            self.relay(host, int(port))
            return
        with registries.tls.wrap_socket(self.connection, server_side=True) as inside:
            Handler(inside, self.client_address, self.server)

    def relay(self, host, port):
        with socket.create_connection((host, port)) as far:
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**18):
                other[ready].sendall(data)

    def do_GET(self):
        registries = self.server.registries
        url = f"https://{self.headers['Host']}{self.path}"
        registries.requests.append(SimpleNamespace(url=url, headers=self.headers))
        page = registries.pages.get(url, Page(status=404))
        page = Page(page) if isinstance(page, bytes) else page
        self.send_response(page.status)
        for name, value in ({"Content-Length": len(page.body)} | page.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(page.body)

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class Registries:
    """`pages` maps a URL to bytes or a Page. `relays_others` lets the gateway through to the
    registries that are not stood in for, which a toolchain comes from."""

    def __init__(self, folder, relays_others=False):
        self.pages, self.requests, self.relays_others = {}, [], relays_others
        self.gem_versions = "created_at: 2024-01-01T00:00:00Z\n---\n"
        cert, key = folder / "registries.pem", folder / "registries.key"
        names = ",".join(f"DNS:{host}" for host in HOSTS)
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
            + ["-nodes", "-subj", "/CN=registries", "-addext", f"subjectAltName={names}"]
            + ["-keyout", key, "-out", cert],
            check=True,
            capture_output=True,
        )
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(cert, key)
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.registries = self
        self.settings = {"PROXY": f"http://127.0.0.1:{self.server.server_port}", "CA_FILE": cert}
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def urls(self):
        return [request.url for request in self.requests]

    def redirect(self, url, status, location):
        self.pages[url] = Page(status=status, headers={"Location": location})

    def add_gem(self, name, version, files, **fields):
        """In the compact index, whose ETags are digests."""
        fields = {"files": list(files), "require_paths": ["lib"], "bindir": "exe"} | fields
        spec = f"--- !ruby/object:Gem::Specification\nname: {name}\nplatform: ruby\n"
        spec += f"version: !ruby/object:Gem::Version\n  version: {version}\n"
        spec += "summary: A gem\nauthors: [Ada]\ndependencies: []\nspecification_version: 4\n"
        spec += "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
        parts = {"metadata.gz": spec.encode(), "data.tar.gz": tarred(files)}
        gem = tarred({part: gzip.compress(data, mtime=0) for part, data in parts.items()})
        info = f"---\n{version} |checksum:{hashlib.sha256(gem).hexdigest()}\n".encode()
        self.gem_versions += f"{name} {version} {hashlib.md5(info).hexdigest()}\n"
        self.pages[f"https://rubygems.org/gems/{name}-{version}.gem"] = gem
        for path, body in {f"info/{name}": info, "versions": self.gem_versions.encode()}.items():
            etag = f'"{hashlib.md5(body).hexdigest()}"'
            self.pages[f"https://rubygems.org/{path}"] = Page(body, headers={"ETag": etag})

    def add_composer(self, program):
        url = "https://getcomposer.org/download/latest-stable/composer.phar"
        self.pages[url] = program
        digest = hashlib.sha256(program).hexdigest()
        self.pages[f"{url}.sha256sum"] = f"{digest}  composer.phar\n".encode()

    def add_php_package(self, name, version, files, **fields):
        """Packagist has only its description. Its files are an archive of a commit on GitHub."""
        commit = hashlib.sha1(name.encode()).hexdigest()
        dist = f"https://api.github.com/repos/{name}/zipball/{commit}"
        archive = f"https://codeload.github.com/{name}/legacy.zip/{commit}"
        self.pages["https://repo.packagist.org/packages.json"] = as_json(
            {
                "packages": [],
                "metadata-url": "https://repo.packagist.org/p2/%package%.json",
                "notify-batch": "https://packagist.org/downloads/",
                "providers-api": "https://packagist.org/providers/%package%.json",
                "security-advisories": {
                    "metadata": True,
                    "api-url": "https://packagist.org/api/security-advisories/",
                },
            }
        )
        release = {"name": name, "version": version, "version_normalized": f"{version}.0"}
        release["dist"] = {"type": "zip", "url": dist, "reference": commit, "shasum": ""}
        self.pages[f"https://repo.packagist.org/p2/{name}.json"] = as_json(
            {"minified": "composer/2.0", "packages": {name: [release | fields]}}
        )
        self.redirect(dist, 302, archive)
        self.pages[archive] = zipped({f"{commit}/{path}": data for path, data in files.items()})

    def add_nupkg(self, name, version, files):
        base, lower = "https://api.nuget.org/v3-flatcontainer/", name.lower()
        resources = [{"@id": base, "@type": "PackageBaseAddress/3.0.0"}]
        self.pages["https://api.nuget.org/v3/index.json"] = as_json(
            {"version": "3.0.0", "resources": resources}
        )
        nuspec = f"<package><metadata><id>{name}</id><version>{version}</version>"
        nuspec += "<authors>Ada</authors><description>A package</description></metadata></package>"
        self.pages[f"{base}{lower}/index.json"] = as_json({"versions": [version]})
        self.pages[f"{base}{lower}/{version}/{lower}.{version}.nupkg"] = zipped(
            files | {f"{name}.nuspec": nuspec}
        )

    def add_gradle_plugin(self, plugin, version, implementation):
        name = f"{plugin}.gradle.plugin"
        pom = f"<project><modelVersion>4.0.0</modelVersion><groupId>{plugin}</groupId>"
        pom += f"<artifactId>{name}</artifactId><version>{version}</version></project>"
        entry = f"META-INF/gradle-plugins/{plugin}.properties"
        jar = zipped({entry: f"implementation-class={implementation}\n"})
        folder = f"https://plugins.gradle.org/m2/{plugin.replace('.', '/')}/{name}/{version}"
        for ending, body in {"pom": pom.encode(), "jar": jar}.items():
            file, digest = f"{name}-{version}.{ending}", hashlib.sha256(body).hexdigest()
            stored = (
                f"https://plugins-artifacts.gradle.org/{plugin}/{name}/{version}/{digest}/{file}"
            )
            self.redirect(f"{folder}/{file}", 303, stored)
            self.pages[stored] = body

    def add_gradle(self, version, archive):
        """Returns the distribution's URL, which leads to a release's file on GitHub."""
        name = f"gradle-{version}-bin.zip"
        url = f"https://services.gradle.org/distributions/{name}"
        release = (
            f"https://github.com/gradle/gradle-distributions/releases/download/v{version}/{name}"
        )
        signed = "https://release-assets.githubusercontent.com/github-production-release-asset/1/a"
        signed += f"?sig=a%2Fb%3D&rscd=attachment%3B+filename%3D{name}"
        self.redirect(url, 307, release)
        self.redirect(release, 302, signed)
        self.pages[signed] = archive
        return url
