"""The guest's record of what `setup` uses, and its move of a checkout. Both run on the host here,
on the tests' own files, so that many changes can be tried."""

import random
import shutil
import subprocess

import pytest
from support import layered
from support.product import BUILD, PATIENCE, ROOT
from support.repos import GIT_ENV, Repo

INPUTS = BUILD / "guest/inputs"
TOOLS = ROOT / "guest/tools"
ENV = GIT_ENV | {"COMPILE": "cc -E -P"}


def run(*command, cwd, input=b""):
    done = subprocess.run(
        command, cwd=cwd, env=ENV, input=input, capture_output=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Bench:
    """A base that is set up once, and then moved to other commits."""

    def __init__(self, folder):
        self.folder, self.repo = folder, Repo(folder / "source")
        self.start = layered.start(self.repo)
        self.layer = self.check_out("layer", self.start)
        self.list, self.program = folder / "list", folder / "inputs"
        run(INPUTS, "record", self.list, "sh", "setup.sh", cwd=self.layer)

    def fetch(self, head):
        git = self.folder / "git"
        shutil.rmtree(git, ignore_errors=True)
        commits = [head, self.start, self.start]
        self.sh("fetch.sh", f"file://{self.repo}", git, "sha1", *commits, "main")
        return git

    def sh(self, script, *arguments, input=b""):
        return run("sh", TOOLS / script, *arguments, cwd=self.folder, input=input)

    def check_out(self, name, commit):
        shutil.rmtree(self.folder / name, ignore_errors=True)
        self.sh("checkout.sh", self.fetch(commit), self.folder / name, commit)
        return self.folder / name

    def compare(self, head, layer=None, tip=None):
        shutil.copy(INPUTS, self.program)
        commits = [layer or self.start, tip or self.start, head]
        return self.sh("layer.sh", "compare", self.fetch(head), self.program, self.list, *commits)

    def warm(self, head):
        fork = self.folder / "fork"
        shutil.rmtree(fork, ignore_errors=True)
        run("cp", "-a", self.layer, fork, cwd=self.folder)
        run("git", "status", cwd=fork)  # a copy's files have other inodes, and a VM's have not
        change = self.sh("layer.sh", "send-change", self.folder / "git", self.start)
        self.sh("layer.sh", "receive-change", fork, self.program, head, input=change)
        return fork

    def cold(self, head):
        checkout = self.check_out("cold", head)
        run("sh", "setup.sh", cwd=checkout)
        return checkout


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("inputs"))


def state(checkout):
    return run("sh", "-c", layered.STATE, cwd=checkout).decode()


def test_each_kind_of_change_is_told_apart(bench):
    for number, (kind, change) in enumerate((layered.UNTOUCHED | layered.TOUCHED).items()):
        head = layered.propose(bench.repo, f"kind-{number}", change(7))
        expected = b"touched " if kind in layered.TOUCHED else b"fits"
        assert bench.compare(head).startswith(expected), kind


def test_a_warm_checkout_equals_a_cold_one_after_random_changes(bench):
    rng, warm = random.Random(15), 0
    for number in range(24):
        kinds, files = layered.random_change(rng)
        head = layered.propose(bench.repo, f"random-{number}", files)
        if bench.compare(head) == b"fits\n":
            warm += 1
            assert state(bench.warm(head)) == state(bench.cold(head)), kinds
    assert warm >= 8


def test_a_changed_source_stays_older_than_what_setup_made(bench):
    head = layered.propose(bench.repo, "times", {"src/main.txt": "2\n", "src/new": "new\n"})
    assert bench.compare(head) == b"fits\n"
    before = (bench.layer / "src/main.txt").stat().st_mtime_ns
    fork = bench.warm(head)
    assert (fork / "src/main.txt").stat().st_mtime_ns == before
    assert (fork / "src/new").stat().st_mtime_ns <= (fork / "out/version").stat().st_mtime_ns


def test_a_layer_serves_only_tips_that_descend_from_it_and_leave_its_inputs_alone(bench):
    def tip_and_head(name, files):
        tip = layered.propose(bench.repo, name, files)
        return tip, bench.repo.commit({"src/main.txt": name})

    tip, head = tip_and_head("harmless", {"src/other.txt": "2\n"})
    assert bench.compare(head, tip=tip) == b"fits\n"
    assert bench.compare(head, layer=head, tip=tip) == b"unfit\n"
    tip, head = tip_and_head("bumped", {"VERSION": "2\n"})
    assert bench.compare(head, tip=tip) == b"unfit\n"


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("git rev-parse HEAD", "uses the git repository"),
        ("ln -s ../../a .git/hooks/post-checkout", "uses the git repository"),
        ("setsid sleep 600 >/dev/null 2>&1 &", "leaves a process running"),
        ("mv ../repo ../other; mv ../other ../repo", "moves the checkout"),
        ("chroot / true || true", "makes a system call that cannot be followed"),
    ],
)
def test_a_setup_that_cannot_be_followed_says_why(tmp_path, script, why):
    repo = Repo(tmp_path / "repo")
    repo.commit({"a": "1"})
    script = f"PATH=$PATH:/usr/sbin; {script}"
    run(INPUTS, "record", tmp_path / "list", "sh", "-c", script, cwd=repo)
    assert (tmp_path / "list").read_text() == "*" + why


def test_paths_are_followed_through_descriptors_threads_and_links(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({name: "1" for name in ["d/by-fd", "d/by-proc", "by-thread", "outside", "unread"]})
    (tmp_path / "way").symlink_to(repo.path / "d")
    script = """if True:
        import os, sys, threading
        os.open("by-fd", os.O_RDONLY, dir_fd=os.open("d", os.O_PATH))
        open("/proc/self/cwd/d/by-proc")
        threading.Thread(target=open, args=["by-thread"]).start()
        open("../way/../outside")
        sys.exit(3)"""
    command = [INPUTS, "record", tmp_path / "list", "/usr/bin/python3", "-I", "-c", script]
    assert subprocess.run(command, cwd=repo, timeout=PATIENCE).returncode == 3
    records = (tmp_path / "list").read_text().split("\0")[:-1]
    opened = {record[1:] for record in records if ord(record[0]) & 2}
    assert opened == {"d", "d/by-fd", "d/by-proc", "by-thread", "outside"}
