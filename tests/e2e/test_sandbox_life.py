"""Templates, confinement and leftovers, seen from outside the product."""

import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support.processes import Watched, descendants, status, vmms
from support.product import BUILD, DRIVERS, IMAGE_DIR, PATIENCE, Glovebox, wait_for

pytestmark = pytest.mark.vm

NOBODY = 65534


class Exec(subprocess.Popen):
    def __exit__(self, *failure):
        self.kill()
        super().__exit__(*failure)


def start(glovebox, script, **settings):
    return Exec(
        [glovebox.program, "exec", "--", "sh", "-c", script],
        env=glovebox.env(**settings),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def start_idle(glovebox, **settings):
    """Returns once the command runs. It ends with its standard input."""
    process = start(glovebox, "echo ready; cat", **settings)
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    return process


def assert_works(glovebox, **settings):
    done = glovebox.run("exec", "--", "echo", "fine", **settings)
    assert (done.returncode, done.stdout) == (0, "fine\n"), done.stderr
    return done.stderr


def leftovers(glovebox):
    return [*glovebox.data_dir.glob("scratch/*"), *glovebox.data_dir.glob("slots/*")]


def test_a_running_vmm_is_confined(glovebox):
    with start_idle(glovebox, LLM_API_KEY="sk-not-for-the-vmm") as process:
        (vmm,) = vmms(process.pid)
        proc, facts = Path(f"/proc/{vmm}"), status(vmm)
        for kind in ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"]:
            assert os.readlink(proc / "ns" / kind) != os.readlink(f"/proc/self/ns/{kind}")
        assert (facts["Seccomp"], facts["NoNewPrivs"]) == (["2"], ["1"])
        assert int(facts["CapPrm"][0], 16) == int(facts["CapEff"][0], 16) == 0
        assert (proc / "environ").read_bytes() == b"PWD=/vmm\0"
        assert not (proc / "root" / glovebox.data_dir.relative_to("/")).exists()

        # A VMM keeps root's id only for a /dev/kvm that nobody else may use.
        kvm = proc / "root/dev/kvm"
        if not kvm.exists() or kvm.stat().st_mode & 0o020:
            assert "0" not in facts["Uid"] + facts["Gid"]
        limits = " ".join((proc / "limits").read_text().split())
        assert "core file size 0 0" in limits and "open files 1024 1024" in limits
        assert f"Max file size {4 << 30} {4 << 30}" in limits


@pytest.mark.parametrize("victim", [1, 2], ids=["bubblewrap", "vmm"])
def test_killing_the_vmm_or_its_jail_is_named(glovebox, victim):
    with start_idle(glovebox) as process, Watched(descendants(process.pid)) as family:
        os.kill(descendants(process.pid)[victim], signal.SIGKILL)
        assert process.wait(PATIENCE) == 125 and family.all_ended()
        assert "the VMM was killed" in process.stderr.read()


@pytest.mark.parametrize("victim", [0, 1], ids=["outer", "inner"])
def test_no_vmm_survives_a_signal_that_can_be_caught(glovebox, victim):
    with start_idle(glovebox) as process, Watched(descendants(process.pid)) as family:
        os.kill([process.pid, *descendants(process.pid)][victim], signal.SIGTERM)
        assert process.wait(PATIENCE) in (-signal.SIGTERM, 128 + signal.SIGTERM)
        assert family.all_ended()


def test_nothing_survives_kill_9_at_any_moment(glovebox):
    assert_works(glovebox)
    dice = random.Random(1)
    for attempt in range(18):
        with start(glovebox, "sleep 9999") as process:
            # From when the second process appears, or bubblewrap, or the VMM's process.
            while len(family := [process.pid, *descendants(process.pid)]) < 2 + attempt % 3:
                assert process.poll() is None
                time.sleep(0.001)
            time.sleep(dice.choice([0, 0.002, 0.01, 0.05, 0.3]))
            with Watched(descendants(process.pid)) as watched:
                os.kill(family[attempt % 2], signal.SIGKILL)
                process.wait(PATIENCE)
                wait_for(watched.all_ended, "the processes to end")
    assert_works(glovebox)
    assert leftovers(glovebox) == []


def test_work_past_the_limit_waits_its_turn(glovebox):
    running = [start_idle(glovebox, SANDBOX_MAX_VMS=3) for _ in range(3)]
    with start(glovebox, "echo late", SANDBOX_MAX_VMS=3) as late:
        wait_for(lambda: len(leftovers(glovebox)) == 4, "the fourth to ask for a slot")
        time.sleep(1)
        assert vmms(late.pid) == [] and late.poll() is None
        running[0].kill()
        assert late.communicate(timeout=PATIENCE)[0] == "late\n"
    for process in running:
        process.communicate(timeout=PATIENCE)


@pytest.mark.slow
def test_a_template_is_booted_once_and_again_when_damaged_or_stale(tmp_path):
    glovebox = Glovebox(tmp_path / ("a long, odd: name " * 8) / "data", share_templates=False)
    templates = glovebox.data_dir / "templates"

    # A boot that is killed leaves nothing that counts as a template.
    with start(glovebox, "true") as process:
        wait_for(lambda: vmms(process.pid), "the boot")
        process.kill()
    rivals = [start(glovebox, "stat -c %y /etc/hosts") for _ in range(2)]
    boot_times = {process.communicate(timeout=PATIENCE)[0] for process in rivals}
    assert len(boot_times) == 1 and boot_times != {""}
    (template,) = templates.iterdir()

    (templates / ".unfinished-1").mkdir()
    (glovebox.data_dir / "scratch/glovebox-disk-left").touch()
    assert assert_works(glovebox) == ""
    assert list(templates.iterdir()) == [template] and leftovers(glovebox) == []

    memory = template / "memory"
    memory.chmod(0o644)
    with memory.open("r+b") as file:
        file.seek(16 << 20)
        file.write(b"damage")
    assert "damaged" in assert_works(glovebox)
    assert assert_works(glovebox) == ""

    # Another size is another template, and only the newest are kept.
    for age in range(8):
        (templates / f"old{age}").mkdir()
        (templates / f"old{age}/checksums").touch()
        os.utime(templates / f"old{age}/checksums", (1000 - age, 1000 - age))
    assert_works(glovebox, SANDBOX_MEMORY="256M")
    names = {path.name for path in templates.iterdir()}
    assert len(names) == 8 and template.name in names and not names & {"old6", "old7"}


def test_a_broken_image_is_named(tmp_path):
    image = tmp_path / "images/default"
    shutil.copytree(IMAGE_DIR / "default", image, ignore=shutil.ignore_patterns("root.erofs"))
    (image / "root.erofs").write_bytes(bytes(1 << 20))
    own = Glovebox(tmp_path / "own", share_templates=False)
    done = own.run("exec", "--", "true", IMAGE_DIR=image.parent)
    assert done.returncode == 125 and "cannot mount /dev/vda (erofs)" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="the whole suite already runs without root")
def test_it_works_and_confines_without_root():
    with tempfile.TemporaryDirectory(prefix="glovebox-test-") as name:
        home = Path(name)
        home.chmod(0o755)
        shutil.copy(DRIVERS / "sandbox_jail", home)
        (home / "build/guest/tests").mkdir(parents=True)
        shutil.copy(BUILD / "guest/tests/intruder", home / "build/guest/tests")
        shutil.copytree(IMAGE_DIR / "default", home / "images/default")
        glovebox = Glovebox(home / "data", share_templates=False)
        for path in home.rglob("*"):
            os.chown(path, NOBODY, NOBODY)
        (home / "images/default/root.erofs").chmod(0o644)
        done = subprocess.run(
            [home / "sandbox_jail"],
            env=glovebox.env(IMAGE_DIR=home / "images"),
            cwd=home,
            user=NOBODY,
            group=NOBODY,
            extra_groups=[],
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
    assert done.returncode == 0 and "under this user id" in done.stdout, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("more", range(0, 4096, 820))
def test_an_initramfs_of_any_size_boots(tmp_path, more):
    """One of these ends in a page's last kilobyte, where Debian 13's firmware has its tables."""
    image = tmp_path / "images/default"
    image.mkdir(parents=True)
    shutil.copy(IMAGE_DIR / "default/image.json", image)
    for name in "vmlinux", "root.erofs":
        (image / name).symlink_to((IMAGE_DIR / "default" / name).resolve())
    modules = (IMAGE_DIR / "default/modules.cpio").read_bytes()
    (image / "modules.cpio").write_bytes(modules + bytes(more))
    assert_works(Glovebox(tmp_path / "data", share_templates=False), IMAGE_DIR=image.parent)
