"""Packs the project as it would be published, installs that in an empty place, and imports it.

Usage: package.py FOLDER npm|python, in the checkout. The changed files are in FOLDER/files.
The exit status is 0 if that works, 1 if not, and 125 if the project is not one to publish.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

FOLDER = Path(sys.argv[1])
PLACE = FOLDER / "installed"
NOT_PUBLISHED = 125

# These would let the checkout stand in for what the package lacks.
ENV = {name: value for name, value in os.environ.items() if name not in ("NODE_PATH", "PYTHONPATH")}


def run(*command: str | Path, folder: Path = PLACE) -> None:
    done = subprocess.run(
        command, cwd=folder, env=ENV, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode != 0:
        sys.stdout.buffer.write(f"$ {' '.join(map(str, command))}\n".encode() + done.stdout[-4000:])
        sys.exit(1)


def check_npm() -> None:
    package = json.loads(Path("package.json").read_text(encoding="utf-8-sig"))
    # Another package manager rewrites such versions when it publishes.
    is_rewritten = any(word in json.dumps(package) for word in ('"workspace:', '"catalog:'))
    if package.get("private") or "name" not in package or is_rewritten:
        sys.exit(NOT_PUBLISHED)
    run("npm", "pack", f"--pack-destination={PLACE}", folder=Path())
    (PLACE / "package.json").write_text("{}")
    run("npm", "install", *PLACE.glob("*.tgz"))
    exports = package.get("exports")
    only_paths = (
        isinstance(exports, dict) and "." not in exports and any(k[0] == "." for k in exports)
    )
    if only_paths or not (exports or "main" in package or Path("index.js").exists()):
        return  # It is a program, or is imported only in parts.
    load = "import(process.argv[1]).then(() => process.exit(), () => require(process.argv[1]))"
    run("node", "-e", f"{load}.then(() => process.exit())", package["name"])


def module_of(path: str, tops: set[str]) -> str | None:
    """The name of a changed file that lies in one of the packages."""
    parts = Path(path).with_suffix("").parts
    parts = parts[1:] if parts[0] in ("src", "lib") and parts[0] not in tops else parts
    is_public = not {"test", "tests", "conftest"} & set(parts) and not parts[-1].startswith("test")
    return "/".join(parts) if len(parts) > 1 and parts[0] in tops and is_public else None


def lacks(names: list[str], tops: set[str], path: str) -> bool:
    module = path.endswith(".py") and os.path.exists(path) and module_of(path, tops)
    return bool(module) and f"{module}.py" not in names


def is_left_out_on_purpose(names: list[str], tops: set[str], path: str, changed: list[str]) -> bool:
    """So it is if older files around it are left out too, or if the settings exclude it by name."""
    folders = Path(path).parents[:-1]
    around = {str(file) for folder in folders for file in folder.glob("*.py")} - set(changed)
    if any(lacks(names, tops, other) for other in around):
        return True
    files = filter(Path.exists, map(Path, ["pyproject.toml", "setup.cfg", "setup.py"]))
    settings = "\n".join(file.read_text(errors="replace") for file in files)
    excluded = " ".join(re.findall(r"exclude\s*=\s*([\[(][^\])]*|(?:.*\n[ \t])*.*)", settings))
    words = set(re.findall(r"\w+", excluded)) - tops - {"src", "lib"}
    return bool(words & set(Path(path).with_suffix("").parts))


def check_python() -> None:
    python = PLACE / "venv/bin/python"
    run(shutil.which("python3") or sys.executable, "-m", "venv", "venv")
    run(python, "-m", "pip", "install", "build")
    # What `setup` has left, such as an old list of files, would not be in a release's checkout.
    run("git", "clean", "-dfxq", "--", "*.egg-info", "build", folder=Path())
    run(python, "-m", "build", f"--outdir={PLACE}", folder=Path())
    wheel = next(PLACE.glob("*.whl"))
    run(python, "-m", "pip", "uninstall", "-y", "build", "packaging", "pyproject_hooks")
    run(python, "-m", "pip", "install", wheel)

    names = zipfile.ZipFile(wheel).namelist()
    tops = {name.split("/")[0].removesuffix(".py") for name in names if name.endswith(".py")}
    tops = {top for top in tops if top.isidentifier() and top not in ("test", "tests")}
    run(python, "-c", "; ".join(f"import {top}" for top in sorted(tops)))
    changed = (FOLDER / "files").read_text().splitlines()
    for path in changed:
        if lacks(names, tops, path) and not is_left_out_on_purpose(names, tops, path, changed):
            print(f"The wheel lacks {path}")
            sys.exit(1)


PLACE.mkdir()
(check_npm if sys.argv[2] == "npm" else check_python)()
