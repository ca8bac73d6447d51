"""Checks that includes follow the arrows of the architecture, and that no two types share a tag.

Usage: check-layout.py [ROOT]. Prints each fault, and exits with 1 if there is any.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# What each part may include, besides itself and base. A part is a folder and all below it.
# The folders inside a part may include each other, but not in a circle.
ARROWS: dict[str, list[str]] = {
    "base": [],
    "llm": [],
    "webhooks": [],
    "sandbox": [],
    "guest": ["sandbox/wire"],
    "app/settings": [],
    "app/protocol": [],
    "app/render": ["app/protocol"],
    "app/github": ["app/settings", "app/render", "app/protocol/link.h"],
    "app/store": ["app/settings", "app/protocol", "webhooks"],
    "app/confine": [],
    "app/web": ["app/settings", "app/protocol", "app/confine", "webhooks"],
    "app/broker": ["app/settings", "app/protocol", "app/store/db", "app/store/inbox"],
    "app/signer": ["app/settings", "app/protocol", "app/confine", "app/github/app/signing.h"],
    "app/worker": [
        *("app/settings", "app/protocol", "app/store", "app/github", "app/render"),
        *("webhooks", "sandbox/sandbox.h", "sandbox/image/image.h"),
    ],
    "app/review": [
        *("app/settings", "app/protocol", "app/confine", "app/github/api"),
        *("llm", "sandbox/sandbox.h", "sandbox/service.h", "sandbox/wire"),
    ],
    "app/supervisor": [
        *("app/settings", "app/protocol", "app/store"),
        *("app/web", "app/broker", "app/signer", "app/worker", "app/review"),
        "app/github/app/signing.h",
    ],
    "app/cli": ["app", "llm", "sandbox", "webhooks"],
}

INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
TAG = re.compile(r"\b(?:struct|enum|union) (\w+) \{")

Sources = dict[Path, str]


def is_under(path: Path, places: list[str]) -> bool:
    return any(path.is_relative_to(place) for place in places)


def includes_of(text: str) -> list[Path]:
    return [Path(name) for name in INCLUDE.findall(text)]


def against_the_arrows(sources: Sources) -> Iterator[str]:
    for path, text in sources.items():
        part = next((part for part in ARROWS if path.is_relative_to(part)), None)
        if part is None:
            yield f"{path}: its folder is not one of the parts in {Path(__file__).name}"
            continue
        for header in includes_of(text):
            if ".." in header.parts or not is_under(header, [part, "base", *ARROWS[part]]):
                yield f"{path}: {part} may not include {header}"


def cycles(sources: Sources) -> Iterator[str]:
    needs: dict[Path, set[Path]] = defaultdict(set)
    for path, text in sources.items():
        needs[path.parent] |= {header.parent for header in includes_of(text)} - {path.parent}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        yield "these folders include each other: " + " -> ".join(map(str, error.args[1][::-1]))


def shared_tags(sources: Sources) -> Iterator[str]:
    places = defaultdict(list)
    for path, text in sources.items():
        for tag in TAG.findall(text):
            places[tag].append(str(path))
    for tag, paths in places.items():
        if len(paths) > 1:
            yield f"the tag {tag} names more than one type: {', '.join(paths)}"


def main(root: Path) -> int:
    tops = sorted({Path(part).parts[0] for part in ARROWS})
    paths = [path for top in tops for path in sorted((root / top).rglob("*.[ch]"))]
    sources = {path.relative_to(root): path.read_text() for path in paths}
    faults = [*against_the_arrows(sources), *cycles(sources), *shared_tags(sources)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else ".")))
