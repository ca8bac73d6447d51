"""Says which lines of the changed files ran, from what each ecosystem's tool has recorded.

Usage: coverage.py FOLDER, in the checkout, after instrument.sh and the tests. It writes
FOLDER/answer: {"files": [{"path", "in_place", "run", "missed"}]}. A file about which nothing is
known for sure is left out. `in_place` says that an edit of the file would reach the tests.
"""

import ast
import filecmp
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(sys.argv[1])
DATA = FOLDER / "data"
CHANGED = (FOLDER / "files").read_text().splitlines()
STARTED = (FOLDER / "started").stat().st_mtime


@dataclass
class Lines:
    ran: dict[int, bool] = field(default_factory=dict)
    in_place: bool = True

    def add(self, line: int, ran: bool) -> None:
        self.ran[line] = self.ran.get(line, False) or ran


found: dict[str, Lines] = defaultdict(Lines)


def changed(*endings: str) -> list[str]:
    return [path for path in CHANGED if path.endswith(endings)]


def relative(path: str | Path) -> str:
    return os.path.relpath(os.path.realpath(path))


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    return done.stdout if done.returncode == 0 else ""


def new_files(pattern: str) -> Iterator[Path]:
    return (path for path in Path().rglob(pattern) if path.stat().st_mtime >= STARTED)


def is_orphan(path: str, loaded: set[str]) -> bool:
    """A file of which there is no record may have run where we could not see: as a copy, or in a
    process with variables of its own. That is unlikely only if no other file names it."""
    stem = Path(path).stem
    has_neighbour = any(os.path.dirname(other) == os.path.dirname(path) for other in loaded)
    if not has_neighbour or stem in ("__init__", "__main__", "index"):
        return False
    return not output_of("git", "grep", "-lwF", "-e", stem, "--", f":(exclude,literal){path}")


def python_prose(path: str) -> set[int]:
    """The lines that a string runs on into."""
    strings = (ast.Constant, ast.JoinedStr)
    nodes = (
        node for node in ast.walk(ast.parse(Path(path).read_bytes())) if isinstance(node, strings)
    )
    return {line for node in nodes for line in range(node.lineno + 1, (node.end_lineno or 0) + 1)}


def python_statements(path: str) -> Iterator[range]:
    """The lines of each statement that does something, without those of its body."""
    tree = ast.parse(Path(path).read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and re.search("TYPE_CHECKING|__main__", ast.unparse(node.test)):
            node.body, node.end_lineno = [], node.test.end_lineno
        elif isinstance(node, ast.Match):
            node.end_lineno = node.subject.end_lineno
    for node in ast.walk(tree):
        is_idle = isinstance(node, ast.Global | ast.Nonlocal | ast.Pass | ast.Try) or (
            isinstance(node, ast.Expr | ast.AnnAssign)
            and (node.value is None or isinstance(node.value, ast.Constant))
        )
        if isinstance(node, ast.stmt) and not is_idle:
            body = getattr(node, "body", None)
            last = body[0].lineno - 1 if body else node.end_lineno or node.lineno
            yield range(node.lineno, max(last, node.lineno) + 1)


def read_python() -> None:
    log = DATA / "python"
    records = log.read_text(errors="surrogateescape").splitlines() if log.exists() else []
    if "lost" in records:
        return
    run: dict[str, set[int]] = defaultdict(set)
    for record in records:
        line, _, place = record.partition(" ")
        run[relative(place)].add(int(line))
    for path in changed(".py"):
        namesakes = (other for other in run if Path(other).name == Path(path).name)
        copies = [c for c in namesakes if os.path.isfile(c) and filecmp.cmp(c, path, shallow=False)]
        if not copies and not is_orphan(path, set(run)):
            continue
        lines = set().union(*(run[copy] for copy in copies))
        try:
            statements, prose = list(python_statements(path)), python_prose(path)
        except SyntaxError:
            continue
        found[path].in_place = copies == [path]
        for statement in statements:
            ran = not lines.isdisjoint(statement)
            for line_number in set(statement if ran else statement[:1]) - prose:
                found[path].add(line_number, ran)


def read_node() -> None:
    logs = [path.read_text() for path in DATA.glob("node.*")]
    if not all(logs):
        return
    files = [
        (relative(place), about)
        for log in logs
        for record in log.splitlines()
        for place, about in json.loads(record).items()
    ]
    loaded = {path for path, _ in files}
    for path in changed("js", "jsx", "ts", "tsx"):
        records = [about for other, about in files if other == path]
        if any(about.get("lost") for about in records):
            continue
        for about in records:
            found[path].in_place &= about["in_place"]
            for line, ran in about["lines"].items():
                found[path].add(int(line), bool(ran))
        # A TypeScript file that holds only types is never loaded, and has nothing to run.
        if not records and path.endswith("js") and is_orphan(path, loaded):
            found[path].ran = dict.fromkeys(range(1, Path(path).read_text().count("\n") + 2), False)


def go_name(path: str) -> str:
    """A profile names a file by its package's import path."""
    for folder in Path(path).parents:
        manifest = folder / "go.mod"
        module = manifest.exists() and re.search(r'(?m)^module\s+"?([^\s"]+)', manifest.read_text())
        if module:
            return f"{module[1]}/{Path(path).relative_to(folder)}"
    return path


def read_go() -> None:
    paths = {go_name(path): path for path in changed(".go")}
    for profile in DATA.glob("go.[0-9]*"):
        blocks = re.findall(r"(?m)^(.*):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$", profile.read_text())
        for name, first, last, count in blocks:
            for line in range(int(first), int(last) + 1) if name in paths else []:
                found[paths[name]].add(line, count != "0")


def read_rust() -> None:
    libraries = Path(output_of("rustc", "--print", "target-libdir").strip())
    merge, export = (libraries.parent / "bin" / name for name in ("llvm-profdata", "llvm-cov"))
    raw = list(DATA.glob("rust.*.profraw"))
    if not raw or not export.exists():
        return
    output_of(merge, "merge", "-sparse", "-o", DATA / "rust", *raw)
    # A library's own archive has the code that its examples in comments run.
    built = (path for path in new_files("deps/*") if path.suffix in ("", ".rlib"))
    for program in built:
        lcov = output_of(export, "export", "-format=lcov", f"-instr-profile={DATA}/rust", program)
        for place, counts in re.findall(r"(?ms)^SF:(.*?)$(.*?)^end_of_record", lcov):
            for line, count in re.findall(r"(?m)^DA:(\d+),(\d+)", counts):
                if relative(place) in CHANGED:
                    found[relative(place)].add(int(line), count != "0")


def read_gcc() -> None:
    for notes in new_files("*.gcno"):
        text = output_of(
            "gcov", "--json-format", "--stdout", f"./{notes.name}", folder=notes.parent
        )
        report = json.loads(text or '{"files": []}')
        for source in report["files"]:
            path = relative(Path(report["current_working_directory"], source["file"]))
            for line in source["lines"] if path in CHANGED else []:
                found[path].add(line["line_number"], line["count"] > 0)


def does_something(text: str) -> bool:
    return not re.fullmatch(r"\s*(//.*|/\*.*|\*( .*|/)?|[\]})\s;,]*(else)?[\s{]*)", text)


def main() -> None:
    readers = {
        read_python: (".py",),
        read_node: ("js", "jsx", "ts", "tsx"),
        read_go: (".go",),
        read_rust: (".rs",),
        read_gcc: (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"),
    }
    for read, endings in readers.items():
        if changed(*endings):
            read()
    files = []
    for path, lines in found.items():
        texts = Path(path).read_bytes().decode(errors="replace").split("\n")
        numbers = [n for n in sorted(lines.ran) if n <= len(texts) and does_something(texts[n - 1])]
        run = [n for n in numbers if lines.ran[n]]
        missed = [n for n in numbers if not lines.ran[n]]
        files.append({"path": path, "in_place": lines.in_place, "run": run, "missed": missed})
    (FOLDER / "answer").write_text(json.dumps({"files": files}))


main()
