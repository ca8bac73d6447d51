"""A case: a change, and its known faults. docs/operators/eval.md has the format."""

import io
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from support.product import BUILD
from support.repos import changed_repo

SHIPPED = Path(__file__).parent / "cases"
DOWNLOADS = BUILD / "downloads" / "eval"

# A package is reviewed as it was published: nothing is installed, and it has no checks.
PACKAGE_CONFIG = "setup: ''\nbuild: ''\nchecks: {}\n"

# The fixed release's tests and notes would give the answer away.
GIVEAWAYS = ("test", "history", "changelog", "changes", "readme", "security")

SEVERITIES = ("high", "medium", "low")


class BadCase(Exception):
    pass


@dataclass
class Fault:
    path: str
    lines: list  # of [first, last] at head; the fault may be named at any of them
    what: str
    shows: str | None = None  # a reproducer, which checks the label
    severity: str = "medium"


@dataclass
class Case:
    name: str
    folder: Path
    base: str
    head: str
    about: str = ""
    repository: str | None = None
    package: str | None = None
    files: list = field(default_factory=list)
    config: str | None = None
    title: str | None = None
    description: str | None = None
    faults: list = field(default_factory=list)
    false_alarms: list = field(default_factory=list)  # claims that are known to be wrong

    def build(self, scratch):
        """The arguments of `glovebox review` for this case."""
        scratch.mkdir(parents=True, exist_ok=True)
        if self.package:
            source = ["--repo", self._repository_of_package(scratch / "repo")]
            arguments = [*source, "--base", "main", "--head", "change"]
        else:
            is_url = "://" in self.repository
            source = ["--repo", self.repository if is_url else self.folder / self.repository]
            arguments = [*source, "--base", self.base, "--head", self.head]
        config = self.config or (self.package and PACKAGE_CONFIG)
        if config:
            (scratch / "config.yml").write_text(config)
            arguments += ["--config", scratch / "config.yml"]
        if self.title:
            arguments += ["--title", self.title]
        if self.description:
            (scratch / "description.md").write_text(self.description, errors="replace")
            arguments += ["--description-file", scratch / "description.md"]
        return [str(argument) for argument in arguments]

    def _repository_of_package(self, path):
        base, head = (release(self.package, version) for version in (self.base, self.head))
        same = [name for name in self.files if name not in head or head[name] == base.get(name)]
        if same or not self.files:
            raise BadCase(f"{self.name}: `files` must name files that differ, unlike {same}")
        return changed_repo(path, base, {name: head[name] for name in self.files})


def read(path):
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for key in ("faults", "false_alarms"):
            fields[key] = [Fault(**fault) for fault in fields.get(key, [])]
        case = Case(path.stem, path.parent, **fields)
    except (ValueError, TypeError) as flaw:
        raise BadCase(f"{path}: {flaw}") from flaw
    if bool(case.package) == bool(case.repository):
        raise BadCase(f"{path}: give either `package` or `repository`")
    if any(fault.severity not in SEVERITIES for fault in case.faults):
        raise BadCase(f"{path}: a severity is one of {', '.join(SEVERITIES)}")
    return case


def choose(folder, pattern, names):
    """The files of those cases, or of all."""
    paths = {path.stem: path for path in sorted(Path(folder).glob(pattern))}
    if unknown := [name for name in names if name not in paths]:
        raise BadCase(f"{folder} has no case called {', '.join(unknown)}")
    if not paths:
        raise BadCase(f"{folder} has no {pattern} files")
    return [paths[name] for name in names or paths]


def load(folder, names=()):
    return [read(path) for path in choose(folder, "*.toml", names)]


def download_command(package, version):
    """Neither client runs any of the package's code."""
    registry, _, name = package.partition(":")
    if registry == "npm":
        return ["npm", "pack", "--silent", "--ignore-scripts", "--", f"{name}@{version}"]
    if registry == "pypi":
        options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary", ":all:"]
        return [sys.executable, "-m", "pip", "download", *options, "--", f"{name}=={version}"]
    raise BadCase(f"{package} must start with npm: or pypi:")


def download(package, version):
    kept = DOWNLOADS / f"{package}-{version}".replace(":", "-").replace("/", "-")
    if not kept.exists():
        DOWNLOADS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=DOWNLOADS) as folder:
            command = download_command(package, version)
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode != 0:
                raise BadCase(f"cannot download {package} {version}: {done.stderr.strip()}")
            next(Path(folder).iterdir()).replace(kept)
    return io.BytesIO(kept.read_bytes())


def is_wanted(name):
    parts = PurePosixPath(name.lower()).parts
    if name.startswith("/") or ".." in parts or ".git" in parts:
        return False
    return not any(part.startswith(GIVEAWAYS) or part.endswith(".dist-info") for part in parts)


def release(package, version):
    """The files of one published version, by path."""
    archive = download(package, version)
    if package.startswith("npm:"):
        with tarfile.open(fileobj=archive) as tar:
            regular = [member for member in tar if member.isfile()]
            files = {m.name.partition("/")[2]: tar.extractfile(m).read() for m in regular}
    else:
        with zipfile.ZipFile(archive) as wheel:
            files = {name: wheel.read(name) for name in wheel.namelist() if name[-1] != "/"}
    return {name: content for name, content in files.items() if is_wanted(name)}
