"""`glovebox exec`, as a user runs it."""

import os
import random
import subprocess

import pytest
from support.product import PATIENCE


def start(glovebox, *args, **streams):
    return subprocess.Popen([glovebox.program, "exec", *args], env=glovebox.env(), **streams)


@pytest.mark.vm
def test_passes_bytes_streams_arguments_and_status(glovebox):
    data = random.Random(1).randbytes(300_000)
    script = 'cat; printf "%s|" "$@" "$GLOVEBOX_DATA_DIR" >&2; exit 42'
    words = ["a b", "", "--help", "é\n"]
    done = glovebox.run("exec", "--", "sh", "-c", script, "sh", *words, input=data, text=False)
    assert (done.returncode, done.stderr.decode()) == (42, "a b||--help|é\n||")
    assert done.stdout == data


@pytest.mark.vm
def test_times_out_and_keeps_the_output_so_far(glovebox):
    done = glovebox.run("exec", "--timeout", 5, "--", "sh", "-c", "echo begun; sleep 9999")
    assert (done.returncode, done.stdout) == (124, "begun\n")
    assert done.stderr == "glovebox: timed out after 5 s\n"


@pytest.mark.vm
def test_an_idle_pipe_on_standard_input_holds_nothing_up(glovebox):
    with start(glovebox, "--", "no-such-program", stdin=subprocess.PIPE) as process:
        assert process.wait(PATIENCE) == 127


@pytest.mark.vm
def test_a_terminal_on_standard_input_is_not_read(glovebox):
    keyboard, terminal = os.openpty()
    with start(glovebox, "--", "cat", stdin=terminal) as process:
        assert process.wait(PATIENCE) == 0
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.vm
def test_closed_standard_streams_act_as_empty_ones(glovebox):
    script = """exec "$0" exec -- sh -c 'seq 9999; wc -c >&2' <&- 2>&1 >&-"""
    command = ["sh", "-c", script, glovebox.program]
    done = subprocess.run(command, env=glovebox.env(), capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (0, b"0\n"), done.stderr


@pytest.mark.vm
def test_ends_quietly_when_its_reader_does(glovebox):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start(glovebox, "--", "yes", **pipes) as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert (process.wait(PATIENCE), process.stderr.read()) == (141, b"")


@pytest.mark.parametrize(
    ("args", "settings", "status", "cause"),
    [
        ([], {}, 2, "no command"),
        (["--timeout", "0", "--", "true"], {}, 2, "--timeout"),
        (["--timeout", "soon", "--", "true"], {}, 2, "soon"),
        (["--image", "../up", "--", "true"], {}, 2, "image"),
        (["--image", "absent", "--", "true"], {}, 125, "absent"),
        (["--", "true"], {"SANDBOX_BACKEND": "docker"}, 2, "GLOVEBOX_SANDBOX_BACKEND"),
        (["--", "true"], {"SANDBOX_MEMORY": "1M"}, 2, "GLOVEBOX_SANDBOX_MEMORY"),
        (["--", "true"], {"SANDBOX_MAX_VMS": 2}, 2, "GLOVEBOX_SANDBOX_MAX_VMS"),
        (["--", "true"], {"SANDBOX_MAX_MEMORY": "2G"}, 2, "GLOVEBOX_SANDBOX_MAX_MEMORY"),
        (["--", "true"], {"SANDBOX_CGROUP": "/tmp"}, 125, "GLOVEBOX_SANDBOX_CGROUP"),
    ],
)
def test_a_wrong_call_gets_one_line(glovebox, args, settings, status, cause):
    done = glovebox.run("exec", *args, **settings)
    assert (done.returncode, done.stdout) == (status, "")
    assert cause in done.stderr and done.stderr.count("\n") == 1


def test_emulation_must_be_asked_for(glovebox):
    done = glovebox.run("exec", "--image", "absent", "--", "true", SANDBOX_ALLOW_EMULATION=None)
    with open("/proc/cpuinfo") as cpus:
        virtualises = {"vmx", "svm"} & set(cpus.read().split())
    if virtualises and os.access("/dev/kvm", os.W_OK):
        pytest.skip("this machine has KVM, so nothing is emulated")
    assert done.returncode == 125 and "GLOVEBOX_SANDBOX_ALLOW_EMULATION=1" in done.stderr
