"""The guest's reader of test results. It runs natively here, on the tests' own commands."""

import json
import os
import signal
import subprocess
import sys

import pytest
from support.product import BUILD, PATIENCE

PROGRAM = BUILD / "guest" / "results"

# The program copies a report as soon as it is closed, and no runner starts again that fast.
PAUSE = "sleep 0.5"


class Check:
    def __init__(self, folder):
        self.work = folder / "work"
        self.work.mkdir()
        self.file = folder / "results"

    def start(self, *command):
        options = f"--junitxml={self.work}/reports/pytest.xml"
        return subprocess.Popen(
            [PROGRAM, self.file, self.work, *command],
            cwd=self.work,
            env=os.environ | {"PYTEST_ADDOPTS": options},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def run(self, script):
        with self.start("sh", "-c", script) as process:
            self.output = process.communicate(timeout=PATIENCE)[0]
        return process.returncode

    @property
    def lines(self):
        return self.file.read_text().splitlines()


@pytest.fixture
def check(tmp_path):
    return Check(tmp_path)


def report(name):
    return f"<testsuite><testcase name='{name}'/></testsuite>"


def write(name, path):
    return f'echo "{report(name)}" >{path}'


@pytest.mark.parametrize(
    "script, status",
    [("true", 0), ("exit 42", 42), ("kill -SEGV $$", 139), ("trap 'exit 3' TERM; kill 0", 3)],
)
def test_exits_as_the_command_did(check, script, status):
    assert check.run(script) == status
    assert check.lines == ["results none 0 0"]


@pytest.mark.parametrize("program, status", [("no-such-program", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_start(check, program, status):
    with check.start(program) as process:
        assert program.encode() in process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == status


def test_its_own_faults_leave_the_status_alone(check):
    check.file = check.work / "missing" / "results"
    with check.start("sh", "-c", "read line; seq 100000") as process:
        process.stdout.close()
        process.stdin.close()
        assert process.wait(PATIENCE) == 0


def test_output_that_cannot_be_kept_is_damaged(check):
    command = [PROGRAM, check.file, check.work, "sh", "-c", "echo 1..0; seq 100000"]
    limited = ["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", *command]
    done = subprocess.run(limited, capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout[-7:]) == (0, b"100000\n")
    assert check.lines == ["results damaged 0 0"]


def test_passes_both_streams_on_as_they_come(check):
    with check.start("sh", "-c", r"printf 'a\377'; printf b >&2; read line") as process:
        assert process.stdout.read(3) == b"a\xffb"


def test_shows_a_go_test_that_hangs(check):
    event = {"Action": "output", "Package": "p", "Test": "TestA", "Output": "waiting\n"}
    line = json.dumps(event, separators=(",", ":"))
    with check.start("sh", "-c", 'printf "%s\n" "$0"; read line', line) as process:
        assert process.stdout.readline() == b"waiting\n"


def test_does_not_wait_for_a_background_process(check):
    assert check.run("sleep 9999 & echo $! >pid; echo 1..1; echo ok 1 - a") == 0
    os.kill(int((check.work / "pid").read_text()), signal.SIGKILL)
    assert check.lines == ["results whole 0 0", "P a"]


def test_does_not_wait_for_one_that_never_stops_printing(check):
    assert check.run("echo 1..0; yes & exit 7") == 7


def test_keeps_the_report_that_a_second_pytest_overwrites(check):
    (check.work / "test_a.py").write_text("def test_x():\n    assert 1 == 2\n")
    (check.work / "test_b.py").write_text("def test_x():\n    pass\n")
    assert check.run(f"for n in a b; do {sys.executable} -m pytest test_$n.py; done") == 0
    assert check.lines[:3] == ["results whole 0 0", "F test_a::test_x", "> assert 1 == 2"]
    assert "P test_b::test_x" in check.lines


@pytest.mark.parametrize(
    "steps, names",
    [
        (["mkdir -p x/y", write("a", "x/y/r.xml"), write("b", "x/y/r.xml")], ["a", "b"]),
        ([write("a", "r.xml"), "rm r.xml"], ["a"]),
        ([write("a", "r.xml"), write("a", "r.xml")], ["a"]),
        ([write("a", "r.xml"), "mv r.xml s.xml", write("a", "r.xml")], ["a", "a (2)"]),
        ([write("a", "r.xml"), write("b", "new") + "; mv new r.xml"], ["a", "b"]),
        (["mkdir x; " + write("a", "x/r.xml"), "mv x y", write("b", "y/r.xml")], ["a", "b"]),
        (
            ["printf '<testsuite>' >r.xml", "echo '<testcase name=\"a\"/></testsuite>' >>r.xml"],
            ["a"],
        ),
        ([write("b", "z.xml") + "; " + write("a", "y.xml")], ["a", "b"]),
    ],
    ids="overwritten removed repeated moved replaced folder-moved appended by-path".split(),
)
def test_each_report_counts_once(check, steps, names):
    assert check.run(f"; {PAUSE}; ".join(steps)) == 0
    assert check.lines == ["results whole 0 0", *(f"P {name}" for name in names)]


def test_reads_only_reports_that_the_check_wrote(check):
    for name in ("old.xml", "moved.xml", "rewritten.xml"):
        (check.work / name).write_text(report("old"))
    script = [
        "mkdir node_modules .git; mkfifo pipe.xml; mv moved.xml new.xml; echo '<a/>' >other.xml",
        *(write("hidden", path) for path in ("node_modules/r.xml", ".git/r.xml")),
        write("fresh", "rewritten.xml"),
    ]
    assert check.run("; ".join(script)) == 0
    assert check.lines == ["results whole 0 0", "P fresh"]


@pytest.mark.parametrize("command", ["cat tap", "cp junit r.xml"])
def test_150_000_tests_and_a_failure_at_the_end(check, command):
    numbers = range(1, 150_000)
    tap = "".join(f"ok {n} - same\n" for n in numbers)
    (check.work / "tap").write_text(f"{tap}not ok 150000 - last\n1..150000\n")
    cases = "".join(f"<testcase name='t{n}'/>" for n in numbers)
    last = "<testcase name='last'><failure/></testcase>"
    (check.work / "junit").write_text(f"<testsuite>{cases}{last}</testsuite>")
    assert check.run(command) == 0
    assert check.lines[:2] == ["results whole 0 0", "F last"]
    assert len(set(check.lines[1:])) == 150_000


@pytest.mark.vm
def test_is_installed_in_the_guest_and_belongs_to_root(glovebox):
    script = 'stat -c "%u %a" $0; $0 /dev/shm/out /work echo 1..0; cat /dev/shm/out'
    done = glovebox.run("exec", "--", "sh", "-c", script, "/run/glovebox/results")
    assert done.stdout == "0 755\n1..0\nresults whole 0 0\n"
