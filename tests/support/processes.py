"""Processes and VMMs, seen from outside through /proc."""

import os
import select
from contextlib import suppress
from pathlib import Path


def descendants(pid):
    """Each before its own children. The process, or any of its threads, may end while we look."""
    tasks, children = [], []
    with suppress(OSError):
        tasks = list(Path(f"/proc/{pid}/task").iterdir())
    for task in tasks:
        with suppress(OSError):
            children += map(int, (task / "children").read_text().split())
    return [each for child in children for each in [child, *descendants(child)]]


def status(pid):
    """The fields of /proc/PID/status, each as a list of words; empty once it has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def is_running(pid):
    return status(pid).get("State", ["Z"])[0] != "Z"


def peak_memory(pid):
    return int(status(pid)["VmHWM"][0]) * 1024


def is_vmm(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text().startswith(("qemu", "firecracker"))
    except OSError:
        return False


def vmms(pid):
    """A VMM is the first process of a PID namespace two below ours, as only a review is too."""
    depth = len(status(os.getpid())["NSpid"]) + 2
    found = {p: status(p) for p in descendants(pid)}
    return [
        p
        for p, facts in found.items()
        if len(facts.get("NSpid", [])) == depth and facts["Name"] != ["glovebox-review"]
    ]


class Watched:
    """Processes held by descriptor, so that a reused id is never taken for one of them."""

    def __init__(self, pids):
        self.fds = []
        for pid in pids:
            try:
                self.fds.append(os.pidfd_open(pid))
            except ProcessLookupError:
                pass

    def all_ended(self):
        return len(select.select(self.fds, [], [], 0)[0]) == len(self.fds)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for fd in self.fds:
            os.close(fd)
