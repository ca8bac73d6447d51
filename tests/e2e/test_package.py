"""`make install` and `make deb`."""

import os
import re
import shutil
import subprocess

import pytest
from support.product import BUILD, ROOT, make


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize(
    "settings, has_app",
    [
        (None, False),
        ("GLOVEBOX_LLM_MODEL=m\n# GLOVEBOX_GITHUB_APP_ID=1\nGLOVEBOX_GITHUB_APP_ID=\n", False),
        ('\ufeffexport glovebox_github_app_id = "12"\r\n', True),
    ],
)
def test_make_run_leads_into_setup_unless_there_is_an_app(tmp_path, settings, has_app):
    env_file = tmp_path / "my.env"
    if settings:
        env_file.write_text(settings)
    plan = make("--dry-run", "--old-file=all", "MAKE=:", "run", f"ENV_FILE={env_file}")
    steps = re.findall(r"build/glovebox (\w+)", plan)
    assert steps == (["serve"] if has_app else ["setup", "doctor", "serve"])


@pytest.mark.parametrize(
    "env, expected",
    [
        ({"DEBFULLNAME": "A & B #1", "DEBEMAIL": "ab@x.invalid"}, "A & B #1 <ab@x.invalid>"),
        ({"DEBEMAIL": "Zoë Ray <zoe@x.invalid>"}, "Zoë Ray <zoe@x.invalid>"),
        ({"DEBFULLNAME": "Two\nLines"}, "Two Lines <git@x.invalid>"),
        ({}, "Git User <git@x.invalid>"),
        ({"GIT_CONFIG_COUNT": "0"}, "{user} <{user}@{host}>"),
    ],
)
def test_the_maintainer_is_whoever_builds_the_package(tmp_path, env, expected):
    git = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "user.name",
        "GIT_CONFIG_VALUE_0": "Git User",
        "GIT_CONFIG_KEY_1": "user.email",
        "GIT_CONFIG_VALUE_1": "git@x.invalid",
    }
    printed = output(ROOT / "packaging/maintainer", cwd=tmp_path, env=git | env)
    assert printed == expected.format(user=output("id", "-un").strip(), host=os.uname()[1]) + "\n"


def test_install_honours_prefix_and_destdir(tmp_path):
    make("install", f"DESTDIR={tmp_path / 'a stage'}", "PREFIX=/opt/gb")
    prefix = tmp_path / "a stage/opt/gb"
    manual = (prefix / "share/man/man1/glovebox.1").read_text()
    unit = (prefix / "lib/systemd/system/glovebox.service").read_text()
    assert "ExecStart=/opt/gb/bin/glovebox serve" in unit
    assert " /opt/gb/bin/glovebox " in (prefix / "share/glovebox/glovebox.apparmor").read_text()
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


def test_the_package_names_what_it_needs_and_carries_what_releases_lack(tmp_path):
    make("deb")
    (package,) = BUILD.glob("glovebox_*.deb")
    depends = output("dpkg-deb", "--field", package, "Depends")
    for needed in ("libwslay1", "libpq5", "qemu-system-x86", "bubblewrap", "procps"):
        assert needed in depends
    entries = [line.split() for line in output("dpkg-deb", "--contents", package).splitlines()]
    assert {"./usr/bin/glovebox", "./lib/systemd/system/glovebox.service"} <= {
        e[5] for e in entries
    }
    assert {e[1] for e in entries} == {"root/root"}
    assert {e[0] for e in entries} == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"}

    output("dpkg-deb", "--extract", package, tmp_path)
    found = dict(
        re.findall(r"(lib[\w-]+)\.so\S* => (\S+)", output("ldd", tmp_path / "usr/bin/glovebox"))
    )
    for library in "libh2o-evloop", "libjwt", "libcmark-gfm":
        assert library not in depends and found[library].startswith(str(tmp_path))
        assert (tmp_path / f"usr/share/doc/glovebox/copyright.{library}").exists()
