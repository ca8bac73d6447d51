"""The probes, in real VMs, with no model and no config. Each fault has a clean twin."""

import json

import pytest
from support.repos import changed_repo

pytestmark = pytest.mark.vm

MAKEFILE = "test:\n\t@cc -o check lib.c tests/check.c && ./check\n"
OLD_C = "int old(int n) { return n + 2147483647; }\n"
NEW_C = """\
#include <stdlib.h>
int grade(int n)
{
    char *marks = malloc(%d);
    marks[4] = 1;
    if (n >= 50)
        return marks[4];
    free(marks);
    return 0;
}
"""


def check_c(condition):
    return f"int old(int), grade(int);\nint main(void) {{ old(1); return !({condition}); }}\n"


def review(glovebox, tmp_path, base, change):
    repo = changed_repo(tmp_path / "repo", base, change)
    report = glovebox.review(repo, REVIEW_PROBE_SECONDS=3000, REVIEW_TIMEOUT=30000)
    assert {check["verdict"] for check in report["checks"]} == {"passed"}, report["checks"]
    return report, {probe["name"]: probe["summary"] for probe in report["probes"]}


def survivors(report):
    return [(m["line"], m["to"]) for m in report.get("mutants", []) if m["survived"]]


@pytest.mark.parametrize("clean", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_c_has_its_coverage_mutants_and_sanitizers(glovebox, tmp_path, clean):
    base = {"Makefile": MAKEFILE, "lib.c": OLD_C, "tests/check.c": check_c("1")}
    tested = "grade(50) && !grade(49)" if clean else "grade(90)"
    change = {"lib.c": OLD_C + NEW_C % (5 if clean else 4), "tests/check.c": check_c(tested)}
    report, probes = review(glovebox, tmp_path, base, change)

    assert [m["from"] for m in report["mutants"]] == ["if (n >= 50)"], probes
    if clean:
        assert (report["coverage"]["uncovered"], survivors(report)) == ([], [])
        assert (probes["sanitizers"], report["findings"]) == ("no report that base lacks", [])
        return
    uncovered = [{"path": "lib.c", "lines": [9, 10]}]
    assert report["coverage"] == {"changed_lines": 7, "covered_lines": 5, "uncovered": uncovered}
    assert survivors(report) == [(7, "if (n > 50)")]
    assert {f["path"] for f in report["findings"]} == {"lib.c"}, probes
    assert all("`grade`" in f["title"] for f in report["findings"]), "base's overflow is old"
    assert "heap buffer overflow" in report["findings"][0]["title"]


@pytest.mark.slow
def test_a_mutant_in_a_header_is_compiled(glovebox, tmp_path):
    makefile = "check: tests/check.c\n\t@cc -o $@ $<\ntest: check\n\t@./check\n"
    check = '#include "../lib.h"\nint main(void) { return !(grade(50) && !grade(49)); }\n'
    header = "static int grade(int n)\n{\n    if (%s)\n        return 1;\n    return 0;\n}\n"
    base = {"Makefile": makefile, "tests/check.c": check, "lib.h": header % "n > 49"}
    report, probes = review(glovebox, tmp_path, base, {"lib.h": header % "n >= 50"})
    assert [(m["to"], m["survived"]) for m in report["mutants"]] == [("if (n > 50)", False)], probes


@pytest.mark.slow
@pytest.mark.parametrize("clean", [False, True])
def test_an_npm_package_that_leaves_out_a_file(glovebox, tmp_path, clean):
    files = ["index.js", "lib"] if clean else ["index.js"]
    package = {"name": "kit", "version": "1.0.0", "files": files}
    package["scripts"] = {"test": "node test.js"}
    base = {"package.json": json.dumps(package), "index.js": "", "test.js": "require('.')\n"}
    change = {"index.js": "exports.a = require('./lib/a');\n", "lib/a.js": "exports.a = 1;\n"}
    report, probes = review(glovebox, tmp_path, base, change)
    assert report["coverage"] == {"changed_lines": 2, "covered_lines": 2, "uncovered": []}
    assert ("no longer" in probes["package"]) != clean
    assert len(report["findings"]) == (not clean)
    assert clean or "./lib/a" in report["findings"][0]["body"].partition("\n\n")[0]


@pytest.mark.slow
def test_an_npm_package_whose_main_file_is_deleted(glovebox, tmp_path):
    package = {
        "name": "kit",
        "version": "1.0.0",
        "main": "main.js",
        "scripts": {"test": "node test.js"},
    }
    base = {"package.json": json.dumps(package), "main.js": "", "test.js": ""}
    _, probes = review(glovebox, tmp_path, base, {"main.js": None})
    assert "no longer" in probes["package"]


@pytest.mark.slow
@pytest.mark.parametrize("clean", [False, True])
def test_a_python_package_that_leaves_out_a_folder(glovebox, tmp_path, clean):
    packages = ["kit", "kit.sub"] if clean else ["kit"]
    project = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
    project += '[project]\nname = "kit"\nversion = "1"\n[tool.setuptools]\npackages = %s\n'
    base = {"pyproject.toml": project % ["kit"], "kit/__init__.py": ""}
    base["tests/test_kit.py"] = "import kit\ndef test_it(): pass\n"
    change = {"kit/__init__.py": "from . import sub\n", "pyproject.toml": project % packages}
    base["kit/tools/__init__.py"] = change["kit/tools/never_shipped.py"] = ""
    change["kit/sub/__init__.py"] = "def later():\n    return 1\n"
    report, probes = review(glovebox, tmp_path, base, change)
    assert report["coverage"]["uncovered"] == [{"path": "kit/sub/__init__.py", "lines": [2]}]
    assert ("no longer" in probes["package"]) != clean, probes
    assert len(report["findings"]) == (not clean)


COUNT_GO = """\
package kit

import "sync"

func Count(limit int) (n int) {
	var lock sync.Mutex
	var both sync.WaitGroup
	for i := 0; i < 2; i++ {
		both.Add(1)
		go func() { %s; both.Done() }()
	}
	both.Wait()
	lock.Lock()
	return n
}
"""
UNTESTED_GO = "\nfunc Later() int {\n\treturn 1\n}\n"


@pytest.mark.slow
@pytest.mark.full_image
@pytest.mark.parametrize("clean", [False, True])
def test_go_has_its_coverage_and_race_detector(glovebox, tmp_path, clean):
    locked = COUNT_GO % "lock.Lock(); n++; lock.Unlock()"
    test = 'package kit\nimport "testing"\nfunc TestIt(t *testing.T) { Count(2) }\n'
    base = {"go.mod": "module kit\ngo 1.19\n", "kit.go": locked, "kit_test.go": test}
    changed = locked.replace("n++", "n += 1") if clean else COUNT_GO % "n++" + UNTESTED_GO
    report, probes = review(glovebox, tmp_path, base, {"kit.go": changed})
    assert bool(report["coverage"]["uncovered"]) != clean, probes
    assert ["race" in f["title"] for f in report["findings"]] == ([] if clean else [True]), probes
