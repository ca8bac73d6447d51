"""Writes for pip what a project's tests need, from the files of a tool that pip cannot read.

usage: requirements.py poetry|pipenv|pdm|hatch|tox OUTPUT

It runs in the guest, during setup, so that head gets the dependencies that head declares.
"""

from __future__ import annotations

import configparser
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

try:
    import tomllib
except ImportError:  # before Python 3.11
    from pip._vendor import tomli as tomllib  # type: ignore[no-redef]

GROUPS = ("test", "tests", "testing", "dev")


def text_of(name: str) -> str:
    return Path(name).read_text(encoding="utf-8-sig") if Path(name).exists() else ""


def table(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key, {})
    return data


def pyproject(*keys: str) -> Any:
    return table(tomllib.loads(text_of("pyproject.toml")), *keys)


def from_table(dependencies: dict[str, Any]) -> Iterator[str]:
    """Poetry's and Pipenv's form. The versions come from the lock file."""
    for name, spec in dependencies.items():
        spec = spec if isinstance(spec, dict) else {}
        for_old_python = spec.get("python", "").startswith("<")
        if name == "python" or for_old_python or spec.get("optional") or {"git", "url"} & set(spec):
            continue
        extras = f"[{','.join(spec['extras'])}]" if spec.get("extras") else ""
        markers = f" ; {spec['markers']}" if "markers" in spec else ""
        yield f"-e ./{spec['path']}" if "path" in spec else name + extras + markers


def locked(name: str) -> list[str]:
    """A package that is locked once for each platform is left to pip."""
    packages = tomllib.loads(text_of(name)).get("package", [])
    versions: dict[str, set[str]] = {}
    for package in packages:
        if not {"path", "git"} & set(package) and "source" not in package:
            versions.setdefault(package["name"], set()).add(package["version"])
    return [f"{name}=={found.pop()}" for name, found in versions.items() if len(found) == 1]


def poetry() -> tuple[Iterable[str], list[str]]:
    tool = pyproject("tool", "poetry")
    tables = [table(tool, "dependencies"), table(tool, "dev-dependencies")]
    tables += [table(tool, "group", group, "dependencies") for group in GROUPS]
    wanted = pyproject("project").get("dependencies", [])
    return wanted + [line for each in tables for line in from_table(each)], locked("poetry.lock")


def pipenv() -> tuple[Iterable[str], list[str]]:
    pipfile = tomllib.loads(text_of("Pipfile"))
    lock = json.loads(text_of("Pipfile.lock") or "{}")
    pins = table(lock, "develop") | table(lock, "default")
    wanted = table(pipfile, "dev-packages") | table(pipfile, "packages")
    return from_table(wanted), [n + pin["version"] for n, pin in pins.items() if "version" in pin]


def pdm() -> tuple[Iterable[str], list[str]]:
    groups = pyproject("tool", "pdm", "dev-dependencies")
    wanted = pyproject("project").get("dependencies", [])
    return wanted + [line for group in GROUPS for line in groups.get(group, [])], locked("pdm.lock")


def hatch() -> tuple[Iterable[str], list[str]]:
    envs = pyproject("tool", "hatch", "envs")
    names = [name for name in ("hatch-test", *GROUPS) if name in envs][:1] + ["default"]
    keys = ("dependencies", "extra-dependencies")
    return [line for name in names for key in keys for line in table(envs, name, key)], []


def tox_ini_lines(ini: configparser.ConfigParser, section: str, key: str) -> Iterator[str]:
    """The option is removed once it is read, so sections that name each other come to an end."""
    lines = ini.get(section, key, fallback="").splitlines()
    if lines:
        ini.remove_option(section, key)
    for line in lines:
        other = re.fullmatch(r"\{\[(.+)\](\w+)\}", line)
        yield from tox_ini_lines(ini, other[1], other[2]) if other else [line]


def tox() -> tuple[Iterable[str], list[str]]:
    """A line that starts with a factor, as in `django42: Django<5`, is for some runs only."""
    toml = tomllib.loads(text_of("tox.toml")) or pyproject("tool", "tox")
    ini = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    ini.read_string(toml.get("legacy_tox_ini") or text_of("tox.ini"))
    lines = [*tox_ini_lines(ini, "testenv", "deps"), *table(toml, "env_run_base", "deps")]
    return [
        line.replace("{toxinidir}", ".")
        for line in lines
        if isinstance(line, str) and not re.match(r"[\w!{},.-]+:\s|.*\bgit\+", line)
    ], []


def for_pip(line: str) -> str:
    """pip looks for a file that is named in another beside that other."""
    included = re.fullmatch(r"(-[rc])\s*(\S+)", line)
    return f"{included[1]} {Path(included[2]).absolute().as_uri()}" if included else line


def main(tool: str, output: str) -> None:
    wanted, pins = {f.__name__: f for f in (poetry, pipenv, pdm, hatch, tox)}[tool]()
    # Only the tool itself can fill in a placeholder.
    lines = [for_pip(line) for line in wanted if line and "{" not in line]
    Path(f"{output}.pins").write_text("".join(f"{pin}\n" for pin in pins))
    Path(output).write_text("".join(f"{line}\n" for line in [f"-c {output}.pins", *lines]))


if __name__ == "__main__":
    main(*sys.argv[1:])
