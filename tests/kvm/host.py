"""Runs a command on an emulated host that has a working /dev/kvm.

    python3 tests/kvm/host.py COMMAND...

QEMU emulates AMD's virtualisation, and Debian's kernel runs KVM on top of it. The host sees this
machine's /usr and /etc, the checkout, the test images and Firecracker, all read-only. It has no
network card. /tmp is ext4, /reflinks is XFS, and VMs are limited by cgroup v2.
"""

import lzma
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.product import BUILD, IMAGE_DIR, REGISTRIES, ROOT, TEMPLATES

KERNEL_PACKAGE = BUILD / "downloads" / "kvm-host-kernel"
MODULES = "crc32c_generic virtio_blk 9pnet_virtio 9p ext4 xfs fuse kvm_amd".split()
PASSED_ON = ("GLOVEBOX_", "TEST_")
FIRECRACKER = "GLOVEBOX_SANDBOX_FIRECRACKER"
SYSTEM_PATH = "/usr/sbin:/usr/bin"
DISK_BYTES = 32 << 30
STATUS = re.compile(r"^emulated host: exit status (\d+)")


def run(*argv, **options):
    env = os.environ | {"PATH": SYSTEM_PATH}
    return subprocess.run(argv, check=True, env=env, **options)


def fetch_kernel():
    """The guests' kernel again, because an image keeps none of the modules that a host needs."""
    if KERNEL_PACKAGE.exists():
        return
    KERNEL_PACKAGE.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=KERNEL_PACKAGE.parent) as folder:
        options = ["--variant=extract", "--mode=chrootless", "--skip=check/chrootless"]
        root = Path(folder) / "root"
        run("mmdebstrap", *options, "--include=linux-image-amd64,tiny-initramfs", "trixie", root)
        root.rename(KERNEL_PACKAGE)


def modules_in_order():
    def name(file):
        return file.split(".")[0].replace("-", "_")

    files = {name(path.name): path for path in KERNEL_PACKAGE.rglob("*.ko.xz")}
    ordered = {}

    def add(module):
        if module not in ordered and module in files:  # else it is built in
            code = lzma.decompress(files[module].read_bytes())
            for dependency in re.search(rb"\0depends=([^\0]*)", code)[1].decode().split(","):
                if dependency:
                    add(name(dependency))
            ordered[module] = code

    for module in MODULES:
        add(module)
    return ordered


def shared_folders():
    wanted = {Path("/usr"), Path("/etc"), ROOT, IMAGE_DIR.resolve()}
    wanted.add(Path(os.environ[FIRECRACKER]).parent)
    return sorted(path for path in wanted if not wanted & set(path.parents))


def job(command):
    env = {name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)}
    env |= {"PATH": SYSTEM_PATH, "HOME": "/tmp", "TEST_IMAGE_DIR": IMAGE_DIR.resolve()}
    env |= {"TEST_REFLINK_DIR": "/reflinks", "GLOVEBOX_SANDBOX_CGROUP": "/sys/fs/cgroup/vms"}
    variables = [f"{name}={value}" for name, value in env.items()]
    return f"""
        mkdir /templates && mount --bind /templates {shlex.quote(str(TEMPLATES))}
        mkdir /registries && mount --bind /registries {shlex.quote(str(REGISTRIES))}
        cd {shlex.quote(str(ROOT))}
        {shlex.join(["env", "-i", *variables, *command])} </dev/null
        printf '\\nemulated host: exit status %d\\n' $?
        exec busybox poweroff -f
    """


def write_initramfs(folder, command, shares):
    tree = folder / "initramfs"
    for name in "bin", "modules":
        (tree / name).mkdir(parents=True)
    shutil.copy("/bin/busybox", tree / "bin")
    shutil.copy(Path(__file__).with_name("init"), tree)
    for number, (name, code) in enumerate(modules_in_order().items()):
        (tree / "modules" / f"{number:02}-{name}.ko").write_bytes(code)
    (tree / "shares").write_text("".join(f"{share}\n" for share in shares))
    (tree / "job").write_text(job(command))

    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    archive = folder / "initramfs.cpio"
    with archive.open("wb") as out:
        run("busybox", "cpio", "-o", "-H", "newc", input=names.encode(), stdout=out, cwd=tree)
    return archive


def make_disk(path, *mkfs):
    with path.open("wb") as disk:
        disk.truncate(DISK_BYTES)
    run(*mkfs, "-q", path)
    return ["-drive", f"file={escaped(path)},format=raw,if=virtio,cache=unsafe"]


def escaped(path):
    return str(path).replace(",", ",,")


def qemu_command(folder, command):
    shares = shared_folders()
    argv = shlex.split(
        "qemu-system-x86_64 -M q35 -accel tcg -cpu max -smp 1 -m 6G -nodefaults -no-reboot "
        "-display none -serial stdio "
        "-append 'console=ttyS0 loglevel=3 panic=-1 mitigations=off no_timer_check'"
    )
    argv += ["-kernel", next(KERNEL_PACKAGE.glob("boot/vmlinuz-*"))]
    argv += ["-initrd", write_initramfs(folder, command, shares)]
    argv += make_disk(folder / "root", "mkfs.ext4", "-O", "^has_journal", "-E", "lazy_itable_init")
    argv += make_disk(folder / "reflinks", "mkfs.xfs")
    for number, share in enumerate(shares):
        options = "security_model=none,readonly=on,multidevs=remap"
        argv += ["-virtfs", f"local,path={escaped(share)},mount_tag=share{number},{options}"]
    return argv


def keep_interrupting(console):
    """While it runs a nested guest, QEMU can overlook that an interrupt is pending. If that is the
    timer's, the host stands still until another comes."""
    with suppress(OSError, ValueError):
        while True:
            os.write(console.fileno(), b" ")
            time.sleep(0.05)


def main(command):
    firecracker = shutil.which(os.environ.get(FIRECRACKER) or "firecracker")
    if firecracker is None:
        return f"set {FIRECRACKER} to Firecracker's path; see docs/developers/firecracker.md"
    os.environ[FIRECRACKER] = os.path.realpath(firecracker)
    fetch_kernel()
    for written_by_tests in TEMPLATES, REGISTRIES:
        written_by_tests.mkdir(exist_ok=True)
    status = None
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        argv = qemu_command(Path(folder), command)
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as qemu:
            threading.Thread(target=keep_interrupting, args=[qemu.stdin], daemon=True).start()
            for raw in qemu.stdout:
                line = raw.decode(errors="replace").rstrip()
                print(line, flush=True)
                if found := STATUS.match(line):
                    status = int(found[1])
    return "the emulated host ended before the command did" if status is None else status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
