"""`make install` and `make deb`."""

import os
import re
import shutil
import subprocess

import pytest
from support.product import BUILD, ROOT


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def make(*args):
    env = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")}
    output("make", "--old-file=build/glovebox", *args, cwd=ROOT, env=env)


def test_install_honours_prefix_and_destdir(tmp_path):
    make("install", f"DESTDIR={tmp_path / 'a stage'}", "PREFIX=/opt/gb")
    prefix = tmp_path / "a stage/opt/gb"
    manual = (prefix / "share/man/man1/glovebox.1").read_text()
    unit = (prefix / "lib/systemd/system/glovebox.service").read_text()
    assert "ExecStart=/opt/gb/bin/glovebox serve" in unit
    assert not re.search("@[A-Z]+@", unit + manual)
    assert output(prefix / "bin/glovebox", "--version", cwd="/").strip() in manual

    commands = re.findall(r"^  ([a-z]+) ", output(prefix / "bin/glovebox", "--help"), re.MULTILINE)
    assert "serve" in commands
    for command in commands:
        assert re.search(rf'^\.BR? "?{command}\b', manual, re.MULTILINE), command


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit(tmp_path):
    make("install", f"PREFIX={tmp_path}")
    unit = tmp_path / "lib/systemd/system/glovebox.service"
    command = ["systemd-analyze", "verify", "--man=no", unit]
    assert "glovebox.service" not in output(*command, stderr=subprocess.STDOUT)


def test_the_package_names_what_it_needs():
    make("deb")
    (package,) = BUILD.glob("glovebox_*.deb")
    depends = output("dpkg-deb", "--field", package, "Depends")
    for needed in ("libh2o-evloop", "libjwt", "libpq5", "qemu-system-x86", "bubblewrap", "procps"):
        assert needed in depends
    entries = [line.split() for line in output("dpkg-deb", "--contents", package).splitlines()]
    assert {"./usr/bin/glovebox", "./lib/systemd/system/glovebox.service"} <= {
        e[5] for e in entries
    }
    assert {e[1] for e in entries} == {"root/root"}
    assert {e[0] for e in entries} == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"}
