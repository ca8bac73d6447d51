"""No green without evidence, and no blame without cause: reviews with no model, in real VMs."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.gateway import Page, Upstream
from support.processes import descendants, is_vmm
from support.product import PATIENCE, Glovebox, wait_for
from support.repos import Repo, changed_repo, config

pytestmark = pytest.mark.vm

QUICK = {"GATEWAY_REGISTRIES": 0, "REVIEW_REPEAT_SECONDS": 0}


def by_name(report):
    assert report["status"] != "failed", report["error"]
    return {check["name"]: check for check in report["checks"]}


def outcome(check):
    return check["verdict"], check.get("cause")


def junit(*cases):
    return f"<testsuite>{''.join(cases)}</testsuite>"


def case(name, failure=None):
    inside = "" if failure is None else f"<failure>{failure}</failure>"
    return f'<testcase name="{name}">{inside}</testcase>'


def write_reports(*documents):
    return "".join(f"echo '{text}' >report.xml; sleep 1\n" for text in documents) + "exit 1\n"


def tap(*lines, status=0):
    return "".join(f"echo '{line}'\n" for line in lines) + f"exit {status}\n"


def review_of_scripts(folder, scripts, **keys):
    """Each check runs a script, given as a pair: on base, and with the change."""
    checks = {name: f"sh tests/{name}.sh" for name in scripts} | keys.pop("checks", {})
    base, change = ({f"tests/{k}.sh": v[side] for k, v in scripts.items()} for side in (0, 1))
    repo = changed_repo(folder / "repo", base | config(checks=checks, **keys), change)
    return Glovebox(folder / "data").review(repo, **QUICK, SANDBOX_MEMORY="512M")


OLD = case("old", "as ever")

BREAKS = {
    "memory": ("true", "tail /dev/zero"),
    "disk": ("true", "fallocate -l 100G big"),
    "words": ("true", "echo No space left on device; exit 1"),
    "none": (tap("1..1", "ok 1 - sum"), tap("1..0")),
    "segfault": (
        tap("1..3", "not ok 1 - old", "ok 2 - b", "ok 3 - c", status=1),
        "echo 1..3; echo not ok 1 - old; kill -SEGV $$",
    ),
    "escape": (
        write_reports(junit(case("old", "&#27;[31m"), case("new"))),
        write_reports(junit(case("old", "&#27;[31m"), case("new", "1 is not 2"))),
    ),
    "overwritten": (
        write_reports(junit(case("new")), junit(OLD)),
        write_reports(junit(case("new", "no")), junit(OLD)),
    ),
    "namesakes": (
        write_reports(junit(case("same", "no"), case("same"))),
        write_reports(junit(case("same"), case("same", "no"))),
    ),
    "first": ("true", "false"),
    "piped": ("true", "false"),
}


class TestABrokenChangeIsNotGreen:
    @pytest.fixture(scope="class")
    def report(self, tmp_path_factory):
        checks = {"first": "sh tests/first.sh\ntrue\n", "piped": "sh tests/piped.sh | tee log"}
        return review_of_scripts(tmp_path_factory.mktemp("breaks"), BREAKS, checks=checks)

    @pytest.mark.parametrize(
        ("name", "cause"),
        [
            pytest.param("first", "fails", id="commands_stop_at_their_first_failure"),
            pytest.param("piped", "fails", id="a_failure_inside_a_pipeline_counts"),
            pytest.param("memory", "memory", id="it_allocates_without_bound"),
            pytest.param("disk", "disk", id="it_fills_its_own_disk"),
            pytest.param("words", "fails", id="words_about_a_full_disk_are_no_excuse"),
            pytest.param("none", "no_tests", id="it_runs_no_tests"),
            pytest.param("segfault", "crashes", id="it_crashes_after_an_old_failure"),
            pytest.param("escape", "fails", id="xml_has_an_escape_before_a_new_failure"),
            pytest.param("overwritten", "fails", id="a_second_run_overwrites_the_report"),
            pytest.param("namesakes", "fails", id="two_tests_share_a_name"),
        ],
    )
    def test_it_is_broken_after_four_fresh_runs_on_each_side(self, report, name, cause):
        check = by_name(report)[name]
        assert outcome(check) == ("broken", cause), check["summary"]
        assert (check["head"]["runs"], check["base"]["runs"]) == (4, 4)
        assert not check["base"]["cached"] and report["exit"] == 1

    def test_the_failing_tests_own_output_is_shown(self, report):
        shown = by_name(report)["escape"]["test_output"]
        assert "1 is not 2" in shown and "old" not in shown


def test_a_new_failure_at_the_end_of_a_huge_red_suite_is_found(glovebox, tmp_path):
    def results(last):
        passes = (f"ok {n} - case {n}\n" for n in range(2, 120_000))
        return "".join(["1..120000\nnot ok 1 - old\n", *passes, f"{last} 120000 - last\n"])

    base = config(checks={"test": "cat results; false"}) | {"results": results("ok")}
    repo = changed_repo(tmp_path / "repo", base, {"results": results("not ok")})
    check = by_name(glovebox.review(repo, **QUICK))["test"]
    assert check["tests"] == {"broken": ["last"], "already_failing": ["old"]}
    assert (check["verdict"], check["head"]["tests_run"]) == ("broken", 120_000)


@pytest.mark.parametrize("where", ["check", pytest.param("build", marks=pytest.mark.slow)])
def test_an_endless_loop_is_broken_once_base_is_seen_to_finish(glovebox, tmp_path, where):
    keys = {"checks": {"test": "true"}, "build": "sh loop"}
    keys = keys if where == "build" else {"checks": {"test": "sh loop"}}
    base = config(timeout=8, **keys) | {"loop": "true\n"}
    repo = changed_repo(tmp_path / "repo", base, {"loop": "while sleep 1; do :; done\n"})
    report = glovebox.review(repo, **QUICK)
    check = report["checks"][0]
    assert (outcome(check), check["base"]["runs"], report["exit"]) == (("broken", "hangs"), 4, 1)


def test_a_steady_test_that_now_fails_at_random_is_sampled_on_base(glovebox, tmp_path):
    """Each VM has its own randomness. All of this fails by chance less than once in 1,000."""
    dice = '[ "$(od -An -N1 -tu1 /dev/urandom)" -ge 128 ] && echo "ok $i" || echo "not ok $i"'
    script = "for i in 1 2 3 4 5 6 7 8 9 10 11 12; do {}; done"
    base = config(checks={"test": "sh t"}) | {"t": script.format('echo "ok $i"')}
    report = glovebox.review(changed_repo(tmp_path / "repo", base, {"t": script.format(dice)}))
    check = by_name(report)["test"]
    assert check["verdict"] == "broken" and check["base"]["runs"] >= 4


class TestTestsThatGo:
    @pytest.fixture(scope="class")
    def report(self, tmp_path_factory):
        both = tap("1..2", "ok 1 - adds", "ok 2 - subtracts")
        listed = 'echo ok - kept; [ -n "$SOME" ] || echo ok - hidden'
        scripts = {
            "removed": (both, tap("1..1", "ok 1 - adds")),
            "skipped": (both, tap("1..2", "ok 1 - adds", "ok 2 - subtracts # SKIP")),
            "hidden": (listed, f"SOME=1\n{listed}"),
        }
        return review_of_scripts(tmp_path_factory.mktemp("gone"), scripts)

    def test_those_that_the_change_removes_or_skips_are_named(self, report):
        removed, skipped = by_name(report)["removed"], by_name(report)["skipped"]
        assert (removed["verdict"], removed["tests"]) == ("passed", {"removed": ["subtracts"]})
        assert (skipped["verdict"], skipped["tests"]) == ("passed", {"skipped": ["subtracts"]})
        assert (skipped["head"]["tests_run"], skipped["head"]["tests_skipped"]) == (1, 1)
        assert (skipped["base"]["tests_run"], skipped["base"]["tests_skipped"]) == (2, 0)

    def test_one_that_just_stops_running_needs_action(self, report):
        check = by_name(report)["hidden"]
        assert outcome(check) == ("failed", "unaccounted")
        assert (check["tests"], report["exit"]) == ({"missing": ["hidden"]}, 2)


def test_a_mistyped_command_is_no_evidence_and_the_maintainer_is_told(glovebox, tmp_path):
    base = config(checks={"test": "make tset"}, build="") | {"Makefile": "test:\n\ttrue\n"}
    repo = changed_repo(tmp_path / "repo", base, {"a": "a\n"})
    done = glovebox.run("review", "--repo", repo, "--base", "main", "--head", "change", **QUICK)
    assert done.stdout.startswith("1 check does not work on the base branch either.")
    assert "until a maintainer mends it" in done.stdout and "'tset'" in done.stdout
    assert done.returncode == 0


@pytest.fixture
def registry():
    with Upstream() as server:
        yield server


def test_what_is_remembered_of_base_neither_excuses_nor_blames(glovebox, tmp_path, registry):
    """The dependency is not pinned, so the same commit behaves differently from day to day."""
    test = (
        "grep -q good dependency && grep -q good code && echo ok - a || { echo not ok - a; false; }"
    )
    base = config(setup=f"curl -fsS {registry.url}/p >dependency", checks={"test": test})
    repo = changed_repo(tmp_path / "repo", base | {"code": "good\n"}, {"README.md": "Words\n"})

    def review(dependency):
        registry.pages["/p"] = dependency
        check = by_name(glovebox.review(repo, GATEWAY_ALLOW=f"{registry.url}/"))["test"]
        return check["verdict"], check["base"]["cached"]

    assert review(b"good") == ("passed", False)
    assert review(b"good") == ("passed", True)
    assert review(b"bad") == ("already_failing", False)
    repo.commit({"code": "bad\n"})
    assert review(b"good") == ("broken", False)


class TestWhatWillBeMerged:
    @pytest.fixture
    def repo(self, tmp_path):
        repo = Repo(tmp_path / "repo")
        checks = {"test": ". ./lib; for user in users/*; do . $user; done"}
        repo.commit(config(checks=checks) | {"lib": "old() { :; }\n", "users/a": "old\n"})
        return repo

    def test_a_clash_with_newer_code_is_broken(self, glovebox, repo):
        start = repo.git("rev-parse", "HEAD")
        head = repo.commit({"users/b": "old\n"}, branch="change")
        tip = repo.commit({"lib": "new() { :; }\n", "users/a": "new\n"}, branch="main")
        report = glovebox.review(repo, **QUICK)
        assert by_name(report)["test"]["verdict"] == "broken"
        assert [report[k] for k in ("base", "base_tip", "head", "merged")] == [
            start,
            tip,
            head,
            True,
        ]
        assert [file["path"] for file in report["files"]] == ["users/b"]

    def test_an_old_red_commit_is_no_place_to_hide(self, glovebox, repo):
        repo.commit({"users/a": "false\n"})
        repo.commit({"users/b": "false\n"}, branch="change")
        repo.commit({"users/a": "old\n"}, branch="main")
        assert by_name(glovebox.review(repo, **QUICK))["test"]["verdict"] == "broken"

    def test_a_conflict_falls_back_on_the_merge_base_and_says_so(self, glovebox, repo):
        repo.commit({"users/a": "old; old\n"}, branch="change")
        repo.commit({"users/a": "false\n"}, branch="main")
        report = glovebox.review(repo, **QUICK)
        assert (by_name(report)["test"]["verdict"], report["merged"]) == ("passed", False)
        assert any("conflicts with the base branch" in note for note in report["notes"])


class TestOursIsOurs:
    @pytest.fixture
    def review(self, glovebox, tmp_path, registry):
        """The change adds a dependency. As with Maven, only `build` notices if it is missing."""

        def run(url):
            setup = 'for url in $(cat wanted); do curl -fsSO "$url" || true; done'
            build = "[ ! -s wanted ] || [ -e package ]"
            base = config(setup=setup, build=build, checks={"test": "true"}) | {"wanted": ""}
            repo = changed_repo(tmp_path / "repo", base, {"wanted": url})
            return glovebox.review(repo, GATEWAY_ALLOW=f"{registry.url}/")

        return run

    def test_a_registry_that_stumbles_is_tried_again(self, review, registry):
        answers = iter([Page(status=503), Page(status=429, headers={"Retry-After": 1})])
        registry.pages["/package"] = lambda _: next(answers, b"here")
        report = review(f"{registry.url}/package")
        assert ({k: v["verdict"] for k, v in by_name(report).items()}, report["exit"]) == (
            {"test": "passed"},
            0,
        )

    def test_a_registry_that_stays_down_is_named_and_nobody_is_blamed(self, review, registry):
        registry.pages["/package"] = Page(status=429, headers={"Retry-After": 600})
        report = review(f"{registry.url}/package")
        build = by_name(report)["build"]
        assert outcome(build) == ("not_run", "outage")
        assert f"{registry.url} answered 429" in build["summary"]
        assert (report["exit"], report["transient"], registry.paths()) == (2, True, ["/package"])
        assert report["retry_after_ms"] > 0

    def test_a_download_that_we_refuse_is_a_finding_and_gives_no_result(self, review):
        report = review("http://files.invalid/package")
        build = by_name(report)["build"]
        assert outcome(build) == ("not_run", "refused")
        assert "GLOVEBOX_GATEWAY_ALLOW" in build["summary"] and report["exit"] == 2
        assert "`files.invalid`" in report["findings"][0]["title"]

    def start(self, glovebox, repo, prefix=()):
        refs = ["--repo", repo, "--base", "main", "--head", "change"]
        return subprocess.Popen(
            [*prefix, glovebox.program, "review", *refs, "--json", "--progress"],
            env=glovebox.env(**QUICK, SANDBOX_MEMORY="512M"),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def read_until(self, process, words):
        assert any(words in line for line in process.stderr), f"it never said {words}"

    @pytest.mark.slow
    def test_killed_vmms_are_replaced_on_both_sides(self, glovebox, tmp_path):
        # The manifest is read after the checks have run.
        change = {"package.json": '{"scripts": {"postinstall": "true"}}'}
        repo = changed_repo(tmp_path / "repo", config(checks={"test": "sleep 4"}), change)
        with self.start(glovebox, repo) as process:
            self.read_until(process, "Running test on head and base")
            # One for each side, and the one that reads files.
            wait_for(lambda: len(list(filter(is_vmm, descendants(process.pid)))) == 3, "the VMs")
            for pid in filter(is_vmm, descendants(process.pid)):
                os.kill(pid, signal.SIGKILL)
            report = json.loads(process.communicate(timeout=PATIENCE)[0])
        check = by_name(report)["test"]
        assert (check["verdict"], check["head"]["runs"], check["base"]["runs"]) == ("passed", 1, 1)
        purposes = [vm["purpose"] for vm in report["vms"]]
        assert "base-check:test" in purposes and purposes.count("reader") == 2
        assert (report["status"], len(report["findings"])) == ("completed", 1)

    @pytest.mark.slow
    def test_a_host_disk_that_is_full_for_a_moment_damages_nothing(self, glovebox, tmp_path):
        write = "head -c 2500000 /dev/urandom >$i && sync || true"
        build = f"for i in $(seq 12); do {write}; sleep 1; done"
        base = config(build=build, checks={"test": "cat $(seq 12) | wc -c | grep 30000000"})
        repo = changed_repo(tmp_path / "repo", base, {"a": "a\n"})
        scratch = glovebox.data_dir / "scratch"
        scratch.mkdir()
        mount = 'mount -t tmpfs -o size=1500m,mode=700 tmpfs "$0" && exec "$@"'
        small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, scratch]
        with self.start(glovebox, repo, small_disk) as process:
            self.read_until(process, "Running build on")
            self.read_until(process, "Running build on")
            ballast = Path(f"/proc/{process.pid}/root{scratch}/ballast")
            with ballast.open("wb", buffering=0) as file, pytest.raises(OSError, match="No space"):
                while True:
                    file.write(bytes(1 << 20))
            time.sleep(2)
            ballast.unlink()
            self.read_until(process, "the host's disk is full")
            report = json.loads(process.communicate(timeout=PATIENCE)[0])
        assert {k: v["verdict"] for k, v in by_name(report).items()} == {"test": "passed"}
