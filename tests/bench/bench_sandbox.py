"""What a VM costs: time to create, CPU saved by forking, and memory.

    make build/bench/sandbox && python3 tests/bench/bench_sandbox.py [--quick] [FIGURE...]

GLOVEBOX_SANDBOX_BACKEND and GLOVEBOX_SANDBOX_FIRECRACKER choose the backend. The reflink figure
mounts an XFS file, which takes root.
"""

import argparse
import contextlib
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.product import BUILD, Glovebox

FULL = SimpleNamespace(creations=100, prepared=8, disk_mib=3072, children=50, output_mib=1024)
QUICK = SimpleNamespace(creations=8, prepared=2, disk_mib=128, children=5, output_mib=32)
CHOSEN_BY_CALLER = "SANDBOX_BACKEND", "SANDBOX_FIRECRACKER", "SANDBOX_CGROUP"

FETCH_AND_INSTALL = """
    cat >/tmp/bundle && git clone -q -b main /tmp/bundle repo
    python3 -m pip install -q --user --break-system-packages --no-index repo/*.whl
"""
FILL_DISK = """python3 -S -c 'import os
block = os.urandom(1 << 20)
with open("big", "wb") as big:
    big.writelines(block for _ in range({}))'"""


class Driver:
    """tests/bench/sandbox/main.c, with a template ready."""

    def __init__(self, data_dir):
        chosen = {name: os.environ.get(f"GLOVEBOX_{name}") for name in CHOSEN_BY_CALLER}
        env = Glovebox(data_dir, share_templates=False).env(SANDBOX_MAX_VMS=64, **chosen)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([BUILD / "bench" / "sandbox"], env=env, **pipes)
        self.data_dir = data_dir
        self.summary = self.process.stdout.readline().strip()
        self.cold_ms = self("template").finished_ms

    def __call__(self, do, **details):
        print(json.dumps({"do": do} | details), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline() or sys.exit("the driver failed")
        return SimpleNamespace(**json.loads(answer))

    def close(self):
        self.process.communicate()

    def create_and_destroy(self):
        timing = self("create")
        self("destroy")
        return timing

    def memory_mib(self, *fields):
        """Summed over the driver and all that it started."""
        total = 0
        for pid in family(self.process.pid):
            for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
                name, value, *_ = line.split()
                total += int(value) if name.rstrip(":") in fields else 0
        return total / 1024


def family(pid):
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(child)


def percentile(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def row(measure, result, target=""):
    print(f"| {measure} | {result} | {target} |", flush=True)


def creation(driver, size):
    """The two kinds take turns, so that a change in the machine's load touches both."""
    pairs = [(driver.create_and_destroy(), driver("bare")) for _ in range(size.creations)]
    ours, bare = zip(*pairs, strict=True)
    p50, p99 = (percentile([t.finished_ms for t in ours], p) for p in (50, 99))
    bare_p50, bare_p99 = (percentile([t.finished_ms for t in bare], p) for p in (50, 99))
    answered, bare_answered = (statistics.median(t.answered_ms for t in ts) for ts in (ours, bare))
    row(
        f"Create a VM and run `true`, p50 of {len(pairs)}, against the bare VMM",
        f"{p50:.0f} ms against {bare_p50:.0f} ms: {p50 / bare_p50:.2f} times",
        "at most 1.3",
    )
    row(
        "Of that, up to the agent's first answer",
        f"{answered:.0f} ms against {bare_answered:.0f} ms: {answered / bare_answered:.2f} times",
    )
    row(
        "p99 against p50",
        f"{p99:.0f} ms: {p99 / p50:.2f} times (the bare VMM: {bare_p99 / bare_p50:.2f})",
        "at most 1.5",
    )
    cold = driver.cold_ms
    row("A cold boot, against p50", f"{cold / 1000:.1f} s: {cold / p50:.0f} times")


def make_bundle(folder):
    """A repository with a wheel of 50 small modules: about the least that pip can install."""
    repo = folder / "repo"
    repo.mkdir()
    files = {f"dep/m{n}.py": f"def f(x):\n    return x + {n}\n" for n in range(50)}
    files["dep-1.dist-info/METADATA"] = "Metadata-Version: 2.1\nName: dep\nVersion: 1\n"
    files["dep-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"
    files["dep-1.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files)
    with zipfile.ZipFile(repo / "dep-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    git = ["git", "-C", repo, "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for step in "init -qb main", "add .", "commit -qm first", "bundle create -q ../bundle main":
        subprocess.run(git + step.split(), check=True)
    return str(folder / "bundle")


def forking(driver, size):
    prepare = {"script": FETCH_AND_INSTALL, "input": make_bundle(driver.data_dir)}
    began = driver("destroy").cpu_seconds
    for _ in range(size.prepared):
        driver("create", **prepare)
        halfway = driver("destroy").cpu_seconds
    driver("create", to_be_saved=True, **prepare)
    driver("save")
    for _ in range(size.prepared):
        driver("create", script="test -e ~/.local/lib/*/site-packages/dep/m0.py")
    forked, separate = driver("destroy").cpu_seconds - halfway, halfway - began
    row(
        f"CPU time for {size.prepared} prepared VMs by fork, against each fetching and installing",
        f"{forked:.1f} s against {separate:.1f} s: {forked / separate:.2f}",
        "at most 0.25",
    )


def big_disk(driver, size):
    def fork():
        took = statistics.median(driver.create_and_destroy().finished_ms for _ in range(9))
        driver("create")
        memory = driver.memory_mib("Anonymous")
        driver("destroy")
        return took, memory

    empty, memory_before = fork()
    driver("create", to_be_saved=True, script=FILL_DISK.format(size.disk_mib))
    driver("save")
    took, memory = fork()
    how = "with" if "by reflink" in driver.summary else "without"
    row(
        f"Fork of a parent with {size.disk_mib} MiB on its disk, {how} reflinks",
        f"{took:.0f} ms against {empty:.0f} ms when empty: {took / empty:.2f} times; "
        f"{memory:.0f} MiB of anonymous memory against {memory_before:.0f}",
        "at most 1.3; memory does not grow",
    )


@contextlib.contextmanager
def xfs(folder):
    disk, mounted = folder / "xfs.img", folder / "xfs"
    mounted.mkdir()
    with disk.open("wb") as file:
        file.truncate(16 << 30)
    subprocess.run(["/sbin/mkfs.xfs", "-q", disk], check=False)
    if subprocess.run(["mount", "-o", "loop", disk, mounted]).returncode != 0:
        yield None
        return
    try:
        yield mounted
    finally:
        subprocess.run(["umount", "--lazy", mounted], check=True)


def reflinks(driver, size):
    with xfs(driver.data_dir) as mounted:
        if mounted is None:
            row("Fork with reflinks", "not measured: XFS cannot be mounted here")
            return
        shutil.copytree(driver.data_dir / "templates", mounted / "templates")
        with contextlib.closing(Driver(mounted)) as other:
            big_disk(other, size)


def crowd(driver, size):
    """Pages that only one VM has mapped so far would count as private, so start several."""
    private = ("Private_Clean", "Private_Dirty")
    idle, grown = driver.memory_mib("Pss"), {}
    private_before = driver.memory_mib(*private)
    for count in range(1, size.children + 1):
        driver("create")
        if count in (size.children // 5, size.children // 2, size.children):
            grown[count] = driver.memory_mib("Pss") - idle
    each = (driver.memory_mib(*private) - private_before) / size.children
    driver("run_in_all")
    driver("destroy")
    row("Private memory of an idle child, with its jail", f"{each:.1f} MiB", "at most 24 MiB")
    row(
        f"{size.children} children at once",
        "all answer; " + ", ".join(f"{n} take {mib:.0f} MiB" for n, mib in grown.items()),
        "in proportion",
    )


def flood(driver, size):
    def peak_mib(mib):
        process = Path(f"/proc/{driver.process.pid}")
        (process / "clear_refs").write_text("5")
        driver("create", script=f"head -c {mib}M /dev/zero")
        driver("destroy")
        return int((process / "status").read_text().split("VmHWM:")[1].split()[0]) / 1024

    little, much = peak_mib(1), peak_mib(size.output_mib)
    row(
        f"Peak memory of the host's process while a guest prints {size.output_mib} MiB, against 1",
        f"{much:.1f} MiB against {little:.1f} MiB: {much / little:.2f} times",
        "flat",
    )


def main():
    figures = {f.__name__: f for f in (creation, crowd, flood, forking, big_disk, reflinks)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it runs")
    parser.add_argument("--creations", type=int, help="how many VMs of each kind are timed")
    parser.add_argument("figures", nargs="*", metavar="FIGURE", help=", ".join(figures))
    options = parser.parse_args()
    if unknown := set(options.figures) - set(figures):
        parser.error(f"no such figure: {', '.join(unknown)}")
    size = QUICK if options.quick else FULL
    size.creations = options.creations or size.creations
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        contextlib.closing(Driver(Path(folder))) as driver,
    ):
        print(f"Sandbox, 1 CPU and 1 GiB for each VM: {driver.summary}.\n")
        print("| Measure | Result | Target |\n| --- | --- | --- |")
        for name in options.figures or figures:
            driver("template")
            figures[name](driver, size)


if __name__ == "__main__":
    main()
