"""Lists what the sanitizers have reported, each fault once.

Usage: sanitizers.py FOLDER, in the checkout, after instrument.sh and the tests. It writes
FOLDER/answer: {"took", "faults": [{"kind", "path", "function", "line", "text"}]}. The place
is the innermost that is in one of the repository's files. A report with none is left out. `took`
says that something was built with a sanitizer, as it is not if the project's compiler is Clang.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

FOLDER = Path(sys.argv[1])
MOST_FAULTS = 200
MOST_TEXT = 3000

START = re.compile(
    r"(?m)^(?:==\d+==ERROR: AddressSanitizer: (?:attempting )?([\w-]+)"
    r"|\S+:\d+:\d+: runtime error: ([a-z -]*[a-z])|WARNING: (DATA RACE))"
)
C_FRAME = r"^\s+#\d+ 0x\w+ in (?P<function>.+?) (?P<file>\S+?):(?P<line>\d+)"
GO_FRAME = r"^  (?P<function>\S+)\(\)\n +(?P<file>\S+):(?P<line>\d+)"

TRACKED = subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\0")


def tracked(file: str) -> str | None:
    """A compiler names a file from the folder that it ran in, which a report does not give."""
    ending = re.sub(r"^(\.\./)+", "", os.path.relpath(file))
    matches = [path for path in TRACKED if f"/{path}".endswith(f"/{ending}")]
    return ending if ending in matches else matches[0] if len(matches) == 1 else None


def faults_in(log: str) -> Iterator[dict[str, str | int]]:
    starts = list(START.finditer(log))
    for start, end in zip(starts, [*(s.start() for s in starts[1:]), len(log)], strict=False):
        text = log[start.start() : end]
        for frame in re.finditer(GO_FRAME if start[3] else C_FRAME, text, re.MULTILINE):
            if path := tracked(frame["file"]):
                yield {
                    "kind": (start[1] or start[2] or "data race").replace("-", " "),
                    "path": path,
                    "function": frame["function"],
                    "line": int(frame["line"]),
                    "text": text[:MOST_TEXT],
                }
                break


def took_effect() -> bool:
    fresh = ["find", ".", "-type", "f", "-newer", str(FOLDER / "started")]
    search = ["-exec", "grep", "-laF", "__asan_init", "{}", "+"]
    built = subprocess.run(fresh + search, capture_output=True).stdout
    return bool(built) or (FOLDER / "data/go-was-used").exists()


def main() -> None:
    faults: dict[tuple[str | int, ...], dict[str, str | int]] = {}
    for log in sorted((FOLDER / "data").glob("report.*")):
        for fault in faults_in(log.read_text(errors="replace").replace("\0", "")):
            faults.setdefault((fault["kind"], fault["path"], fault["function"]), fault)
    answer = {"took": bool(faults) or took_effect(), "faults": list(faults.values())[:MOST_FAULTS]}
    (FOLDER / "answer").write_text(json.dumps(answer))


main()
