"""Installs toolchains and libraries from conda-forge, without root, each in a folder of its own.

usage: install-tools.py [WISH]...

A wish is a JSON object: `folder`, `packages`, and perhaps `range`, `series`, `prefer`, `exact`,
`oldest` and `without`. With none, it prints the channel's address. A line that starts with
"note: " is for the maintainer.
"""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

CHANNEL = "conda-forge"
PLATFORMS = ["linux-64", "noarch"]
LIBRARY = "py-rattler==0.30.0"

Version = tuple[int, ...]


def numbers(text: str) -> Version:
    found = re.search(r"\d+(\.\d+)*", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def node_lts(year: int, month: int) -> int:
    """One series a year becomes LTS, late in October. From 27 on, it is named for the year."""
    year -= month < 11
    return year - 2000 if year > 2026 else 2 * (year - 2013)


def preferred(versions: list[Version], prefer: str, series: int) -> Version:
    lts = node_lts(*time.gmtime()[:2])
    liked = {
        "node-lts": [v for v in versions if v[0] <= lts and (v[0] % 2 == 0 or v[0] > 26)],
        "java-lts": [v for v in versions if v[0] in (8, 11) or (v[0] >= 17 and v[0] % 4 == 1)],
        "even": [v for v in versions if v[0] % 2 == 0],
        "oldest": [v for v in versions if v[:series] == min(versions)[:series]],
    }
    return max(liked.get(prefer) or versions)


def nearest(versions: list[Version], wanted: Version, series: int) -> Version:
    """The newest of the series that was asked for, else of the next series, else of all."""
    later = [v[:series] for v in versions if v[:series] >= wanted[:series]]
    return max(v for v in versions if not later or v[:series] == min(later))


async def choose(rattler: Any, gateway: Any, wish: Any) -> str:
    name, series = wish["packages"][0], wish["series"]
    found = await gateway.query([CHANNEL], PLATFORMS, [name], recursive=False)
    texts = {str(record.version) for records in found for record in records}
    served = {numbers(text): text for text in texts if re.fullmatch(r"[\d.]+", text)}
    served = {v: text for v, text in served.items() if v >= numbers(wish.get("oldest", ""))}
    if not served:
        sys.exit(f"{CHANNEL} has no {name}")
    spec = rattler.VersionSpec(wish.get("range", "*"))
    fitting = [v for v, text in served.items() if spec.matches(rattler.Version(text))]
    if fitting:
        return served[preferred(fitting, wish.get("prefer", ""), series)]
    if wish.get("exact"):
        sys.exit(f"{CHANNEL} has no {name} `{wish['range']}`")
    version = served[nearest(list(served), numbers(wish["range"]), series)]
    print(f"note: {name} `{wish['range']}` is not served, so {version} is used.")
    return version


async def install(rattler: Any, wishes: list[Any], cache: Path) -> None:
    gateway = rattler.Gateway(cache_dir=cache / "index")
    for wish in wishes:
        specs = wish["packages"]
        if "series" in wish:
            version = await choose(rattler, gateway, wish)
            specs = [f"{specs[0]} =={version}", *specs[1:]]
        records = await rattler.solve(
            [CHANNEL],
            specs,
            gateway=gateway,
            platforms=PLATFORMS,
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        unwanted = tuple(start.rstrip("*") for start in wish.get("without", []))
        records = [
            record
            for record in records
            if record.name.normalized in wish["packages"]
            or not record.name.normalized.startswith(unwanted)
        ]
        await rattler.install(records, wish["folder"], cache / "packages", show_progress=False)
        print("Installed", *specs, flush=True)


def main(arguments: list[str]) -> None:
    scratch = Path(tempfile.mkdtemp(dir=Path(__file__).parent))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    pip += ["--no-cache-dir", "--only-binary=:all:", "--target", str(scratch / "library"), LIBRARY]
    if subprocess.run(pip, check=False).returncode != 0:
        sys.exit(f"{LIBRARY}, which installs from {CHANNEL}, could not be downloaded")
    sys.path.insert(0, str(scratch / "library"))
    import rattler  # type: ignore[import-not-found]

    if not arguments:
        print(rattler.Channel(CHANNEL).base_url)
    asyncio.run(install(rattler, [json.loads(wish) for wish in arguments], scratch))
    shutil.rmtree(scratch)
    # The library's threads can crash an interpreter that is shutting down.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1:])
