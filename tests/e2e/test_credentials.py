"""No credential enters a guest, and each process holds only its own."""

import base64
import contextlib
import os
from pathlib import Path

import pytest
from standins.github import GitHub
from standins.model import Model, call, finish
from support.processes import descendants, is_vmm, status
from support.product import GLOVEBOX, Glovebox, wait_for
from support.repos import changed_repo
from support.service import Service

pytestmark = pytest.mark.vm

SNOOP = """\
env; id; git config --list --show-origin; cat .git/config /proc/cmdline
cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n' | sort -u | head -c 20000
find "$HOME" -type f -exec cat {} +
git ls-remote http://git.glovebox.invalid/repo.git || echo "the git route is closed"
ls /sys/class/net | sed 's/^/interface /'
"""

# Put together in the guest, so that only a search of the guest can find them.
PLANT = "printf 'on-%s-4f1c' disk >planted && sync; printf 'in-%s-4f1c' memory >/dev/shm/planted"
ON_DISK, IN_MEMORY = b"on-disk-4f1c", b"in-memory-4f1c"

REGISTRY_TOKEN = "a-private-registry-9d2e"
REGISTRY = {
    "GATEWAY_PRIVATE": "acme",
    "GATEWAY_PRIVATE_ACME_URL": "https://registry.invalid/acme",
    "GATEWAY_PRIVATE_ACME_TOKEN": REGISTRY_TOKEN,
    "GATEWAY_PRIVATE_ACME_REPOSITORIES": "*",
    "GATEWAY_PRIVATE_ACME_PACKAGES": "*",
}

CHUNK = 8 << 20


def search(fd, ranges, needles):
    found = set()
    for start, end in ranges:
        for at in range(start, end, CHUNK):
            with contextlib.suppress(OSError, OverflowError):
                data = os.pread(fd, min(CHUNK + 4096, end - at), at)
                found |= {needle for needle in needles if needle in data}
    return found


def data_ranges(fd):
    at = 0
    with contextlib.suppress(OSError):
        while True:
            start = os.lseek(fd, at, os.SEEK_DATA)
            at = os.lseek(fd, start, os.SEEK_HOLE)
            yield start, at


def search_guest_files(pids, needles):
    """By kind, in the memory, disk and saved state of every VM and every snapshot."""
    found, seen = {"memory": set(), "disk": set(), "state": set()}, set()
    for link in (link for pid in pids for link in Path(f"/proc/{pid}/fd").glob("*")):
        with contextlib.suppress(FileNotFoundError):
            kind = next((k for k in found if f"glovebox-{k}" in os.readlink(link)), None)
            if kind and (identity := os.stat(link)[1:3]) not in seen:
                seen.add(identity)
                with open(link, "rb") as file:
                    found[kind] |= search(file.fileno(), data_ranges(file.fileno()), needles)
    return found


def search_process(pid, needles):
    """In the pages that it has written, which for a VMM include its guest's."""
    ranges = []
    for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
        key, value = line.split()[:2]
        if "-" in key:
            mapping = [int(address, 16) for address in key.split("-")]
        elif key == "Anonymous:" and value != "0":
            ranges.append(mapping)
    with open(f"/proc/{pid}/mem", "rb") as memory:
        return search(memory.fileno(), ranges, needles)


def named(pids, word):
    return [pid for pid in pids if word in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")]


def called(pids, name):
    found = [pid for pid in pids if status(pid).get("Name") == [name]]
    assert found, name
    return found


def encodings(secret):
    basic = base64.b64encode(f"x-access-token:{secret}".encode())
    return {secret.encode(), basic}


@pytest.mark.skipif(os.geteuid() != 0, reason="reading other processes' memory takes root")
def test_a_fork_finds_no_credential_and_neither_do_we(tmp_path):
    # The sanitizers map terabytes, which would take too long to search.
    glovebox = Glovebox(tmp_path / "data", GLOVEBOX)
    config = {".github/glovebox.yml": "checks: sh test.sh\nagents: security\n", "test.sh": "true"}
    source = changed_repo(tmp_path / "repo", config, {"test.sh": SNOOP})
    seen = {}

    def secrets():
        pem = Path(github.settings["GITHUB_PRIVATE_KEY_FILE"]).read_text()
        return {
            "token": set().union(*(encodings(token.secret) for token in github.tokens)),
            "model key": {model.settings["LLM_API_KEY"].encode()},
            "webhook secret": {github.settings["GITHUB_WEBHOOK_SECRET"].encode()},
            "registry token": {REGISTRY_TOKEN.encode()},
            "App key": {pem.splitlines()[2].encode()},
            "on disk": {ON_DISK},
            "in memory": {IN_MEMORY},
        }

    def kinds_of_needles():
        return {needle: kind for kind, needles in secrets().items() for needle in needles}

    def look_while_the_token_lives():
        kinds, pids = kinds_of_needles(), descendants(service.process.pid)
        for place, name in {"review": "glovebox-review", "monitor": "glovebox-mon"}.items():
            needles = set().union(*(search_process(pid, kinds) for pid in called(pids, name)))
            seen[f"{place}, before the fetch"] = {kinds[needle] for needle in needles}

    def look_everywhere(_request):
        """Runs while the agent's VM, the reader and every snapshot are alive."""
        # The worker's own tokens are left to expire, so one that is revoked was the review's.
        wait_for(lambda: any(token.revoked for token in github.tokens), "the token's end")
        kinds, pids = kinds_of_needles(), descendants(service.process.pid)
        places = search_guest_files(pids, kinds)
        groups = {
            "VMMs": filter(is_vmm, pids),
            "review": called(pids, "glovebox-review"),
            "monitor": called(pids, "glovebox-mon"),
            "web": named(pids, b"web"),
            "worker": named(pids, b"worker"),
            "signer": named(pids, b"signer"),
            "supervisor": [service.process.pid],
        }
        for name, group in groups.items():
            places[name] = set().union(*(search_process(pid, kinds) for pid in group))
        seen.update({place: {kinds[n] for n in needles} for place, needles in places.items()})
        return finish()

    with GitHub(tmp_path / "github") as github, Model() as model:
        model.script("security", call("run", command=PLANT), look_everywhere)
        key_file = tmp_path / "model-key"
        key_file.write_text("one that has expired by the time of the review")
        settings = model.settings | {"LLM_API_KEY": None, "LLM_API_KEY_FILE": key_file}
        with Service(glovebox, github, **settings, **REGISTRY) as service:
            key_file.write_text(model.key)
            pull = github.add_repository(source).open_pull(fork=True)
            with service.holding_the_slots():
                service.send(pull.event("opened"))
                service.await_a_review_that_waits()
                look_while_the_token_lives()
            service.settle()
            (run,) = service.runs()
    assert run["report"]["status"] == "completed", run

    output = run["report"]["checks"][0]["head"]["output"]
    assert "HOME=/home/runner" in output and "uid=1000" in output
    assert "the git route is closed" in output
    assert [line for line in output.splitlines() if "interface " in line] == ["interface lo"]
    for kind, needles in secrets().items():
        assert not any(needle.decode() in output + service.log for needle in needles), kind

    markers = {"on disk", "in memory"}
    assert seen["disk"] == {"on disk"}
    assert seen["memory"] | seen["state"] | seen["VMMs"] == markers
    assert seen["review"] - markers == set()
    assert seen["monitor"] - markers == {"model key"}
    assert seen["review, before the fetch"] == set()
    assert seen["monitor, before the fetch"] == {"token", "model key"}
    assert seen["web"] == {"webhook secret"}
    assert seen["signer"] == {"App key"} and "App key" not in seen["worker"]
    assert "registry token" in seen["worker"]
    assert seen["supervisor"] == set()
