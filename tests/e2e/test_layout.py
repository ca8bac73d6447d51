"""The build and the linter keep each process to its own code."""

import subprocess
import sys

import pytest
from support.product import BUILD, ROOT


def lint(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    command = [sys.executable, ROOT / "scripts/check-layout.py", root]
    return subprocess.run(command, capture_output=True, text=True)


def includes(path):
    return f'#include "{path}"\n'


@pytest.mark.parametrize(
    "files, fault",
    [
        ({"app/review/a.c": includes("app/store/db/db.h")}, "may not include app/store/db/db.h"),
        ({"app/review/a.c": includes("app/github/app/jwt.h")}, "may not include"),
        ({"app/review/a.c": includes("app/review/../worker/a.h")}, "may not include"),
        ({"app/web/a.c": includes("app/worker/worker.h")}, "may not include"),
        ({"app/worker/a.c": includes("app/cli/command.h")}, "may not include"),
        ({"guest/agent/a.c": includes("sandbox/sandbox.h")}, "may not include"),
        ({"app/new/a.c": ""}, "not one of the parts"),
        ({"llm/a/a.c": includes("llm/b/b.h"), "llm/b/b.c": includes("llm/a/a.h")}, "each other"),
        ({"llm/a.c": "struct run {};", "base/b.h": "enum run {A};"}, "more than one type"),
    ],
)
def test_the_linter_refuses(tmp_path, files, fault):
    sound = {"app/review/fine.c": includes("app/github/api/contents.h") + includes("base/buf.h")}
    assert lint(tmp_path, sound).returncode == 0
    done = lint(tmp_path, files)
    assert done.returncode == 1 and fault in done.stderr


@pytest.mark.parametrize(
    "process, function, links",
    [
        ("review", "github_read_file", True),
        ("review", "github_app_new", False),
        ("review", "jwt_encode_str", False),
        ("review", "db_open", False),
        ("review", "sqlite3_open", False),
        ("worker", "db_open", True),
        ("worker", "llm_run", False),
        ("web", "github_app_new", False),
        ("web", "db_open", False),
        ("signer", "github_call", False),
        ("broker", "runs_get", False),
    ],
)
def test_a_process_links_only_what_it_may_call(tmp_path, process, function, links):
    """Runs the build's own link command, with one more file in it."""
    target, archive = f"build/obj/{process}.linked", f"build/obj/lib{process}.a"
    assert (BUILD.parent / target).exists()
    asked = ["make", "--dry-run", "--silent", f"--what-if={archive}", target]
    command = subprocess.check_output(asked, cwd=ROOT, text=True).split("\n", 1)[1]
    source = tmp_path / "call.c"
    source.write_text(f"void {function}(void); void call(void) {{ {function}(); }}")
    command = command.replace(f"-o {target}", f"-o {tmp_path / 'linked'} {source}")

    done = subprocess.run(command, shell=True, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode == 0) == links, done.stderr
    assert links or f"undefined reference to `{function}'" in done.stderr
