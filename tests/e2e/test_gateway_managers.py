"""pnpm, Yarn and uv, each through a whole review of a project that has no config file."""

import json
import os
import subprocess
import sys

import pytest
from support.product import IMAGE_DIR
from support.repos import changed_repo

pytestmark = [pytest.mark.vm, pytest.mark.slow, pytest.mark.full_image]

PACKAGE = {
    "name": "app",
    "private": True,
    "dependencies": {"is-number": "7.0.0"},
    "scripts": {"test": "node test.js"},
}
NODE_TEST = "console.log('answer', require('is-number')(42))\n"


class Project:
    """A folder in which the real tool writes the lock file, with a home of its own."""

    def __init__(self, folder):
        self.folder, self.home, self.files = folder / "project", folder / "home", {}
        self.folder.mkdir()
        self.home.mkdir()

    def write(self, files):
        self.files |= files
        for name, text in files.items():
            (self.folder / name).write_text(text)

    def run(self, *command):
        env = os.environ | {"HOME": str(self.home), "YARN_ENABLE_IMMUTABLE_INSTALLS": "0"}
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def keep(self, lock):
        self.files[lock] = (self.folder / lock).read_text()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def review(glovebox, project, tmp_path, monkeypatch):
    """Gives the output of the one check, run on the full image with time for emulation."""
    images, defaults = tmp_path / "images", tmp_path / "defaults.yml"
    images.mkdir()
    (images / "default").symlink_to(IMAGE_DIR / "full")
    defaults.write_text("timeout: 1800\n")
    monkeypatch.setattr("support.product.PATIENCE", 3600)

    def run():
        repo = changed_repo(tmp_path / "repo", project.files, {"a": "a\n"})
        report = glovebox.review(
            repo, IMAGE_DIR=images, DEFAULT_CONFIG=defaults, REVIEW_TIMEOUT=3500
        )
        assert report["status"] == "completed" and report["refused_egress"] == [], report
        assert [check["verdict"] for check in report["checks"]] == ["passed"], report
        return report["checks"][0]["head"]["output"]

    return run


@pytest.mark.parametrize(
    ("tool", "command", "lock", "files"),
    [
        pytest.param("pnpm@10", "pnpm install --lockfile-only", "pnpm-lock.yaml", {}, id="pnpm"),
        pytest.param("pnpm@8", "pnpm install --lockfile-only", "pnpm-lock.yaml", {}, id="pnpm-8"),
        pytest.param("yarn@1", "yarn install --ignore-scripts", "yarn.lock", {}, id="yarn-1"),
        pytest.param(
            "@yarnpkg/cli-dist@4",
            "yarn install --mode update-lockfile",
            "yarn.lock",
            {".yarnrc.yml": "nodeLinker: pnp\n"},
            id="yarn-4",
        ),
    ],
)
def test_a_node_project_installs_from_its_lock_file(project, review, tool, command, lock, files):
    project.write({"package.json": json.dumps(PACKAGE, indent=2) + "\n", "test.js": NODE_TEST})
    project.write(files)
    project.run("npm", "exec", "--yes", f"--package={tool}", "--", *command.split())
    project.keep(lock)
    assert "answer true" in review()


def test_a_uv_project_installs_from_its_lock_file(project, review):
    project.write(
        {
            "pyproject.toml": '[project]\nname = "app"\nversion = "1"\n'
            'requires-python = ">=3.9"\ndependencies = ["six==1.16.0"]\n',
            "test_it.py": "import six\ndef test_it(): assert six.__version__ == '1.16.0'\n",
        }
    )
    project.run(sys.executable, "-m", "pip", "install", "--target", project.home, "uv")
    project.run(project.home / "bin/uv", "lock", "--python", sys.executable)
    project.keep("uv.lock")
    assert "1 passed" in review()
