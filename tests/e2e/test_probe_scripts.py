"""The probes' scripts. They run here, on code that is the test's own."""

import json
import shutil
import subprocess
import sys

from support.product import ROOT
from support.repos import Repo

SOURCE = """\
HELP = \"""
Reads a file and prints it.
\"""
def name(n):
    match n:
        case 1:
            return "one"
        case _:
            return "many"
if __name__ == "__main__":
    print(name(2))
"""


def probe(tmp_path, kind, files, changed, command):
    repo, folder = Repo(tmp_path / "repo"), tmp_path / "probe"
    repo.commit(files)
    shutil.copytree(ROOT / "guest/probes", folder)
    (folder / "python").mkdir()
    shutil.move(folder / "sitecustomize.py", folder / "python")
    (folder / "files").write_text("".join(f"{name}\n" for name in changed))
    script = f'sh "$1/instrument.sh" "$1" "$1/env" {kind}; (. "$1/env"; {command}); '
    script += f'"$2" -I "$1/{kind}.py" "$1"'
    subprocess.run(["sh", "-ec", script, "sh", folder, sys.executable], cwd=repo, check=True)
    return json.loads((folder / "answer").read_text())


def test_python_lines_count_only_as_far_as_they_are_known_to_run(tmp_path):
    files = {"names.py": SOURCE, "orphan.py": "a = 1\n", "cli.py": "a = 1\n"}
    files["check.py"] = "import names\nnames.name(1)\n"
    files["check.sh"] = '"$1" check.py; PYTHONPATH=. "$1" -m cli\n'
    changed = ["names.py", "orphan.py", "cli.py"]
    answer = probe(tmp_path, "coverage", files, changed, 'sh check.sh "$2"')
    lines = {file["path"]: (file["run"], file["missed"]) for file in answer["files"]}
    assert lines == {"names.py": ([1, 4, 5, 7, 10], [9]), "orphan.py": ([], [1])}


def test_sanitizers_that_built_nothing_do_not_vouch_for_it(tmp_path):
    files = {"a.c": "int main(void) { return 0; }\n"}
    used = probe(tmp_path / "used", "sanitizers", files, ["a.c"], "gcc -c a.c")
    unused = probe(tmp_path / "unused", "sanitizers", files, ["a.c"], "true")
    assert (used, unused) == ({"took": True, "faults": []}, {"took": False, "faults": []})
