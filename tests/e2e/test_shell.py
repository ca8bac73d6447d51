"""The wrapper around steps and checks. It runs here, since these scripts are the test's own."""

import subprocess

import pytest
from support.product import ROOT

EARLY = "stopped early"


def run(script, *words):
    command = ["sh", ROOT / "guest/tools/shell.sh", script, *words]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("script", "status", "is_early"),
    [
        ("true; echo $#", 0, False),
        ('echo a; test "$_" = a', 0, False),
        ("exit 3", 3, False),
        ("true\nfalse  a   'b c' >/dev/null # why\n\n", 1, False),
        ("cd / && export A=b && sh -c 'exit 2'", 2, False),
        ("{ true\n} || exit\nfalse $(echo a)", 1, False),
        ("true\n(cd / && false)", 1, False),
        ("false | cat", 1, False),
        ("if true; then false; fi", 1, False),
        ("time false", 1, False),
        ("sh <<END\nexit 4\nEND", 4, False),
        ("yes | head -1\nfalse", 1, False),
        ("yes | head -1", 0, False),
        ("f() { false; }; trap 'echo bye' EXIT; f", 1, False),
        ("false\necho next", 1, True),
        ("false && echo next", 1, True),
        ("{ false\n} || exit\necho next", 1, True),
        ("false\ncommand false", 1, True),
        ("yes | head -1\nfalse\necho next", 1, True),
        ("false; false", 1, True),
        ("(cd / && false); (cd /tmp && false)", 1, True),
        ("false a | cat\ntrue b | cat", 1, True),
        ("echo false; false", 1, False),
        ("for a in 1 2; do false; done", 1, True),
    ],
)
def test_it_stops_at_a_failure_and_says_whether_commands_were_left(script, status, is_early):
    step, check = run(script), run(script, EARLY)
    assert (step.returncode, check.returncode, step.stdout) == (status, status, check.stdout)
    assert "next" not in check.stdout
    assert (EARLY in check.stderr) == is_early
