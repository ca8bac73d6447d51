"""A fresh Debian with systemd as its PID 1, in namespaces of its own.

It shares this machine's network, for the package mirror and the stand-ins on loopback. Its root
is an ordinary user here, so systemd can change nothing outside. bubblewrap starts neither in a
chroot nor where parts of /proc are masked, which rules out the usual container tools.
"""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from support.product import wait_for

FIRST_ID = 30_000_000
ID_COUNT = 300_000  # with room for the service user's subordinate ids
ENV = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LANG": "C.UTF-8"}

# Installing is slow on a busy machine. This only ends a test that hangs.
PATIENCE = 3600

BOOT = """
mount --bind "$0" "$0"
cd "$0"
mount -t proc proc proc
mount -t tmpfs -o mode=755 tmpfs sys
mount --mkdir -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs dev
for name in null zero full random urandom tty; do
    touch dev/$name
    mount --bind /dev/$name dev/$name
done
mount --mkdir -t devpts -o ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
echo "127.0.0.1 localhost $(uname -n) $(cat etc/hostname)" >etc/hosts
pivot_root . mnt
umount --lazy /mnt
mount --make-rshared /
exec env -i container=other /lib/systemd/systemd
"""


def own_cgroup():
    """The folder of this process's cgroup v2, or None."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    top = next((mount[1] for mount in mounts if mount[2] == "cgroup2"), None)
    return top and Path(top + Path("/proc/self/cgroup").read_text().split("0::")[1].strip())


def is_possible():
    return os.geteuid() == 0 and bool(own_cgroup()) and os.access(own_cgroup(), os.W_OK)


def bootstrap(tarball, suite):
    """The least of a server: Debian's minimal system, with systemd and sudo."""
    command = ["mmdebstrap", "--quiet", "--variant=minbase", "--include=systemd-sysv,sudo"]
    subprocess.run([*command, "--dpkgopt=force-unsafe-io", suite, tarball], check=True)
    return tarball


def _remove_cgroup(top):
    wait_for(lambda: "populated 0" in (top / "cgroup.events").read_text(), "the host to end")
    for folder, _, _ in os.walk(top, topdown=False):
        os.rmdir(folder)


class FreshHost:
    """Use it in a `with`. `tarball` comes from bootstrap()."""

    def __init__(self, tarball):
        self.tarball = tarball

    def __enter__(self):
        with ExitStack() as undo:
            # pytest's own folders are closed to other users.
            self.root = Path(tempfile.mkdtemp(prefix="glovebox-host-", dir="/var/tmp"))
            undo.callback(shutil.rmtree, self.root)
            os.chown(self.root, FIRST_ID, FIRST_ID)
            as_its_root = self._make_users(undo)
            with open(self.tarball, "rb") as tarball:
                unpack = ["tar", "-xC", self.root, "--exclude=./dev/*"]
                subprocess.run([*as_its_root, *unpack], stdin=tarball, check=True)
            self._boot(as_its_root, undo)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_):
        self._undo.close()

    def _make_users(self, undo):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = ["unshare", "--user", "sh", "-c", "echo; exec cat"]
        holder = undo.enter_context(subprocess.Popen(command, **pipes))
        holder.stdout.readline()
        for name in "uid_map", "gid_map":
            Path(f"/proc/{holder.pid}/{name}").write_text(f"0 {FIRST_ID} {ID_COUNT}\n")
        return ["nsenter", f"--target={holder.pid}", "--user"]

    def _boot(self, as_its_root, undo):
        cgroup = own_cgroup() / self.root.name
        cgroup.mkdir()
        undo.callback(_remove_cgroup, cgroup)
        for name in ".", "cgroup.procs", "cgroup.subtree_control":
            os.chown(cgroup / name, FIRST_ID, FIRST_ID)
        join = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', cgroup / "cgroup.procs"]
        unshare = ["unshare", "--mount", "--pid", "--ipc", "--uts", "--cgroup", "--kill-child"]
        command = [*join, *as_its_root, *unshare, "sh", "-ec", BOOT, self.root]
        parent = undo.enter_context(subprocess.Popen(command, env=ENV, stdin=subprocess.DEVNULL))
        undo.callback(parent.send_signal, signal.SIGKILL)

        def is_up():
            assert parent.poll() is None, "systemd did not start"
            children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
            self.pid = children and children[0]
            return self.pid and self.path("/run/systemd/private").exists()

        wait_for(is_up, "systemd to start")
        self.run("systemctl is-system-running --wait", check=False)

    def path(self, inside):
        return Path(f"/proc/{self.pid}/root{inside}")

    def command(self, script):
        """Runs a shell script in its root's home folder."""
        enter = ["nsenter", f"--target={self.pid}", "--all", "env", "-i", "--chdir=/root"]
        return [*enter, *(f"{k}={v}" for k, v in ENV.items()), "sh", "-ec", script]

    def run(self, script, input=b"", check=True):
        """Returns all that it printed."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(self.command(script), input=input, timeout=PATIENCE, **pipes)
        printed = done.stdout.decode(errors="replace")
        assert done.returncode == 0 or not check, f"{script}\n{printed[-8000:]}"
        return printed
