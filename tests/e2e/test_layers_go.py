"""Go's build cache in a kept layer: what it spares a review, and what it must never stand for."""

import json

import pytest
from support.product import BUILD
from support.repos import changed_repo, config

pytestmark = [
    pytest.mark.vm,
    pytest.mark.slow,
    pytest.mark.skipif(not (BUILD / "images/default").exists(), reason="run `make image` first"),
]

STEP = "go build -v ./... 2>&1 || true; go test -vet=off ./steady"
MAIN = """package main
import ("m/asm"; "m/c"; "m/plain"; "m/tagged")
func main() { println(asm.N(), c.N(), plain.N, tagged.N) }
"""
CGO = 'package c\n// #include "../include/n.h"\nimport "C"\nfunc N() int { return C.VALUE }\n'
ASSEMBLY = '#include "../include/n.h"\nTEXT ·N(SB),0,$0-8\n\tMOVQ $VALUE, ret+0(FP)\n\tRET\n'

BASE = {
    "go.mod": "module m\n\ngo 1.20\n",
    "main.go": MAIN,
    "steady/steady.go": "package steady\n",
    "steady/steady_test.go": 'package steady\nimport "testing"\nfunc TestIt(*testing.T) {}\n',
    "plain/n.go": "package plain\nconst N = 1\n",
    "include/n.h": "#define VALUE 1\n",
    "c/n.go": CGO,
    "asm/n.go": "package asm\nfunc N() int\n",
    "asm/n.s": ASSEMBLY,
    "tagged/one.go": "//go:build linux\n\npackage tagged\nconst N = 1\n",
    "tagged/two.go": "//go:build plan9\n\npackage tagged\nconst N = 2\n",
}

# No file changes its size, and Go knows nothing of the header.
CHANGE = {
    "plain/n.go": "package plain\nconst N = 2\n",
    "include/n.h": "#define VALUE 2\n",
    "tagged/one.go": BASE["tagged/one.go"].replace("linux", "plan9"),
    "tagged/two.go": BASE["tagged/two.go"].replace("plan9", "linux"),
}


def test_only_what_go_tracks_is_spared_and_no_test_is(glovebox, tmp_path):
    settings = config(setup="true", build=STEP, checks={"values": "go run ."})
    repo = changed_repo(tmp_path / "repo", BASE | settings, CHANGE)
    report = glovebox.review(repo, IMAGE_DIR=BUILD / "images", REVIEW_LAYER_HOURS=None)

    (check,) = report["checks"]
    assert (check["base"]["output"], check["head"]["output"]) == ("1 1 1 1\n", "2 2 2 2\n")
    built = [step["output"] for step in report["steps"] if step["name"] == "build"]
    on_head, on_base = (set(output.splitlines()) for output in built)
    assert on_base & {"m/asm", "m/c", "m/plain", "m/steady", "m/tagged"} == {"m/asm", "m/c"}
    assert "m/plain" in on_head and "m/steady" not in on_head
    assert "(cached)" not in "".join(built)


def test_a_check_runs_beside_build_and_counts_only_if_that_passes(glovebox, tmp_path):
    test = 'package m\nimport "testing"\nfunc TestN(t *testing.T) { if N < 0 { t.Fail() } }\n'
    base = {"go.mod": BASE["go.mod"], "n.go": "package m\nvar N = 0\n", "n_test.go": test}
    repo = changed_repo(tmp_path / "repo", base, {"a": ""})
    warm = {"IMAGE_DIR": BUILD / "images", "REVIEW_LAYER_HOURS": None, "REVIEW_REPEAT_SECONDS": 0}

    def review(value, **settings):
        repo.commit({"n.go": f"package m\nvar N = {value}\n"})
        refs = ["--base", "main", "--head", "change"]
        done = glovebox.run(
            "review", "--repo", repo, *refs, "--json", "--progress", **warm | settings
        )
        checks = json.loads(done.stdout)["checks"]
        verdicts = {check["name"]: (check["verdict"], check["head"]["runs"]) for check in checks}
        starts = done.stderr.count("Running test on head")
        return verdicts, "beside build" in done.stderr, starts

    assert review(1) == ({"test": ("passed", 1)}, False, 1)  # base's result is not known yet
    assert review(2) == ({"test": ("passed", 1)}, True, 1)
    assert review(3, SANDBOX_MAX_VMS=3) == ({"test": ("passed", 1)}, False, 1)
    assert review(-1) == ({"test": ("broken", 4)}, True, 1)

    # The check goes on to another package, and would hang there for longer than a test may take.
    hang = 'package z\nimport ("testing"; "time")\nfunc TestZ(*testing.T) { time.Sleep(time.Hour) }'
    repo.commit({"z/z_test.go": hang})
    assert review("unknown") == ({"build": ("broken", 4), "test": ("not_run", 0)}, True, 1)
