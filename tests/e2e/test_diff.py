"""The diff parser, against what real git prints."""

import json
import os
import random
import subprocess

import pytest
from support.product import DRIVERS
from support.repos import changed_repo

FORTY_LINES = "".join(f"line {n}\n" for n in range(1, 41))


def git_output(repo, base="main", head="change"):
    options = ["-r", "-z", "--raw", "--patch", "--find-renames"]
    return subprocess.check_output(["git", "diff-tree", *options, base, head], cwd=repo)


def parse(text, *options):
    files = json.loads(subprocess.check_output([DRIVERS / "diff", *options], input=text))
    return {os.fsdecode(bytes.fromhex(file["path_hex"])): file for file in files}


def diff(path, base, change):
    return parse(git_output(changed_repo(path, base, change)))


def test_any_path_that_git_allows_comes_back_exactly(tmp_path):
    names = ["docs/user guide.md", 'a"b\\c', "tab\there", "new\nline", "é😀", "\udcff", "-rf", ":x"]
    names.append("x\ndiff --git a/y b/y")
    files = diff(tmp_path, {}, {name: f"{n}\n" for n, name in enumerate(names)})
    assert set(files) == set(names)
    for n, name in enumerate(names):
        assert files[name]["lines"] == [[0, 1, str(n).encode().hex(), False]]


def test_a_move_has_both_names_and_no_lines(tmp_path):
    files = diff(
        tmp_path, {"lib/old.py": FORTY_LINES}, {"lib/old.py": None, "lib/new.py": FORTY_LINES}
    )
    (moved,) = files.values()
    assert (moved["status"], moved["old_path"], moved["lines"]) == ("renamed", "lib/old.py", [])


def test_the_end_of_file_note_is_no_line(tmp_path):
    file = diff(tmp_path, {"a.js": "run();"}, {"a.js": "run();\n"})["a.js"]
    assert file["lines"] == [[1, 0, b"run();".hex(), True], [0, 1, b"run();".hex(), False]]
    assert file["covered"] == [1]


def test_a_hunk_covers_its_context(tmp_path):
    file = diff(tmp_path, {"a": FORTY_LINES}, {"a": FORTY_LINES.replace("line 10\n", "ten\n")})["a"]
    assert file["covered"] == list(range(7, 14))


def test_every_shape_keeps_patches_and_names_in_step(tmp_path):
    base = {"a-link": "text\n", "b-mode": "x\n", "c-gone": "y\n", "d-bin": b"\0a", "z": "1\n"}
    repo = changed_repo(tmp_path, base, {"c-gone": None, "d-bin": b"\0b", "e": "", "z": "2\n"})
    (tmp_path / "a-link").unlink()
    (tmp_path / "a-link").symlink_to("z")
    (tmp_path / "b-mode").chmod(0o755)
    repo.git("add", "-A")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},kit")
    repo.git("commit", "-qm", "More")
    files = parse(git_output(repo))
    assert {name: (f["status"], f["additions"], f["deletions"]) for name, f in files.items()} == {
        "a-link": ("modified", 1, 1),
        "b-mode": ("modified", 0, 0),
        "c-gone": ("deleted", 0, 1),
        "d-bin": ("modified", 0, 0),
        "e": ("added", 0, 0),
        "kit": ("added", 1, 0),
        "z": ("modified", 1, 1),
    }
    assert [name for name, file in files.items() if file["binary"]] == ["d-bin"]


def test_a_cut_diff_names_the_files_that_were_lost(tmp_path):
    text = git_output(changed_repo(tmp_path, {}, {name: name + FORTY_LINES for name in "abc"}))
    files = parse(text[: text.index(b"+bline 1") + 20], "--cut")
    assert [file["too_large"] for file in files.values()] == [False, True, True]


def test_a_file_of_countless_lines_is_left_out_and_the_next_is_kept(tmp_path):
    files = diff(tmp_path, {}, {"a": "\n" * 1_000_001, "b": "1\n"})
    assert [(f["too_large"], len(f["lines"])) for f in files.values()] == [(True, 0), (False, 1)]


def test_a_patch_id_survives_a_shift_but_not_a_move(tmp_path):
    def patch_id(name, before, after_line):
        change = before.replace(after_line, after_line + "check();\n")
        return diff(tmp_path / name, {"a": before}, {"a": change})["a"]["patch_id"]

    original = patch_id("original", FORTY_LINES, "line 20\n")
    assert patch_id("shifted", "top\n" + FORTY_LINES, "line 20\n") == original
    assert patch_id("moved", FORTY_LINES, "line 21\n") != original


@pytest.mark.parametrize("seed", range(3))
def test_every_line_is_where_the_parser_says(tmp_path, seed):
    rng = random.Random(seed)
    tricky = [
        b"",
        b"@@ -1 +1 @@",
        b"diff --git a/x b/x",
        b"\\ No newline",
        b"-- a",
        b"x\r",
        b"\xff",
    ]

    def edit(lines):
        lines = list(lines)
        for _ in range(rng.randint(1, 5)):
            at = rng.randint(0, len(lines))
            lines[at : at + rng.randint(0, 2)] = rng.choices(tricky, k=rng.randint(0, 3))
        return lines

    old = {f"f{n}": edit(b"%d" % i for i in range(rng.randint(0, 40))) for n in range(40)}
    new = {name: edit(lines) for name, lines in old.items()}
    base, change = ({name: b"\n".join(v) for name, v in side.items()} for side in (old, new))
    files = diff(tmp_path, base, change)
    assert set(files) == {name for name in old if base[name] != change[name]}
    for name, file in files.items():
        for old_line, new_line, text, _ in file["lines"]:
            assert not old_line or old[name][old_line - 1].hex() == text
            assert not new_line or new[name][new_line - 1].hex() == text
