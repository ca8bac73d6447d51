"""Repositories and pull requests for tests of the whole service."""

from support.repos import CONFIG, Repo

# Reviews under these end without a VM, and so cost next to nothing.
SKIP_ALL = "skip: {branches: ['*']}\n"
MISTAKEN = "chekcs: {test: 'true'}\n"


def host(github, config, files=None, name="acme/widgets"):
    """A repository on the stand-in, with that config on main."""
    source = Repo(github.folder / f"source-{len(github.repositories)}")
    source.commit({CONFIG: config} | (files or {}), "Start")
    return github.add_repository(source, name)


def propose(repo, files=None, **fields):
    """A pull request from a new branch. Its event("opened") is the caller's to send."""
    branch = f"change-{len(repo.pulls) + 1}"
    repo.source.git("switch", "-q", "main")
    repo.source.commit(files or {"notes.txt": branch}, branch=branch)
    return repo.open_pull(branch, **fields)


def branch_off(repo, name, files):
    """A branch of the hosted repository, from main."""
    repo.source.git("switch", "-q", "main")
    repo.source.commit(files, branch=name)
    repo.push(name)


def advance_main(repo, files):
    repo.source.commit(files, branch="main")
    repo.push("main")


def push_event(repo, branch):
    ref = f"refs/heads/{branch}"
    return repo.event("push", None, ref=ref, after=repo.commit_id(ref), deleted=False)


def conclusions(pull):
    """Of its checks, oldest first. None stands for one in progress."""
    return [check.get("conclusion") for check in pull.check_runs]
