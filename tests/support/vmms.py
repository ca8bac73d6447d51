"""Finding the VMMs that a process has started, from outside."""

import os
import select
from pathlib import Path


def descendants(pid):
    found = []
    try:
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, listing.read_text().split()):
                found += [child, *descendants(child)]
    except (FileNotFoundError, ProcessLookupError):
        pass
    return found


def status(pid):
    """The fields of /proc/PID/status, each as a list of words; empty once it has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.split() for name, _, value in (line.partition(":") for line in lines)}


def vmms(pid):
    """A VMM is the first process of a PID namespace two below ours."""
    depth = len(status(os.getpid())["NSpid"]) + 2
    return [p for p in descendants(pid) if len(status(p).get("NSpid", [])) == depth]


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
