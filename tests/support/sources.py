"""Published projects, downloaded by their ordinary clients and kept under build/downloads."""

import fcntl
import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen, urlretrieve

from support.product import BUILD
from support.repos import Repo

DOWNLOADS = BUILD / "downloads" / "sources"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def run(*command, cwd=None, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def private_apt(suite):
    """apt-get with state of its own, and the sources of this machine's Debian mirror."""
    state = DOWNLOADS / "apt" / suite
    options = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": state / "lists",
        "Dir::Cache": state / "cache",
    }
    apt = ["apt-get", *(f"-o{name}={value}" for name, value in options.items())]
    if not list(state.glob("lists/*_Sources*")):
        release = platform.freedesktop_os_release()["VERSION_CODENAME"]
        query = ["--no-release-info", "--format", "$(REPO_URI)", f"Release: {release}"]
        mirror = run("apt-get", "indextargets", *query, "Component: main").split()[0]
        for folder in ("lists/partial", "cache"):
            (state / folder).mkdir(parents=True, exist_ok=True)
        line = f"deb-src [signed-by={KEYRING}] {mirror} {suite} main\n"
        (state / "sources.list").write_text(line)
        run(*apt, "update")
    return apt


def unpack(tarball, work):
    (work / "package").mkdir()
    run("tar", "-xf", tarball, "--no-same-owner", "--strip-components=1", cwd=work / "package")


def from_debian(name, work):
    """The upstream source, without Debian's own changes."""
    package, suite = name.split("@")
    run(*private_apt(suite), "source", "--only-source", "--tar-only", package, cwd=work)
    unpack(next(work.glob("*.orig.tar.?z")), work)


def from_npm(name, work):
    run("npm", "pack", "--ignore-scripts", name, cwd=work)
    unpack(next(work.glob("*.tgz")), work)


def from_go(name, work):
    module = json.loads(
        run(
            "go",
            "mod",
            "download",
            "-json",
            name,
            cwd=work,
            GOFLAGS="-modcacherw",
            GOMODCACHE=str(work),
        )
    )
    shutil.copytree(module["Dir"], work / "package", copy_function=shutil.copyfile)


def from_crates(name, work):
    crate, version = name.split("@")
    manifest = '[package]\nname = "x"\nversion = "0.0.0"\n[lib]\npath = "x.rs"\n[dependencies]\n'
    (work / "Cargo.toml").write_text(f'{manifest}{crate} = "={version}"\n')
    run("cargo", "vendor", "--respect-source-config", cwd=work)
    (work / "vendor" / crate).rename(work / "package")


def from_sdist(name, work):
    """Read from pip's index directly, since pip would run an sdist that it downloads."""
    package, version = name.split("@")
    usage = run("pip", "download", "--help", COLUMNS="1000")
    index = re.search(r"Package Index \(default (\S+)\)", usage)[1]
    with urlopen(f"{index.rstrip('/')}/{package}/") as page:
        wanted = re.escape(f"/{package}-{version}.tar.gz")
        link = urljoin(page.url, re.search(f'href="([^"]*{wanted})', page.read().decode())[1])
    urlretrieve(link, work / "sdist.tar.gz")
    unpack(work / "sdist.tar.gz", work)


def from_pypi(name, work):
    """A wheel that ships its tests."""
    wanted = name.replace("@", "==")
    run("pip", "download", "--no-deps", "--only-binary", ":all:", wanted, cwd=work)
    shutil.unpack_archive(next(work.glob("*.whl")), work / "package", "zip")


CLIENTS = {
    "pypi": from_pypi,
    "sdist": from_sdist,
    "debian": from_debian,
    "npm": from_npm,
    "go": from_go,
    "crates": from_crates,
}


def published_repo(source, path):
    """A repository whose main is `debian:SOURCE-PACKAGE@SUITE` or `REGISTRY:NAME@VERSION`."""
    registry, name = source.split(":")
    kept = DOWNLOADS / registry / name
    kept.parent.mkdir(parents=True, exist_ok=True)
    with open(DOWNLOADS / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=DOWNLOADS) as work:
                CLIENTS[registry](name, Path(work))
                (Path(work) / "package").rename(kept)
    shutil.copytree(kept, path, symlinks=True)
    repo = Repo(path)
    repo.commit({}, f"Import {name}")
    return repo


def replace_once(repo, path, old, new, branch):
    """Commits one edit on a new branch from main."""
    repo.git("switch", "-q", "main")
    text = (repo.path / path).read_bytes()
    assert old.encode() in text, f"{path} no longer holds {old!r}"
    repo.commit({path: text.replace(old.encode(), new.encode(), 1)}, branch=branch)
