"""Real git repositories for tests."""

import json
import os
import subprocess
from pathlib import Path

CONFIG = ".github/glovebox.yml"

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Ada",
    "GIT_AUTHOR_EMAIL": "ada@example.invalid",
    "GIT_COMMITTER_NAME": "Ada",
    "GIT_COMMITTER_EMAIL": "ada@example.invalid",
}


class Repo(os.PathLike):
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.path, env=GIT_ENV, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="surrogateescape").strip()

    def commit(self, files, message="Change", branch=None):
        """Commits text or bytes by path, and returns the commit's id.

        None deletes a file, and one that starts with #! is executable. `branch` is
        switched to first, and made from the current commit if it is new.
        """
        if branch:
            exists = self.git("branch", "--list", branch)
            self.git("switch", "-q", *([] if exists else ["-c"]), branch)
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
                continue
            data = content.encode() if isinstance(content, str) else content
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(0o755 if data.startswith(b"#!") else 0o644)
        self.git("add", "-A", "--force")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


def config(**keys):
    """The config file, as Repo.commit takes it. JSON is YAML."""
    return {CONFIG: json.dumps(keys)}


def changed_repo(path, base, change):
    """A repository with the files `base` on main, and `change` on top in the branch change."""
    repo = Repo(path)
    repo.commit(base, "Start")
    repo.commit(change, branch="change")
    return repo
