"""The built program, run as a user would run it."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
GLOVEBOX = BUILD / "glovebox"
GLOVEBOX_SANITIZED = BUILD / "asan" / "glovebox"
TEST_PROGRAMS = BUILD / os.environ.get("TEST_SANITIZER", "asan") / "tests"
DRIVERS = TEST_PROGRAMS / "drivers"
IMAGE_DIR = Path(os.environ.get("TEST_IMAGE_DIR", BUILD / "test-images"))

# Booting a template and asking its package managers take seconds, so tests share both.
TEMPLATES = BUILD / "test-templates"
REGISTRIES = BUILD / "test-registries"

# Emulated VMs on a busy machine are slow. This only ends a test that hangs.
PATIENCE = 600


class Glovebox:
    """Runs the program with its own settings, and none from the caller's environment."""

    def __init__(self, data_dir, program=GLOVEBOX_SANITIZED, share_templates=True):
        self.program = program
        self.data_dir = Path(data_dir)
        self.data_dir.mkdir(parents=True, exist_ok=True)
        if share_templates:
            (self.data_dir / "gateway").mkdir()
            for name, shared in {"templates": TEMPLATES, "gateway/registries": REGISTRIES}.items():
                shared.mkdir(exist_ok=True)
                (self.data_dir / name).symlink_to(shared)
        self.settings = {
            "DATA_DIR": data_dir,
            "IMAGE_DIR": IMAGE_DIR,
            "SANDBOX_ALLOW_EMULATION": 1,
            "SANDBOX_CPUS": 1,
            "SANDBOX_MEMORY": "1G",
            "SANDBOX_DISK": "4G",
            "SANDBOX_MAX_VMS": 8,
            "REVIEW_PROBE_SECONDS": 0,  # they would repeat the tests of every fixture
            "REVIEW_AGENTS_WAIT": 1,  # so that a scripted model is asked the same each time
            "REVIEW_LAYER_HOURS": 0,  # most fixtures are reviewed once, and their setup is instant
            "GATEWAY_GITHUB_URL": "off",  # no test may reach the real one
            "GATEWAY_CONDA_URL": "off",  # a toolchain takes minutes to install under emulation
        }

    def env(self, **settings):
        """Settings are named without their prefix. None unsets one."""
        env = {k: v for k, v in os.environ.items() if not k.startswith("GLOVEBOX_")}
        merged = self.settings | settings
        return env | {f"GLOVEBOX_{k}": str(v) for k, v in merged.items() if v is not None}

    def run(self, *args, input="", text=True, **settings):
        return subprocess.run(
            [self.program, *map(str, args)],
            env=self.env(**settings),
            input=input if text else input or b"",
            capture_output=True,
            errors="replace" if text else None,
            timeout=PATIENCE,
        )

    def review(self, repo, *args, base="main", head="change", **settings):
        """The report of `glovebox review --json`, with the exit status as `exit`."""
        refs = ["--base", base, "--head", head]
        done = self.run("review", "--repo", repo, *refs, "--json", *args, **settings)
        assert done.stdout, done.stderr
        assert_sanitizers_silent(done.stderr)
        return json.loads(done.stdout) | {"exit": done.returncode}


def copy_program(folder):
    """For another user to run. A private h2o goes with it."""
    if (BUILD / "h2o").exists():
        shutil.copytree(BUILD / "h2o/lib", Path(folder) / "h2o/lib", dirs_exist_ok=True)
    return shutil.copy(GLOVEBOX, folder)


def assert_sanitizers_silent(stderr):
    assert "Sanitizer" not in stderr and "runtime error" not in stderr, stderr


def make(*args):
    """Runs make on the program as it is built. Returns what it printed."""
    own = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "GLOVEBOX_")
    env = {k: v for k, v in os.environ.items() if not k.startswith(own)}
    command = ["make", "--old-file=build/glovebox", *args]
    return subprocess.check_output(command, cwd=ROOT, env=env, text=True)


def wait_for(condition, what, timeout=PATIENCE):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value
