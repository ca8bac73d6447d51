"""Reviews with no model, in real VMs. Each one serves many assertions."""

import functools
import http.server
import threading

import pytest
from support.product import Glovebox
from support.repos import changed_repo, config
from support.sources import published_repo, replace_once

pytestmark = pytest.mark.vm


# No downloads, and the fewest repeats.
QUICK = {"GATEWAY_REGISTRIES": 0, "REVIEW_REPEAT_SECONDS": 0}


def by_name(report):
    assert report["status"] != "failed", report["error"]
    return {check["name"]: check for check in report["checks"]}


def verdicts(report):
    return {name: check["verdict"] for name, check in by_name(report).items()}


def purposes(report):
    return [vm["purpose"] for vm in report["vms"]]


def noted(report, *words):
    return any(all(word in note for word in words) for note in report["notes"])


TAP = """\
. ./answer
echo "not ok 1 - always red"
[ "$answer" = 42 ] && echo "ok 2 - knows the answer" || echo "not ok 2 - knows the answer"
exit 1
"""

# Always red, but in another test each time.
ROULETTE = """\
unlucky=$(od -An -N2 -tu2 /dev/urandom) i=0
while [ $((i += 1)) -le 100 ]; do
    [ $i = $((unlucky % 100 + 1)) ] && echo "not ok $i" || echo "ok $i"
done
exit 1
"""


class TestVerdicts:
    @pytest.fixture(scope="class")
    def report(self, tmp_path_factory):
        folder = tmp_path_factory.mktemp("verdicts")
        checks = {
            "background": "sleep 600 & echo ok",
            "service": 'kill -0 "$(cat service.pid)" && [ -e built ] && [ "$TZ" = UTC ]',
            "broken": '. ./answer; echo "answer is $answer"; [ "$answer" = 42 ]',
            "red": "sh tap.sh",
            "roulette": "sh roulette.sh",
            "loud": "echo first; yes $(seq 50) | head -c 6000000; echo last; exit 1",
            "absent": "no-such-tool",
            "new": "./new.sh",
        }
        base = config(
            env={"TZ": "UTC"},
            build="touch built",
            services="sleep 600 & echo $! >service.pid",
            checks=checks,
        ) | {"answer": "answer=42\n", "tap.sh": TAP, "roulette.sh": ROULETTE}
        change = {"answer": "answer=41\n", "new.sh": "#!/bin/sh\nexit 1\n"}
        repo = changed_repo(folder / "repo", base, change | config(checks={"broken": "true"}))
        return Glovebox(folder / "data").review(repo, GATEWAY_REGISTRIES=0)

    def test_each_check_gets_its_verdict_from_the_base_branchs_config(self, report):
        assert verdicts(report) == {
            "background": "passed",
            "service": "passed",
            "broken": "broken",
            "red": "broken",
            "roulette": "flaky",
            "loud": "failed",
            "absent": "not_run",
            "new": "failed",
        }
        assert (report["exit"], report["status"]) == (1, "partial")
        assert noted(report, "absent", "Install it in `setup`")

    def test_blame_takes_four_fresh_vms_on_each_side(self, report):
        check = by_name(report)["broken"]
        assert (check["head"]["failures"], check["head"]["output"]) == (4, "answer is 41\n")
        assert (check["base"]["runs"], check["base"]["failures"]) == (4, 0)
        assert purposes(report).count("check:broken") == 4

    def test_a_pass_costs_one_vm_a_side_and_a_child_does_not_hold_it_up(self, report):
        check = by_name(report)["background"]
        assert (check["head"]["runs"], check["head"]["output"]) == (1, "ok\n")
        assert check["base"]["runs"] == 1

    def test_one_broken_test_shows_in_a_red_suite(self, report):
        assert by_name(report)["red"]["tests"] == {
            "broken": ["knows the answer"],
            "already_failing": ["always red"],
        }

    def test_long_output_keeps_both_ends(self, report):
        output = by_name(report)["loud"]["head"]["output"]
        assert output.startswith("first\n") and output.endswith("last\n")
        assert "cut" in output and len(output) < 70_000

    def test_steps_are_listed_for_each_side(self, report):
        steps = [(step["side"], step["name"], step["exit_code"]) for step in report["steps"]]
        assert steps == [(s, n, 0) for s in ("head", "base") for n in ("build", "services")]


def test_a_fix_its_test_and_the_cache(glovebox, tmp_path):
    checks = {"test": 'for t in tests/*; do sh "$t" || exit 1; done', "sound": "grep -q 42 answer"}
    # The old test cannot live beside the new one, as after a rename.
    base = config(checks=checks) | {"answer": "41\n", "tests/old.sh": "! ls tests/new*\n"}
    fix = {"answer": "42\n", "tests/new one.sh": "grep -q 42 answer\n", "tests/old.sh": None}
    repo = changed_repo(tmp_path / "repo", base, fix)
    report = glovebox.review(repo, **QUICK)
    assert verdicts(report) == {"test": "passed", "sound": "fixed"}
    assert report["new_tests"]["verdict"] == "fail_on_base"
    assert report["new_tests"]["files"] == ["tests/new one.sh"]
    assert report["exit"] == 0

    # Base failed with head's test in it. That must not be remembered as base's result.
    repo.commit({"tests/new one.sh": "true\n"})
    report = glovebox.review(repo, **QUICK)
    assert verdicts(report) == {"test": "passed", "sound": "fixed"}
    assert report["new_tests"]["verdict"] == "pass_on_base"
    assert all(check["base"]["cached"] for check in report["checks"])
    assert not [purpose for purpose in purposes(report) if purpose.startswith("base-check")]


@pytest.fixture
def registry(tmp_path):
    """The URL of a loopback server that has one file, `package`."""
    folder = tmp_path / "registry"
    folder.mkdir()
    (folder / "package").write_text("downloaded\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_only_setup_downloads_and_new_egress_is_a_finding(glovebox, tmp_path, registry):
    download = f"curl -fsS {registry}package"
    install = f"{download}\ngetent hosts old.invalid\n"
    base = config(
        setup="sh install.sh || true",
        build=f"! {download}",
        checks={"offline": f"! {download}"},
    ) | {"install.sh": install, "package.json": "{}\n"}
    change = {
        "install.sh": install + "curl -s http://collector.invalid/\n",
        "package.json": '{\n"scripts": {\n"postinstall": "sh `x` @someone"}}\n',
    }
    report = glovebox.review(changed_repo(tmp_path / "repo", base, change), GATEWAY_ALLOW=registry)

    assert "downloaded" in report["steps"][0]["output"]
    assert verdicts(report) == {"offline": "passed"}
    refused = {entry["host"]: entry["on_base_too"] for entry in report["refused_egress"]}
    assert refused["old.invalid"] and not refused["collector.invalid"]
    assert [step["refused"] for step in report["steps"] if step["name"] == "setup"][1] == [
        "old.invalid"
    ]
    egress, hook = report["findings"]
    assert "install tries to contact `collector.invalid`" in egress["title"]
    assert (egress["path"], egress["line"], egress["in_diff"]) == ("install.sh", 3, True)
    assert (egress["agent"], egress["proof"], egress["confirmed"]) == ("evidence", "unproven", True)
    assert (hook["line"], hook["title"]) == (3, "The install hook `postinstall` is new")
    assert "`sh 'x' @someone`" in hook["body"]
    assert report["exit"] == 1


def test_a_package_that_is_withdrawn_is_not_blamed_on_the_change(glovebox, tmp_path, registry):
    setup = f"getent hosts old.invalid; curl -fsS {registry}package"
    repo = changed_repo(tmp_path / "repo", config(setup=setup, checks={}), {"a": "a\n"})
    # The refused name has base prepared, and so remembered.
    assert "prepare:base" in purposes(glovebox.review(repo, GATEWAY_ALLOW=registry))
    (tmp_path / "registry" / "package").unlink()
    report = glovebox.review(repo, GATEWAY_ALLOW=registry)
    assert (verdicts(report), report["exit"]) == ({"setup": "failed"}, 0)


def test_a_broken_build_and_what_the_review_does_without(glovebox, tmp_path):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:" + 64 * "0" + "\nsize 1\n"
    base = {
        "c/Makefile": "all:\n\t@grep -q 42 ../answer\ntest:\n\t@true\n",
        "go/go.mod": "module example.invalid/m\n",
        "py/requirements.txt": "",
        "py/test_nothing.py": "",
        "py/.python-version": "2.7\n",
        "answer": "42\n",
        ".gitattributes": "*.bin filter=lfs\n",
        "model.bin": pointer,
    }
    change = {"answer": "41\n", "c/Makefile": "all:\n\t@grep 42 ../answer\ntest:\n\t@true\n"}
    repo = changed_repo(tmp_path / "repo", base | config(setup=""), change)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/kit")
    repo.git("commit", "-qm", "Add a submodule")
    report = glovebox.review(repo, **QUICK)

    not_run = dict.fromkeys(["c/test", "go/test", "py/test"], "not_run")
    assert verdicts(report) == {"build": "broken"} | not_run
    assert by_name(report)["build"]["head"]["failures"] == 4
    assert noted(report, "`go`", "image build")
    assert noted(report, "py/.python-version", "2.7", "the image has 3.")
    assert any("`vendor/kit` was not fetched" in line for line in report["advice"])
    assert any("LFS pointers of `model.bin`" in line for line in report["advice"])


def test_a_time_out_that_base_shares_is_not_repeated_on_head(glovebox, tmp_path):
    base = config(timeout=1, checks={"slow": "sleep 600"})
    report = glovebox.review(changed_repo(tmp_path / "repo", base, {"a": "a\n"}), **QUICK)
    assert verdicts(report) == {"slow": "timed_out"}
    assert purposes(report).count("check:slow") == 1


@pytest.mark.slow
def test_limits_that_base_hits_too_are_not_the_authors_fault(glovebox, tmp_path):
    checks = {"memory": "tail /dev/zero", "disk": "fallocate -l 100G big"}
    repo = changed_repo(tmp_path / "repo", config(checks=checks), {"a": "a\n"})
    report = glovebox.review(repo, **QUICK)
    assert verdicts(report) == {"memory": "not_run", "disk": "not_run"}
    assert "SANDBOX_MEMORY" in by_name(report)["memory"]["summary"]
    assert "SANDBOX_DISK" in by_name(report)["disk"]["summary"] and report["exit"] == 0


def test_a_fault_in_a_debian_package_is_named(glovebox, tmp_path):
    repo = published_repo("debian:cjson@bookworm", tmp_path / "repo")
    # One program of its suite: the rest would take minutes to build under emulation.
    build = "cc -o parse_hex4 tests/parse_hex4.c tests/unity/src/unity.c -lm"
    repo.commit(config(build=build, checks={"test": "./parse_hex4"}))
    replace_once(repo, "cJSON.c", "(input[i] <= '9')", "(input[i] < '9')", "change")
    check = by_name(glovebox.review(repo, **QUICK))["test"]
    assert check["verdict"] == "broken"
    assert check["tests"] == {"broken": ["parse_hex4_should_parse_all_combinations"]}


@pytest.mark.slow
def test_pytest_is_detected_and_its_failure_is_quoted(glovebox, tmp_path):
    tests = (
        "from answer import ANSWER\ndef test_fine(): pass\ndef test_answer(): assert ANSWER == 42\n"
    )
    base = {"answer.py": "ANSWER = 42\n", "test_it.py": tests}
    repo = changed_repo(tmp_path / "repo", base, {"answer.py": "ANSWER = 41\n"})
    report = glovebox.review(repo, **QUICK)
    check = by_name(report)["test"]
    assert (check["verdict"], check["tests"]) == ("broken", {"broken": ["test_it::test_answer"]})
    assert "assert 41 == 42" in check["test_output"] and "session" not in check["test_output"]


def test_a_bad_setting_is_named(glovebox, tmp_path):
    repo = changed_repo(tmp_path / "repo", {"a": "a\n"}, {"a": "b\n"})
    refs = ["--base", "main", "--head", "change"]
    done = glovebox.run("review", "--repo", repo, *refs, REVIEW_REPEAT_SECONDS="soon")
    assert done.returncode == 2 and "GLOVEBOX_REVIEW_REPEAT_SECONDS" in done.stderr
